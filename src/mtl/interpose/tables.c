/* Puts Weft's entries in two of Open MPI's tables: the PML's, and that of the waits and tests.
 *
 * The PML's is changed as pml cm hands it over, before Open MPI has chosen it. So the monitoring
 * layer, which keeps a private copy of the chosen table, wraps Weft's entries and not cm's. */
#include "mtl/interpose/tables.h"

#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/pml/base/pml_base_request.h"

static mca_pml_base_component_init_fn_t start_cm;
static mca_pml_base_module_t pml;
static ompi_request_fns_t requests_before;
static bool has_begun;

static mca_pml_base_module_t *start_cm_and_amend(int *priority, bool progress_threads,
                                                 bool mpi_threads)
{
    mca_pml_base_module_t *cm = start_cm(priority, progress_threads, mpi_threads);
    if (cm == NULL || weft.driver.engine == NULL) {
        return cm;
    }
    requests_before = ompi_request_functions;
    pml = *cm;
    weft_direct_install(&pml);
    weft_blocking_probes_install(&pml);
    weft_persistent_install(&pml);
    weft_monitoring_prepare(&pml);
    if (!weft.settings.direct_calls) {
        weft_through_cm_install(&pml, cm);
    }
    return &pml;
}

/* It is never undone: the component stays loaded, and acts only while Weft runs. */
void weft_takeover_prepare(void)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &ompi_pml_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        mca_pml_base_component_t *component = (mca_pml_base_component_t *)item->cli_component;
        if (strcmp(component->pmlm_version.mca_component_name, "cm") == 0 &&
            component->pmlm_init != start_cm_and_amend) {
            start_cm = component->pmlm_init;
            component->pmlm_init = start_cm_and_amend;
        }
    }
}

/* Only the message logger replaces the tests. It takes every request for one of ob1's, and crashes
 * on cm's and on ours. */
static bool is_logging_messages(void)
{
    return ompi_request_functions.req_test != requests_before.req_test;
}

bool weft_takeover_begin(struct weft_error *error)
{
    if (has_begun) {
        return true;
    }
    if (is_logging_messages()) {
        return weft_error_set(error, "message logging does not work over an MTL. Drop the "
                                     "vprotocol parameter, or run this job with --mca pml ob1.");
    }
    has_begun = true;
    weft_others_find_transports();
    /* cm crashes when pml_cm_free_list_max leaves it without a receive request. */
    mca_pml_base_recv_requests.fl_max_to_alloc = 0;
    weft_monitoring_install(&mca_pml);
    weft_polls_install(&ompi_request_functions);
    weft_waits_install(&ompi_request_functions);
    return true;
}

/* Open MPI fills the PML's table anew for a later session, but not this one. */
void weft_takeover_end(void)
{
    if (has_begun) {
        ompi_request_functions = requests_before;
    }
    has_begun = false;
}
