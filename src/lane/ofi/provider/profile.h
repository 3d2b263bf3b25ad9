/* What Weft knows about each libfabric provider beyond what the provider reports. This is the only
 * place that says what kind of network a provider runs on; other code asks for a trait. */
#ifndef WEFT_OFI_PROFILE_H
#define WEFT_OFI_PROFILE_H

#include "weft/base.h"

struct weft_ofi_traits {
    /* A refused send means that a connection is being made, and not that a queue is full. */
    bool refuses_only_to_connect;
    /* The endpoint's name is that of a listening TCP socket, which answers a liveness check. */
    bool has_tcp_port;
    /* Messages go from their buffers straight to a TCP socket, so tcp/segments.h applies. */
    bool writes_to_tcp_socket;
    /* It uses no interface, and reaches no other host. */
    bool is_within_host;
    /* Some hosts of a job may lack its hardware, so a fallback is opened beside it. */
    bool needs_fallback;
    bool is_fallback;
};

enum weft_ofi_waiting {
    WEFT_OFI_WAIT_QUEUE, /* on the completion queue's descriptor, after fi_trywait */
    WEFT_OFI_WAIT_SET,   /* on a wait set's, since fi_trywait never clears the queue's */
    WEFT_OFI_WAIT_NONE   /* it moves only while polled */
};

struct weft_ofi_profile {
    const char *name;
    const struct weft_ofi_traits *traits;
    enum weft_ofi_waiting waiting;
    size_t frame_size; /* the largest message that it sends without a handshake of its own */
    int receive_count; /* buffers to keep posted */
    double latency;    /* typical, in nanoseconds, for the performance model */
};

/* Never NULL: a provider that is not known gets cautious values. */
const struct weft_ofi_profile *weft_ofi_profile_find(const char *name);
/* Lower is better. */
int weft_ofi_profile_rank(const struct weft_ofi_profile *profile);
/* The longest tagged message that is worth sending from this host. */
size_t weft_ofi_profile_chunk_size(const struct weft_ofi_profile *profile);

#endif
