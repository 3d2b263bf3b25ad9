/* A baton is a slot, with room for a payload, that two processes pass back and forth: whoever
 * read it last may write it.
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
    alignas(4096) struct weft_slot slot;
    char more_bytes[WEFT_QUEUE_PAYLOAD_LIMIT -
                    WEFT_QUEUE_INLINE]; /* the slot's own run on into these */
};

/* One end's view. Zeroed, it has no baton. */
struct weft_baton_end {
    struct weft_slot *ours;   /* the slot, while we may write it */
    struct weft_slot *theirs; /* the slot, while they may */
    bool has_opened;          /* tells our stamps from theirs */
    struct weft_slot *taken;  /* the slot, while its packet is being handled */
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

static inline char *weft_baton_payload(const struct weft_slot *slot)
{
    return (char *)slot + offsetof(struct weft_slot, bytes);
}

/* Stands in for reserving in the ring. False if we do not hold the baton. */
static inline bool weft_baton_reserve(struct weft_baton_end *end,
                                      const struct weft_queue_writer *writer, int ring,
                                      struct weft_reservation *reservation)
{
    if (end->ours == NULL) {
        return false;
    }
    *reservation = (struct weft_reservation){
        .slot = end->ours,
        .payload = weft_baton_payload(end->ours),
        .stamp = weft_baton_stamp(writer->tail.slot, ring, end->has_opened),
        .is_inline = true};
    end->theirs = end->ours;
    end->ours = NULL;
    return true;
}

/* Ask it after peeking at the ring: if that slot is ready, a baton written before it is visible. */
static inline bool weft_baton_is_next(const struct weft_baton_end *end,
                                      const struct weft_queue_reader *reader, int ring)
{
    return end->theirs != NULL && atomic_load_explicit(&end->theirs->stamp, memory_order_acquire) ==
                                      weft_baton_stamp(reader->next.slot, ring, !end->has_opened);
}

/* Takes the baton that is next and returns its payload, which holds until it is released. */
static inline const char *weft_baton_take(struct weft_baton_end *end)
{
    end->taken = end->theirs;
    end->theirs = NULL;
    return weft_baton_payload(end->taken);
}

static inline void weft_baton_release(struct weft_baton_end *end)
{
    end->ours = end->taken;
    /* An answer is likely, and the line can be won while the program makes it. */
    weft_prefetch_for_write(end->ours);
}

#endif
