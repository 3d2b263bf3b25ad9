/* Two small containers: handles that may travel on the wire, and a map from 64-bit keys. Both are
 * ready for use when zeroed. */
#ifndef WEFT_TABLE_H
#define WEFT_TABLE_H

#include "weft/base.h"

/* A handle is an index and a generation, so a stale or invented one finds nothing. It is never
 * zero. */
struct weft_handles {
    struct weft_handle_slot *slots;
    uint32_t capacity;
    uint32_t first_free; /* index + 1, or 0 when every slot is taken */
};

/* Returns 0 when memory runs out. */
uint64_t weft_handles_add(struct weft_handles *handles, void *object);
void *weft_handles_find(const struct weft_handles *handles, uint64_t handle);
void weft_handles_replace(struct weft_handles *handles, uint64_t handle, void *object);
void weft_handles_remove(struct weft_handles *handles, uint64_t handle);
/* For walking: the object in slot `index`, which is below `capacity`, or NULL. */
void *weft_handles_at(const struct weft_handles *handles, uint32_t index);
void weft_handles_destroy(struct weft_handles *handles);

/* Entries are never removed. */
struct weft_map {
    struct weft_map_slot *slots;
    size_t capacity;
    size_t count;
};

/* The key must be new and the value not NULL. Returns false when memory runs out. */
bool weft_map_add(struct weft_map *map, uint64_t key, void *value);
void *weft_map_find(const struct weft_map *map, uint64_t key);
void weft_map_destroy(struct weft_map *map);

#endif
