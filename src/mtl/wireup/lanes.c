/* Which lanes a process opens, and when. */
#include "mtl/instance.h"

#include "opal/mca/hwloc/hwloc-internal.h"

static bool allows_lane(enum weft_lane_kind kind)
{
    return weft.settings.lanes == 0 || (weft.settings.lanes & 1U << kind) != 0;
}

static bool open_lane(enum weft_lane_kind kind, struct weft_error *error)
{
    struct weft_lane_setup setup = {.settings = &weft.settings,
                                    .counters = &weft.counters,
                                    .name = weft_name_of(ompi_proc_local()),
                                    .label = weft.label,
                                    .local_rank = ompi_process_info.my_local_rank,
                                    .local_count = (int)ompi_process_info.num_local_peers + 1,
                                    .topology = opal_hwloc_topology,
                                    .introduce = weft_engine_introduce,
                                    .landing = weft_engine_landing,
                                    .engine = weft.driver.engine};
    struct weft_lane *lane =
        kind == WEFT_LANE_SHM ? weft_shm_open(&setup, error) : weft_ofi_open(&setup, error);
    if (lane == NULL) {
        return false;
    }
    weft_driver_enter(&weft.driver);
    weft_engine_add_lane(weft.driver.engine, lane);
    weft.lanes[kind] = lane;
    weft_driver_leave(&weft.driver);
    if (!lane->is_network) {
        return true;
    }
    weft_exit_hooks_install();
    return !weft.settings.helper_thread || weft_driver_serve_network(&weft.driver, error);
}

/* Loading libfabric takes longer than all the rest of MPI_Init. */
static bool needs_network(void)
{
    bool spans_hosts = ompi_process_info.num_local_peers + 1U < ompi_process_info.num_procs;
    return weft.settings.lanes != 0 ? allows_lane(WEFT_LANE_OFI) : spans_hosts;
}

static void report_lanes(void)
{
    if (weft.settings.verbose == 0) {
        return;
    }
    const struct weft_lane *shm = weft.lanes[WEFT_LANE_SHM];
    const struct weft_lane *ofi = weft.lanes[WEFT_LANE_OFI];
    weft_log("%s: lanes self%s%s%s%s%s%s", weft.label, shm ? ", shm (" : "",
             shm ? shm->description : "", shm ? ")" : "", ofi ? ", ofi (" : "",
             ofi ? ofi->description : "", ofi ? ")" : "");
}

bool weft_lanes_open(struct weft_error *error)
{
    if ((allows_lane(WEFT_LANE_SHM) && !open_lane(WEFT_LANE_SHM, error)) ||
        (needs_network() && !open_lane(WEFT_LANE_OFI, error))) {
        return false;
    }
    report_lanes();
    return weft_directory_publish(WEFT_FIRST_CARD, error);
}

/* It looks at every process known, since Open MPI 5.0 announces new ones with a count of zero. */
static bool knows_remote_job(void)
{
    size_t count = 0;
    bool found = false;
    ompi_proc_t **processes = ompi_proc_all(&count);
    for (size_t index = 0; index < count; index++) {
        found |= processes[index]->super.proc_name.jobid != OMPI_PROC_MY_NAME->jobid &&
                 !OPAL_PROC_ON_LOCAL_NODE(processes[index]->super.proc_flags);
        OBJ_RELEASE(processes[index]);
    }
    free(processes);
    return found;
}

bool weft_lanes_extend(struct weft_error *error)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    bool succeeded = true;
    pthread_mutex_lock(&opening);
    if (weft.lanes[WEFT_LANE_OFI] == NULL && allows_lane(WEFT_LANE_OFI) && knows_remote_job()) {
        succeeded =
            open_lane(WEFT_LANE_OFI, error) && weft_directory_publish(WEFT_SECOND_CARD, error);
        report_lanes();
    }
    pthread_mutex_unlock(&opening);
    return succeeded;
}
