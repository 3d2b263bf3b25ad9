/* Giving Open MPI's other components their turn, from calls that Weft has taken over. */
#include "mtl/instance.h"

#include <dlfcn.h>

#include "ompi/mca/coll/base/base.h"
#include "ompi/win/win.h"

#define TURN_INTERVAL (100 * WEFT_MICROSECOND)
/* Calls between looks at the clock. */
#define SLOW_CALLS 4
#define QUICK_CALLS 128

static bool is_enabled(const char *component)
{
    const int *value = NULL;
    int index = mca_base_var_find("ompi", "coll", component, "enable");
    return index < 0 || mca_base_var_get_value(index, &value, NULL, NULL) != OPAL_SUCCESS ||
           *value != 0;
}

static bool has_foreign_collectives(void)
{
    static const char *const names[] = {"ucc", "hcoll", "fca", "portals4"};
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        for (size_t index = 0; index < WEFT_COUNT_OF(names); index++) {
            if (strcmp(item->cli_component->mca_component_name, names[index]) == 0 &&
                is_enabled(names[index])) {
                return true;
            }
        }
    }
    return false;
}

/* Open MPI keeps its list of progress functions private, so these are known by name. OpenSHMEM
 * starts after MPI does, so it is enough that its library is loaded. */
void weft_others_find_transports(void)
{
    weft.has_foreign_transport =
        has_foreign_collectives() || dlsym(RTLD_DEFAULT, "oshmem_shmem_initialized") != NULL;
}

/* A window's target must keep polling the BTLs, whose traffic rings no doorbell of ours. Entry 0 is
 * MPI_WIN_NULL. */
bool weft_others_allow_sleep(void)
{
    return ompi_mpi_windows.size - ompi_mpi_windows.number_free <= 1 && !weft.has_foreign_transport;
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
        atomic_store_explicit(&weft.is_giving_way, true, memory_order_relaxed);
        weft_progress_others();
        atomic_store_explicit(&weft.is_giving_way, false, memory_order_relaxed);
    }
}
