/* Queues are plain lists in order of age, which is all that a program that matches in order needs.
 *
 * A look-up that fails on the first few entries of a longer queue builds an index of the whole
 * queue. The index is then kept up to date until the queue outgrows it or its lease runs out.
 * Either takes as many operations as the next build will, so the cost of each stays constant.
 * Without memory for an index, the list is searched. */
#include <stdlib.h>

#include "index.h"

enum {
    SHORT_SEARCH = 8,
    /* An index with more buckets than this for each entry is left to expire. */
    SPARSEST_INDEX = 16,
    /* A larger index goes as soon as its queue is empty. */
    LARGEST_IDLE_INDEX = 1 << 18,
    ORDER_OFFSET = offsetof(struct weft_match_receive, order)
};

_Static_assert(offsetof(struct weft_match_message, order) == ORDER_OFFSET &&
                   ORDER_OFFSET == sizeof(struct weft_match_key),
               "both kinds of entry begin with a key and their place in the queue");

static struct weft_match_queue *receives_of(struct weft_matcher *matcher, bool collective)
{
    return &matcher->spaces[collective].receives;
}

static struct weft_match_queue *messages_of(struct weft_matcher *matcher, bool collective)
{
    return &matcher->spaces[collective].messages;
}

static bool is_collective_message(int32_t tag)
{
    return tag < 0;
}

static bool is_collective_receive(int32_t tag)
{
    return tag < WEFT_ANY_TAG;
}

static void *entry_at(struct weft_list *order)
{
    return (char *)order - ORDER_OFFSET;
}

static bool accepts(struct weft_match_key receive, struct weft_match_key message)
{
    WEFT_MATCH_STEPS(1);
    return (receive.tag == message.tag || receive.tag == WEFT_ANY_TAG) &&
           (receive.source == message.source || receive.source == WEFT_ANY_SOURCE);
}

bool weft_match_accepts(const struct weft_match_receive *receive, int32_t source, int32_t tag)
{
    return accepts(weft_match_key_of(receive), (struct weft_match_key){source, tag}) &&
           is_collective_receive(receive->tag) == is_collective_message(tag);
}

/* Any queue */

static void append(struct weft_match_queue *queue, struct weft_list *order)
{
    weft_list_append(&queue->order, order);
    queue->count++;
}

static void drop_index(struct weft_match_index **index)
{
    free(*index);
    *index = NULL;
}

/* Called with the new entry already counted. Returns whether there is an index to add it to. */
static bool keep_index_if_large_enough(struct weft_match_queue *queue, int number)
{
    if (queue->indexes[number] != NULL && queue->count > queue->indexes[number]->size) {
        drop_index(&queue->indexes[number]);
    }
    return queue->indexes[number] != NULL;
}

static void renew_lease(const struct weft_match_queue *queue, struct weft_match_index *index)
{
    if (queue->count * SPARSEST_INDEX >= index->size) {
        index->lease = index->size;
    }
}

/* Called with the entry no longer counted. */
static void remove_from_index(struct weft_match_queue *queue, int number, void *entry)
{
    struct weft_match_index *index = queue->indexes[number];
    weft_match_index_remove(index, entry);
    if (--index->lease == 0 || (queue->count == 0 && index->size > LARGEST_IDLE_INDEX)) {
        drop_index(&queue->indexes[number]);
    }
}

/* Looks at the entries after the first, up to `limit` entries in all. */
static inline void *search(struct weft_match_queue *queue, bool holds_receives,
                           struct weft_match_key key, size_t limit)
{
    for (struct weft_list *order = queue->order.next->next; order != &queue->order && --limit > 0;
         order = order->next) {
        struct weft_match_key held = weft_match_key_of(entry_at(order));
        if (holds_receives ? accepts(held, key) : accepts(key, held)) {
            return entry_at(order);
        }
    }
    return NULL;
}

/* Receives: one index holds all four classes, each receive under its own source and tag. */

static void index_receive(struct weft_match_index *index, struct weft_match_receive *receive)
{
    receive->sequence = index->next_sequence++;
    index->receives[weft_match_class_of(weft_match_key_of(receive))]++;
    weft_match_index_add(index, receive);
}

static bool build_receive_index(struct weft_match_queue *queue)
{
    struct weft_match_index *index = weft_match_index_create(
        queue->count, WEFT_MATCH_EXACT, offsetof(struct weft_match_receive, node));
    if (index == NULL) {
        return false;
    }
    index->lease = index->size;
    WEFT_LIST_FOR_EACH (order, &queue->order) {
        index_receive(index, entry_at(order));
    }
    queue->indexes[0] = index;
    return true;
}

