/* Weft's part in Open MPI's progress loop, and the turns that it gives to other components. */
#include "mtl/request/progress.h"

#include "mtl/compat/components.h"
#include "mtl/compat/stop.h"

#define TURN_INTERVAL (100 * WEFT_MICROSECOND)
/* Calls until the next look at the clock, after a look that found a turn due or not yet due. */
#define SLOW_CALLS 4
#define QUICK_CALLS 128

_Atomic int weft_calls_before_turn;
static atomic_bool is_others_turn;

int weft_progress(void)
{
    if (WEFT_UNLIKELY(weft_engine_has_failed(weft.driver.engine))) {
        weft_abort_if_stuck();
    }
    if (WEFT_UNLIKELY(atomic_load_explicit(&is_others_turn, memory_order_relaxed))) {
        return weft_driver_progress(&weft.driver, WEFT_CALLER_PASSING);
    }
    return opal_progress_yield_when_idle ? weft_driver_progress(&weft.driver, WEFT_CALLER_POLLING)
                                         : weft_driver_poll(&weft.driver);
}

/* A turn also polls Weft's lanes. That breaks up a burst of sends, and queues messages that the
 * next receives could have taken directly. So turns are at least TURN_INTERVAL apart. */
WEFT_OUT_OF_LINE void weft_give_others_a_turn(void)
{
    static _Atomic uint64_t last_turn;
    uint64_t now = weft_clock_now();
    bool is_due = now - atomic_load_explicit(&last_turn, memory_order_relaxed) >= TURN_INTERVAL;
    atomic_store_explicit(&weft_calls_before_turn, is_due ? SLOW_CALLS : QUICK_CALLS,
                          memory_order_relaxed);
    if (is_due) {
        atomic_store_explicit(&last_turn, now, memory_order_relaxed);
        atomic_store_explicit(&is_others_turn, true, memory_order_relaxed);
        weft_progress_others();
        atomic_store_explicit(&is_others_turn, false, memory_order_relaxed);
    }
}
