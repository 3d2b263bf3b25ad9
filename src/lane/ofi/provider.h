/* What Weft knows about each libfabric provider beyond what the provider reports. */
#ifndef WEFT_OFI_PROVIDER_H
#define WEFT_OFI_PROVIDER_H

#include "weft/base.h"

enum weft_ofi_medium {
    WEFT_OFI_HARDWARE,
    WEFT_OFI_TCP, /* a refused send means that a connection is being made */
    WEFT_OFI_UDP,
    WEFT_OFI_MEMORY /* within one host */
};

enum weft_ofi_waiting {
    WEFT_OFI_WAIT_QUEUE, /* on the completion queue's descriptor, after fi_trywait */
    WEFT_OFI_WAIT_SET,   /* on a wait set's, since fi_trywait never clears the queue's */
    WEFT_OFI_WAIT_NONE   /* it moves only while polled */
};

struct weft_ofi_provider {
    const char *name;
    enum weft_ofi_medium medium;
    enum weft_ofi_waiting waiting;
    size_t frame_size; /* the largest message that it sends without a handshake of its own */
    int receive_count; /* buffers to keep posted */
    double latency;    /* typical, in nanoseconds, for the performance model */
};

/* The longest tagged message that is worth sending from this host. */
size_t weft_ofi_provider_chunk_size(const struct weft_ofi_provider *provider);

/* Never NULL: a provider that is not known gets cautious values. */
const struct weft_ofi_provider *weft_ofi_provider_find(const char *name);
/* Lower is better. */
int weft_ofi_provider_rank(const struct weft_ofi_provider *provider);

/* The position of the first entry of a comma-separated list that names the provider, or -1. An
 * entry is a whole name or one layer of it ("tcp" or "rxm" for "tcp;ofi_rxm"), in any case. */
int weft_ofi_provider_position(const char *list, const char *name);

#endif
