/* The MCA parameters outside an MPI job, for weft-info. */
#ifndef WEFT_MTL_PARAMS_STANDALONE_H
#define WEFT_MTL_PARAMS_STANDALONE_H

#include "weft/settings.h"

/* Reads the environment and Open MPI's parameter files as a job would. Call it once. On failure the
 * settings are the defaults. */
bool weft_parameters_read_standalone(struct weft_settings *settings, struct weft_error *error);

#endif
