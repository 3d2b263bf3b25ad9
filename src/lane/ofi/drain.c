/* Ends links. */
#include "lane/ofi/drain.h"

#include "lane/ofi/bulk/bulk.h"
#include "lane/ofi/link/monitor.h"
#include "lane/ofi/link/post.h"
#include "lane/ofi/link/send.h"

void weft_ofi_drain_take_shutdown(struct weft_ofi_link *link)
{
    if (!link->shutdown.has_begun) {
        weft_ofi_monitor_warn_of_dead_paths(link);
    }
    weft_ofi_shutdown_note_request(&link->shutdown, !weft_ofi_send_queue_is_empty(&link->queue));
    weft_ofi_link_note_peer_left(link);
}

void weft_ofi_drain_service(struct weft_ofi_link *link)
{
    struct weft_ofi_path *path = link->paths.packet_path;
    weft_ofi_send_queued(link); /* which now drops them */
    if (path != NULL &&
        weft_ofi_shutdown_should_acknowledge(&link->shutdown, link->bulk->open_gets != 0)) {
        path->controls.due = 1U << WEFT_OFI_SHUTDOWN_ACK;
        weft_ofi_post_controls(path);
        /* A paced retry means that the connection has gone, and it is not worth making again. */
        link->shutdown.owes_acknowledgement = path->controls.due != 0 && path->retry.at == 0;
    }
}

bool weft_ofi_has_left(struct weft_link *base)
{
    return weft_ofi_link_of(base)->shutdown.peer_has_left;
}

static bool confirm_path(struct weft_ofi_path *path)
{
    uint32_t sent = path->health.sent;
    if (path->health.acknowledged != sent && path->confirming != sent &&
        path->sends_in_flight == 0) {
        path->confirming = sent;
        weft_ofi_queue_control(path, WEFT_OFI_PING);
    }
    return path->health.acknowledged == sent;
}

/* A completed send is not enough: closing a socket that has unread data drops its unsent data. */
bool weft_ofi_confirm(struct weft_lane *base)
{
    bool is_confirmed = true;
    WEFT_LIST_FOR_EACH (entry, &weft_ofi_local_of(base)->links) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, entry);
        for (int index = 0; index < link->paths.count && !link->shutdown.peer_has_left; index++) {
            is_confirmed &=
                confirm_path(link->paths.all[index]) && weft_ofi_send_queue_is_empty(&link->queue);
        }
    }
    return is_confirmed;
}

static struct weft_ofi_link_activity activity_of(const struct weft_ofi_link *link, bool may_linger)
{
    const struct weft_ofi_path *path = link->paths.packet_path;
    return (struct weft_ofi_link_activity){
        .was_used = link->paths.has_answered || !weft_ofi_send_queue_is_empty(&link->queue) ||
                    link->queue.next_sequence != 0,
        .has_open_gets = link->bulk->open_gets != 0,
        .awaits_last_send = may_linger && path != NULL && path->sends_in_flight != 0};
}

static void send_shutdown(struct weft_ofi_link *link)
{
    weft_ofi_monitor_warn_of_dead_paths(link);
    weft_ofi_queue_record(link, WEFT_OFI_SHUTDOWN, NULL, 0);
    weft_ofi_send_queued(link);
    weft_ofi_link_watch(link, 0);
}

bool weft_ofi_drain_links(struct weft_ofi_local *local, struct weft_ofi_linger *linger)
{
    uint64_t now = weft_clock_now();
    bool may_linger = !weft_ofi_linger_is_over(linger, now);
    bool all_have_left = true;
    bool all_may_close = true;
    WEFT_LIST_FOR_EACH (entry, &local->links) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, entry);
        struct weft_ofi_link_activity activity = activity_of(link, may_linger);
        enum weft_ofi_shutdown_action action = weft_ofi_shutdown_step(&link->shutdown, activity);
        if (action == WEFT_OFI_SEND_SHUTDOWN) {
            send_shutdown(link);
        }
        all_may_close &= action == WEFT_OFI_MAY_CLOSE;
        all_have_left &= link->shutdown.peer_has_left || !activity.was_used;
    }
    if (all_have_left) {
        weft_ofi_linger_start(linger, now);
    }
    return all_may_close || local->failure.has_happened;
}
