/* A path is one rail here and one rail there. A link has one for each pair of rails that may reach
 * each other. Its RECORDS frames take one of them, the packet path; chunks take any. No I/O. */
#ifndef WEFT_OFI_PATH_H
#define WEFT_OFI_PATH_H

#include "lane/ofi/link/health.h"
#include "lane/ofi/link/retry.h"
#include "lane/ofi/rail/rail.h"
#include "weft/stripe.h"

/* Those that this end pairs, and as many again that the peer may. */
#define WEFT_OFI_MAX_PATHS (2 * WEFT_MAX_RAILS)

enum weft_ofi_path_state {
    WEFT_OFI_UNTRIED,
    WEFT_OFI_CONNECTING,
    WEFT_OFI_ANSWERED,
    WEFT_OFI_LEFT_OUT
};

/* Frames other than RECORDS. They are built as they leave, so at most one of a kind waits. */
struct weft_ofi_controls {
    unsigned due; /* bit (1 << kind) for each that waits */
    int in_flight;
    uint32_t pong_serial;
    uint32_t samples_asked; /* of the peer, in all */
};

struct weft_ofi_path {
    struct weft_ofi_link *link;
    struct weft_ofi_rail *rail;
    fi_addr_t address; /* FI_ADDR_NOTAVAIL until first use */
    int remote;        /* the peer's rail */
    enum weft_ofi_path_state state;
    bool is_spare;
    int sends_in_flight;
    uint32_t confirming; /* the count of sends that `confirm` last sent a PING for */
    struct weft_ofi_controls controls;
    struct weft_ofi_retry retry;
    struct weft_ofi_health health;
    struct weft_ofi_liveness liveness;

    /* For bulk/. */
    struct weft_list chunks; /* that the peer has asked for, still to be sent */
    uint32_t samples_served;
    struct weft_flow flow; /* from the peer */
};

struct weft_ofi_path_set {
    struct weft_ofi_path *packet_path; /* NULL until a path has answered */
    struct weft_ofi_path *preferred;   /* the next packet path */
    struct weft_ofi_path *former;      /* the last, while frames sent on it may be under way */
    uint32_t former_mark;              /* the acknowledgement that shows that none is */
    bool prefers_by_rate;              /* so that the order of `all` no longer counts */
    bool has_answered;                 /* on any path */
    int count;
    struct weft_ofi_path *all[WEFT_OFI_MAX_PATHS]; /* best first */
};

/* NULL if there is none. */
struct weft_ofi_path *weft_ofi_path_set_find(const struct weft_ofi_path_set *paths, int local,
                                             int remote);
/* Whether another path is not left out and, if need be, has shown that it reaches the peer. */
bool weft_ofi_path_set_has_other(const struct weft_ofi_path_set *paths,
                                 const struct weft_ofi_path *path, bool must_be_proven);
void weft_ofi_path_set_note_answer(struct weft_ofi_path_set *paths, struct weft_ofi_path *path);
void weft_ofi_path_set_prefer(struct weft_ofi_path_set *paths, struct weft_ofi_path *fastest);
/* Makes the preferred path the packet path, if it is safe to do so now. */
void weft_ofi_path_set_migrate(struct weft_ofi_path_set *paths);
/* Sets the time of the path's next attempt. */
void weft_ofi_path_set_schedule_retry(struct weft_ofi_path_set *paths, struct weft_ofi_path *path,
                                      uint64_t now, uint64_t least_interval);

#endif
