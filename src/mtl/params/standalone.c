/* Starts just enough of Open MPI to run the component's own parameter code. */
#include "mtl/params/standalone.h"

#include "mtl/params/parameters.h"
#include "opal/constants.h"
#include "opal/runtime/opal.h"

bool weft_parameters_read_standalone(struct weft_settings *settings, struct weft_error *error)
{
    static const mca_base_component_t component = {
        .mca_project_name = "ompi", .mca_type_name = "mtl", .mca_component_name = "weft"};
    weft_settings_set_defaults(settings);
    if (opal_init_util(NULL, NULL) != OPAL_SUCCESS) {
        return weft_error_set(error, "Open MPI's library did not start: try ompi_info");
    }
    bool is_good = weft_parameters_register(&component) == OPAL_SUCCESS
                       ? weft_parameters_read(settings, error)
                       : weft_error_set(error, "Open MPI refused Weft's parameters");
    opal_finalize_util();
    return is_good;
}
