/* Weft's part in Open MPI's progress loop, and the turns that it gives to other components. */
#ifndef WEFT_MTL_REQUEST_PROGRESS_H
#define WEFT_MTL_REQUEST_PROGRESS_H

#include "mtl/instance.h"

/* For opal_progress_register. */
int weft_progress(void);

/* Runs every component's progress function once. Returns whether Weft moved anything: if not, a
 * caller that polls need not look again. */
static inline bool weft_progress_all(void)
{
    unsigned activity = weft_driver_activity(&weft.driver);
    opal_progress();
    return activity != weft_driver_activity(&weft.driver);
}

extern _Atomic int weft_calls_before_turn; /* a hint, which threads change without a lock */
void weft_give_others_a_turn(void);

/* Call it in each MPI call that blocks or finds something. If all of a rank's calls end at once, it
 * never reaches opal_progress otherwise, and its nonblocking collectives stand still. */
static inline void weft_count_call(void)
{
    int left = atomic_load_explicit(&weft_calls_before_turn, memory_order_relaxed) - 1;
    atomic_store_explicit(&weft_calls_before_turn, left, memory_order_relaxed);
    if (WEFT_UNLIKELY(left < 0)) {
        weft_give_others_a_turn();
    }
}

#endif
