/* The component that Open MPI loads. It takes part only when the user names it, and then either
 * carries the job or stops it: a failed MTL would leave the job on ob1 in silence. */
#include "mtl/compat/stop.h"
#include "mtl/component/module.h"
#include "mtl/instance.h"
#include "mtl/interpose/tables.h"
#include "mtl/params/counters.h"
#include "mtl/params/parameters.h"

/* Above every PML and MTL that Open MPI ships; pml cm competes with its MTL's priority. */
#define PRIORITY 100

__attribute__((visibility("default"))) extern mca_mtl_base_component_t mca_mtl_weft_component;

static int register_component(void)
{
    struct weft_error error;
    if (!weft_check_series(&error)) {
        if (weft_is_selected()) {
            weft_log("cannot start: %s", error.text);
            exit(EXIT_FAILURE);
        }
        return OMPI_ERR_NOT_AVAILABLE;
    }
    const mca_base_component_t *component = &mca_mtl_weft_component.mtl_version;
    int result = weft_parameters_register(component);
    return result != OMPI_SUCCESS ? result : weft_counters_register(component, &weft.counters);
}

static int open_component(void)
{
    if (!weft_is_selected()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    weft_interpose_prepare();
    return OMPI_SUCCESS;
}

static int query_component(mca_base_module_t **module, int *priority)
{
    *module = (mca_base_module_t *)&weft_mtl;
    *priority = PRIORITY;
    return OMPI_SUCCESS;
}

static bool check_fault_tolerance(struct weft_error *error)
{
    return !weft_is_fault_tolerant() ||
           weft_error_set(error, "Weft cannot revoke a communicator, which fault-tolerant mode "
                                 "needs. Drop --with-ft, or run this job with --mca pml ob1.");
}

static mca_mtl_base_module_t *start_component(WEFT_MTL_INIT_PARAMETERS)
{
    struct weft_error error;
    WEFT_MTL_INIT_ACCEPT_ACCELERATORS();
    if (!check_fault_tolerance(&error) || !weft_module_start(mpi_threads, &error)) {
        weft_stop_job(&error);
    }
    weft_start_byte_transports(progress_threads, mpi_threads);
    return &weft_mtl;
}

mca_mtl_base_component_t mca_mtl_weft_component = {
    .mtl_version =
        {
            MCA_MTL_BASE_VERSION_2_0_0,
            .mca_component_name = "weft",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_open_component = open_component,
            .mca_query_component = query_component,
            .mca_register_component_params = register_component,
        },
    .mtl_init = start_component,
};
