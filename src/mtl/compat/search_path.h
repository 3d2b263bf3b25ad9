/* Debian 13's Open MPI 5.0.7: PMIx sets mca_base_component_path for itself, and mpirun passes that
 * on to the ranks, which then do not find Weft. `make install` repairs it where it can. */
#ifndef WEFT_MTL_COMPAT_SEARCH_PATH_H
#define WEFT_MTL_COMPAT_SEARCH_PATH_H

#include <stdbool.h>

/* Whether that would happen to a job now. ompi_info cannot tell: it runs without mpirun. */
bool weft_does_pmix_hide_components(void);

#endif
