/* Persistent requests. They are always Weft's, for the reasons in compat/cm.c. */
#ifndef WEFT_MTL_INTERPOSE_PERSISTENT_H
#define WEFT_MTL_INTERPOSE_PERSISTENT_H

#include "mtl/compat/series.h"

/* The entries that create them. */
void weft_persistent_install(mca_pml_base_module_t *pml);
/* The entry with which collectives start them. Call it after weft_wrappers_detect. */
void weft_persistent_install_start(mca_pml_base_module_t *pml);

#endif
