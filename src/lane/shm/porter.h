/* The porter hands a process's segment to any peer that shows the secret from its address. It is a
 * thread asleep on an abstract socket, so a peer gets in even while the process computes, and from
 * any pid, user, IPC or mount namespace. It touches nothing else in the lane. */
#ifndef WEFT_SHM_PORTER_H
#define WEFT_SHM_PORTER_H

#include <sys/types.h>

#include "lane/shm/segment.h"
#include "weft/thread.h"

/* What the lane publishes. Two processes can reach each other's porter when their places are equal.
 */
struct weft_shm_address {
    uint64_t place;
    uint64_t address;
    uint64_t secret[2];
};

struct weft_porter {
    struct weft_shm_address address;
    struct weft_segment_files files;
    int socket;
    atomic_bool stopping;
    pthread_t thread;
};

enum weft_visit {
    WEFT_VISIT_PENDING,
    WEFT_VISIT_ADMITTED,
    WEFT_VISIT_NOBODY_HOME, /* the peer has finished or died */
    WEFT_VISIT_FAILED
};

/* The porter must stay in place, and the files open, until it is stopped. */
bool weft_porter_start(struct weft_porter *porter, struct weft_segment_files files,
                       struct weft_error *error);
void weft_porter_stop(struct weft_porter *porter);

/* Asks a peer for its files without waiting. `*line` is then a socket for the caller to close, or
 * -1 if the question has not left: PENDING then means that the porter's queue is full. Both calls
 * fill `error` for the last two results. */
enum weft_visit weft_porter_ask(const struct weft_shm_address *address, int *line,
                                struct weft_error *error);
/* Waits for the answer for at most `patience`. The process id is as the kernel gives it in our own
 * pid namespace: 0 if the peer has none there. */
enum weft_visit weft_porter_collect(int line, uint64_t patience, struct weft_segment_files *files,
                                    pid_t *process, struct weft_error *error);

#endif
