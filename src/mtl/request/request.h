/* Weft's own MPI requests. pml cm's cost as much as sending a small message, and have the faults
 * that compat/cm.c lists. */
#ifndef WEFT_MTL_REQUEST_REQUEST_H
#define WEFT_MTL_REQUEST_REQUEST_H

#include "mtl/compat/request_fields.h"
#include "mtl/request/operation.h"

struct weft_request {
    ompi_request_t base;
    /* One for the user's handle and one while the operation runs, so that completing and freeing
     * may come in either order, on any threads. */
    int32_t holders;
    bool is_receive;
    atomic_bool is_running; /* the engine has the operation */
    union {
        struct weft_operation operation;
        struct weft_send send;
        struct weft_receive receive;
    };
    union { /* of a persistent request, which holds the type */
        struct weft_typed_buffer data;
        struct weft_send_call send_call;
        struct weft_receive_call receive_call;
    };
};

bool weft_requests_open(struct weft_error *error);
void weft_requests_close(void);

/* Inactive, and holding the communicator. NULL when memory runs out. */
struct weft_request *weft_request_create(ompi_communicator_t *communicator, bool is_receive,
                                         bool persistent);

/* The `req_free` of every request of Weft's, which is also how to recognise one. */
int weft_request_free(ompi_request_t **handle);
/* Drops one of its holders. The last returns it to the pool. */
void weft_request_release(struct weft_request *request, bool threaded);

/* Does all of MPI_Irecv if that needs no lock, stream or matching. False if nothing was done. */
bool weft_request_try_post(const struct weft_receive_call *call, ompi_request_t **handle);

/* Each makes the request active. It may complete before they return. */
void weft_request_send(struct weft_request *request, const struct weft_send_call *call);
void weft_request_receive(struct weft_request *request, const struct weft_receive_call *call);
/* For a persistent send that is over as soon as it starts. */
void weft_request_complete_at_once(struct weft_request *request, int error);

static inline struct weft_request *weft_request_of(ompi_request_t *base)
{
    return WEFT_CONTAINER(base, struct weft_request, base);
}

#endif
