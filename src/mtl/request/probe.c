/* The four probes. */
#include "mtl/interpose/tables.h"
#include "mtl/request/operation.h"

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

/* With `found` NULL it blocks, and with `message` NULL it claims nothing. */
static int run_probe(struct probe *probe, int *found, ompi_message_t **message,
                     ompi_status_public_t *status)
{
    if (message != NULL && (probe->message = ompi_message_alloc()) == NULL) {
        return MPI_ERR_NO_MEM;
    }
    if (look(probe)) {
        weft_driver_flush(&weft.driver);
    } else if (found == NULL) {
        OBJ_RETAIN(probe->communicator); /* another thread may free it meanwhile */
        weft_driver_wait(&weft.driver, WEFT_AWAIT_OURS, look, probe);
        OBJ_RELEASE(probe->communicator);
    } else if (weft_progress_all()) { /* nobody else makes any, and programs poll with probes */
        look(probe);
    }
    if (probe->found) {
        weft_count_call();
    }
    if (found != NULL) {
        *found = probe->found;
    }
    if (message != NULL) {
        *message = probe->found ? probe->message : MPI_MESSAGE_NULL;
        if (!probe->found) {
            ompi_message_return(probe->message);
        }
    }
    if (probe->found && status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = probe->result.source;
        status->MPI_TAG = probe->result.tag;
        status->_ucount = probe->result.length;
        status->_cancelled = 0;
    }
    return probe->failed ? MPI_ERR_OTHER : MPI_SUCCESS;
}

struct weft_message *weft_redeem_message(ompi_message_t **message)
{
    struct weft_message *claimed = (*message)->req_ptr;
    ompi_communicator_t *communicator = (*message)->comm;
    ompi_message_return(*message);
    *message = MPI_MESSAGE_NULL;
    OBJ_RELEASE(communicator);
    return claimed;
}

static int poll_plain(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                      int tag, int *found, ompi_status_public_t *status)
{
    (void)mtl;
    struct probe probe = {.communicator = communicator, .rank = rank, .tag = tag};
    return run_probe(&probe, found, NULL, status);
}

static int poll_matched(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                        int tag, int *found, ompi_message_t **message, ompi_status_public_t *status)
{
    (void)mtl;
    struct probe probe = {.communicator = communicator, .rank = rank, .tag = tag};
    return run_probe(&probe, found, message, status);
}

static int block_plain(int rank, int tag, ompi_communicator_t *communicator,
                       ompi_status_public_t *status)
{
    struct probe probe = {.communicator = communicator, .rank = rank, .tag = tag};
    return run_probe(&probe, NULL, NULL, status);
}

static int block_matched(int rank, int tag, ompi_communicator_t *communicator,
                         ompi_message_t **message, ompi_status_public_t *status)
{
    struct probe probe = {.communicator = communicator, .rank = rank, .tag = tag};
    return run_probe(&probe, NULL, message, status);
}

void weft_probes_install(mca_mtl_base_module_t *mtl)
{
    mtl->mtl_iprobe = poll_plain;
    mtl->mtl_improbe = poll_matched;
}

void weft_blocking_probes_install(mca_pml_base_module_t *pml)
{
    pml->pml_probe = block_plain;
    pml->pml_mprobe = block_matched;
}