static struct weft_match_receive *look_up_receive(struct weft_match_index *index,
                                                  struct weft_match_key envelope)
{
    struct weft_match_receive *earliest = NULL;
    for (enum weft_match_class kind = 0; kind < WEFT_MATCH_CLASSES; kind += 1) {
        if (index->receives[kind] == 0) {
            continue;
        }
        struct weft_match_receive *receive =
            weft_match_index_find(index, weft_match_widen(envelope, kind));
        if (receive != NULL && (earliest == NULL || receive->sequence < earliest->sequence)) {
            earliest = receive;
        }
    }
    return earliest;
}

static WEFT_OUT_OF_LINE struct weft_match_receive *
find_later_receive(struct weft_match_queue *queue, struct weft_match_key envelope)
{
    if (queue->indexes[0] == NULL) {
        struct weft_match_receive *receive = search(queue, true, envelope, SHORT_SEARCH);
        if (receive != NULL || queue->count <= SHORT_SEARCH) {
            return receive;
        }
        if (!build_receive_index(queue)) {
            return search(queue, true, envelope, SIZE_MAX);
        }
    }
    renew_lease(queue, queue->indexes[0]);
    return look_up_receive(queue->indexes[0], envelope);
}

static WEFT_OUT_OF_LINE void index_new_receive(struct weft_match_queue *queue,
                                               struct weft_match_receive *receive)
{
    if (keep_index_if_large_enough(queue, 0)) {
        index_receive(queue->indexes[0], receive);
    }
}

static WEFT_OUT_OF_LINE void unindex_receive(struct weft_match_queue *queue,
                                             struct weft_match_receive *receive)
{
    queue->indexes[0]->receives[weft_match_class_of(weft_match_key_of(receive))]--;
    remove_from_index(queue, 0, receive);
}

static inline void remove_receive(struct weft_match_queue *queue,
                                  struct weft_match_receive *receive)
{
    weft_list_remove(&receive->order);
    queue->count--;
    if (WEFT_UNLIKELY(queue->indexes[0] != NULL)) {
        unindex_receive(queue, receive);
    }
}

void weft_match_add_receive(struct weft_matcher *matcher, struct weft_match_receive *receive)
{
    struct weft_match_queue *queue = receives_of(matcher, is_collective_receive(receive->tag));
    append(queue, &receive->order);
    if (WEFT_UNLIKELY(queue->indexes[0] != NULL)) {
        index_new_receive(queue, receive);
    }
}

struct weft_match_receive *weft_match_take_receive(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag)
{
    struct weft_match_queue *queue = receives_of(matcher, is_collective_message(tag));
    if (weft_list_is_empty(&queue->order)) {
        return NULL;
    }
    struct weft_match_key envelope = {source, tag};
    struct weft_match_receive *receive = entry_at(queue->order.next);
    if (WEFT_UNLIKELY(!accepts(weft_match_key_of(receive), envelope))) {
        receive = find_later_receive(queue, envelope);
        if (receive == NULL) {
            return NULL;
        }
    }
    remove_receive(queue, receive);
    return receive;
}

void weft_match_remove_receive(struct weft_matcher *matcher, struct weft_match_receive *receive)
{
    remove_receive(receives_of(matcher, is_collective_receive(receive->tag)), receive);
}

/* Messages: one index for each class of receive that has needed one. A receive that accepts
 * anything takes the first message, and so never does. */

static bool has_index(const struct weft_match_queue *queue)
{
    return ((uintptr_t)queue->indexes[WEFT_MATCH_EXACT] |
            (uintptr_t)queue->indexes[WEFT_MATCH_ANY_SOURCE] |
            (uintptr_t)queue->indexes[WEFT_MATCH_ANY_TAG]) != 0;
}

static bool build_message_index(struct weft_match_queue *queue, enum weft_match_class kind)
{
    size_t node_offset =
        offsetof(struct weft_match_message, nodes) + kind * sizeof(struct weft_match_node);
    struct weft_match_index *index = weft_match_index_create(queue->count, kind, node_offset);
    if (index == NULL) {
        return false;
    }
    index->lease = index->size;
    WEFT_LIST_FOR_EACH (order, &queue->order) {
        weft_match_index_add(index, entry_at(order));
    }
    queue->indexes[kind] = index;
    return true;
}

