/* A process's segment: all the shared memory in which it receives, and its doorbell. The memory is
 * a memfd, so it has no name to open or to leave behind, and /dev/shm plays no part. */
#ifndef WEFT_SHM_SEGMENT_H
#define WEFT_SHM_SEGMENT_H

#include "lane/shm/segment/copy_descriptor.h"
#include "lane/shm/segment/reply_slot.h"

/* A ring for each busy peer is worth 1.1-1.6 times, against the inbox alone. */
#define WEFT_SEGMENT_RINGS 16
#define WEFT_SEGMENT_COPY_DESCRIPTORS 256
#define WEFT_SEGMENT_REPLY_SLOTS 64

struct weft_segment {
    /* Set by the owner before it sleeps, cleared by whoever rings the doorbell. */
    alignas(WEFT_APART) _Atomic uint32_t sleeping;
    /* Released by the owner after its last write to anyone, acquired by each peer's sweep. */
    _Atomic uint32_t closed;
    /* A bit for each ring with a writer. Released by the owner, acquired by the next writer. */
    alignas(WEFT_APART) _Atomic uint32_t rings_taken;
    _Atomic uint32_t reply_slots_taken; /* they are never given back */
    alignas(WEFT_APART) struct weft_copy_descriptor copy_descriptors[WEFT_SEGMENT_COPY_DESCRIPTORS];
    struct weft_queue inbox;
    struct weft_queue rings[WEFT_SEGMENT_RINGS];
    struct weft_reply_slot reply_slots[WEFT_SEGMENT_REPLY_SLOTS];
};

struct weft_segment_files {
    int memory;
    int doorbell; /* an eventfd */
};

bool weft_segment_create(struct weft_segment_files *files, struct weft_error *error);
struct weft_segment *weft_segment_map(int memory, struct weft_error *error);
void weft_segment_unmap(struct weft_segment *segment);

/* Returns the number of a ring that the caller may now write to, or -1. */
int weft_segment_take_ring(struct weft_segment *segment);
void weft_segment_return_ring(struct weft_segment *segment, int ring);
/* Likewise a reply slot. */
int weft_segment_take_reply_slot(struct weft_segment *segment);

/* Sets `sleeping` or a queue's `room_wanted`. Returns whether it was clear. */
static inline bool weft_request_wakeup(_Atomic uint32_t *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed) == 0 && atomic_exchange(flag, 1) == 0;
}

void weft_segment_wake(struct weft_segment *segment, int doorbell);

/* Follows every write that the owner may be waiting for. There is no fence between that write and
 * this read, since one would make each message wait for its cache line to cross. So a writer can
 * miss that the owner is going to sleep: WEFT_DOORBELL_GRACE covers that case. */
static inline void weft_segment_notify(struct weft_segment *segment, int doorbell)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (WEFT_UNLIKELY(atomic_load_explicit(&segment->sleeping, memory_order_relaxed))) {
        weft_segment_wake(segment, doorbell);
    }
}

/* How long a thread goes on polling after it has asked to be woken. A writer that missed the
 * request had already issued its write, and no processor delays a write for this long. As a last
 * resort, every sleep also has a timeout. */
#define WEFT_DOORBELL_GRACE (10 * WEFT_MICROSECOND)

#endif
