/* Another process on this host, and our mapping of its segment.
 *
 * A peer is first attaching (it has not yet sent its segment), then attached, and at last detached
 * (it has exited). `segment` is NULL in the first and last states. */
#ifndef WEFT_SHM_PEER_H
#define WEFT_SHM_PEER_H

#include "lane/shm/attach/descriptor_server.h"
#include "weft/address.h"
#include "weft/list.h"

/* How to reach a process, and what to call it in messages. */
struct weft_shm_identity {
    struct weft_shm_address address;
    char label[WEFT_LABEL_SIZE];
};

struct weft_shm_peer {
    struct weft_segment *segment;
    int doorbell;
    pid_t process; /* in our pid namespace; 0 if it has no id there */
    struct weft_list attaching_entry;
    struct weft_shm_identity identity;
};

static inline bool weft_shm_peer_is_attaching(const struct weft_shm_peer *peer)
{
    return !weft_list_is_empty(&peer->attaching_entry);
}

static inline bool weft_shm_peer_is_detached(const struct weft_shm_peer *peer)
{
    return peer->segment == NULL && !weft_shm_peer_is_attaching(peer);
}

/* Whether it has closed its lane or exited. */
static inline bool weft_shm_peer_has_left(const struct weft_shm_peer *peer)
{
    return peer->segment != NULL
               ? atomic_load_explicit(&peer->segment->closed, memory_order_acquire)
               : !weft_shm_peer_is_attaching(peer);
}

/* Wakes an attached peer if it sleeps. */
static inline void weft_shm_peer_notify(const struct weft_shm_peer *peer)
{
    weft_segment_notify(peer->segment, peer->doorbell);
}

#endif
