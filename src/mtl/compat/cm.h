/* Getting round the faults of pml cm, the PML that drives every MTL. */
#ifndef WEFT_MTL_COMPAT_CM_H
#define WEFT_MTL_COMPAT_CM_H

#include "mtl/compat/convertor.h"

/* All versions: an MTL has no way to replace entries of cm's. This wraps cm's start, so that Open
 * MPI is given the table that `amend` returns. Call it while cm opens. It is never undone. */
void weft_cm_intercept(mca_pml_base_module_t *(*amend)(mca_pml_base_module_t *cm));

/* Makes the sends and receives in `pml` go through `cm`, apart from those that cm gets wrong. */
void weft_cm_route(mca_pml_base_module_t *pml, const mca_pml_base_module_t *cm);

/* All versions: cm crashes when pml_cm_free_list_max leaves it without a receive request. */
void weft_cm_lift_request_limit(void);

/* The buffer behind a convertor that cm has handed to the MTL. */
struct weft_typed_buffer weft_cm_buffer(const opal_convertor_t *convertor, bool is_send);

/* 5.0: with sessions, mtl_del_comm is also called for communicators that were never added. */
static inline bool weft_cm_has_added(const ompi_communicator_t *communicator)
{
    return communicator->c_pml_comm != NULL;
}

#endif
