/* The MTL module: starting and ending Weft in a process. */
#ifndef WEFT_MTL_COMPONENT_MODULE_H
#define WEFT_MTL_COMPONENT_MODULE_H

#include "mtl/compat/series.h"

extern mca_mtl_base_module_t weft_mtl;

/* Nothing is undone on failure: the caller stops the job. */
bool weft_module_start(bool multithreaded, struct weft_error *error);

#endif
