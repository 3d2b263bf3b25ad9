/* All versions: the two components that wrap the chosen PML, monitoring and message logging, read
 * every request as if it were ob1's. */
#ifndef WEFT_MTL_COMPAT_WRAPPERS_H
#define WEFT_MTL_COMPAT_WRAPPERS_H

#include "mtl/compat/convertor.h"

/* Call it on the table that they may wrap, before Open MPI chooses it. It sets `pml_start`. */
void weft_wrappers_prepare(mca_pml_base_module_t *pml);

/* Call it once Open MPI has settled its tables, and before `pml_start` is replaced. It fails if
 * message logging is on, since that crashes on cm's requests and on Weft's. */
bool weft_wrappers_detect(struct weft_error *error);

bool weft_is_monitored(void);
/* Has the monitoring layer count the start of a persistent send. */
void weft_monitor_start(const struct weft_typed_buffer *data, ompi_communicator_t *communicator,
                        int rank, int tag);

#endif
