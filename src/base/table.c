/* Handles with generations, and an open-addressed map. */
#include "weft/table.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 16
};

struct weft_handle_slot {
    void *object;
    uint32_t generation;
    uint32_t next_free;
};

struct weft_map_slot {
    uint64_t key;
    void *value;
};

static bool grow_handles(struct weft_handles *handles)
{
    uint32_t capacity = handles->capacity == 0 ? FIRST_CAPACITY : 2 * handles->capacity;
    if (capacity == 0) {
        return false;
    }
    struct weft_handle_slot *slots = realloc(handles->slots, capacity * sizeof(*slots));
    if (slots == NULL) {
        return false;
    }
    for (uint32_t index = capacity; index > handles->capacity; index--) {
        slots[index - 1] = (struct weft_handle_slot){.next_free = handles->first_free};
        handles->first_free = index;
    }
    handles->slots = slots;
    handles->capacity = capacity;
    return true;
}

uint64_t weft_handles_add(struct weft_handles *handles, void *object)
{
    if (handles->first_free == 0 && !grow_handles(handles)) {
        return 0;
    }
    uint32_t number = handles->first_free;
    struct weft_handle_slot *slot = &handles->slots[number - 1];
    handles->first_free = slot->next_free;
    slot->object = object;
    return (uint64_t)slot->generation << 32 | number;
}

void *weft_handles_find(const struct weft_handles *handles, uint64_t handle)
{
    uint32_t index = (uint32_t)handle - 1;
    if (index >= handles->capacity || handles->slots[index].generation != handle >> 32) {
        return NULL;
    }
    return handles->slots[index].object;
}

void weft_handles_replace(struct weft_handles *handles, uint64_t handle, void *object)
{
    handles->slots[(uint32_t)handle - 1].object = object;
}

void weft_handles_remove(struct weft_handles *handles, uint64_t handle)
{
    struct weft_handle_slot *slot = &handles->slots[(uint32_t)handle - 1];
    slot->object = NULL;
    slot->generation++;
    slot->next_free = handles->first_free;
    handles->first_free = (uint32_t)handle;
}

void *weft_handles_at(const struct weft_handles *handles, uint32_t index)
{
    return handles->slots[index].object;
}

void weft_handles_destroy(struct weft_handles *handles)
{
    free(handles->slots);
    *handles = (struct weft_handles){0};
}

/* The slot that holds the key, or the empty one where it belongs. */
static struct weft_map_slot *map_slot(const struct weft_map *map, uint64_t key)
{
    /* The top bits of the product depend on every bit of the key. */
    size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (__builtin_clzll(map->capacity) + 1);
    while (map->slots[index].value != NULL && map->slots[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->slots[index];
}

static bool grow_map(struct weft_map *map)
{
    struct weft_map grown = {.capacity = weft_max(FIRST_CAPACITY, 2 * map->capacity),
                             .count = map->count};
    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (grown.slots == NULL) {
        return false;
    }
    for (size_t index = 0; index < map->capacity; index++) {
        if (map->slots[index].value != NULL) {
            *map_slot(&grown, map->slots[index].key) = map->slots[index];
        }
    }
    free(map->slots);
    *map = grown;
    return true;
}

bool weft_map_add(struct weft_map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity && !grow_map(map)) {
        return false;
    }
    *map_slot(map, key) = (struct weft_map_slot){key, value};
    map->count++;
    return true;
}

void *weft_map_find(const struct weft_map *map, uint64_t key)
{
    return map->capacity == 0 ? NULL : map_slot(map, key)->value;
}

void weft_map_destroy(struct weft_map *map)
{
    free(map->slots);
    *map = (struct weft_map){0};
}
