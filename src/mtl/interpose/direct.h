/* Sends, receives and blocking probes that come straight from the MPI call, and skip pml cm. */
#ifndef WEFT_MTL_INTERPOSE_DIRECT_H
#define WEFT_MTL_INTERPOSE_DIRECT_H

#include "mtl/compat/series.h"

void weft_direct_install(mca_pml_base_module_t *pml);
/* Picks the blocking receive for the present thread level, unless it has been wrapped. */
void weft_direct_choose_receive(mca_pml_base_module_t *pml);

#endif
