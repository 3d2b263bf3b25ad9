/* Ends links. Closing an endpoint drops whatever it still holds, so a process stays until each peer
 * has shown that it needs nothing more: by its own GOODBYE, or by answering ours with FAREWELL. */
#include "lane/ofi/state.h"

/* For the completion of our last word to a peer that may already have closed. */
#define LINGER_TIME (20 * WEFT_MILLISECOND)

void weft_ofi_depart(struct weft_ofi_link *link)
{
    link->has_departed = true;
    link->measuring.is_due = false;
    link->measuring.paused_until = 0;
    link->lane->has_moved = true;
    weft_ofi_activate(link);
}

void weft_ofi_take_goodbye(struct weft_ofi_link *link)
{
    if (!link->said_goodbye) {
        weft_ofi_warn_of_unanswered_paths(link);
    }
    link->owes_farewell = !link->said_goodbye || link->last != NULL;
    weft_ofi_depart(link);
}

/* What was meant for the peer is dropped. Chunks from it may still be on another path. */
WEFT_OUT_OF_LINE void weft_ofi_goodbye_service(struct weft_ofi_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->queue) {
        weft_ofi_buffer_give_back(link->lane, weft_ofi_buffer_at(entry));
    }
    link->last = NULL;
    link->queued_frames = 0;
    struct weft_ofi_path *path = link->packet_path;
    if (link->owes_farewell && link->open_gets == 0 && path != NULL) {
        path->signals = 1U << WEFT_OFI_FAREWELL;
        weft_ofi_path_post_signals(path);
        /* A connection that has gone is not worth making again. */
        link->owes_farewell = path->signals != 0 && path->refusals.retry_at == 0;
    }
}

bool weft_ofi_has_left(struct weft_link *base)
{
    return weft_ofi_link_of(base)->has_departed;
}

static bool confirm_path(struct weft_ofi_path *path)
{
    if (path->confirmed != path->sent && path->health.confirming != path->sent &&
        path->sends_in_flight == 0) {
        path->health.confirming = path->sent;
        weft_ofi_path_signal(path, WEFT_OFI_PING);
    }
    return path->confirmed == path->sent;
}

/* Being in the kernel is not enough: a socket that is closed with unread data drops its own. */
bool weft_ofi_confirm(struct weft_lane *base)
{
    bool is_confirmed = true;
    WEFT_LIST_FOR_EACH (entry, &weft_ofi_lane_of(base)->links) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, entry);
        for (int index = 0; index < link->path_count && !link->has_departed; index++) {
            is_confirmed &= confirm_path(link->paths[index]) && link->last == NULL;
        }
    }
    return is_confirmed;
}

static bool was_used(const struct weft_ofi_link *link)
{
    return link->has_answered || link->last != NULL || link->next_sequence != 0;
}

static void say_goodbye(struct weft_ofi_link *link)
{
    weft_ofi_warn_of_unanswered_paths(link);
    link->said_goodbye = true;
    weft_ofi_queue_record(link, WEFT_OFI_GOODBYE, NULL, 0);
    weft_ofi_post_queue(link);
    weft_ofi_watch(link, 0);
}

static bool drain_link(struct weft_ofi_link *link, bool may_linger)
{
    if (link->has_departed) {
        const struct weft_ofi_path *path = link->packet_path;
        return !link->owes_farewell && (!may_linger || path == NULL || path->sends_in_flight == 0);
    }
    if (!was_used(link)) {
        return true;
    }
    if (!link->said_goodbye && link->open_gets == 0) {
        say_goodbye(link);
    }
    return false;
}

bool weft_ofi_drain(struct weft_lane *base)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    uint64_t now = weft_clock_now();
    bool may_linger = lane->linger_until == 0 || now < lane->linger_until;
    bool all_departed = true;
    bool drained = true;
    WEFT_LIST_FOR_EACH (entry, &lane->links) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, entry);
        drained &= drain_link(link, may_linger);
        all_departed &= link->has_departed || !was_used(link);
    }
    if (all_departed && lane->linger_until == 0) {
        lane->linger_until = now + LINGER_TIME;
    }
    return drained || lane->has_failed;
}
