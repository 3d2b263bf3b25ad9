/* Starting and ending Weft in a process, and following Open MPI's processes and communicators. */
#include <limits.h>
#include <unistd.h>

#include "mtl/parameters.h"
#include "mtl/request.h"
#include "opal/mca/hwloc/hwloc-internal.h"

/* Long enough for the launcher to end the job on rank 0's word. */
#define SECONDS_BEFORE_OWN_REPORT 3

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

static WEFT_OUT_OF_LINE void stop_if_failed(void)
{
    weft_driver_enter(&weft.driver);
    bool failed = weft_engine_has_failed(weft.driver.engine);
    weft_driver_leave_unchanged(&weft.driver);
    if (failed) {
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
}

static int progress(void)
{
    /* MPI_Finalize waits for peers that may be waiting for data that was lost. */
    if (WEFT_UNLIKELY(ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_STARTED)) {
        stop_if_failed();
    }
    return weft_driver_progress(&weft.driver, WEFT_CALLER_POLLING);
}

static void progress_others(void)
{
    opal_progress();
}

static bool allows_lane(enum weft_lane_kind kind)
{
    return weft.settings.lanes == 0 || (weft.settings.lanes & 1U << kind) != 0;
}

static bool open_lane(enum weft_lane_kind kind, struct weft_error *error)
{
    struct weft_lane_setup setup = {.settings = &weft.settings,
                                    .counters = &weft.counters,
                                    .name = weft_name_of(ompi_proc_local()),
                                    .local_rank = ompi_process_info.my_local_rank,
                                    .local_count = (int)ompi_process_info.num_local_peers + 1,
                                    .topology = opal_hwloc_topology,
                                    .introduce = weft_engine_introduce,
                                    .engine = weft.driver.engine};
    struct weft_lane *lane =
        kind == WEFT_LANE_SHM ? weft_shm_open(&setup, error) : weft_ofi_open(&setup, error);
    if (lane == NULL) {
        return false;
    }
    weft_driver_enter(&weft.driver);
    weft_engine_add_lane(weft.driver.engine, lane);
    weft_driver_leave(&weft.driver);
    weft.lanes[kind] = lane;
    /* A device's memory can be reached only from threads that have its context. */
    return !lane->is_network || !weft.settings.helper_thread || weft.has_accelerator ||
           weft_driver_start_helper(&weft.driver, error);
}

/* Loading libfabric takes longer than all the rest of MPI_Init. */
static bool needs_network(void)
{
    bool spans_hosts = ompi_process_info.num_local_peers + 1U < ompi_process_info.num_procs;
    return weft.settings.lanes != 0 ? allows_lane(WEFT_LANE_OFI) : spans_hosts;
}

static void report_lanes(void)
{
    const struct weft_lane *shm = weft.lanes[WEFT_LANE_SHM];
    const struct weft_lane *ofi = weft.lanes[WEFT_LANE_OFI];
    weft_log("%s: lanes self%s%s%s%s%s%s", weft.label, shm ? ", shm (" : "",
             shm ? shm->description : "", shm ? ")" : "", ofi ? ", ofi (" : "",
             ofi ? ofi->description : "", ofi ? ")" : "");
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
                                                       .fetch_card = weft_directory_fetch});
    if (engine == NULL) {
        return weft_error_from_errno(error, "create the engine");
    }
    return weft_driver_start(&weft.driver,
                             &(struct weft_driver_setup){engine, &weft.settings, &weft.counters,
                                                         multithreaded, progress_others,
                                                         weft_others_allow_sleep},
                             error);
}

bool weft_module_start(bool multithreaded, struct weft_error *error)
{
    weft = (struct weft_module){.has_accelerator = weft_has_accelerator()};
    if (!weft_parameters_read(&weft.settings, error) || !start_engine(multithreaded, error) ||
        !weft_requests_open(error) ||
        (allows_lane(WEFT_LANE_SHM) && !open_lane(WEFT_LANE_SHM, error)) ||
        (needs_network() && !open_lane(WEFT_LANE_OFI, error)) || !weft_directory_publish(error)) {
        return false;
    }
    if (weft.settings.verbose != 0) {
        report_lanes();
    }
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
    weft_parameters_release(&weft.settings);
    return OMPI_SUCCESS;
}

/* Peers are met on first use. */
static int add_processes(mca_mtl_base_module_t *mtl, size_t count, ompi_proc_t **processes)
{
    (void)mtl;
    (void)count;
    (void)processes;
    weft_takeover_begin();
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

static int add_communicator(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator)
{
    (void)mtl;
    weft_driver_enter(&weft.driver);
    struct weft_context *context =
        weft_engine_open_context(weft.driver.engine, weft_own_context_id(communicator));
    weft_driver_leave_unchanged(&weft.driver);
    communicator->c_pml_comm = (void *)context;
    return context != NULL ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

static int remove_communicator(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator)
{
    (void)mtl;
    /* Open MPI 5 removes communicators that it never added, and some after the end. */
    if (communicator->c_pml_comm != NULL && weft.driver.engine != NULL) {
        weft_driver_enter(&weft.driver);
        weft_engine_close_context(weft.driver.engine, weft_context_of(communicator));
        weft_driver_leave(&weft.driver);
    }
    communicator->c_pml_comm = NULL;
    return OMPI_SUCCESS;
}

mca_mtl_base_module_t weft_mtl = {
    .mtl_max_contextid = WEFT_CONTEXT_LIMIT - 1,
    .mtl_max_tag = INT_MAX,
    .mtl_flags = WEFT_MTL_FLAGS,
    .mtl_add_procs = add_processes,
    .mtl_del_procs = remove_processes,
    .mtl_finalize = finalize,
    .mtl_add_comm = add_communicator,
    .mtl_del_comm = remove_communicator,
};
