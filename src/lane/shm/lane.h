/* The shm lane is made of these parts. Each uses only those below it, and none includes this file.
 *
 *   lane.c     opening, closing and the table of operations
 *   poll.c     one progress call, and getting ready to sleep
 *   link.c     a link's life, from connecting until the peer has exited
 *   bulk/      large messages, copied between the programs' own buffers
 *   queue/     packets, through the receiver's inbox and rings
 *   attach/    getting and mapping a peer's segment
 *   segment/   what lies in shared memory, and the atomic operations on it */
#ifndef WEFT_SHM_LANE_H
#define WEFT_SHM_LANE_H

#include "lane/shm/attach/attacher.h"
#include "lane/shm/bulk/bulk.h"
#include "lane/shm/queue/receiver.h"
#include "lane/shm/queue/sender.h"

struct weft_shm_link {
    struct weft_channel channel;
    struct weft_bulk_link bulk;
    struct weft_list entry;
};

struct weft_shm {
    struct weft_lane base;
    /* Every poll reads from the end of `bulk` to the first sources: keep them together. */
    struct weft_bulk bulk;
    struct weft_attacher attacher;
    unsigned polls;
    struct weft_receiver receiver;

    struct weft_segment *segment;
    struct weft_descriptor_server server;
    struct weft_list links;
    struct weft_list retired_links; /* whose peers have exited; the engine still points to them */
    bool is_introducing;            /* `connect` is being called for a peer that wrote first */
    /* Valgrind does not see another process's writes, and would report such bytes as undefined. So
     * no sender may write to a receive buffer, and no reply slot is opened. */
    bool is_under_valgrind;
    uint64_t last_sweep;
    uint64_t grace_end;        /* see WEFT_DOORBELL_GRACE; 0 once it is over */
    struct weft_error failure; /* the text of a BROKEN event */
    struct weft_lane_setup setup;
    struct weft_sender sender;
};

static inline struct weft_shm *weft_shm_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct weft_shm, base);
}

static inline struct weft_shm_link *weft_shm_link_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct weft_shm_link, channel.base);
}

#endif
