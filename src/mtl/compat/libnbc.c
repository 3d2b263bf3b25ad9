/* Bounds libnbc's recursion. */
#include "mtl/compat/libnbc.h"

#include <stdatomic.h>

#define MOST_STEPS_AT_ONCE 64

/* Threads may lose an increment, which only puts the next pause off a little. */
bool weft_libnbc_count_step(void)
{
    static atomic_uint steps;
    unsigned count = atomic_load_explicit(&steps, memory_order_relaxed) + 1;
    atomic_store_explicit(&steps, count, memory_order_relaxed);
    return count % MOST_STEPS_AT_ONCE == 0;
}
