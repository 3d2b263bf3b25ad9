/* MPI_Wait and its variants. An MTL is not told when its caller is blocked, and only a blocked
 * caller may sleep. So each of these blocks in the driver until Open MPI's own function would
 * return at once, and then lets it do the bookkeeping. Collectives come through here too. */
#include "mtl/interpose/waits.h"

#include "mtl/request/progress.h"
#include "mtl/request/request.h"

static ompi_request_fns_t original;

static enum weft_awaited kind_of(const ompi_request_t *request)
{
    switch (request->req_type) {
    case OMPI_REQUEST_PML:
        return WEFT_AWAIT_OURS;
    case OMPI_REQUEST_COLL:
    case OMPI_REQUEST_COMM:
        return WEFT_AWAIT_LAYERED;
    default:
        return WEFT_AWAIT_FOREIGN;
    }
}

static bool is_complete(void *request)
{
    return weft_is_complete(request);
}

/* Open MPI's bookkeeping for a request that is over, done here for the two commonest kinds: the
 * empty one that stands for a finished send, and one of ours that has succeeded. */
static inline int collect(ompi_request_t **handle, ompi_status_public_t *status, bool threaded)
{
    ompi_request_t *request = *handle;
    bool needs_freeing = request != &ompi_request_empty;
    if (needs_freeing &&
        WEFT_UNLIKELY(request->req_free != weft_request_free || request->req_persistent ||
                      request->req_status.MPI_ERROR != MPI_SUCCESS)) {
        return original.req_wait(handle, status);
    }
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, request->req_status, false);
    }
    *handle = MPI_REQUEST_NULL;
    if (needs_freeing) {
        weft_request_release(weft_request_of(request), threaded);
    }
    return MPI_SUCCESS;
}

static WEFT_FLAT int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    weft_count_call();
    if (!is_complete(*request)) {
        weft_driver_wait(&weft.driver, kind_of(*request), is_complete, *request);
    } else {
        weft_driver_flush(&weft.driver);
    }
    return collect(request, status, opal_using_threads());
}

struct request_set {
    ompi_request_t **requests;
    size_t count;
    enum weft_awaited kind;
    bool is_over;
    unsigned activity;
};

static struct request_set set_of(ompi_request_t **requests, size_t count)
{
    return (struct request_set){requests, count, WEFT_AWAIT_OURS, false,
                                weft_driver_activity(&weft.driver) - 1};
}

/* With one thread, our own requests change only when the driver has been active, and a long set is
 * not worth scanning in between. */
static bool may_have_changed(struct request_set *set)
{
    unsigned activity = weft_driver_activity(&weft.driver);
    bool changed =
        activity != set->activity || set->kind != WEFT_AWAIT_OURS || opal_using_threads();
    set->activity = activity;
    return changed;
}

static WEFT_OUT_OF_LINE bool has_failure(const struct request_set *set)
{
    for (size_t index = 0; index < set->count; index++) {
        ompi_request_t *request = set->requests[index];
        if (request->req_state != OMPI_REQUEST_INACTIVE && is_complete(request) &&
            request->req_status.MPI_ERROR != MPI_SUCCESS) {
            return true;
        }
    }
    return false;
}

/* MPI_Waitall returns as soon as any request fails. */
static bool is_first_over(void *argument)
{
    struct request_set *set = argument;
    set->is_over =
        set->is_over || is_complete(set->requests[0]) ||
        (WEFT_UNLIKELY(atomic_load_explicit(&weft_has_seen_errors, memory_order_relaxed)) &&
         may_have_changed(set) && has_failure(set));
    return set->is_over;
}

/* Waits until requests[0] completes or any request fails. Returns the error of requests[0]. */
static WEFT_FLAT WEFT_OUT_OF_LINE int wait_first(ompi_request_t **requests, size_t count,
                                                 ompi_status_public_t *status, bool has_failed)
{
    if (requests[0]->req_state == OMPI_REQUEST_INACTIVE) {
        if (status != MPI_STATUS_IGNORE) {
            *status = ompi_status_empty;
        }
        return MPI_SUCCESS;
    }
    if (!has_failed) {
        struct request_set set = set_of(requests, count);
        set.kind = kind_of(requests[0]);
        weft_driver_wait(&weft.driver, set.kind, is_first_over, &set);
    }
    return is_complete(requests[0]) ? collect(requests, status, opal_using_threads())
                                    : MPI_ERR_PENDING;
}

static inline __attribute__((always_inline)) int
wait_in_turn(ompi_request_t **requests, size_t count, ompi_status_public_t *statuses, bool threaded)
{
    bool has_failed = false;
    for (size_t index = 0; index < count; index++) {
        ompi_status_public_t *status =
            statuses != MPI_STATUSES_IGNORE ? &statuses[index] : MPI_STATUS_IGNORE;
        int error = WEFT_LIKELY(is_complete(requests[index]))
                        ? collect(&requests[index], status, threaded)
                        : wait_first(&requests[index], count - index, status, has_failed);
        if (status != MPI_STATUS_IGNORE) {
            status->MPI_ERROR = error;
        }
        has_failed |= error != MPI_SUCCESS;
    }
    return has_failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

/* It never calls Open MPI's own, for a reason that compat/request_fields.h gives. */
static WEFT_FLAT int wait_all(size_t count, ompi_request_t **requests,
                              ompi_status_public_t *statuses)
{
    weft_count_call();
    weft_driver_flush(&weft.driver);
    return statuses == MPI_STATUSES_IGNORE && !opal_using_threads()
               ? wait_in_turn(requests, count, MPI_STATUSES_IGNORE, false)
               : wait_in_turn(requests, count, statuses, opal_using_threads());
}

static bool is_any_over(void *argument)
{
    struct request_set *set = argument;
    if (set->is_over || !may_have_changed(set)) {
        return set->is_over;
    }
    bool any_is_active = false;
    for (size_t index = 0; index < set->count && !set->is_over; index++) {
        ompi_request_t *request = set->requests[index];
        if (request->req_state != OMPI_REQUEST_INACTIVE) {
            any_is_active = true;
            set->is_over = is_complete(request);
            set->kind = weft_max(set->kind, kind_of(request));
        }
    }
    set->is_over |= !any_is_active;
    return set->is_over;
}

static void wait_for_any(ompi_request_t **requests, size_t count)
{
    weft_count_call();
    struct request_set set = set_of(requests, count);
    if (is_any_over(&set)) {
        weft_driver_flush(&weft.driver);
    } else {
        weft_driver_wait(&weft.driver, set.kind, is_any_over, &set);
    }
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    wait_for_any(requests, count);
    return original.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *over_count, int *indices,
                     ompi_status_public_t *statuses)
{
    wait_for_any(requests, count);
    weft_driver_settle(&weft.driver);
    return original.req_wait_some(count, requests, over_count, indices, statuses);
}

void weft_waits_install(ompi_request_fns_t *functions)
{
    original = *functions;
    functions->req_wait = wait_one;
    functions->req_wait_all = wait_all;
    functions->req_wait_any = wait_any;
    functions->req_wait_some = wait_some;
}
