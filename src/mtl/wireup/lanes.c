/* Which lanes a process opens, and when. */
#include "mtl/wireup/lanes.h"

#include <unistd.h>

#include "mtl/compat/launcher.h"
#include "mtl/wireup/directory.h"
#include "opal/mca/hwloc/hwloc-internal.h"

static const struct weft_lane *lanes[WEFT_LANE_KINDS]; /* those opened; the engine owns them */
static pid_t owner; /* a forked child inherits the hooks, and must leave the connections alone */

static void confirm_sends(void)
{
    if (getpid() == owner && weft.driver.engine != NULL) {
        weft_driver_confirm(&weft.driver);
    }
}

/* A network send that has returned may still be in this process, held for coalescing or queued
 * behind a new connection. So exit and MPI_Abort first wait for it to arrive. The hooks are never
 * removed, which is safe because the component is never unloaded. */
static void install_exit_hooks(void)
{
    if (owner == 0) {
        owner = getpid();
        atexit(confirm_sends);
    }
    weft_before_abort(confirm_sends);
}

static bool allows_lane(enum weft_lane_kind kind)
{
    return weft.settings.lanes == 0 || (weft.settings.lanes & 1U << kind) != 0;
}

static bool open_lane(enum weft_lane_kind kind, struct weft_error *error)
{
    struct weft_lane_setup setup = {.settings = &weft.settings,
                                    .counters = &weft.counters,
                                    .name = weft.name,
                                    .label = weft.label,
                                    .local_rank = ompi_process_info.my_local_rank,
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
    lanes[kind] = lane;
    weft_driver_leave(&weft.driver);
    if (!lane->is_network) {
        return true;
    }
    install_exit_hooks();
    return !weft.settings.helper_thread || weft_driver_serve_network(&weft.driver, error);
}

/* A one-host job does without: loading libfabric takes longer than the rest of MPI_Init. */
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
    const struct weft_lane *shm = lanes[WEFT_LANE_SHM];
    const struct weft_lane *ofi = lanes[WEFT_LANE_OFI];
    weft_log("%s: lanes self%s%s%s%s%s%s", weft.label, shm ? ", shm (" : "",
             shm ? shm->description : "", shm ? ")" : "", ofi ? ", ofi (" : "",
             ofi ? ofi->description : "", ofi ? ")" : "");
}

bool weft_lanes_open(struct weft_error *error)
{
    memset(lanes, 0, sizeof(lanes));
    if ((allows_lane(WEFT_LANE_SHM) && !open_lane(WEFT_LANE_SHM, error)) ||
        (needs_network() && !open_lane(WEFT_LANE_OFI, error))) {
        return false;
    }
    report_lanes();
    return weft_directory_publish(error);
}

bool weft_lanes_extend(struct weft_error *error)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    bool succeeded = true;
    pthread_mutex_lock(&opening);
    if (lanes[WEFT_LANE_OFI] == NULL && allows_lane(WEFT_LANE_OFI) && weft_knows_remote_job()) {
        succeeded = open_lane(WEFT_LANE_OFI, error) && weft_directory_publish_late(error);
        report_lanes();
    }
    pthread_mutex_unlock(&opening);
    return succeeded;
}
