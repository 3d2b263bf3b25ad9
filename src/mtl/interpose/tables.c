/* The PML's table is changed as pml cm hands it over, before Open MPI has chosen it. So the
 * monitoring layer, which keeps a private copy of the chosen table, wraps Weft's entries. */
#include "mtl/interpose/tables.h"

#include "mtl/compat/cm.h"
#include "mtl/compat/components.h"
#include "mtl/compat/wrappers.h"
#include "mtl/instance.h"
#include "mtl/interpose/direct.h"
#include "mtl/interpose/persistent.h"
#include "mtl/interpose/tests.h"
#include "mtl/interpose/waits.h"

static ompi_request_fns_t requests_before;
static bool has_begun;

static mca_pml_base_module_t *amend(mca_pml_base_module_t *cm)
{
    static mca_pml_base_module_t pml;
    if (weft.driver.engine == NULL) { /* cm is driving another MTL */
        return cm;
    }
    pml = *cm;
    weft_direct_install(&pml);
    weft_persistent_install(&pml);
    weft_wrappers_prepare(&pml);
    if (!weft.settings.direct_calls) {
        weft_cm_route(&pml, cm);
    }
    return &pml;
}

void weft_interpose_prepare(void)
{
    weft_cm_intercept(amend);
}

bool weft_interpose_begin(struct weft_error *error)
{
    if (has_begun) {
        return true;
    }
    if (!weft_wrappers_detect(error)) {
        return false;
    }
    has_begun = true;
    weft_others_find_transports();
    weft_cm_lift_request_limit();
    weft_persistent_install_start(&mca_pml);
    requests_before = ompi_request_functions;
    weft_tests_install(&ompi_request_functions);
    weft_waits_install(&ompi_request_functions);
    return true;
}

/* For a later session Open MPI fills the PML's table again, but not that of the waits and tests. */
void weft_interpose_end(void)
{
    if (has_begun) {
        ompi_request_functions = requests_before;
    }
    has_begun = false;
}
