/* MPI_Wait and its variants. */
#ifndef WEFT_MTL_INTERPOSE_WAITS_H
#define WEFT_MTL_INTERPOSE_WAITS_H

#include "mtl/compat/series.h"

/* The new entries go on using the ones that they replace. */
void weft_waits_install(ompi_request_fns_t *functions);

#endif
