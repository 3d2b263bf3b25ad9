/* Buffered sends: a copy in the attached buffer, sent as an ordinary message. */
#include "mtl/request/buffered.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"
#include "weft/buffer.h"

/* ob1 sends up to this much without touching the attached buffer, and programs that attach too
 * little have come to rely on it. */
#define HEAP_LIMIT (64 * WEFT_KIB)

/* When such copies total more than this, a send blocks instead, as it would under ob1. */
#define HEAP_TOTAL (4 * WEFT_MIB)

#define ATTEMPTS 4

/* Where a send keeps its copy. */
enum place {
    PLACE_ATTACHED,
    PLACE_SMALL,    /* on the heap, up to HEAP_LIMIT */
    PLACE_OVERFLOW, /* on the heap, as may_overflow allows */
    PLACES
};

static atomic_size_t bytes_in[PLACES];

struct buffered_send {
    struct weft_send send;
    void *copy;
    void *attached; /* what it holds of the attached buffer, or NULL */
    size_t length;
    enum place place;
};

void weft_buffered_reset(void)
{
    for (int place = 0; place < PLACES; place++) {
        bytes_in[place] = 0;
    }
}

static size_t size_of(const struct buffered_send *buffered)
{
    return buffered->length + (buffered->place == PLACE_SMALL ? sizeof(*buffered) : 0);
}

static void destroy(struct buffered_send *buffered)
{
    if (buffered->copy != buffered->attached) {
        free(buffered->copy);
    }
    if (buffered->attached != NULL) {
        mca_pml_base_bsend_request_free(buffered->attached);
    }
    bytes_in[buffered->place] -= size_of(buffered);
    free(buffered);
}

/* The MPI call has returned, so a failure shows only when the engine fails the next one. */
static void complete(struct weft_operation *operation)
{
    struct buffered_send *buffered =
        WEFT_CONTAINER(operation, struct buffered_send, send.operation);
    weft_buffer_close(&buffered->send.buffer);
    destroy(buffered);
}

/* When Open MPI's allocator refuses, it makes one progress call, which frees the space of one batch
 * of ended sends. A message that is too large for the heap keeps trying while anything moves. */
static void *take_attached_space(size_t length)
{
    void *space = NULL;
    for (int refusals = 0; refusals < ATTEMPTS && space == NULL;) {
        unsigned activity = weft_driver_activity(&weft.driver);
        space = mca_pml_base_bsend_request_alloc_buf(length);
        bool has_moved = activity != weft_driver_activity(&weft.driver);
        refusals = has_moved && length > HEAP_LIMIT ? 0 : refusals + 1;
    }
    return space;
}

/* A program may reuse attached space as soon as it knows that the messages in it were received, and
 * it can know that before Weft does. So the heap may hold as much again as is in use. With nothing
 * in use, the byte that an earlier overflow holds can still split the space, which counts too. */
static bool may_overflow(size_t in_use, size_t length)
{
    size_t overflow = bytes_in[PLACE_OVERFLOW];
    return in_use != 0 ? overflow < in_use : overflow != 0 && overflow < 2 * length;
}

static bool find_space(struct buffered_send *buffered, size_t length)
{
    size_t in_use = bytes_in[PLACE_ATTACHED];
    buffered->length = length;
    buffered->attached = length != 0 ? take_attached_space(length) : NULL;
    buffered->copy = buffered->attached;
    if (buffered->attached != NULL) {
        buffered->place = PLACE_ATTACHED;
    } else if (length <= HEAP_LIMIT) {
        buffered->place = PLACE_SMALL;
        buffered->copy = malloc(length + 1);
    } else {
        buffered->place = PLACE_OVERFLOW;
        /* Holding one attached byte makes MPI_Buffer_detach wait for this send. MPI_BSEND_OVERHEAD
         * leaves room for it. */
        if (may_overflow(in_use, length)) {
            buffered->attached = mca_pml_base_bsend_request_alloc_buf(1);
        }
        buffered->copy = buffered->attached != NULL ? malloc(length) : NULL;
    }
    bytes_in[buffered->place] += size_of(buffered);
    return buffered->copy != NULL;
}

static int send_copy(struct buffered_send *buffered, const struct weft_send_call *call)
{
    struct weft_send_call copy_call = *call;
    copy_call.data =
        (struct weft_typed_buffer){buffered->copy, buffered->length, &ompi_mpi_packed.dt.super};
    buffered->send.operation.complete = complete;
    if (!weft_start_send(&buffered->send, &copy_call, false)) {
        return MPI_SUCCESS;
    }
    bool failed = buffered->send.operation.outcome == WEFT_FAILED;
    complete(&buffered->send.operation);
    return failed ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static bool should_block(const struct buffered_send *buffered, const struct weft_send_call *call)
{
    struct weft_peer *peer = NULL;
    struct weft_envelope envelope;
    return buffered->place == PLACE_SMALL && bytes_in[PLACE_SMALL] > HEAP_TOTAL &&
           weft_find_destination(call->communicator, call->rank, call->tag, &peer, &envelope) &&
           weft_engine_will_buffer(peer, buffered->length);
}

WEFT_OUT_OF_LINE int weft_send_buffered(const struct weft_send_call *call)
{
    struct weft_buffer source;
    struct buffered_send *buffered = malloc(sizeof(*buffered));
    if (buffered == NULL || !weft_buffer_open(&source, call->data, WEFT_SENDING)) {
        free(buffered);
        return MPI_ERR_NO_MEM;
    }
    int result = MPI_ERR_BUFFER;
    if (!find_space(buffered, source.length)) {
        destroy(buffered);
    } else if (should_block(buffered, call)) {
        destroy(buffered);
        result = weft_send_and_wait(call);
    } else {
        weft_buffer_read(&source, 0, buffered->copy, source.length);
        result = send_copy(buffered, call);
    }
    weft_buffer_close(&source);
    return result;
}
