/* Creating, starting, completing and freeing Weft's requests. */
#include "mtl/request/request.h"

#include "mtl/compat/libnbc.h"

enum {
    POOL_GROWTH = 64
};

static opal_free_list_t pool;

static WEFT_OUT_OF_LINE void destroy(struct weft_request *request)
{
    OMPI_REQUEST_FINI(&request->base);
    if (request->base.req_persistent) {
        OBJ_RELEASE(request->data.type);
    }
    OBJ_RELEASE(request->base.req_mpi_object.comm);
    opal_free_list_return(&pool, &request->base.super);
}

void weft_request_release(struct weft_request *request, bool threaded)
{
    ompi_request_t *base = &request->base;
    /* The last holder skips the atomic decrement, since no other thread can reach the request. */
    if (__atomic_load_n(&request->holders, __ATOMIC_ACQUIRE) != 1 &&
        weft_count_by(&request->holders, -1, threaded) != 0) {
        return;
    }
    if (WEFT_UNLIKELY(threaded || base->req_persistent || !weft_try_return_request(&pool, base))) {
        destroy(request);
    }
}

WEFT_FLAT int weft_request_free(ompi_request_t **handle)
{
    struct weft_request *request = weft_request_of(*handle);
    *handle = MPI_REQUEST_NULL;
    /* A program that frees its requests may never wait, so completed ones would pile up. */
    if (WEFT_UNLIKELY(atomic_load_explicit(&request->is_running, memory_order_relaxed))) {
        weft_driver_complete(&weft.driver);
    }
    weft_request_release(request, opal_using_threads());
    return OMPI_SUCCESS;
}

static WEFT_FLAT WEFT_OUT_OF_LINE void complete_any(struct weft_request *request)
{
    if (request->is_receive) {
        weft_finish_receive(&request->receive, &request->base.req_status);
    } else {
        weft_finish_send(&request->send, &request->base.req_status);
    }
    weft_mark_complete(&request->base);
    weft_request_release(request, opal_using_threads());
}

static WEFT_FLAT void complete(struct weft_operation *operation)
{
    struct weft_request *request = WEFT_CONTAINER(operation, struct weft_request, operation);
    ompi_request_t *base = &request->base;
    atomic_store_explicit(&request->is_running, false, memory_order_relaxed);
    if (opal_using_threads() || !request->is_receive || operation->outcome != WEFT_SUCCEEDED ||
        request->receive.buffer.stream != NULL || weft_has_listener(base) ||
        request->holders == 1) {
        complete_any(request);
        return;
    }
    /* The common case: a contiguous receive that succeeded, in a program with one thread. */
    weft_finish_receive(&request->receive, &base->req_status);
    weft_mark_complete_quietly(base);
    request->holders--;
}

/* Sends are never cancelled, which MPI allows: they go on to complete. */
static int cancel(ompi_request_t *base, int flag)
{
    (void)flag;
    struct weft_request *request = weft_request_of(base);
    if (request->is_receive && !REQUEST_COMPLETE(base) && weft_cancel_receive(&request->receive)) {
        complete(&request->operation);
        weft_driver_wake_waiters(&weft.driver);
    }
    return OMPI_SUCCESS;
}

static void construct(struct weft_request *request)
{
    request->base.req_type = OMPI_REQUEST_PML;
    request->base.req_free = weft_request_free;
    request->base.req_cancel = cancel;
    atomic_init(&request->is_running, false);
    request->operation.complete = complete;
}

typedef struct weft_request weft_request_t;
static OBJ_CLASS_INSTANCE(weft_request_t, ompi_request_t, construct, NULL);

bool weft_requests_open(struct weft_error *error)
{
    OBJ_CONSTRUCT(&pool, opal_free_list_t);
    return opal_free_list_init(&pool, sizeof(struct weft_request), WEFT_CACHE_LINE,
                               OBJ_CLASS(weft_request_t), 0, WEFT_CACHE_LINE, POOL_GROWTH, -1,
                               POOL_GROWTH, NULL, 0, NULL, NULL, NULL) == OPAL_SUCCESS ||
           weft_error_from_errno(error, "allocate requests");
}

void weft_requests_close(void)
{
    OBJ_DESTRUCT(&pool);
}

static inline void initialise(struct weft_request *request, ompi_communicator_t *communicator,
                              bool is_receive, bool persistent, bool threaded)
{
    OMPI_REQUEST_INIT(&request->base, persistent);
    weft_add_references(communicator, 1, threaded);
    request->base.req_mpi_object.comm = communicator;
    request->holders = 1;
    request->is_receive = is_receive;
}

struct weft_request *weft_request_create(ompi_communicator_t *communicator, bool is_receive,
                                         bool persistent)
{
    struct weft_request *request = (struct weft_request *)opal_free_list_get(&pool);
    if (request != NULL) {
        initialise(request, communicator, is_receive, persistent, opal_using_threads());
    }
    return request;
}

static inline void activate(struct weft_request *request, bool threaded)
{
    weft_mark_pending(&request->base);
    atomic_store_explicit(&request->is_running, true, memory_order_relaxed);
    /* Only a persistent request can still be held by the thread that completed it last. */
    weft_count_by(&request->holders, 1, threaded && request->base.req_persistent);
}

static WEFT_OUT_OF_LINE void complete_later(struct weft_request *request)
{
    weft_driver_enter(&weft.driver);
    weft_engine_complete_later(weft.driver.engine, &request->operation);
    weft_driver_leave(&weft.driver);
}

void weft_request_send(struct weft_request *request, const struct weft_send_call *call)
{
    activate(request, opal_using_threads());
    if (!weft_start_send(&request->send, call, false)) {
        return;
    }
    /* The caller has already counted this step of libnbc's, and may need it to end later. */
    if (weft_is_libnbc_tag(call->tag)) {
        complete_later(request);
    } else {
        complete(&request->operation);
    }
}

void weft_request_receive(struct weft_request *request, const struct weft_receive_call *call)
{
    activate(request, opal_using_threads());
    if (!weft_start_receive(&request->receive, call)) {
        return;
    }
    if (weft_must_end_later(call->tag)) {
        complete_later(request);
    } else {
        complete(&request->operation);
    }
}

bool weft_request_try_post(const struct weft_receive_call *call, ompi_request_t **handle)
{
    struct weft_engine *engine = weft.driver.engine;
    struct weft_buffer buffer;
    if (weft.driver.locking || !weft_engine_can_post(engine) ||
        !weft_buffer_is_plain(&buffer, call->data)) {
        return false;
    }
    struct weft_request *request = (struct weft_request *)weft_try_take_request(&pool);
    if (WEFT_UNLIKELY(request == NULL)) {
        return false;
    }
    *handle = &request->base;
    initialise(request, call->communicator, true, false, false);
    activate(request, false);
    /* Copying the whole struct would load fields just stored as one vector. That stalls the
     * processor for a quarter of the time of a receive. */
    request->receive.buffer = (struct weft_buffer){buffer.base, buffer.length, NULL};
    request->receive.match.source = call->rank;
    request->receive.match.tag = call->tag;
    weft_engine_post(engine, weft_context_of(call->communicator), &request->receive);
    return true;
}

void weft_request_complete_at_once(struct weft_request *request, int error)
{
    weft_mark_pending(&request->base);
    request->base.req_status = ompi_status_empty;
    request->base.req_status.MPI_ERROR = error;
    weft_mark_complete(&request->base);
}
