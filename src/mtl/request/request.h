/* MPI requests of our own. pml cm's cost as much as a whole small message, and have the faults
 * that through_cm.c and persistent.c list. */
#ifndef WEFT_MTL_REQUEST_H
#define WEFT_MTL_REQUEST_H

#include "mtl/request/operation.h"

#include "ompi/mca/coll/base/coll_tags.h"

#define WEFT_MOST_ROUNDS_AT_ONCE 64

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

/* The user's half of freeing, and the mark of a request of ours. */
int weft_request_free(ompi_request_t **handle);
void weft_request_release(struct weft_request *request, bool threaded);

/* The whole of MPI_Irecv when it needs no lock, stream or matching. False if nothing was done. */
bool weft_request_try_post(const struct weft_receive_call *call, ompi_request_t **handle);

/* Whether the operation is a step of a nonblocking collective. */
static inline bool weft_is_scheduled(int tag)
{
    return WEFT_UNLIKELY(tag <= MCA_COLL_BASE_TAG_NONBLOCKING_BASE);
}

/* libnbc recurses for each round that ends at once, and a large reduction has enough of them to
 * overflow the stack. So now and then one of its operations must wait for a progress call. */
static inline bool weft_must_end_later(int tag)
{
    if (!weft_is_scheduled(tag)) {
        return false;
    }
    weft_hint_bump(&weft.scheduled_operations);
    return weft_hint_read(&weft.scheduled_operations) % WEFT_MOST_ROUNDS_AT_ONCE == 0;
}

/* Each makes the request active. It may complete before they return. */
void weft_request_send(struct weft_request *request, const struct weft_send_call *call);
void weft_request_receive(struct weft_request *request, const struct weft_receive_call *call);
/* For a persistent send that is over as soon as it starts. */
void weft_request_complete_at_once(struct weft_request *request, int error);

static inline struct weft_request *weft_request_of(ompi_request_t *base)
{
    return WEFT_CONTAINER(base, struct weft_request, base);
}

/* Of any component's request. */
static inline bool weft_is_complete(ompi_request_t *base)
{
    return __atomic_load_n(&base->req_complete, __ATOMIC_ACQUIRE) == REQUEST_COMPLETED;
}

/* The list that a collective starts may have gaps, and null requests. */
static inline bool weft_is_startable(const ompi_request_t *base)
{
    return base != NULL && base->req_type == OMPI_REQUEST_PML;
}

/* persistent.c */
int weft_persistent_start(size_t count, ompi_request_t **requests);

#endif
