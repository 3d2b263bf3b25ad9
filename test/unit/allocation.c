/* The allocator of libweft-checked.a. */
#include "allocation.h"

#include <malloc.h>
#include <stdlib.h>

struct allocation_watch allocations;

static bool is_refused(void)
{
    uint64_t attempt = allocations.attempts++;
    bool refused = attempt >= allocations.refuse_from && attempt < allocations.refuse_until;
    allocations.refusals += refused;
    return refused;
}

static void *counted(void *memory)
{
    allocations.live_bytes += malloc_usable_size(memory);
    return memory;
}

void *watched_malloc(size_t size)
{
    return is_refused() ? NULL : counted(malloc(size));
}

void *watched_calloc(size_t count, size_t size)
{
    return is_refused() ? NULL : counted(calloc(count, size));
}

void *watched_aligned_alloc(size_t alignment, size_t size)
{
    return is_refused() ? NULL : counted(aligned_alloc(alignment, size));
}

void *watched_realloc(void *memory, size_t size)
{
    if (is_refused()) {
        return NULL;
    }
    allocations.live_bytes -= malloc_usable_size(memory);
    return counted(realloc(memory, size));
}

void watched_free(void *memory)
{
    allocations.live_bytes -= malloc_usable_size(memory);
    free(memory);
}

void *test_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL) {
        abort();
    }
    return memory;
}
