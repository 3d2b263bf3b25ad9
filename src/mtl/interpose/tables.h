/* The entries that Weft gives Open MPI, and when. */
#ifndef WEFT_MTL_TAKEOVER_H
#define WEFT_MTL_TAKEOVER_H

#include "mtl/instance.h"

/* When the component opens, which is while pml cm opens. */
void weft_takeover_prepare(void);
/* Once Open MPI has settled its tables, which is by add_procs. Repeats do nothing. */
bool weft_takeover_begin(struct weft_error *error);
void weft_takeover_end(void);

/* Each fills in its own file's part of a table. */
void weft_communicators_install(mca_mtl_base_module_t *mtl);
void weft_entries_install(mca_mtl_base_module_t *mtl);
void weft_probes_install(mca_mtl_base_module_t *mtl);
void weft_direct_install(mca_pml_base_module_t *pml);
void weft_blocking_probes_install(mca_pml_base_module_t *pml);
void weft_persistent_install(mca_pml_base_module_t *pml);
void weft_polls_install(ompi_request_fns_t *functions);
void weft_waits_install(ompi_request_fns_t *functions);

/* Goes over the direct entries, which it keeps for what it cannot leave to `cm`. */
void weft_through_cm_install(mca_pml_base_module_t *pml, const mca_pml_base_module_t *cm);

/* Picks the blocking receive for today's thread level, unless a wrapper stands before it. */
void weft_direct_choose_receive(mca_pml_base_module_t *pml);

/* They set `pml_start`: first in the table that monitoring may wrap, then in the one in force. */
void weft_monitoring_prepare(mca_pml_base_module_t *pml);
void weft_monitoring_install(mca_pml_base_module_t *pml);

#endif
