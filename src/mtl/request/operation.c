/* The steps that every send and receive shares. */
#include "mtl/request/operation.h"

#include "mtl/compat/stop.h"
#include "mtl/request/progress.h"

atomic_bool weft_has_seen_errors;

static WEFT_OUT_OF_LINE bool refuse_for_memory(struct weft_operation *operation)
{
    weft_log("%s: out of memory while reading a datatype. Raise the memory limit.", weft.label);
    operation->outcome = WEFT_FAILED;
    return true;
}

bool weft_start_send(struct weft_send *send, const struct weft_send_call *call, bool blocking)
{
    struct weft_peer *peer = NULL;
    send->envelope = (struct weft_envelope){.tag = call->tag};
    if (!weft_buffer_open(&send->buffer, call->data, WEFT_SENDING)) {
        return refuse_for_memory(&send->operation);
    }
    if (!weft_find_destination(call->communicator, call->rank, call->tag, &peer, &send->envelope)) {
        send->operation.outcome = WEFT_FAILED;
        return true;
    }
    send->synchronous = call->mode == MCA_PML_BASE_SEND_SYNCHRONOUS;
    send->blocking = blocking;
    weft_driver_enter(&weft.driver);
    bool ended = weft_engine_send(weft.driver.engine, peer, send);
    weft_driver_leave(&weft.driver);
    return ended;
}

bool weft_start_receive(struct weft_receive *receive, const struct weft_receive_call *call)
{
    receive->match.source = call->rank;
    receive->match.tag = call->tag;
    if (WEFT_UNLIKELY(!weft_buffer_open(&receive->buffer, call->data, WEFT_RECEIVING))) {
        receive->length = 0;
        receive->posted_in = NULL;
        return refuse_for_memory(&receive->operation);
    }
    struct weft_engine *engine = weft.driver.engine;
    weft_driver_enter(&weft.driver);
    bool ended = WEFT_UNLIKELY(call->claimed != NULL)
                     ? weft_engine_receive_claimed(engine, call->claimed, receive)
                     : weft_engine_receive(engine, weft_context_of(call->communicator), receive);
    weft_driver_leave(&weft.driver);
    return ended;
}

bool weft_cancel_receive(struct weft_receive *receive)
{
    weft_driver_enter(&weft.driver);
    bool cancelled = weft_engine_cancel(weft.driver.engine, receive);
    weft_driver_leave_unchanged(&weft.driver);
    return cancelled;
}

static WEFT_OUT_OF_LINE int error_code(enum weft_outcome outcome, int tag)
{
    if (outcome == WEFT_FAILED) {
        weft_abort_if_internal(tag);
    }
    weft_has_seen_errors = true;
    return outcome == WEFT_TRUNCATED ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER;
}

static void report_outcome(enum weft_outcome outcome, int tag, ompi_status_public_t *status)
{
    status->MPI_ERROR = MPI_SUCCESS;
    status->_cancelled = outcome == WEFT_CANCELLED;
    if (WEFT_UNLIKELY(outcome == WEFT_TRUNCATED || outcome == WEFT_FAILED)) {
        status->MPI_ERROR = error_code(outcome, tag);
    }
}

void weft_finish_send(struct weft_send *send, ompi_status_public_t *status)
{
    weft_buffer_close(&send->buffer);
    report_outcome(send->operation.outcome, send->envelope.tag, status);
    status->MPI_SOURCE = send->envelope.source;
    status->MPI_TAG = send->envelope.tag;
    status->_ucount = send->buffer.length;
}

void weft_finish_receive(struct weft_receive *receive, ompi_status_public_t *status)
{
    weft_buffer_close(&receive->buffer);
    report_outcome(receive->operation.outcome, receive->match.tag, status);
    status->MPI_SOURCE = receive->match.source;
    status->MPI_TAG = receive->match.tag;
    status->_ucount = receive->length;
}

/* An operation on the stack of the thread that waits for it. */
struct blocking_call {
    union {
        struct weft_operation operation;
        struct weft_send send;
        struct weft_receive receive;
    };
    atomic_bool ended;
};

static void mark_ended(struct weft_operation *operation)
{
    atomic_store_explicit(&WEFT_CONTAINER(operation, struct blocking_call, operation)->ended, true,
                          memory_order_release);
}

static bool has_ended(void *argument)
{
    struct blocking_call *call = argument;
    return atomic_load_explicit(&call->ended, memory_order_acquire);
}

static void prepare(struct blocking_call *call)
{
    call->operation.complete = mark_ended;
    atomic_init(&call->ended, false);
}

WEFT_OUT_OF_LINE int weft_send_and_wait(const struct weft_send_call *call)
{
    struct blocking_call blocking;
    prepare(&blocking);
    if (!weft_start_send(&blocking.send, call, true)) {
        weft_driver_wait(&weft.driver, WEFT_AWAIT_OURS, has_ended, &blocking);
    }
    weft_count_call();
    ompi_status_public_t status;
    weft_finish_send(&blocking.send, &status);
    return status.MPI_ERROR;
}

int weft_receive_and_wait(const struct weft_receive_call *call, ompi_status_public_t *status)
{
    struct blocking_call blocking;
    prepare(&blocking);
    weft_count_call();
    if (weft_start_receive(&blocking.receive, call)) {
        weft_driver_flush(&weft.driver);
    } else {
        weft_driver_wait(&weft.driver, WEFT_AWAIT_OURS, has_ended, &blocking);
    }
    ompi_status_public_t result;
    weft_finish_receive(&blocking.receive, &result);
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, result, false);
    }
    return result.MPI_ERROR;
}
