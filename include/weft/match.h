/* The posted and unexpected queues of one communicator. No I/O, no locks; entries are embedded in
 * their owners' structures. Every operation takes constant time, wildcards included. */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "weft/list.h"

#define WEFT_ANY_SOURCE (-1)
/* Matches every tag that is not negative: Open MPI's collectives use the negative ones. */
#define WEFT_ANY_TAG (-1)

struct weft_match_receive {
    int32_t source; /* set by the owner before posting */
    int32_t tag;
};

struct weft_match_message {
    int32_t source; /* set by the owner before adding */
    int32_t tag;
};

struct weft_matcher {
    int unused;
};

void weft_match_init(struct weft_matcher *matcher);
/* Frees the tables, and no entry. */
void weft_match_destroy(struct weft_matcher *matcher);

/* Neither can fail: a table that cannot grow only gets slower. */
void weft_match_add_receive(struct weft_matcher *matcher, struct weft_match_receive *receive);
void weft_match_add_message(struct weft_matcher *matcher, struct weft_match_message *message);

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

/* Visit every entry, in no particular order. The visitor must not call the matcher; it may free or
 * reuse its entry if the matcher is destroyed next. */
void weft_match_visit_receives(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_receive *, void *), void *argument);
void weft_match_visit_messages(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_message *, void *), void *argument);

#endif
