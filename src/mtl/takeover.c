/* Weft puts some entries of its own in two tables that Open MPI exports, as its monitoring and
 * message-logging layers do. The tables are filled after mtl_init, so this runs from add_procs. */
#include "mtl/module.h"

#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/pml/base/pml_base_request.h"

static bool has_begun;
static struct tables {
    mca_pml_base_module_t pml;
    ompi_request_fns_t requests;
} before, ours;

/* A layer that has wrapped cm renames the selected component, and must go on seeing every call. */
static bool is_cm_unwrapped(void)
{
    return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "cm") == 0;
}

void weft_takeover_begin(void)
{
    if (has_begun) {
        return;
    }
    has_begun = true;
    before = (struct tables){mca_pml, ompi_request_functions};
    /* cm crashes when pml_cm_free_list_max leaves it without a receive request. */
    mca_pml_base_recv_requests.fl_max_to_alloc = 0;
    weft_waits_install(&ompi_request_functions);
    weft_persistent_install(&mca_pml);
    if (weft.settings.direct_calls && is_cm_unwrapped()) {
        weft_direct_install(&mca_pml);
        weft_blocking_probes_install(&mca_pml);
    }
    ours = (struct tables){mca_pml, ompi_request_functions};
}

/* A layer that wrapped cm has put its own copy back by now, and that must stay. */
void weft_takeover_end(void)
{
    if (has_begun && mca_pml.pml_start == ours.pml.pml_start) {
        mca_pml = before.pml;
    }
    if (has_begun && ompi_request_functions.req_wait == ours.requests.req_wait) {
        ompi_request_functions = before.requests;
    }
    has_begun = false;
}
