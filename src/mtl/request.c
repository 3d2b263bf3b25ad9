/* The life of our own requests. */
#include "mtl/request.h"

enum {
    POOL_GROWTH = 64
};

static opal_free_list_t pool;

static void destroy(struct weft_request *request)
{
    OMPI_REQUEST_FINI(&request->base);
    if (WEFT_UNLIKELY(request->base.req_persistent)) {
        OBJ_RELEASE(request->data.type);
    }
    OBJ_RELEASE(request->base.req_mpi_object.comm);
    opal_free_list_return(&pool, &request->base.super);
}

static void let_go(struct weft_request *request)
{
    if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1) == 0) {
        destroy(request);
    }
}

WEFT_FLAT int weft_request_free(ompi_request_t **handle)
{
    struct weft_request *request = weft_request_of(*handle);
    *handle = MPI_REQUEST_NULL;
    let_go(request);
    return OMPI_SUCCESS;
}

static WEFT_FLAT void complete(struct weft_operation *operation)
{
    struct weft_request *request = WEFT_CONTAINER(operation, struct weft_request, operation);
    request->is_running = false;
    if (request->is_receive) {
        weft_finish_receive(&request->receive, &request->base.req_status);
    } else {
        weft_finish_send(&request->send, &request->base.req_status);
    }
    ompi_request_complete(&request->base, true);
    let_go(request);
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
    request->base.req_start = weft_persistent_start;
    request->base.req_free = weft_request_free;
    request->base.req_cancel = cancel;
    request->is_running = false;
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

struct weft_request *weft_request_create(ompi_communicator_t *communicator, bool is_receive,
                                         bool persistent)
{
    struct weft_request *request = (struct weft_request *)opal_free_list_get(&pool);
    if (WEFT_UNLIKELY(request == NULL)) {
        return NULL;
    }
    OMPI_REQUEST_INIT(&request->base, persistent);
    OBJ_RETAIN(communicator);
    request->base.req_mpi_object.comm = communicator;
    request->holders = 1;
    request->is_receive = is_receive;
    return request;
}

static void activate(struct weft_request *request)
{
    request->base.req_state = OMPI_REQUEST_ACTIVE;
    request->base.req_complete = REQUEST_PENDING;
    OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
}

void weft_request_send(struct weft_request *request, const struct weft_send_call *call)
{
    activate(request);
    request->is_running = true;
    if (weft_start_send(&request->send, call, false)) {
        complete(&request->operation);
    }
}

void weft_request_receive(struct weft_request *request, const struct weft_receive_call *call)
{
    activate(request);
    request->is_running = true;
    if (weft_start_receive(&request->receive, call)) {
        complete(&request->operation);
    }
}

void weft_request_complete_at_once(struct weft_request *request, int error)
{
    activate(request);
    request->base.req_status = ompi_status_empty;
    request->base.req_status.MPI_ERROR = error;
    ompi_request_complete(&request->base, true);
    let_go(request);
}
