/* Reviews the links that wait for something. */
#include "lane/ofi/link/monitor.h"

#include "lane/ofi/link/post.h"
#include "lane/ofi/link/report.h"

/* How long a peer's first path is tried alone. */
#define TRY_OTHERS_AFTER (50 * WEFT_MILLISECOND)

static uint64_t connect_timeout(const struct weft_ofi_link *link)
{
    return link->local->setup.settings->connect_timeout * WEFT_SECOND;
}

void weft_ofi_monitor_note_frame(struct weft_ofi_path *path, const struct weft_ofi_frame *frame)
{
    weft_ofi_health_note_arrival(&path->health);
    weft_ofi_health_note_acknowledgement(&path->health, frame->received);
    if (WEFT_UNLIKELY(path->state != WEFT_OFI_ANSWERED)) {
        weft_ofi_path_set_note_answer(&path->link->paths, path);
        weft_ofi_link_activate(path->link);
    }
    /* The frame shows that there is a connection, so a retry need not wait. */
    if (WEFT_UNLIKELY(path->retry.at != 0)) {
        path->retry.at = 0;
        weft_ofi_link_activate(path->link);
    }
}

void weft_ofi_monitor_note_pong(struct weft_ofi_path *path, uint32_t serial)
{
    const struct weft_ofi_path_set *paths = &path->link->paths;
    if (paths->former != NULL) {
        weft_ofi_link_activate(path->link); /* the migration may now be complete */
        /* Frames are acknowledged only once they are in order. One that is late on the former path
         * holds up those on this one, which are then not lost. */
        if (path == paths->packet_path) {
            return;
        }
    }
    if (weft_ofi_health_note_pong(&path->health, serial)) {
        weft_ofi_fail_for_loss(path, "messages that were sent never arrived");
    }
}

/* Spaced like retries, so that the peer sees no more attempts than from one path. */
static void connect_other_paths(struct weft_ofi_link *link)
{
    uint64_t spacing = link->local->setup.settings->connection_retry_timeout * WEFT_MICROSECOND;
    for (int index = 1; index < link->paths.count; index++) {
        struct weft_ofi_path *path = link->paths.all[index];
        if (path->state == WEFT_OFI_UNTRIED) {
            path->retry.at = link->local->now + (uint64_t)index * spacing;
            weft_ofi_connect_path(path);
        }
    }
}

static void leave_out(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    path->state = WEFT_OFI_LEFT_OUT;
    path->controls.due = 0;
    if (!path->is_spare && weft_ofi_path_set_has_other(&link->paths, path, true) &&
        !link->shutdown.has_begun) {
        weft_ofi_warn_left_out(path);
    }
    if (!link->paths.has_answered) {
        connect_other_paths(link);
    }
    weft_ofi_link_activate(link);
}

static void give_up(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    if (path->state == WEFT_OFI_CONNECTING &&
        weft_ofi_path_set_has_other(&link->paths, path, false)) {
        leave_out(path);
    } else if (weft_ofi_link_is_ending(link)) {
        weft_ofi_link_note_peer_left(link);
    } else {
        weft_ofi_fail_for_silence(path);
    }
}

static enum weft_ofi_check_result check_liveness(struct weft_ofi_path *path)
{
    const struct weft_ofi_link *link = path->link;
    if (path->rail->profile->traits->has_tcp_port) {
        return weft_ofi_liveness_check(&path->liveness, &path->rail->address->ip,
                                       &link->remotes[path->remote]);
    }
    /* No kernel answers for the peer here. Its helper thread would answer a PING, so the check runs
     * out if none does. A peer with no helper may be computing, and is assumed to be alive. */
    bool must_answer = link->peer_has_helper || link->shutdown.has_begun;
    return must_answer ? WEFT_OFI_CHECK_PENDING : WEFT_OFI_CHECK_ANSWERED;
}

/* With no real liveness check a busy peer looks like one that has gone, so the early check is then
 * safe only once everything has been sent. */
static bool may_end_early(const struct weft_ofi_path *path)
{
    const struct weft_ofi_link *link = path->link;
    if (path->rail->profile->traits->has_tcp_port) {
        return weft_ofi_link_is_ending(link);
    }
    return link->shutdown.has_begun && weft_ofi_send_queue_is_empty(&link->queue) &&
           path->sends_in_flight == 0;
}

