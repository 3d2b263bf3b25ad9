/* The two ways in which a user sees the counters. */
#ifndef WEFT_MTL_PARAMS_COUNTERS_H
#define WEFT_MTL_PARAMS_COUNTERS_H

#include "ompi_config.h"

#include "opal/mca/mca.h"
#include "weft/counters.h"

/* Runs in every job and in ompi_info, so it is quick and silent. */
int weft_counters_register(const mca_base_component_t *component, struct weft_counters *counters);

/* Logs those that are not zero, with a hint on what to tune. Nothing may be counting meanwhile. */
void weft_counters_print(const struct weft_counters *counters, const char *label);

#endif
