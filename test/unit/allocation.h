/* Watches and refuses the allocations of libweft-checked.a, which is compiled to call these
 * functions in place of the C library's. For one thread only. */
#ifndef WEFT_TEST_ALLOCATION_H
#define WEFT_TEST_ALLOCATION_H

#include "weft/base.h"

struct allocation_watch {
    uint64_t attempts;
    uint64_t refusals;
    size_t live_bytes;
    /* Attempts from `refuse_from` up to, but without, `refuse_until` return NULL. */
    uint64_t refuse_from;
    uint64_t refuse_until;
};

extern struct allocation_watch allocations;

static inline void allocation_refuse(bool refuse)
{
    allocations.refuse_from = 0;
    allocations.refuse_until = refuse ? UINT64_MAX : 0;
}

void *watched_malloc(size_t size);
void *watched_calloc(size_t count, size_t size);
void *watched_aligned_alloc(size_t alignment, size_t size);
void *watched_realloc(void *memory, size_t size);
void watched_free(void *memory);

/* Zeroed memory for the test itself: neither counted nor refused, and freed by `free`. */
void *test_allocate(size_t size);

#endif
