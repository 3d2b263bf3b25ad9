/* Hints that reduce the waits for cache lines to move between cores. */
#ifndef WEFT_SHM_CACHE_H
#define WEFT_SHM_CACHE_H

#include "weft/base.h"

static inline void weft_prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
    /* Without a flag for newer processors, the builtin would only ask to read. */
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static inline void weft_prefetch_range(const char *address, size_t length, bool for_write)
{
    for (size_t offset = 0; offset < length; offset += WEFT_CACHE_LINE) {
        if (for_write) {
            weft_prefetch_for_write(address + offset);
        } else {
            __builtin_prefetch(address + offset);
        }
    }
}

/* Goes between two reads of a line that is about to change. Without it the processor issues many
 * loads ahead and must discard them all; a `pause` would last as long as the line's whole trip. */
static inline void weft_finish_loads(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#endif
}

#endif