static WEFT_OUT_OF_LINE struct weft_match_message *
find_later_message(struct weft_match_queue *queue, struct weft_match_key wanted)
{
    enum weft_match_class kind = weft_match_class_of(wanted);
    if (queue->indexes[kind] == NULL) {
        struct weft_match_message *message = search(queue, false, wanted, SHORT_SEARCH);
        if (message != NULL || queue->count <= SHORT_SEARCH) {
            return message;
        }
        if (!build_message_index(queue, kind)) {
            return search(queue, false, wanted, SIZE_MAX);
        }
    }
    renew_lease(queue, queue->indexes[kind]);
    return weft_match_index_find(queue->indexes[kind], wanted);
}

static inline struct weft_match_message *find_message(struct weft_match_queue *queue,
                                                      struct weft_match_key wanted)
{
    if (weft_list_is_empty(&queue->order)) {
        return NULL;
    }
    struct weft_match_message *first = entry_at(queue->order.next);
    if (WEFT_LIKELY(accepts(wanted, weft_match_key_of(first)))) {
        return first;
    }
    return find_later_message(queue, wanted);
}

static WEFT_OUT_OF_LINE void index_new_message(struct weft_match_queue *queue,
                                               struct weft_match_message *message)
{
    for (int number = 0; number < WEFT_MATCH_INDEXES; number++) {
        if (keep_index_if_large_enough(queue, number)) {
            weft_match_index_add(queue->indexes[number], message);
        }
    }
}

static WEFT_OUT_OF_LINE void unindex_message(struct weft_match_queue *queue,
                                             struct weft_match_message *message)
{
    for (int number = 0; number < WEFT_MATCH_INDEXES; number++) {
        if (queue->indexes[number] != NULL) {
            remove_from_index(queue, number, message);
        }
    }
}

void weft_match_add_message(struct weft_matcher *matcher, struct weft_match_message *message)
{
    struct weft_match_queue *queue = messages_of(matcher, is_collective_message(message->tag));
    append(queue, &message->order);
    if (WEFT_UNLIKELY(has_index(queue))) {
        index_new_message(queue, message);
    }
}

struct weft_match_message *weft_match_find_message(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag)
{
    return find_message(messages_of(matcher, is_collective_receive(tag)),
                        (struct weft_match_key){source, tag});
}

struct weft_match_message *weft_match_take_message(struct weft_matcher *matcher, int32_t source,
                                                   int32_t tag)
{
    struct weft_match_queue *queue = messages_of(matcher, is_collective_receive(tag));
    struct weft_match_message *message = find_message(queue, (struct weft_match_key){source, tag});
    if (message == NULL) {
        return NULL;
    }
    weft_list_remove(&message->order);
    queue->count--;
    if (WEFT_UNLIKELY(has_index(queue))) {
        unindex_message(queue, message);
    }
    return message;
}

/* The whole matcher */

void weft_match_init(struct weft_matcher *matcher)
{
    *matcher = (struct weft_matcher){0};
    for (size_t space = 0; space < WEFT_COUNT_OF(matcher->spaces); space++) {
        weft_list_init(&matcher->spaces[space].receives.order);
        weft_list_init(&matcher->spaces[space].messages.order);
    }
}

void weft_match_destroy(struct weft_matcher *matcher)
{
    for (size_t space = 0; space < WEFT_COUNT_OF(matcher->spaces); space++) {
        for (int number = 0; number < WEFT_MATCH_INDEXES; number++) {
            free(matcher->spaces[space].receives.indexes[number]);
            free(matcher->spaces[space].messages.indexes[number]);
        }
    }
    weft_match_init(matcher);
}

int weft_match_list_sources(const struct weft_matcher *matcher, bool only_collectives,
                            int32_t *sources, int capacity)
{
    int count = 0;
    for (size_t space = only_collectives; space < WEFT_COUNT_OF(matcher->spaces); space++) {
        const struct weft_list *head = &matcher->spaces[space].receives.order;
        for (struct weft_list *order = head->previous; order != head && count < capacity;
             order = order->previous) {
            sources[count++] = WEFT_CONTAINER(order, struct weft_match_receive, order)->source;
        }
    }
    return count;
}

void weft_match_visit_receives(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_receive *, void *), void *argument)
{
    for (size_t space = 0; space < WEFT_COUNT_OF(matcher->spaces); space++) {
        WEFT_LIST_FOR_EACH (order, &matcher->spaces[space].receives.order) {
            visit(entry_at(order), argument);
        }
    }
}

void weft_match_visit_messages(struct weft_matcher *matcher,
                               void (*visit)(struct weft_match_message *, void *), void *argument)
{
    for (size_t space = 0; space < WEFT_COUNT_OF(matcher->spaces); space++) {
        WEFT_LIST_FOR_EACH (order, &matcher->spaces[space].messages.order) {
            visit(entry_at(order), argument);
        }
    }
}
