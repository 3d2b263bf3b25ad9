/* A link: all that joins this process to one peer. The parts that it holds do no I/O. The files
 * that do are report.c, completion.c, post.c, send.c and monitor.c, each calling only those before
 * it. */
#ifndef WEFT_OFI_LINK_H
#define WEFT_OFI_LINK_H

#include "lane/ofi/link/coalescer.h"
#include "lane/ofi/link/local.h"
#include "lane/ofi/link/order.h"
#include "lane/ofi/link/path.h"
#include "lane/ofi/link/send_queue.h"
#include "lane/ofi/link/shutdown.h"
#include "weft/address.h"

#define WEFT_OFI_NO_MEMORY_FOR_LINK                                                                \
    "out of memory. Raise the limit (ulimit -v), or run fewer ranks on this host."

/* The sender's side of measuring; bulk/measure.h describes the whole. */
struct weft_ofi_measure_request {
    bool is_due;           /* the link could stripe, and has not asked the peer to measure */
    size_t volume;         /* sent so far */
    uint64_t paused_until; /* no new frame of packets until then or PREFER; 0 if not paused */
};

struct weft_ofi_link {
    struct weft_link base;
    struct weft_ofi_local *local;
    struct weft_ofi_send_queue queue;
    struct weft_ofi_coalescer coalescer;
    struct weft_ofi_order order;
    struct weft_ofi_measure_request measure_request;
    struct weft_ofi_shutdown shutdown;
    struct weft_ofi_path_set paths;
    struct weft_ofi_bulk *bulk; /* only bulk/ and the files above it look inside */
    uint64_t reviewed_at;
    bool was_reported_unresponsive;

    /* In the lists of `local`, and in a rail's `waiting_links`. */
    struct weft_list entry;
    struct weft_list held_entry;
    struct weft_list active_entry;
    struct weft_list watched_entry;
    struct weft_list waiting_entry;

    /* The peer, as it has published itself. */
    char label[WEFT_LABEL_SIZE];
    uint64_t secret;
    bool peer_has_helper;
    int remote_count;
    struct weft_ofi_rail_address remotes[];
};

/* Pairs the rails and adds the link to `local`. It sends nothing. NULL fills `error`. */
struct weft_ofi_link *weft_ofi_link_create(struct weft_ofi_local *local,
                                           const struct weft_contact *contact,
                                           struct weft_error *error);
void weft_ofi_link_destroy(struct weft_ofi_link *link);

/* Makes the path if need be. NULL if these rails cannot form one. */
struct weft_ofi_path *weft_ofi_link_path(struct weft_ofi_link *link, int local, int remote);
/* Has the link reviewed by then, and from then on for as long as it waits for anything. */
void weft_ofi_link_watch(struct weft_ofi_link *link, uint64_t deadline);
void weft_ofi_link_note_peer_left(struct weft_ofi_link *link);

static inline struct weft_ofi_link *weft_ofi_link_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct weft_ofi_link, base);
}

/* Has the link serviced at the end of this poll, or in the next. */
static inline void weft_ofi_link_activate(struct weft_ofi_link *link)
{
    if (weft_list_is_empty(&link->active_entry)) {
        weft_list_append(&link->local->active, &link->active_entry);
    }
}

/* If so, a peer that has gone is no failure. */
static inline bool weft_ofi_link_is_ending(const struct weft_ofi_link *link)
{
    return link->shutdown.has_begun || link->local->base.is_ending;
}

#endif
