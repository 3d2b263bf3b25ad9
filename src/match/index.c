/* The hash function, the chains and the rings of equal keys. */
#include "index.h"

#include <stdlib.h>

enum {
    SMALLEST_SIZE_BITS = 7
};

#ifdef WEFT_MATCH_COUNT_STEPS
uint64_t weft_match_steps;
#endif

/* Tags that are close land in buckets that are close, and never in the same one, so a deep queue of
 * consecutive tags is walked at the speed of the prefetcher. Each run of `size` tags of each source
 * starts at a scrambled bucket, which makes any stride no worse than random keys. */
static size_t bucket_of(const struct weft_match_index *index, struct weft_match_key key)
{
    uint64_t tag = (uint32_t)key.tag;
    uint64_t start = (uint64_t)(uint32_t)key.source << 32 | tag >> index->size_bits;
    start *= UINT64_C(0x9e3779b97f4a7c15);
    start = (start ^ start >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return ((start >> 32) + tag) & (index->size - 1);
}

static struct weft_match_node *node_of(const struct weft_match_index *index, void *entry)
{
    return (struct weft_match_node *)((char *)entry + index->node_offset);
}

static void *entry_of(const struct weft_match_index *index, struct weft_match_node *node)
{
    return (char *)node - index->node_offset;
}

static struct weft_match_key key_in(const struct weft_match_index *index, const void *entry)
{
    return weft_match_widen(weft_match_key_of(entry), index->ignored);
}

/* The pointer to the key's oldest node, or the NULL that ends its bucket's chain. */
static inline struct weft_match_node **place_of(struct weft_match_index *index,
                                                struct weft_match_key key)
{
    struct weft_match_node **place = &index->buckets[bucket_of(index, key)];
    WEFT_MATCH_STEPS(1);
    for (; *place != NULL; place = &(*place)->chain) {
        struct weft_match_key found = key_in(index, entry_of(index, *place));
        WEFT_MATCH_STEPS(1);
        if (found.source == key.source && found.tag == key.tag) {
            break;
        }
    }
    return place;
}

struct weft_match_index *weft_match_index_create(size_t count, enum weft_match_class ignored,
                                                 size_t node_offset)
{
    unsigned size_bits = SMALLEST_SIZE_BITS;
    while (((size_t)1 << size_bits) < 2 * count) {
        size_bits++;
    }
    size_t size = (size_t)1 << size_bits;
    struct weft_match_index *index =
        calloc(1, sizeof(*index) + size * sizeof(struct weft_match_node *));
    if (index != NULL) {
        WEFT_MATCH_STEPS(size * sizeof(struct weft_match_node *) / WEFT_CACHE_LINE);
        index->size = size;
        index->size_bits = size_bits;
        index->ignored = ignored;
        index->node_offset = node_offset;
    }
    return index;
}

void weft_match_index_add(struct weft_match_index *index, void *entry)
{
    struct weft_match_node *node = node_of(index, entry);
    struct weft_match_node **place = place_of(index, key_in(index, entry));
    if (*place != NULL) {
        weft_list_append(&(*place)->twins, &node->twins);
        return;
    }
    node->chain = NULL;
    weft_list_init(&node->twins);
    *place = node;
}

void weft_match_index_remove(struct weft_match_index *index, void *entry)
{
    struct weft_match_node *node = node_of(index, entry);
    struct weft_match_node **place = place_of(index, key_in(index, entry));
    if (weft_list_is_empty(&node->twins)) {
        *place = node->chain;
        return;
    }
    if (*place == node) {
        *place = WEFT_CONTAINER(node->twins.next, struct weft_match_node, twins);
        (*place)->chain = node->chain;
    }
    weft_list_remove(&node->twins);
}

void *weft_match_index_find(struct weft_match_index *index, struct weft_match_key key)
{
    struct weft_match_node *node = *place_of(index, key);
    return node == NULL ? NULL : entry_of(index, node);
}
