/* Attaching to a peer: getting its segment from its descriptor server, and mapping it.
 *
 * A server answers within microseconds unless its process is stopped, so a caller that may block
 * waits briefly. A peer that has not answered by then joins the attacher's list, and later polls
 * finish the job. One server is asked at a time, because descriptors in transit count against a
 * limit that all of the user's processes share. */
#ifndef WEFT_SHM_ATTACHER_H
#define WEFT_SHM_ATTACHER_H

#include "lane/shm/attach/peer.h"
#include "weft/lane.h"

struct weft_attacher {
    struct weft_list peers; /* that are attaching */
    int socket;             /* on which the first of them will answer, or -1 */
    uint64_t asked_at;
};

/* Waits briefly. GRANTED means that the segment is mapped; PEER_EXITED and FAILED fill `error`. */
enum weft_attach_status weft_attach_now(struct weft_shm_peer *peer, struct weft_error *error);
/* Harmless for a peer that is not attached. */
void weft_detach(struct weft_shm_peer *peer);

void weft_attacher_init(struct weft_attacher *attacher);
void weft_attacher_close(struct weft_attacher *attacher);
void weft_attacher_add(struct weft_attacher *attacher, struct weft_shm_peer *peer);

static inline bool weft_attacher_is_busy(const struct weft_attacher *attacher)
{
    return !weft_list_is_empty(&attacher->peers);
}

/* For a busy attacher. It never waits. Unless it returns PENDING, `*peer` has left the list. */
enum weft_attach_status weft_attacher_step(struct weft_attacher *attacher,
                                           struct weft_shm_peer **peer, struct weft_error *error);
/* Waits briefly for a peer in the list, out of turn. True if it is now attached. Otherwise it stays
 * in the list, so that a later step meets any failure again and reports it. */
bool weft_attacher_wait_for(struct weft_attacher *attacher, struct weft_shm_peer *peer);
void weft_attacher_prepare_sleep(const struct weft_attacher *attacher, struct weft_sleep *sleep);

#endif
