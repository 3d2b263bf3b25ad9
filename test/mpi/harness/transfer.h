/*
 * One message from every rank to the next, in any combination of send call, receive call,
 * datatypes and order of arrival. A ring works for every job: alone, a rank sends to itself.
 */
#ifndef WEFT_TEST_TRANSFER_H
#define WEFT_TEST_TRANSFER_H

#include "layout.h"

enum send_mode {
    STANDARD,
    SYNCHRONOUS,
    BUFFERED,
    READY,
    SEND_MODE_COUNT
};
enum call {
    NONBLOCKING,
    BLOCKING,
    PERSISTENT,
    MATCHED,
    MATCHED_NONBLOCKING,
    CALL_COUNT
};

/* The receive is posted before the message is sent, or only once it has arrived. */
enum arrival {
    EXPECTED,
    UNEXPECTED,
    ARRIVAL_COUNT
};

/* The call that starts first (the receive if EXPECTED) must be NONBLOCKING or PERSISTENT. */
struct transfer {
    size_t elements;
    size_t spare_elements; /* Room in the receive buffer beyond the message. */
    MPI_Datatype element;  /* MPI_BYTE if left out. */
    enum arrival arrival;
    enum send_mode mode;
    enum call send_call, receive_call;
    enum shape send_shape, receive_shape;
    bool sends_from_device, receives_on_device;
};

/* Makes the transfer and checks it. Persistent requests are started thrice, with new data. */
void transfer_around_ring(struct transfer transfer);

#endif
