/* Puts Weft's entries in two of Open MPI's tables: the PML's, and that of the waits and tests. */
#ifndef WEFT_MTL_INTERPOSE_TABLES_H
#define WEFT_MTL_INTERPOSE_TABLES_H

#include "weft/base.h"

/* Call it when the component opens, which is while pml cm opens. */
void weft_interpose_prepare(void);
/* Call it once Open MPI has settled its tables, which is by add_procs. Repeats do nothing. */
bool weft_interpose_begin(struct weft_error *error);
void weft_interpose_end(void);

#endif
