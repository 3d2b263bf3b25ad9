/* Open MPI's headers, and everything that differs between its 4.1 and 5.0 series. */
#ifndef WEFT_MTL_COMPAT_H
#define WEFT_MTL_COMPAT_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/mtl/mtl.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/runtime/opal_progress.h"

#if OMPI_MAJOR_VERSION >= 5

#include "ompi/mca/bml/base/base.h"
#include "ompi/runtime/ompi_rte.h"
#include "ompi/runtime/params.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"

#define WEFT_MODEX_SCOPE PMIX_GLOBAL
#define WEFT_MTL_FLAGS MCA_MTL_BASE_FLAG_SUPPORTS_EXT_CID
#define WEFT_MTL_INIT_PARAMETERS bool progress_threads, bool mpi_threads, bool *accelerator_support
#define WEFT_MTL_INIT_ACCEPT_ACCELERATORS() (*accelerator_support = true)

static inline uint32_t weft_own_context_id(const ompi_communicator_t *communicator)
{
    return communicator->c_index;
}

/* A communicator made from a group has a different number in each process. */
static inline int weft_remote_context_id(ompi_communicator_t *communicator, int rank, uint32_t *id)
{
    return ompi_comm_get_remote_cid(communicator, rank, id);
}

static inline bool weft_has_accelerator(void)
{
    const char *name = opal_accelerator_base_selected_component.base_version.mca_component_name;
    return name[0] != '\0' && strcmp(name, "null") != 0;
}

static inline bool weft_convertor_is_on_device(opal_convertor_t *convertor)
{
    return opal_convertor_on_device(convertor);
}

static inline bool weft_is_fault_tolerant(void)
{
#if OPAL_ENABLE_FT_MPI
    return ompi_ftmpi_enabled;
#else
    return false;
#endif
}

/* One-sided calls run over the BTLs, which only ob1 starts; with --mca pml cm nobody would. */
static inline void weft_start_byte_transports(bool progress_threads, bool mpi_threads)
{
    mca_bml_base_init(progress_threads, mpi_threads);
}

#else

#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

#define WEFT_MODEX_SCOPE OPAL_PMIX_GLOBAL
#define WEFT_MTL_FLAGS 0
#define WEFT_MTL_INIT_PARAMETERS bool progress_threads, bool mpi_threads
#define WEFT_MTL_INIT_ACCEPT_ACCELERATORS() ((void)0)

static inline uint32_t weft_own_context_id(const ompi_communicator_t *communicator)
{
    return communicator->c_contextid;
}

static inline int weft_remote_context_id(ompi_communicator_t *communicator, int rank, uint32_t *id)
{
    (void)rank;
    *id = communicator->c_contextid;
    return OMPI_SUCCESS;
}

static inline bool weft_has_accelerator(void)
{
    return OPAL_CUDA_SUPPORT;
}

static inline bool weft_convertor_is_on_device(opal_convertor_t *convertor)
{
    return convertor->flags & (CONVERTOR_CUDA | CONVERTOR_CUDA_UNIFIED);
}

static inline bool weft_is_fault_tolerant(void)
{
    return false;
}

static inline void weft_start_byte_transports(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
}

#endif

#endif
