/* Seeded random numbers (SplitMix64), the same on every machine. The state is the seed. */
#ifndef WEFT_TEST_RANDOM_H
#define WEFT_TEST_RANDOM_H

#include "weft/base.h"

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return limit == 0 ? 0 : random_next(state) % limit;
}

static inline bool random_percent(uint64_t *state, uint64_t percent)
{
    return random_below(state, 100) < percent;
}

#define RANDOM_CHOICE(state, array) ((array)[random_below(state, WEFT_COUNT_OF(array))])

#endif
