/* Decisions about closing a link. */
#include "lane/ofi/link/shutdown.h"

#define LINGER_TIME (20 * WEFT_MILLISECOND)

enum weft_ofi_shutdown_action weft_ofi_shutdown_step(struct weft_ofi_shutdown *shutdown,
                                                     struct weft_ofi_link_activity activity)
{
    if (shutdown->peer_has_left) {
        return shutdown->owes_acknowledgement || activity.awaits_last_send ? WEFT_OFI_STAY_OPEN
                                                                           : WEFT_OFI_MAY_CLOSE;
    }
    if (!activity.was_used) {
        return WEFT_OFI_MAY_CLOSE;
    }
    if (shutdown->has_begun || activity.has_open_gets) {
        return WEFT_OFI_STAY_OPEN;
    }
    shutdown->has_begun = true;
    return WEFT_OFI_SEND_SHUTDOWN;
}

/* Our own SHUTDOWN serves as the answer, unless it is still queued and so will be dropped. */
void weft_ofi_shutdown_note_request(struct weft_ofi_shutdown *shutdown, bool has_queued_frames)
{
    shutdown->peer_has_left = true;
    shutdown->owes_acknowledgement = !shutdown->has_begun || has_queued_frames;
}

/* The peer closes once it has the answer, and its chunks may still be on another path. */
bool weft_ofi_shutdown_should_acknowledge(const struct weft_ofi_shutdown *shutdown,
                                          bool has_open_gets)
{
    return shutdown->owes_acknowledgement && !has_open_gets;
}

void weft_ofi_linger_start(struct weft_ofi_linger *linger, uint64_t now)
{
    if (linger->until == 0) {
        linger->until = now + LINGER_TIME;
    }
}

bool weft_ofi_linger_is_over(const struct weft_ofi_linger *linger, uint64_t now)
{
    return linger->until != 0 && now >= linger->until;
}