static void review_silence(struct weft_ofi_path *path)
{
    const struct weft_ofi_link *link = path->link;
    struct weft_ofi_check_context context = {.is_extra_path = path->state == WEFT_OFI_CONNECTING &&
                                                              link->paths.has_answered,
                                             .is_ending = may_end_early(path),
                                             .connect_timeout = connect_timeout(link)};
    if (!weft_ofi_health_should_check(&path->health, context)) {
        weft_ofi_liveness_cancel(&path->liveness);
        return;
    }
    enum weft_ofi_check_result result = check_liveness(path);
    if (result == WEFT_OFI_CHECK_FAILED) {
        path->retry.error = path->liveness.error;
    }
    switch (weft_ofi_health_judge_check(&path->health, result)) {
    case WEFT_OFI_KEEP_WAITING:
        break;
    case WEFT_OFI_UNRESPONSIVE:
        /* A helper thread would have answered long ago, however busy the program. */
        if (link->peer_has_helper && !weft_ofi_link_is_ending(link)) {
            weft_ofi_warn_unresponsive(path);
        }
        break;
    case WEFT_OFI_UNREACHABLE:
        give_up(path);
        break;
    }
}

void weft_ofi_monitor_warn_of_dead_paths(struct weft_ofi_link *link)
{
    for (int index = 0; index < link->paths.count && link->paths.has_answered; index++) {
        struct weft_ofi_path *path = link->paths.all[index];
        if (path->state == WEFT_OFI_CONNECTING && path->liveness.is_under_way &&
            weft_ofi_health_check_is_overdue(&path->health) &&
            check_liveness(path) != WEFT_OFI_CHECK_ANSWERED) {
            weft_ofi_warn_left_out(path);
        }
    }
}

static bool awaits_answer(const struct weft_ofi_path *path)
{
    return path->state == WEFT_OFI_CONNECTING ||
           (path->state == WEFT_OFI_ANSWERED &&
            (path->health.sent != path->health.acknowledged || path->retry.refusals != 0));
}

static bool is_reconnecting(const struct weft_ofi_path *path)
{
    return path->state == WEFT_OFI_ANSWERED && path->retry.at != 0 && path->sends_in_flight == 0 &&
           path->rail->profile->traits->refuses_only_to_connect;
}

/* Returns when the path next needs a review. */
static uint64_t review_path(struct weft_ofi_path *path, uint64_t elapsed)
{
    struct weft_ofi_link *link = path->link;
    uint64_t now = link->local->now;
    uint64_t waited = weft_ofi_health_advance(&path->health, awaits_answer(path), elapsed);
    if (!path->health.awaits_answer) {
        weft_ofi_liveness_cancel(&path->liveness);
        return WEFT_OFI_NEVER;
    }
    if (path->controls.in_flight == 0 && weft_ofi_health_should_ping(&path->health)) {
        weft_ofi_queue_control(path, WEFT_OFI_PING);
    }
    if (is_reconnecting(path) &&
        weft_ofi_retry_note_reconnecting(&path->retry, waited, connect_timeout(link))) {
        weft_ofi_fail_for_loss(path, "it could not be made again");
    }
    review_silence(path);

    bool is_urgent = path->state == WEFT_OFI_CONNECTING || weft_ofi_link_is_ending(link);
    uint64_t next = now + weft_ofi_health_review_interval(&path->health, is_urgent);
    if (path->retry.at > now) {
        return weft_min(next, path->retry.at);
    }
    if (path->retry.at != 0) {
        weft_ofi_link_activate(link);
    }
    return next;
}

static uint64_t review_pause(struct weft_ofi_link *link)
{
    struct weft_ofi_measure_request *request = &link->measure_request;
    if (request->paused_until > link->local->now) {
        return request->paused_until;
    }
    link->local->has_moved |= request->paused_until != 0;
    request->paused_until = 0;
    return WEFT_OFI_NEVER;
}

uint64_t weft_ofi_monitor_review(struct weft_ofi_link *link)
{
    uint64_t now = link->local->now;
    /* A longer gap means that this process was not polling. */
    uint64_t elapsed = weft_min(now - link->reviewed_at, 2 * WEFT_OFI_REVIEW_INTERVAL);
    link->reviewed_at = now;
    if (link->shutdown.peer_has_left) {
        weft_ofi_link_activate(link); /* to retry a SHUTDOWN_ACK that was refused */
        return WEFT_OFI_NEVER;
    }
    const struct weft_ofi_health *first = &link->paths.all[0]->health;
    if (!link->paths.has_answered && first->awaits_answer &&
        first->silence + elapsed >= TRY_OTHERS_AFTER) {
        connect_other_paths(link);
    }
    uint64_t next = review_pause(link);
    for (int index = 0; index < link->paths.count; index++) {
        next = weft_min(next, review_path(link->paths.all[index], elapsed));
    }
    return next;
}
