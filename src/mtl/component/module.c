/* Starting and ending Weft in a process, and following Open MPI's processes. */
#include <limits.h>
#include <unistd.h>

#include "mtl/interpose/tables.h"
#include "mtl/params/counters.h"
#include "mtl/params/parameters.h"
#include "mtl/request/request.h"

/* Long enough for the launcher to end the job on rank 0's word. */
#define SECONDS_BEFORE_OWN_REPORT 3
#define POLLS_AFTER_FAILURE 100000

struct weft_module weft;

_Noreturn void weft_stop_job(const struct weft_error *error)
{
    if (OMPI_PROC_MY_NAME->vpid != 0) {
        sleep(SECONDS_BEFORE_OWN_REPORT);
    }
    weft_log("cannot start on %s: %s", ompi_process_info.nodename, error->text);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

/* Every operation ends in an error once the engine has failed. Whoever still polls after that, a
 * one-sided component or MPI_Finalize, has ignored the error or is waiting for what was lost. */
static WEFT_OUT_OF_LINE void stop_if_stuck(void)
{
    static atomic_uint polls;
    if (ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_STARTED || ++polls > POLLS_AFTER_FAILURE) {
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
}

static int progress(void)
{
    if (WEFT_UNLIKELY(weft_engine_has_failed(weft.driver.engine))) {
        stop_if_stuck();
    }
    if (WEFT_UNLIKELY(atomic_load_explicit(&weft.is_giving_way, memory_order_relaxed))) {
        return weft_driver_progress(&weft.driver, WEFT_CALLER_PASSING);
    }
    return opal_progress_yield_when_idle ? weft_driver_progress(&weft.driver, WEFT_CALLER_POLLING)
                                         : weft_driver_poll(&weft.driver);
}

static bool start_engine(bool multithreaded, struct weft_error *error)
{
    snprintf(weft.label, sizeof(weft.label), "rank %u on %s", OMPI_PROC_MY_NAME->vpid,
             ompi_process_info.nodename);
    struct weft_engine *engine =
        weft_engine_create(&(struct weft_engine_setup){.settings = &weft.settings,
                                                       .counters = &weft.counters,
                                                       .name = weft_name_of(ompi_proc_local()),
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
    weft = (struct weft_module){.has_accelerator = weft_has_accelerator()};
    if (!weft_parameters_read(&weft.settings, error) || !start_engine(multithreaded, error) ||
        !weft_requests_open(error) || !weft_lanes_open(error)) {
        return false;
    }
    weft_communicators_install(&weft_mtl);
    weft_entries_install(&weft_mtl);
    weft_probes_install(&weft_mtl);
    opal_progress_register(progress);
    return true;
}

static int finalize(mca_mtl_base_module_t *mtl)
{
    (void)mtl;
    opal_progress_unregister(progress);
    weft_takeover_end();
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

/* Peers are met on first use. */
static int add_processes(mca_mtl_base_module_t *mtl, size_t count, ompi_proc_t **processes)
{
    (void)mtl;
    (void)count;
    (void)processes;
    struct weft_error error;
    if (!weft_lanes_extend(&error) || !weft_takeover_begin(&error)) {
        weft_stop_job(&error);
    }
    return OMPI_SUCCESS;
}

static int remove_processes(mca_mtl_base_module_t *mtl, size_t count, ompi_proc_t **processes)
{
    (void)mtl;
    for (size_t index = 0; index < count; index++) {
        if (processes[index] != NULL) {
            processes[index]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL] = NULL;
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
