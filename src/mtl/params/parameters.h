/* The MCA parameters. */
#ifndef WEFT_MTL_PARAMS_PARAMETERS_H
#define WEFT_MTL_PARAMS_PARAMETERS_H

#include "ompi_config.h"

#include "opal/mca/mca.h"
#include "policy/setting.h"

/* Whether the user's `mtl` selection names Weft, rather than excluding or omitting it. */
bool weft_is_selected(void);

/* Runs in every job and in ompi_info, so it is quick and silent. */
int weft_parameters_register(const mca_base_component_t *component);

/* Runs only when Weft is selected. Fails on a bad value or an unknown mtl_weft_ name. The caller
 * ends with weft_settings_release. */
bool weft_parameters_read(struct weft_settings *settings, struct weft_error *error);

#endif
