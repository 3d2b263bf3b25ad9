/* Starting and ending Weft in a process, and following Open MPI's processes. */
#include "mtl/component/module.h"

#include <limits.h>

#include "mtl/compat/components.h"
#include "mtl/compat/stop.h"
#include "mtl/component/communicator.h"
#include "mtl/component/entries.h"
#include "mtl/interpose/tables.h"
#include "mtl/params/counters.h"
#include "mtl/params/parameters.h"
#include "mtl/request/buffered.h"
#include "mtl/request/progress.h"
#include "mtl/request/request.h"
#include "mtl/wireup/lanes.h"

static bool start_engine(bool multithreaded, struct weft_error *error)
{
    snprintf(weft.label, sizeof(weft.label), "rank %u on %s", OMPI_PROC_MY_NAME->vpid,
             ompi_process_info.nodename);
    struct weft_engine *engine =
        weft_engine_create(&(struct weft_engine_setup){.settings = &weft.settings,
                                                       .counters = &weft.counters,
                                                       .name = weft.name,
                                                       .label = weft.label,
                                                       .name_of = weft_directory_name_of});
    if (engine == NULL) {
        return weft_error_from_errno(error, "create the engine");
    }
    /* A device's memory can be reached only from threads that have its context. */
    weft.settings.helper_thread &= !weft.has_accelerator;
    return weft_driver_start(&weft.driver,
                             &(struct weft_driver_setup){engine, &weft.settings, &weft.counters,
                                                         multithreaded, weft_progress_others,
                                                         weft_others_allow_sleep},
                             error);
}

bool weft_module_start(bool multithreaded, struct weft_error *error)
{
    weft = (struct weft_instance){.has_accelerator = weft_has_accelerator(),
                                  .name = weft_name_of(ompi_proc_local())};
    weft_buffered_reset();
    if (!weft_parameters_read(&weft.settings, error) || !start_engine(multithreaded, error) ||
        !weft_requests_open(error) || !weft_lanes_open(error)) {
        return false;
    }
    weft_communicators_install(&weft_mtl);
    weft_entries_install(&weft_mtl);
    opal_progress_register(weft_progress);
    return true;
}

static int finalize(mca_mtl_base_module_t *mtl)
{
    (void)mtl;
    opal_progress_unregister(weft_progress);
    weft_interpose_end();
    weft_driver_stop(&weft.driver);
    if (weft.settings.print_counters) {
        weft_counters_print(&weft.counters, weft.label);
    }
    weft_engine_destroy(weft.driver.engine);
    weft.driver.engine = NULL;
    weft_requests_close();
    weft_settings_release(&weft.settings);
    return OMPI_SUCCESS;
}

/* It does not look the processes up: the first send to each does that. */
static int add_processes(mca_mtl_base_module_t *mtl, size_t count, ompi_proc_t **processes)
{
    (void)mtl;
    (void)count;
    (void)processes;
    struct weft_error error;
    if (!weft_lanes_extend(&error) || !weft_interpose_begin(&error)) {
        weft_stop_job(&error);
    }
    return OMPI_SUCCESS;
}

static int remove_processes(mca_mtl_base_module_t *mtl, size_t count, ompi_proc_t **processes)
{
    (void)mtl;
    for (size_t index = 0; index < count; index++) {
        if (processes[index] != NULL) {
            weft_directory_forget(processes[index]);
        }
    }
    return OMPI_SUCCESS;
}

mca_mtl_base_module_t weft_mtl = {
    .mtl_max_contextid = WEFT_MAX_COMMUNICATOR_INDEX,
    .mtl_max_tag = INT_MAX,
    .mtl_flags = WEFT_MTL_FLAGS,
    .mtl_add_procs = add_processes,
    .mtl_del_procs = remove_processes,
    .mtl_finalize = finalize,
};
