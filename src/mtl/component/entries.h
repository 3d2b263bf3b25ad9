/* The MTL's own sends, receives and probes, which pml cm calls. */
#ifndef WEFT_MTL_COMPONENT_ENTRIES_H
#define WEFT_MTL_COMPONENT_ENTRIES_H

#include "mtl/compat/series.h"

void weft_entries_install(mca_mtl_base_module_t *mtl);

#endif
