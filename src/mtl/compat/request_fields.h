/* Every write to the private fields of Open MPI's requests, free lists and reference counts. They
 * have the same meaning in all versions.
 *
 * Open MPI's own macros test opal_using_threads() at each step. Here the caller passes the answer
 * as `threaded`, which is a constant on the fast paths, so that the tests compile away.
 *
 * 4.1: ompi_request_default_wait_all hangs a threaded program if a request has failed before the
 * call. So Weft's MPI_Waitall must collect the requests one by one, and never call it. */
#ifndef WEFT_MTL_COMPAT_REQUEST_FIELDS_H
#define WEFT_MTL_COMPAT_REQUEST_FIELDS_H

#include <stdatomic.h>

#include "mtl/compat/series.h"

/* Returns the new count. */
static inline int32_t weft_count_by(volatile void *counter, int32_t amount, bool threaded)
{
    int32_t *plain = (int32_t *)counter;
    return threaded ? __atomic_add_fetch(plain, amount, __ATOMIC_ACQ_REL) : (*plain += amount);
}

static inline int32_t weft_add_references(ompi_communicator_t *communicator, int32_t amount,
                                          bool threaded)
{
    return weft_count_by((volatile void *)&((opal_object_t *)communicator)->obj_reference_count,
                         amount, threaded);
}

/* For one thread only: opal_free_list_get, except that it does not grow an empty pool. */
static inline ompi_request_t *weft_try_take_request(opal_free_list_t *pool)
{
    return (ompi_request_t *)opal_lifo_pop_st(&pool->super);
}

/* For one thread only: OMPI_REQUEST_FINI, OBJ_RELEASE of the communicator and
 * opal_free_list_return. It does nothing, and returns false, if the request has a Fortran handle or
 * holds the last reference to its communicator. */
static inline bool weft_try_return_request(opal_free_list_t *pool, ompi_request_t *request)
{
    ompi_communicator_t *communicator = request->req_mpi_object.comm;
    if (WEFT_UNLIKELY(request->req_f_to_c_index != MPI_UNDEFINED ||
                      weft_add_references(communicator, 0, false) == 1)) {
        return false;
    }
    request->req_state = OMPI_REQUEST_INVALID;
    weft_add_references(communicator, -1, false);
    opal_lifo_push_st(&pool->super, &request->super.super);
    return true;
}

static inline void weft_mark_pending(ompi_request_t *request)
{
    request->req_state = OMPI_REQUEST_ACTIVE;
    request->req_complete = REQUEST_PENDING;
    /* All versions: when a wait fails, Open MPI frees each request of the set whose status shows an
     * error, even a pending one. So no error from the request's last use may remain. */
    request->req_status.MPI_ERROR = MPI_SUCCESS;
}

/* All versions: Open MPI marks a request complete with a relaxed exchange. Without the fence, a
 * weakly ordered processor could show that to another thread before the data and the status. */
static inline void weft_mark_complete(ompi_request_t *request)
{
    atomic_thread_fence(memory_order_release);
    ompi_request_complete(request, true);
}

/* Whether completing it must run a callback, or wake a waiter of Open MPI's. */
static inline bool weft_has_listener(const ompi_request_t *request)
{
    return request->req_complete_cb != NULL || request->req_complete != REQUEST_PENDING;
}

/* For one thread only, and a request with no listener. */
static inline void weft_mark_complete_quietly(ompi_request_t *request)
{
    request->req_complete = REQUEST_COMPLETED;
}

/* For any component's request. It pairs with the fence in weft_mark_complete. */
static inline bool weft_is_complete(ompi_request_t *request)
{
    return __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE) == REQUEST_COMPLETED;
}

#endif
