/* A reply slot is a slot, with room for a payload, that two processes use in turn: whoever read it
 * last may write it.
 *
 * A reply through a ring costs two trips between cores, one to take the slot's line from the
 * polling reader and one for the reader to get it back. A reply in the line that has just arrived
 * costs one.
 * Worth 1.2-1.4 times on latency.
 *
 * A packet in the reply slot is ordered as if it were in its writer's ring, just before the
 * position in its stamp. */
#ifndef WEFT_SHM_REPLY_SLOT_H
#define WEFT_SHM_REPLY_SLOT_H

#include "lane/shm/segment/queue.h"

struct weft_reply_slot {
    alignas(4096) struct weft_slot slot;
    char more_bytes[WEFT_QUEUE_PAYLOAD_LIMIT - WEFT_QUEUE_INLINE]; /* continues `slot.bytes` */
};

/* One end's view. Zeroed, it has no reply slot. */
struct weft_reply_slot_end {
    struct weft_slot *ours;   /* the slot, while we may write it */
    struct weft_slot *theirs; /* the slot, while they may */
    bool has_opened;          /* tells our stamps from theirs */
    struct weft_slot *taken;  /* the slot, while its packet is being handled */
};

/* The opener may write first. The memory starts as zeros, which is never a stamp of the opener. */
static inline void weft_reply_slot_open(struct weft_reply_slot_end *end,
                                        struct weft_reply_slot *shared)
{
    end->ours = &shared->slot;
    end->has_opened = true;
}

static inline void weft_reply_slot_join(struct weft_reply_slot_end *end,
                                        struct weft_reply_slot *shared)
{
    end->theirs = &shared->slot;
}

/* A stamp includes the ring's number, since a writer can change rings before the reader knows. */
static inline uint32_t weft_reply_slot_stamp(uint32_t position, int ring, bool by_opener)
{
    return position << 8 | (uint32_t)ring << 1 | by_opener;
}

static inline char *weft_reply_slot_payload(const struct weft_slot *slot)
{
    return (char *)slot + offsetof(struct weft_slot, bytes);
}

/* Replaces a reservation in the ring. False if it is not our turn to write the reply slot. */
static inline bool weft_reply_slot_reserve(struct weft_reply_slot_end *end,
                                           const struct weft_queue_writer *writer, int ring,
                                           struct weft_reservation *reservation)
{
    if (end->ours == NULL) {
        return false;
    }
    *reservation = (struct weft_reservation){
        .slot = end->ours,
        .payload = weft_reply_slot_payload(end->ours),
        .stamp = weft_reply_slot_stamp(writer->tail.slot, ring, end->has_opened),
        .is_inline = true};
    end->theirs = end->ours;
    end->ours = NULL;
    return true;
}

/* Call it after peeking at the ring: if the ring's slot is ready, an earlier reply is visible. */
static inline bool weft_reply_slot_is_next(const struct weft_reply_slot_end *end,
                                           const struct weft_queue_reader *reader, int ring)
{
    return end->theirs != NULL &&
           atomic_load_explicit(&end->theirs->stamp, memory_order_acquire) ==
               weft_reply_slot_stamp(reader->next.slot, ring, !end->has_opened);
}

/* Takes the reply slot when it is next. The payload holds until it is released. */
static inline const char *weft_reply_slot_take(struct weft_reply_slot_end *end)
{
    end->taken = end->theirs;
    end->theirs = NULL;
    return weft_reply_slot_payload(end->taken);
}

static inline void weft_reply_slot_release(struct weft_reply_slot_end *end)
{
    end->ours = end->taken;
    /* An answer is likely, so prefetch the line for writing while the program computes it. */
    weft_prefetch_for_write(end->ours);
}

#endif
