/* The descriptor server sends the file descriptors of this process's segment to any peer that knows
 * the secret in our address. It is a thread blocked on an abstract socket, so it answers while the
 * process computes, and to peers in any pid, user, IPC or mount namespace. It touches nothing else
 * in the lane. */
#ifndef WEFT_SHM_DESCRIPTOR_SERVER_H
#define WEFT_SHM_DESCRIPTOR_SERVER_H

#include <sys/types.h>

#include "lane/shm/segment/segment.h"
#include "weft/thread.h"

/* What the lane publishes. */
struct weft_shm_address {
    uint64_t place; /* equal for processes that can reach each other's server */
    uint64_t socket_id;
    uint64_t secret[2];
};

struct weft_descriptor_server {
    struct weft_shm_address address;
    struct weft_segment_files files;
    int socket;
    atomic_bool stopping;
    pthread_t thread;
};

enum weft_attach_status {
    WEFT_ATTACH_PENDING,
    WEFT_ATTACH_GRANTED,
    WEFT_ATTACH_PEER_EXITED,
    WEFT_ATTACH_FAILED
};

/* The server must stay in place, and the files open, until it is stopped. */
bool weft_descriptor_server_start(struct weft_descriptor_server *server,
                                  struct weft_segment_files files, struct weft_error *error);
void weft_descriptor_server_stop(struct weft_descriptor_server *server);

/* The client's side. Both calls fill `error` for PEER_EXITED and FAILED. */

/* Sends a request without waiting. `*client` is then a socket for the caller to close, or -1 if the
 * request was not sent: PENDING then means that the server's queue is full. */
enum weft_attach_status weft_descriptors_request(const struct weft_shm_address *address,
                                                 int *client, struct weft_error *error);
/* Waits for the answer for at most `timeout`. The kernel translates the process id into our own pid
 * namespace: it is 0 if the peer has none there. */
enum weft_attach_status weft_descriptors_receive(int client, uint64_t timeout,
                                                 struct weft_segment_files *files, pid_t *process,
                                                 struct weft_error *error);

#endif
