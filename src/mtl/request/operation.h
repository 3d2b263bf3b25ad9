/* Starting the engine's operations from MPI's arguments, and reporting how they ended. Both ways
 * into Weft, through pml cm and direct, are built from these. */
#ifndef WEFT_MTL_REQUEST_OPERATION_H
#define WEFT_MTL_REQUEST_OPERATION_H

#include "mtl/request/datatype.h"
#include "mtl/wireup/directory.h"

struct weft_send_call {
    struct weft_typed_buffer data;
    ompi_communicator_t *communicator;
    int rank;
    int tag;
    mca_pml_base_send_mode_t mode;
};

struct weft_receive_call {
    struct weft_typed_buffer data;
    ompi_communicator_t *communicator;
    int rank;
    int tag;
    struct weft_message *claimed; /* from a matched probe, or NULL */
};

/* Sends a small contiguous message if it can leave at once. False means that nothing was sent. */
static inline __attribute__((always_inline)) bool weft_try_send(const struct weft_send_call *call,
                                                                bool blocking)
{
    struct weft_buffer buffer;
    struct weft_peer *peer = NULL;
    struct weft_envelope envelope;
    if (call->mode == MCA_PML_BASE_SEND_SYNCHRONOUS || !weft_buffer_is_plain(&buffer, call->data) ||
        !weft_find_destination(call->communicator, call->rank, call->tag, &peer, &envelope)) {
        return false;
    }
    weft_driver_enter(&weft.driver);
    bool sent = weft_engine_try_send(weft.driver.engine, peer, envelope, buffer.base, buffer.length,
                                     blocking);
    weft_driver_leave(&weft.driver);
    return sent;
}

/* Each starts an operation whose `complete` the caller has set, and returns true if it has already
 * ended: `complete` is then the caller's to run. Errors come as the outcome. */
bool weft_start_send(struct weft_send *send, const struct weft_send_call *call, bool blocking);
bool weft_start_receive(struct weft_receive *receive, const struct weft_receive_call *call);
bool weft_cancel_receive(struct weft_receive *receive);

/* Each is called once for an operation that has ended, and frees what starting it took. */
void weft_finish_send(struct weft_send *send, ompi_status_public_t *status);
void weft_finish_receive(struct weft_receive *receive, ompi_status_public_t *status);

/* These need no request. They return an MPI error code. */
int weft_send_and_wait(const struct weft_send_call *call);
int weft_receive_and_wait(const struct weft_receive_call *call, ompi_status_public_t *status);

/* Whether any operation has ended in an error. Until then MPI_Waitall need not search for one. */
extern atomic_bool weft_has_seen_errors;

#endif
