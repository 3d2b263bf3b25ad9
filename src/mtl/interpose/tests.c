/* MPI_Test and its variants. Each answers "not yet" itself, and leaves any other answer to Open
 * MPI's own function, whose memory fence is up to a quarter of the cost of an empty poll. */
#include "mtl/interpose/tests.h"

#include "mtl/compat/request_fields.h"
#include "mtl/request/progress.h"

/* A long list gets one more progress call for each so many requests, since testing it is slow
 * anyway. Otherwise the program would have to scan the whole list for each batch of events. */
#define REQUESTS_PER_PROGRESS_CALL 100

static ompi_request_fns_t original;

static bool is_pending(ompi_request_t *request)
{
    return request->req_state != OMPI_REQUEST_INACTIVE && !weft_is_complete(request);
}

static bool is_any_pending(ompi_request_t **requests, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (is_pending(requests[index])) {
            return true;
        }
    }
    return false;
}

/* False when no request is active, since there is then nothing to wait for. */
static bool are_all_pending(ompi_request_t **requests, size_t count)
{
    bool any_is_active = false;
    for (size_t index = 0; index < count; index++) {
        if (requests[index]->req_state != OMPI_REQUEST_INACTIVE) {
            if (weft_is_complete(requests[index])) {
                return false;
            }
            any_is_active = true;
        }
    }
    return any_is_active;
}

static WEFT_OUT_OF_LINE void progress_further(size_t calls)
{
    uint64_t deadline = weft_clock_now() + WEFT_LONGEST_POLL;
    for (; calls != 0 && weft_progress_all() && weft_clock_now() < deadline; calls--) {
    }
}

/* Makes progress if `holds` is true of the requests, and returns whether it still is. First it
 * completes what has already ended in the engine, such as the other half of a message to self. */
static inline bool holds_after_progress(bool (*holds)(ompi_request_t **, size_t),
                                        ompi_request_t **requests, size_t count)
{
    weft_driver_settle(&weft.driver);
    if (!holds(requests, count)) {
        weft_count_call();
        weft_driver_flush(&weft.driver);
        return false;
    }
    if (!weft_progress_all()) {
        return true;
    }
    if (WEFT_UNLIKELY(count >= REQUESTS_PER_PROGRESS_CALL)) {
        progress_further(count / REQUESTS_PER_PROGRESS_CALL);
    }
    return holds(requests, count);
}

static int test_one(ompi_request_t **request, int *is_over, ompi_status_public_t *status)
{
    if (is_pending(*request)) {
        opal_progress();
        if (is_pending(*request)) {
            *is_over = false;
            return MPI_SUCCESS;
        }
    } else {
        weft_count_call();
        weft_driver_flush(&weft.driver);
    }
    return original.req_test(request, is_over, status);
}

static WEFT_FLAT int test_any(size_t count, ompi_request_t **requests, int *index, int *is_over,
                              ompi_status_public_t *status)
{
    if (!holds_after_progress(are_all_pending, requests, count)) {
        return original.req_test_any(count, requests, index, is_over, status);
    }
    *index = MPI_UNDEFINED;
    *is_over = false;
    return MPI_SUCCESS;
}

static WEFT_FLAT int test_all(size_t count, ompi_request_t **requests, int *is_over,
                              ompi_status_public_t *statuses)
{
    if (!holds_after_progress(is_any_pending, requests, count)) {
        return original.req_test_all(count, requests, is_over, statuses);
    }
    *is_over = false;
    return MPI_SUCCESS;
}

static WEFT_FLAT int test_some(size_t count, ompi_request_t **requests, int *over_count,
                               int *indices, ompi_status_public_t *statuses)
{
    if (!holds_after_progress(are_all_pending, requests, count)) {
        return original.req_test_some(count, requests, over_count, indices, statuses);
    }
    *over_count = 0;
    return MPI_SUCCESS;
}

void weft_tests_install(ompi_request_fns_t *functions)
{
    original = *functions;
    functions->req_test = test_one;
    functions->req_test_any = test_any;
    functions->req_test_all = test_all;
    functions->req_test_some = test_some;
}
