/* The posted and unexpected queues of one communicator. No I/O, no locks; entries are embedded in
 * their owners' structures. Every operation takes amortised constant time, wildcards included. */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "weft/list.h"

#define WEFT_ANY_SOURCE (-1)
/* Matches every tag that is not negative: Open MPI's collectives use the negative ones. */
#define WEFT_ANY_TAG (-1)

/* Messages can be indexed by envelope, by tag and by source. */
#define WEFT_MATCH_INDEXES 3

/* An entry's place in one index. It is not touched while its queue has no such index. */
struct weft_match_node {
    struct weft_match_node *chain; /* the oldest entry of the bucket's next key */
    struct weft_list twins;        /* the entries with this key, a ring in order of age */
};

/* In both kinds of entry the owner sets source and tag before adding it, and nothing else. */
struct weft_match_receive {
    int32_t source;
    int32_t tag;
    struct weft_list order;
    struct weft_match_node node;
    uint64_t sequence; /* while indexed: decides between an exact receive and a wildcard */
};

struct weft_match_message {
    int32_t source;
    int32_t tag;
    struct weft_list order;
    struct weft_match_node nodes[WEFT_MATCH_INDEXES];
};

struct weft_match_queue {
    struct weft_list order; /* every entry, oldest first */
    size_t count;
    struct weft_match_index *indexes[WEFT_MATCH_INDEXES]; /* NULL until needed */
};

/* No receive accepts both a program's tag and a collective's, so each has queues of its own. */
struct weft_matcher {
    struct {
        struct weft_match_queue receives;
        struct weft_match_queue messages;
    } spaces[2];
};

void weft_match_init(struct weft_matcher *matcher);
/* Frees the tables, and no entry. */
void weft_match_destroy(struct weft_matcher *matcher);

/* Neither can fail: a table that cannot grow only gets slower. */
void weft_match_add_receive(struct weft_matcher *matcher, struct weft_match_receive *receive);
void weft_match_add_message(struct weft_matcher *matcher, struct weft_match_message *message);

/* Whether a receive, which need not be in any queue, accepts this envelope. */
bool weft_match_accepts(const struct weft_match_receive *receive, int32_t source, int32_t tag);

/* Removes and returns the earliest receive that accepts this envelope, or NULL. */
struct weft_match_receive *weft_match_take_receive(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag);
void weft_match_remove_receive(struct weft_matcher *matcher, struct weft_match_receive *receive);

/* The earliest message that a receive for this source and tag accepts, or NULL. */
struct weft_match_message *weft_match_find_message(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag);
/* The same, and removes it. */
struct weft_match_message *weft_match_take_message(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag);

/* Stores the sources of the newest receives, at most `capacity`, and returns how many. */
int weft_match_list_sources(const struct weft_matcher *matcher, bool only_collectives,
                            int32_t *sources, int capacity);

/* Visit every entry, in no particular order. The visitor must not call the matcher; it may free or
 * reuse its entry if the matcher is destroyed next. */
void weft_match_visit_receives(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_receive *, void *), void *argument);
void weft_match_visit_messages(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_message *, void *), void *argument);

#endif
