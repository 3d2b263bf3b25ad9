/* How long to wait before trying again to reach a peer that does not answer. */
#ifndef WEFT_BACKOFF_H
#define WEFT_BACKOFF_H

#include "weft/base.h"

/* Never below `least`. It grows with the time already waited, so that a long outage costs few
 * attempts and a short one ends at most a quarter later than it had to. */
static inline uint64_t weft_backoff_interval(uint64_t least, uint64_t waited)
{
    return weft_max(least, weft_min(waited / 4, WEFT_SECOND));
}

#endif
