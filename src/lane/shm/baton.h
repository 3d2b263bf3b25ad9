/* A baton is one slot that two processes pass back and forth: whoever read it last may write it.
 *
 * A reply through a ring costs two trips between cores, one to take the slot's line from the
 * polling reader and one for the reader to get it back. A reply in the line that has just arrived
 * costs one.
 *
 * A packet in the baton belongs to its writer's ring, just before the slot that the stamp names. */
#ifndef WEFT_SHM_BATON_H
#define WEFT_SHM_BATON_H

#include "lane/shm/queue.h"

struct weft_baton {
    alignas(WEFT_APART) struct weft_slot slot;
};

/* One end's view. Zeroed, it has no baton. */
struct weft_baton_end {
    struct weft_slot *ours;   /* the slot, while we may write it */
    struct weft_slot *theirs; /* the slot, while they may */
    bool has_opened;          /* tells our stamps from theirs */
    struct weft_slot taken;   /* a copy, since a reply may be written while it is still in use */
};

/* The opener holds it first, and the memory starts as zeros, which is no stamp of the opener's. */
static inline void weft_baton_open(struct weft_baton_end *end, struct weft_baton *baton)
{
    end->ours = &baton->slot;
    end->has_opened = true;
}

static inline void weft_baton_join(struct weft_baton_end *end, struct weft_baton *baton)
{
    end->theirs = &baton->slot;
}

/* The ring's number is in it since a writer can move on to another before the reader knows. */
static inline uint32_t weft_baton_stamp(uint32_t position, int ring, bool by_opener)
{
    return position << 8 | (uint32_t)ring << 1 | by_opener;
}

/* Moves a packet that has just been reserved in a ring into the baton, which we must hold. */
static inline void weft_baton_divert(struct weft_baton_end *end, struct weft_queue_writer *writer,
                                     int ring, struct weft_reservation *reservation)
{
    reservation->slot = end->ours;
    reservation->stamp = weft_baton_stamp(--writer->tail.slot, ring, end->has_opened);
    if (reservation->is_inline) {
        reservation->payload = end->ours->bytes;
    }
    end->theirs = end->ours;
    end->ours = NULL;
}

/* weft_queue_peek for a ring whose writer may hold the baton. */
static inline const struct weft_slot *
weft_baton_peek(const struct weft_baton_end *end, const struct weft_queue_reader *reader, int ring)
{
    /* The ring first: if its slot is ready, a baton written before it is visible too. */
    const struct weft_slot *slot = weft_queue_peek(reader);
    if (end->theirs != NULL && atomic_load_explicit(&end->theirs->stamp, memory_order_acquire) ==
                                   weft_baton_stamp(reader->next.slot, ring, !end->has_opened)) {
        return end->theirs;
    }
    return slot;
}

/* Takes the peeked baton, and returns a slot to give to weft_queue_take in its place. */
static inline const struct weft_slot *weft_baton_take(struct weft_baton_end *end,
                                                      struct weft_queue_reader *reader)
{
    const size_t skip = offsetof(struct weft_slot, length);
    memcpy((char *)&end->taken + skip, (char *)end->theirs + skip, sizeof(end->taken) - skip);
    end->ours = end->theirs;
    end->theirs = NULL;
    reader->next.slot--;
    return &end->taken;
}

#endif
