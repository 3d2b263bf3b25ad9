/* The network under the fake provider. As with manual progress, an endpoint accepts connections,
 * writes queued sends and fills receives only while its owner calls it. */
#ifndef WEFT_TEST_FABRIC_NETWORK_H
#define WEFT_TEST_FABRIC_NETWORK_H

#include <netinet/in.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "job.h"

/* A send or a receive, from its posting until its completion is read. */
struct request {
    struct weft_list entry;
    void *context;
    struct iovec parts[2];
    size_t length;
    bool is_send;
    bool is_tagged;
    uint64_t tag;
    int error;
};

/* One direction of a connection. */
struct channel {
    struct weft_list queued;  /* sends that wait for room */
    struct weft_list written; /* those that are under way or unread */
    size_t unread_bytes;
    uint64_t call_arrives_at;
    uint64_t connected_at;
    uint64_t refused_at;
    int hasty_retries;
};

struct endpoint {
    struct fid_fabric fabric;
    struct fid_domain domain;
    struct fid_wait wait_set;
    struct fid_cq queue;
    struct fid_av addresses;
    struct fid_ep handle;
    int rank;
    int rail;
    bool is_open;
    bool is_armed; /* its descriptor will wake a sleeper */
    size_t open_sends;
    size_t open_receives;
    uint64_t wire_free_at;
    struct weft_list receives;
    struct weft_list completions;
    struct channel to[MOST_RANKS];
};

/* An endpoint's wait descriptor is its rail's number. */
extern struct endpoint endpoints[MOST_RANKS][MOST_RAILS];

/* Rank R has the address 10.0.RAIL.R+1, in a subnet of 24 bits, on the interface simRAIL. */
struct sockaddr_in network_address(int rank, int rail);
struct endpoint *network_find(const void *address);
const char *network_interface(int rail);
/* When something that the running rank sends to that endpoint now gets there, or NEVER. */
uint64_t network_arrival(const struct endpoint *target);

void network_open(struct endpoint *endpoint, int rank, int rail);
void network_close(struct endpoint *endpoint);
/* These two return 0 or -FI_EAGAIN. */
ssize_t network_send(struct endpoint *endpoint, int rank, struct request request);
ssize_t network_receive(struct endpoint *endpoint, struct request request);
void network_progress(struct endpoint *endpoint);
/* When that would next do anything, or NEVER. */
uint64_t network_next_event(struct endpoint *endpoint);
/* Breaks the connection that was written to last. */
void network_reset(void);

#endif
