/* An intrusive circular list. A head and an entry are the same type; an entry that is in no list
 * points at itself. */
#ifndef WEFT_LIST_H
#define WEFT_LIST_H

#include "weft/base.h"

struct weft_list {
    struct weft_list *next;
    struct weft_list *previous;
};

/* The body may remove `entry`, and no other. */
#define WEFT_LIST_FOR_EACH(entry, head)                                                            \
    for (struct weft_list *entry = (head)->next, *entry##_next = (entry)->next; (entry) != (head); \
         (entry) = entry##_next, entry##_next = (entry)->next)

static inline void weft_list_init(struct weft_list *list)
{
    list->next = list;
    list->previous = list;
}

/* For an entry: whether it is in no list. */
static inline bool weft_list_is_empty(const struct weft_list *list)
{
    return list->next == list;
}

/* Appending to an entry inserts before it. */
static inline void weft_list_append(struct weft_list *head, struct weft_list *entry)
{
    struct weft_list *last = head->previous;
    entry->next = head;
    entry->previous = last;
    last->next = entry;
    head->previous = entry;
}

/* Harmless for an entry that is in no list. */
static inline void weft_list_remove(struct weft_list *entry)
{
    entry->previous->next = entry->next;
    entry->next->previous = entry->previous;
    weft_list_init(entry);
}

/* From whatever list it is in, to the end of this one. */
static inline void weft_list_move(struct weft_list *head, struct weft_list *entry)
{
    weft_list_remove(entry);
    weft_list_append(head, entry);
}

#endif
