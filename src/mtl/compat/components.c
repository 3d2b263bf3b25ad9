/* Waiting beside Open MPI's other components. */
#include "mtl/compat/components.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "mtl/compat/series.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/win/win.h"

static bool has_foreign_transport;

static bool is_enabled(const char *component)
{
    const int *value = NULL;
    int index = mca_base_var_find("ompi", "coll", component, "enable");
    return index < 0 || mca_base_var_get_value(index, &value, NULL, NULL) != OPAL_SUCCESS ||
           value == NULL || *value != 0;
}

static bool has_foreign_collectives(void)
{
    static const char *const names[] = {"ucc", "hcoll", "fca" /* 4.1 only */, "portals4"};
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

/* OpenSHMEM starts after MPI does, so all that can be seen yet is that its library is loaded. */
void weft_others_find_transports(void)
{
    has_foreign_transport =
        has_foreign_collectives() || dlsym(RTLD_DEFAULT, "oshmem_shmem_initialized") != NULL;
}

/* A window's target must keep polling the BTLs, whose traffic does not wake Weft. The table of
 * windows always holds MPI_WIN_NULL. */
bool weft_others_allow_sleep(void)
{
    return ompi_mpi_windows.size - ompi_mpi_windows.number_free <= 1 && !has_foreign_transport;
}

/* Open MPI's own waits let only one thread at a time make progress, and its file I/O relies on that
 * for want of a lock. A progress function may itself wait, so the same thread may enter again. */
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
