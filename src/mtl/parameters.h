/* The MCA parameters and MPI_T performance variables. */
#ifndef WEFT_MTL_PARAMETERS_H
#define WEFT_MTL_PARAMETERS_H

#include "ompi_config.h"

#include "opal/mca/mca.h"
#include "weft/counters.h"

/* Whether the user's `mtl` selection names this component, rather than excluding or omitting it. */
bool weft_selection_names(const char *component_name);

/* Run in every job and in ompi_info, so both are quick and silent. */
int weft_parameters_register(const mca_base_component_t *component);
int weft_counters_register(const mca_base_component_t *component, struct weft_counters *counters);

/* Run only when Weft is selected. Fails on a bad value or an unknown mtl_weft_ name. */
bool weft_parameters_read(struct weft_settings *settings, struct weft_error *error);
void weft_parameters_release(struct weft_settings *settings);

/* Logs the counters that are not zero, with a hint on what to tune. */
void weft_counters_print(const struct weft_counters *counters, const char *label);

#endif
