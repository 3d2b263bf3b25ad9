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
#include "weft/wire.h"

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

/* Half of the context ids are for communicators made from groups. */
#define WEFT_MAX_COMMUNICATOR_INDEX (WEFT_CONTEXT_LIMIT / 2 - 1)

/* The same in every member. One made from a group has a different index in each, and Open MPI's
 * look-up of a peer's fails under its own mpirun. So its id comes from the serial number that the
 * launcher gave the group, which counts down from the top. */
static inline uint32_t weft_context_id(const ompi_communicator_t *communicator)
{
    if (WEFT_LIKELY(OMPI_COMM_IS_GLOBAL_INDEX(communicator))) {
        return 2 * communicator->c_index;
    }
    return 2 * (~communicator->c_contextid.cid_base & WEFT_MAX_COMMUNICATOR_INDEX) + 1;
}

/* Serial numbers wrap round in a context id, so a very old communicator may still hold it. */
static inline bool weft_is_context_id_taken(const ompi_communicator_t *communicator)
{
    for (int index = 0; !OMPI_COMM_IS_GLOBAL_INDEX(communicator) &&
                        index < opal_pointer_array_get_size(&ompi_mpi_communicators);
         index++) {
        const ompi_communicator_t *other = ompi_comm_lookup(index);
        if (other != NULL && other != communicator && other->c_pml_comm != NULL &&
            weft_context_id(other) == weft_context_id(communicator)) {
            return true;
        }
    }
    return false;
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

static inline void *weft_copy_host_block(void *to, const void *from, size_t length,
                                         opal_convertor_t *convertor)
{
    (void)convertor;
    return memcpy(to, from, length);
}

/* The convertor skips its unrolled loops only for a device, whose blocks it hands to `cbmemcpy`. */
static inline void weft_convertor_avoid_unrolling(opal_convertor_t *convertor)
{
    if (!opal_convertor_on_device(convertor)) {
        convertor->flags |= CONVERTOR_ACCELERATOR;
        convertor->cbmemcpy = weft_copy_host_block;
    }
}

/* To the memory that the convertor was prepared for, be it a device's. */
static inline void weft_convertor_copy(opal_convertor_t *convertor, void *to, const void *from,
                                       size_t length)
{
    convertor->cbmemcpy(to, from, length, convertor);
}

/* mtl_init hears only MPI_Init's thread level, and a later session may ask for more. */
static inline bool weft_has_multithreaded_session(void)
{
    return opal_using_threads();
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

#define WEFT_MAX_COMMUNICATOR_INDEX (WEFT_CONTEXT_LIMIT - 1)

static inline uint32_t weft_context_id(const ompi_communicator_t *communicator)
{
    return communicator->c_contextid;
}

static inline bool weft_is_context_id_taken(const ompi_communicator_t *communicator)
{
    (void)communicator;
    return false;
}

static inline bool weft_has_accelerator(void)
{
    return OPAL_CUDA_SUPPORT;
}

static inline bool weft_convertor_is_on_device(opal_convertor_t *convertor)
{
    return convertor->flags & (CONVERTOR_CUDA | CONVERTOR_CUDA_UNIFIED);
}

static inline void weft_convertor_avoid_unrolling(opal_convertor_t *convertor)
{
    (void)convertor;
}

static inline void weft_convertor_copy(opal_convertor_t *convertor, void *to, const void *from,
                                       size_t length)
{
#if OPAL_CUDA_SUPPORT
    convertor->cbmemcpy(to, from, length, convertor);
#else
    (void)convertor;
    memcpy(to, from, length);
#endif
}

static inline bool weft_has_multithreaded_session(void)
{
    return false;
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
