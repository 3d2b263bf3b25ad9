/* Open MPI's headers, and one interface to what differs between its series. ompi_4_1.c and
 * ompi_5_0.c each implement it.
 *
 * This folder holds every workaround for Open MPI, each with the versions that need it. "All
 * versions" means 4.1.0 to 4.1.8 and 5.0.7 to 5.0.10. */
#ifndef WEFT_MTL_COMPAT_SERIES_H
#define WEFT_MTL_COMPAT_SERIES_H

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
#include "ompi/runtime/ompi_rte.h"
#include "opal/mca/pmix/pmix-internal.h"

#define WEFT_MODEX_SCOPE PMIX_GLOBAL
#define WEFT_MTL_FLAGS MCA_MTL_BASE_FLAG_SUPPORTS_EXT_CID
#define WEFT_MTL_INIT_PARAMETERS bool progress_threads, bool mpi_threads, bool *accelerator_support
#define WEFT_MTL_INIT_ACCEPT_ACCELERATORS() (*accelerator_support = true)
/* Half of the context ids are for communicators made from groups. */
#define WEFT_MAX_COMMUNICATOR_INDEX (WEFT_CONTEXT_LIMIT / 2 - 1)
#else
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

#define WEFT_MODEX_SCOPE OPAL_PMIX_GLOBAL
#define WEFT_MTL_FLAGS 0
#define WEFT_MTL_INIT_PARAMETERS bool progress_threads, bool mpi_threads
#define WEFT_MTL_INIT_ACCEPT_ACCELERATORS() ((void)0)
#define WEFT_MAX_COMMUNICATOR_INDEX (WEFT_CONTEXT_LIMIT - 1)
#endif

/* The same in every member of the communicator. */
uint32_t weft_context_id(const ompi_communicator_t *communicator);
/* Whether an older communicator still has this one's context id. */
bool weft_is_context_id_taken(const ompi_communicator_t *communicator);

bool weft_has_accelerator(void);
bool weft_has_multithreaded_session(void);
bool weft_is_fault_tolerant(void);
/* Starts the BTLs, if one-sided calls need them and nothing else would. */
void weft_start_byte_transports(bool progress_threads, bool mpi_threads);

bool weft_convertor_is_on_device(opal_convertor_t *convertor);
void weft_convertor_avoid_unrolling(opal_convertor_t *convertor);
/* Copies to the memory that the convertor was prepared for, which may be a device's. */
void weft_convertor_copy(opal_convertor_t *convertor, void *to, const void *from, size_t length);

/* Runs `function` before MPI_Abort or a fatal error ends this process. It replaces any earlier one.
 * Open MPI has no hook for this and ends in _exit, so a function pointer of its own is wrapped. */
void weft_before_abort(void (*function)(void));

/* Publishes a value for the life of this process. Returns 0, or the launcher's error number. */
int weft_name_service_publish(const char *key, void *bytes, size_t length);
/* Waits for the value. Returns bytes for the caller to free, or NULL. */
void *weft_name_service_look_up(const char *key, int seconds, size_t *length);

#endif
