/* memcpy without the call for the few bytes that most messages hold. */
#ifndef WEFT_COPY_H
#define WEFT_COPY_H

#include <string.h>

#include "weft/base.h"

/* Two moves of a constant `width` that meet or overlap in the middle. */
static inline void weft_copy_ends(char *destination, const char *source, size_t length,
                                  size_t width)
{
    memcpy(destination, source, width);
    memcpy(destination + length - width, source + length - width, width);
}

#define WEFT_SHORT_COPY 32

/* For at most WEFT_SHORT_COPY bytes. It makes no call, so its caller need save no registers. */
static inline void weft_copy_short(void *destination, const void *source, size_t length)
{
    if (length - 8 <= 8) {
        weft_copy_ends(destination, source, length, 8);
    } else if (length > 16) {
        weft_copy_ends(destination, source, length, 16);
    } else if (length >= 4) {
        weft_copy_ends(destination, source, length, 4);
    } else if (length >= 2) {
        weft_copy_ends(destination, source, length, 2);
    } else if (length == 1) {
        memcpy(destination, source, 1);
    }
}

/* Either pointer may be NULL when the length is zero. */
static inline void weft_copy(void *destination, const void *source, size_t length)
{
    if (length <= WEFT_SHORT_COPY) {
        weft_copy_short(destination, source, length);
    } else {
        memcpy(destination, source, length);
    }
}

#endif
