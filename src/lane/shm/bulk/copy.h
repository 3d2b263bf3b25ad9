/* One end's view of a large copy, as the two methods (shared_copy.h and relay.h) see it. The
 * sender's end is an offer and the receiver's a get. */
#ifndef WEFT_SHM_COPY_H
#define WEFT_SHM_COPY_H

#include "lane/shm/queue/channel.h"

/* The receiver's message that it has begun a get, and that the sender may take part. */
struct weft_invitation {
    uint64_t key; /* of the offer */
    uint64_t address;
    uint64_t length;
    uint32_t generation;
    uint16_t descriptor; /* its index in the receiver's segment */
    bool is_relay;
};

_Static_assert(sizeof(struct weft_invitation) <= WEFT_QUEUE_INLINE, "it needs only a slot");

/* What all copies to and from one peer share. */
struct weft_copy_path {
    struct weft_channel *channel;
    struct weft_counters *counters;
    bool can_read; /* the peer's memory, with cross_copy.h */
    bool can_write;
    uint64_t last_relayed; /* when the peer's latest fragment came */
    uint64_t full_since;   /* when relays to it first found no room; 0 once one finds some */
};

struct weft_shm_copy {
    struct weft_copy_path *path;
    struct weft_transfer *transfer;
    struct weft_invitation terms; /* `address` is the other end's buffer */
    struct weft_copy_descriptor *descriptor;
    size_t relayed; /* bytes from the front that have passed through the queue */
    uint64_t start; /* when a get began */
};

enum weft_step {
    WEFT_STEP_IDLE,
    WEFT_STEP_MOVED,
    WEFT_STEP_DONE,
    WEFT_STEP_FAILED,
    WEFT_STEP_RETIRED /* the sender has done its part, and waits to hear from the receiver */
};

/* A system call is cheap beside a chunk of this size, and one progress call is still short. */
#define WEFT_LARGEST_CHUNK WEFT_MIB
/* Smaller, because an interrupted relay can resume only between two chunks. */
#define WEFT_LARGEST_RELAY_CHUNK (256 * WEFT_KIB)

/* Both ends compute it from the invitation alone. It is a whole number of pages, and aims at an
 * even count so that the two ends get equal shares. */
static inline size_t weft_chunk_size(const struct weft_invitation *terms)
{
    const size_t page = 4 * WEFT_KIB;
    size_t largest = terms->is_relay ? WEFT_LARGEST_RELAY_CHUNK : WEFT_LARGEST_CHUNK;
    size_t pairs = weft_min((terms->length - 1) / (2 * largest) + 1, WEFT_COPY_CHUNK_LIMIT / 2);
    return ((terms->length - 1) / (2 * pairs) / page + 1) * page;
}

static inline uint16_t weft_chunk_count(const struct weft_invitation *terms)
{
    return (uint16_t)((terms->length - 1) / weft_chunk_size(terms) + 1);
}

#endif
