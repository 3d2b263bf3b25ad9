/* The clock, alone in its file so that a simulation can link its own. */
#include <time.h>

#include "weft/base.h"

uint64_t weft_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * WEFT_SECOND + (uint64_t)now.tv_nsec;
}
