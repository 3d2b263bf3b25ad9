/* Giving Open MPI's other components their turn, from calls that Weft has taken over. */
#include "mtl/module.h"

#include "ompi/win/win.h"

#define TURN_INTERVAL (100 * WEFT_MICROSECOND)
/* Calls between looks at the clock. */
#define SLOW_CALLS 4
#define QUICK_CALLS 128

/* A window's target must keep polling the BTLs, whose traffic rings no doorbell of ours. Entry 0 is
 * MPI_WIN_NULL. */
bool weft_others_allow_sleep(void)
{
    return ompi_mpi_windows.size - ompi_mpi_windows.number_free <= 1;
}

/* Open MPI lets one blocked thread at a time do this, and its file I/O has no lock of its own. */
void weft_progress_others(void)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    static _Thread_local bool is_ours;
    if (!opal_using_threads() || is_ours) {
        opal_progress();
    } else if (!atomic_flag_test_and_set_explicit(&is_taken, memory_order_acquire)) {
        is_ours = true;
        opal_progress();
        is_ours = false;
        atomic_flag_clear_explicit(&is_taken, memory_order_release);
    }
}

/* A turn also polls our lanes, which breaks up a burst of sends and queues what the next receives
 * could take directly. So in a run of quick calls it goes by the clock. */
WEFT_OUT_OF_LINE void weft_give_way(void)
{
    static _Atomic uint64_t last_turn;
    uint64_t now = weft_clock_now();
    bool is_due = now - atomic_load_explicit(&last_turn, memory_order_relaxed) >= TURN_INTERVAL;
    atomic_store_explicit(&weft.calls_left, is_due ? SLOW_CALLS : QUICK_CALLS,
                          memory_order_relaxed);
    if (is_due) {
        atomic_store_explicit(&last_turn, now, memory_order_relaxed);
        weft_progress_others();
    }
}
