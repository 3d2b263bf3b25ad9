/* MPI_Wait and its kin. An MTL is not told when its caller is blocked, and only a blocked caller
 * may sleep. So each of these blocks in the driver until Open MPI's own function would return at
 * once, and then lets it do the bookkeeping. Collectives come through here too. */
#include "mtl/request.h"

#include "ompi/win/win.h"

static ompi_request_fns_t original;

/* A window's target must keep polling the BTLs, whose traffic rings no doorbell of ours. Entry 0 is
 * MPI_WIN_NULL. */
bool weft_others_allow_sleep(void)
{
    return ompi_mpi_windows.size - ompi_mpi_windows.number_free <= 1;
}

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

static bool is_complete(void *argument)
{
    ompi_request_t *request = argument;
    return __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE) == REQUEST_COMPLETED;
}

static bool is_pending(ompi_request_t *request)
{
    return !is_complete(request) && request->req_state != OMPI_REQUEST_INACTIVE;
}

/* Open MPI's bookkeeping for a request that is over, done here for the two commonest kinds. */
static int collect(ompi_request_t **handle, ompi_status_public_t *status)
{
    ompi_request_t *request = *handle;
    bool is_ours = request->req_free == weft_request_free;
    if (WEFT_UNLIKELY(!(is_ours || request == &ompi_request_empty) || request->req_persistent ||
                      request->req_status.MPI_ERROR != MPI_SUCCESS)) {
        return original.req_wait(handle, status);
    }
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, request->req_status, false);
    }
    *handle = MPI_REQUEST_NULL;
    return is_ours ? weft_request_free(&request) : MPI_SUCCESS;
}

static WEFT_FLAT int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    if (!is_complete(*request)) {
        weft_driver_wait(&weft.driver, kind_of(*request), is_complete, *request);
    } else {
        weft_driver_flush(&weft.driver);
    }
    return collect(request, status);
}

struct request_set {
    ompi_request_t **requests;
    size_t count;
    size_t next;            /* when waiting for all: those before it are over */
    enum weft_awaited kind; /* the most demanding among those still pending */
    unsigned activity;
};

static struct request_set set_of(ompi_request_t **requests, size_t count)
{
    return (struct request_set){requests, count, 0, WEFT_AWAIT_OURS,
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
static bool are_all_over(void *argument)
{
    struct request_set *set = argument;
    size_t next = set->next;
    while (next < set->count && !is_pending(set->requests[next])) {
        next++;
    }
    set->next = next;
    return set->next == set->count ||
           (WEFT_UNLIKELY(atomic_load_explicit(&weft_has_seen_errors, memory_order_relaxed)) &&
            may_have_changed(set) && has_failure(set));
}

static bool is_any_over(void *argument)
{
    struct request_set *set = argument;
    if (!may_have_changed(set)) {
        return set->next == set->count;
    }
    bool any_is_active = false;
    for (size_t index = 0; index < set->count; index++) {
        ompi_request_t *request = set->requests[index];
        if (request->req_state == OMPI_REQUEST_INACTIVE) {
            continue;
        }
        any_is_active = !is_complete(request);
        if (!any_is_active) {
            break;
        }
    }
    set->next = any_is_active ? 0 : set->count;
    return !any_is_active;
}

static inline void wait_for_set(ompi_request_t **requests, size_t count, bool (*is_over)(void *))
{
    struct request_set set = set_of(requests, count);
    if (is_over(&set)) {
        weft_driver_flush(&weft.driver);
        return;
    }
    for (size_t index = set.next; index < count; index++) {
        if (WEFT_UNLIKELY(requests[index]->req_type != OMPI_REQUEST_PML) &&
            is_pending(requests[index])) {
            set.kind = weft_max(set.kind, kind_of(requests[index]));
        }
    }
    set.activity--;
    weft_driver_wait(&weft.driver, set.kind, is_over, &set);
}

static int pass_over(const ompi_request_t *request, ompi_status_public_t *status)
{
    if (request->req_state != OMPI_REQUEST_INACTIVE) {
        return MPI_ERR_PENDING;
    }
    if (status != MPI_STATUS_IGNORE) {
        *status = ompi_status_empty;
    }
    return MPI_SUCCESS;
}

/* Open MPI 4.1's own never returns to a threaded program if a request has failed before the call.
 */
static WEFT_FLAT int wait_all(size_t count, ompi_request_t **requests,
                              ompi_status_public_t *statuses)
{
    int result = MPI_SUCCESS;
    wait_for_set(requests, count, are_all_over);
    for (size_t index = 0; index < count; index++) {
        ompi_status_public_t *status =
            statuses != MPI_STATUSES_IGNORE ? &statuses[index] : MPI_STATUS_IGNORE;
        int error = is_complete(requests[index]) ? collect(&requests[index], status)
                                                 : pass_over(requests[index], status);
        if (status != MPI_STATUS_IGNORE) {
            status->MPI_ERROR = error;
        }
        result = error == MPI_SUCCESS ? result : MPI_ERR_IN_STATUS;
    }
    return result;
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    wait_for_set(requests, count, is_any_over);
    return original.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *over_count, int *indices,
                     ompi_status_public_t *statuses)
{
    wait_for_set(requests, count, is_any_over);
    weft_driver_settle(&weft.driver);
    return original.req_wait_some(count, requests, over_count, indices, statuses);
}

/* Open MPI's tests of a set look first and make progress after, so they would miss what has already
 * ended in the engine, such as the other half of a message to oneself. */
static int test_any(size_t count, ompi_request_t **requests, int *index, int *is_over,
                    ompi_status_public_t *status)
{
    weft_driver_settle(&weft.driver);
    return original.req_test_any(count, requests, index, is_over, status);
}

static int test_all(size_t count, ompi_request_t **requests, int *is_over,
                    ompi_status_public_t *statuses)
{
    weft_driver_settle(&weft.driver);
    return original.req_test_all(count, requests, is_over, statuses);
}

static int test_some(size_t count, ompi_request_t **requests, int *over_count, int *indices,
                     ompi_status_public_t *statuses)
{
    weft_driver_settle(&weft.driver);
    return original.req_test_some(count, requests, over_count, indices, statuses);
}

void weft_waits_install(ompi_request_fns_t *functions)
{
    original = *functions;
    functions->req_wait = wait_one;
    functions->req_wait_all = wait_all;
    functions->req_wait_any = wait_any;
    functions->req_wait_some = wait_some;
    functions->req_test_any = test_any;
    functions->req_test_all = test_all;
    functions->req_test_some = test_some;
}
