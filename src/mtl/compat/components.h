/* Waiting beside Open MPI's other components. In all versions it keeps its list of progress
 * functions private, and none of them can say that it needs polling or wake a sleeper. */
#ifndef WEFT_MTL_COMPAT_COMPONENTS_H
#define WEFT_MTL_COMPAT_COMPONENTS_H

#include <stdbool.h>

/* Looks, by name, for components that move data by themselves. Call it once they are open. */
void weft_others_find_transports(void);
/* False while one of those, or a window, needs this process to keep polling. */
bool weft_others_allow_sleep(void);
/* opal_progress, unless another thread is already in this call. */
void weft_progress_others(void);

#endif
