/* The MTL's entries for adding and removing communicators. */
#ifndef WEFT_MTL_COMPONENT_COMMUNICATOR_H
#define WEFT_MTL_COMPONENT_COMMUNICATOR_H

#include "mtl/compat/series.h"

void weft_communicators_install(mca_mtl_base_module_t *mtl);

#endif
