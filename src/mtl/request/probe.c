/* Probes, and the messages that matched probes claim. */
#include "mtl/request/probe.h"

#include "mtl/request/progress.h"

struct probe {
    ompi_communicator_t *communicator;
    int rank;
    int tag;
    ompi_message_t *message; /* to receive the claim of a matched probe, or NULL */
    bool found;
    bool failed;
    struct weft_probe_result result;
};

static bool look(void *argument)
{
    struct probe *probe = argument;
    if (probe->found || probe->failed) {
        return true;
    }
    struct weft_message *claimed = NULL;
    weft_driver_enter(&weft.driver);
    probe->found =
        weft_engine_probe(weft.driver.engine, weft_context_of(probe->communicator), probe->rank,
                          probe->tag, &probe->result, probe->message != NULL ? &claimed : NULL);
    probe->failed = weft_engine_has_failed(weft.driver.engine);
    weft_driver_leave_unchanged(&weft.driver);
    if (claimed != NULL) {
        OBJ_RETAIN(probe->communicator);
        probe->message->comm = probe->communicator;
        probe->message->peer = probe->result.source;
        probe->message->count = probe->result.length;
        probe->message->req_ptr = claimed;
    }
    return probe->found || probe->failed;
}

int weft_probe(ompi_communicator_t *communicator, int rank, int tag, int *found,
               ompi_message_t **message, ompi_status_public_t *status)
{
    struct probe probe = {.communicator = communicator, .rank = rank, .tag = tag};
    if (message != NULL && (probe.message = ompi_message_alloc()) == NULL) {
        return MPI_ERR_NO_MEM;
    }
    if (look(&probe)) {
        weft_driver_flush(&weft.driver);
    } else if (found == NULL) {
        OBJ_RETAIN(communicator); /* another thread may free it meanwhile */
        weft_driver_wait(&weft.driver, WEFT_AWAIT_OURS, look, &probe);
        OBJ_RELEASE(communicator);
    } else if (weft_progress_all()) { /* neither MPI_Iprobe nor cm makes progress itself */
        look(&probe);
    }
    if (probe.found) {
        weft_count_call();
    }
    if (found != NULL) {
        *found = probe.found;
    }
    if (message != NULL) {
        *message = probe.found ? probe.message : MPI_MESSAGE_NULL;
        if (!probe.found) {
            ompi_message_return(probe.message);
        }
    }
    if (probe.found && status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = probe.result.source;
        status->MPI_TAG = probe.result.tag;
        status->_ucount = probe.result.length;
        status->_cancelled = 0;
    }
    return probe.failed ? MPI_ERR_OTHER : MPI_SUCCESS;
}

struct weft_message *weft_take_claimed(ompi_message_t **message)
{
    struct weft_message *claimed = (*message)->req_ptr;
    ompi_communicator_t *communicator = (*message)->comm;
    ompi_message_return(*message);
    *message = MPI_MESSAGE_NULL;
    OBJ_RELEASE(communicator);
    return claimed;
}
