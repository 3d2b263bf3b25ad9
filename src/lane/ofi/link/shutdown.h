/* When a link may be closed. No I/O and no clock.
 *
 * Closing an endpoint drops whatever it still holds. So a process stays until each peer has shown
 * that it needs nothing more: by its own SHUTDOWN, or by answering ours with SHUTDOWN_ACK. */
#ifndef WEFT_OFI_SHUTDOWN_H
#define WEFT_OFI_SHUTDOWN_H

#include "weft/base.h"

/* Ready for use when zeroed. */
struct weft_ofi_shutdown {
    bool has_begun;     /* our SHUTDOWN is queued or sent */
    bool peer_has_left; /* it has gone, or needs nothing more */
    bool owes_acknowledgement;
};

struct weft_ofi_link_activity {
    bool was_used;
    bool has_open_gets;
    bool awaits_last_send; /* its completion, while the lane may still linger */
};

enum weft_ofi_shutdown_action {
    WEFT_OFI_SEND_SHUTDOWN,
    WEFT_OFI_STAY_OPEN,
    WEFT_OFI_MAY_CLOSE
};

/* For a process that is ending; called until it says MAY_CLOSE. */
enum weft_ofi_shutdown_action weft_ofi_shutdown_step(struct weft_ofi_shutdown *shutdown,
                                                     struct weft_ofi_link_activity activity);
/* The peer's SHUTDOWN has come. */
void weft_ofi_shutdown_note_request(struct weft_ofi_shutdown *shutdown, bool has_queued_frames);
bool weft_ofi_shutdown_should_acknowledge(const struct weft_ofi_shutdown *shutdown,
                                          bool has_open_gets);

/* The last send to a peer that has closed may never complete, so the wait for it is limited. The
 * limit is for the whole lane, and runs from when every peer has left. Ready when zeroed. */
struct weft_ofi_linger {
    uint64_t until;
};

void weft_ofi_linger_start(struct weft_ofi_linger *linger, uint64_t now);
bool weft_ofi_linger_is_over(const struct weft_ofi_linger *linger, uint64_t now);

#endif
