/* A hash index over the entries of one queue: finds the oldest entry with a given key.
 *
 * Only the oldest entry of each key is chained in a bucket, so equal envelopes make no chain
 * longer. An index never grows or shrinks: its queue drops it and builds another when it needs
 * one. */
#ifndef WEFT_MATCH_INDEX_H
#define WEFT_MATCH_INDEX_H

#include "weft/match.h"

/* The scalability test counts every entry and bucket visited. */
#ifdef WEFT_MATCH_COUNT_STEPS
extern uint64_t weft_match_steps;
#define WEFT_MATCH_STEPS(count) (weft_match_steps += (count))
#else
#define WEFT_MATCH_STEPS(count) ((void)0)
#endif

/* How both kinds of entry begin. */
struct weft_match_key {
    int32_t source;
    int32_t tag;
};

/* What a receive leaves open. For messages it also numbers the index that serves such receives. */
enum weft_match_class {
    WEFT_MATCH_EXACT = 0,
    WEFT_MATCH_ANY_SOURCE = 1,
    WEFT_MATCH_ANY_TAG = 2,
    WEFT_MATCH_ANY = WEFT_MATCH_ANY_SOURCE | WEFT_MATCH_ANY_TAG,
    WEFT_MATCH_CLASSES
};

struct weft_match_index {
    size_t size; /* buckets, a power of two; also the most entries that it takes */
    unsigned size_bits;
    enum weft_match_class ignored; /* the parts of an entry's envelope that are not in its key */
    size_t node_offset;            /* from an entry to its node */
    size_t lease;                  /* removals left before it is dropped as idle or oversized */
    uint64_t next_sequence;        /* receives only */
    size_t receives[WEFT_MATCH_CLASSES];
    struct weft_match_node *buckets[];
};

static inline enum weft_match_class weft_match_class_of(struct weft_match_key key)
{
    return (key.source == WEFT_ANY_SOURCE ? WEFT_MATCH_ANY_SOURCE : 0) |
           (key.tag == WEFT_ANY_TAG ? WEFT_MATCH_ANY_TAG : 0);
}

/* The receive of this class that accepts the envelope. */
static inline struct weft_match_key weft_match_widen(struct weft_match_key key,
                                                     enum weft_match_class kind)
{
    return (struct weft_match_key){kind & WEFT_MATCH_ANY_SOURCE ? WEFT_ANY_SOURCE : key.source,
                                   kind & WEFT_MATCH_ANY_TAG ? WEFT_ANY_TAG : key.tag};
}

static inline struct weft_match_key weft_match_key_of(const void *entry)
{
    const int32_t *fields = entry;
    return (struct weft_match_key){fields[0], fields[1]};
}

/* An empty index with room for twice `count` entries, to be freed by `free`, or NULL. */
struct weft_match_index *weft_match_index_create(size_t count, enum weft_match_class ignored,
                                                 size_t node_offset);
/* The entry must be younger than all that the index holds. */
void weft_match_index_add(struct weft_match_index *index, void *entry);
void weft_match_index_remove(struct weft_match_index *index, void *entry);
void *weft_match_index_find(struct weft_match_index *index, struct weft_match_key key);

#endif
