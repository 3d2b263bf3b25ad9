/* A process's segment: all the shared memory in which it receives, and its doorbell. The memory is
 * a memfd, so it has no name to open or to leave behind, and /dev/shm plays no part. */
#ifndef WEFT_SHM_SEGMENT_H
#define WEFT_SHM_SEGMENT_H

#include "lane/shm/baton.h"
#include "lane/shm/board.h"

#define WEFT_SEGMENT_RINGS 16
#define WEFT_SEGMENT_BOARDS 256
#define WEFT_SEGMENT_BATONS 64

struct weft_segment {
    /* Set by the owner before it sleeps, cleared by whoever rings the doorbell. */
    alignas(WEFT_APART) _Atomic uint32_t sleeping;
    /* Released by the owner after its last write to anyone, acquired by each peer's sweep. */
    _Atomic uint32_t closed;
    /* A bit for each ring with a writer. Released by the owner, acquired by weft_segment_take_ring.
     */
    alignas(WEFT_APART) _Atomic uint32_t rings_taken;
    _Atomic uint32_t batons_taken; /* they are never given back */
    alignas(WEFT_APART) struct weft_board boards[WEFT_SEGMENT_BOARDS];
    struct weft_queue inbox;
    struct weft_queue rings[WEFT_SEGMENT_RINGS];
    struct weft_baton batons[WEFT_SEGMENT_BATONS];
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
/* Likewise a baton. */
int weft_segment_take_baton(struct weft_segment *segment);

void weft_segment_wake(struct weft_segment *segment, int doorbell);

/* Follows every write that the owner may be waiting for. There is no fence between that write and
 * this read, since one would make each message wait for its cache line to cross. The sleeper makes
 * up for it: see WEFT_DOORBELL_GRACE. */
static inline void weft_segment_notify(struct weft_segment *segment, int doorbell)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (WEFT_UNLIKELY(atomic_load_explicit(&segment->sleeping, memory_order_relaxed))) {
        weft_segment_wake(segment, doorbell);
    }
}

/* How long a sleeper goes on polling after it has asked to be woken. A writer that missed the
 * request had already issued its write, and no processor keeps one to itself for this long. Should
 * one ever, every sleep also has a timeout. */
#define WEFT_DOORBELL_GRACE (10 * WEFT_MICROSECOND)

#endif
