/* Giving Open MPI's other components their turn, from calls that Weft has taken over. */
#include "mtl/module.h"

#include "ompi/win/win.h"

#define LANE_POLL_INTERVAL WEFT_MILLISECOND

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

/* A poll of the lanes breaks up a burst of sends, and queues what the next receives could take
 * directly. So most turns leave it out; a rank that only sends needs the rest. */
WEFT_OUT_OF_LINE void weft_give_way(void)
{
    static _Atomic uint64_t polled_at;
    uint64_t now = weft_clock_now();
    if (now - atomic_load_explicit(&polled_at, memory_order_relaxed) >= LANE_POLL_INTERVAL) {
        atomic_store_explicit(&polled_at, now, memory_order_relaxed);
        weft_driver_progress(&weft.driver, WEFT_CALLER_POLLING);
    } else {
        weft_driver_complete(&weft.driver);
    }
    atomic_store_explicit(&weft.is_giving_way, true, memory_order_relaxed);
    weft_progress_others();
    atomic_store_explicit(&weft.is_giving_way, false, memory_order_relaxed);
}
