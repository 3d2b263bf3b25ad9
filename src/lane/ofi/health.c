/* Watches the links that wait for something, and only those: it times retries, finds lost data, and
 * gives up on paths and peers that cannot be reached.
 *
 * A broken TCP connection is made again in silence, without what it held. So every frame says how
 * much its sender has received on that path, and a sender that hears nothing of what it sent asks.
 * An answer that stays short proves loss. No answer proves nothing, since the peer may be
 * computing: a knock settles that. */
#include <errno.h>

#include "lane/ofi/knock.h"
#include "lane/ofi/state.h"
#include "weft/backoff.h"

#define SHORTEST_REVIEW_INTERVAL (10 * WEFT_MILLISECOND)
#define REVIEW_INTERVAL (250 * WEFT_MILLISECOND)
#define PING_AFTER (500 * WEFT_MILLISECOND)
/* Completions may come out of order, so one short answer is not enough. */
#define STRIKES_FOR_LOSS 4
#define PING_AFTER_STRIKE (100 * WEFT_MILLISECOND)
/* How long a peer's first path has to itself. */
#define CALL_OTHERS_AFTER (50 * WEFT_MILLISECOND)
/* The silence that earns a knock when the peer has answered on another path, or has had goodbye. */
#define EARLY_KNOCK_AFTER (20 * WEFT_MILLISECOND)
/* Time for TCP to repeat a lost SYN. */
#define KNOCK_PATIENCE (1500 * WEFT_MILLISECOND)
#define MOST_KNOCK_DOUBLINGS 12
#define RECONNECT_PATIENCE (5 * WEFT_SECOND)

WEFT_OUT_OF_LINE void weft_ofi_watch(struct weft_ofi_link *link, uint64_t deadline)
{
    struct weft_ofi_lane *lane = link->lane;
    if (weft_list_is_empty(&link->watched_entry)) {
        weft_list_append(&lane->watched, &link->watched_entry);
    }
    lane->review_at = weft_min(lane->review_at, deadline);
}

void weft_ofi_watch_for_confirmation(struct weft_ofi_link *link)
{
    if (WEFT_UNLIKELY(weft_list_is_empty(&link->watched_entry))) {
        weft_ofi_watch(link, link->lane->now + REVIEW_INTERVAL);
    }
}

void weft_ofi_take_pong(struct weft_ofi_path *path, const struct weft_ofi_frame *pong)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_health *health = &path->health;
    if (link->former_path != NULL) {
        weft_ofi_activate(link);
    }
    /* Frames count only once they are in order, so one that is late elsewhere holds these up. */
    if (pong->sequence != health->ping_serial ||
        (link->former_path != NULL && path == link->packet_path)) {
        return;
    }
    if (!weft_ofi_is_before(path->confirmed, health->ping_mark)) {
        health->strikes = 0;
        return;
    }
    if (++health->strikes == STRIKES_FOR_LOSS) {
        weft_ofi_fail_for_loss(path, "messages that were sent never arrived");
    }
}

static bool has_other_path(const struct weft_ofi_path *path, bool must_be_proven)
{
    for (int index = 0; index < path->link->path_count; index++) {
        const struct weft_ofi_path *other = path->link->paths[index];
        bool is_proven = other->state == WEFT_OFI_ANSWERED || other->health.knocks_answered != 0;
        if (other != path && other->state != WEFT_OFI_LEFT_OUT && (is_proven || !must_be_proven)) {
            return true;
        }
    }
    return false;
}

/* Spaced like retries, so that the peer sees no more attempts than from one path. */
static void call_other_paths(struct weft_ofi_link *link)
{
    uint64_t spacing = link->lane->setup.settings->connection_retry_timeout * WEFT_MICROSECOND;
    for (int index = 1; index < link->path_count; index++) {
        struct weft_ofi_path *path = link->paths[index];
        if (path->state == WEFT_OFI_UNTRIED) {
            path->refusals.retry_at = link->lane->now + (uint64_t)index * spacing;
            weft_ofi_path_call(path);
        }
    }
}

static void give_up(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    if (path->state == WEFT_OFI_CALLING && has_other_path(path, false)) {
        path->state = WEFT_OFI_LEFT_OUT;
        path->signals = 0;
        if (!path->is_spare && has_other_path(path, true) && !link->said_goodbye) {
            weft_ofi_warn_left_out(path);
        }
        if (!link->has_answered) {
            call_other_paths(link);
        }
        weft_ofi_activate(link);
    } else if (weft_ofi_is_ending(link)) {
        weft_ofi_depart(link);
    } else {
        weft_ofi_fail_for_silence(path);
    }
}

static int knock_on(struct weft_ofi_path *path)
{
    const struct weft_ofi_link *link = path->link;
    if (path->rail->provider->medium != WEFT_OFI_TCP) {
        /* Only a helper thread can then answer for a peer that computes. */
        bool must_answer = link->has_helper || link->said_goodbye;
        return must_answer ? EINPROGRESS : 0;
    }
    return weft_ofi_knock(&path->health.knock, &link->lane->address.rails[path->rail->index].ip,
                          &link->remotes[path->remote]);
}

static uint64_t patience_with(const struct weft_ofi_path *path)
{
    const struct weft_ofi_link *link = path->link;
    bool is_extra = path->state == WEFT_OFI_CALLING && link->has_answered;
    bool can_knock = path->rail->provider->medium == WEFT_OFI_TCP;
    bool is_ending = can_knock
                         ? weft_ofi_is_ending(link)
                         : link->said_goodbye && link->last == NULL && path->sends_in_flight == 0;
    bool is_listening = path->health.knocks_answered != 0;
    if ((is_extra && !is_listening) || is_ending) {
        return is_listening ? REVIEW_INTERVAL : EARLY_KNOCK_AFTER;
    }
    return link->lane->setup.settings->connect_timeout * WEFT_SECOND;
}

static void judge_silence(struct weft_ofi_path *path)
{
    struct weft_ofi_health *health = &path->health;
    const struct weft_ofi_link *link = path->link;
    /* Each knock stays in a stopped peer's listen queue, and a full queue answers no more. */
    uint64_t doublings = weft_min(weft_max(health->knocks_answered, 1) - 1, MOST_KNOCK_DOUBLINGS);
    uint64_t patience = patience_with(path) << doublings;
    if (health->silence < patience) {
        weft_ofi_knock_end(&health->knock);
        health->knocked_at = 0;
        return;
    }
    /* Patience shrinks when a link ends or another path answers, so a knock is timed by itself. */
    if (health->knocked_at == 0 || health->knocked_at > health->silence) {
        health->knocked_at = health->silence;
    }
    int result = knock_on(path);
    health->knocked_at = result == EINPROGRESS ? health->knocked_at : 0;
    if (result == 0) {
        /* A helper thread would have answered long ago, however busy the program. */
        if (++health->knocks_answered > 1 && link->has_helper && !weft_ofi_is_ending(link)) {
            weft_ofi_warn_deaf(path);
        }
        health->silence = 0;
    } else if (weft_ofi_knock_was_not_made(result)) {
        health->silence = 0;
    } else if (result != EINPROGRESS) {
        path->refusals.error = result;
        give_up(path);
    } else if (health->silence >= health->knocked_at + KNOCK_PATIENCE) {
        give_up(path);
    }
}

void weft_ofi_warn_of_unanswered_paths(struct weft_ofi_link *link)
{
    for (int index = 0; index < link->path_count && link->has_answered; index++) {
        struct weft_ofi_path *path = link->paths[index];
        const struct weft_ofi_health *health = &path->health;
        bool is_overdue =
            health->knock >= 0 && health->silence >= health->knocked_at + EARLY_KNOCK_AFTER;
        if (path->state == WEFT_OFI_CALLING && is_overdue && knock_on(path) != 0) {
            weft_ofi_warn_left_out(path);
        }
    }
}

static bool is_owed_an_answer(const struct weft_ofi_path *path)
{
    return path->state == WEFT_OFI_CALLING ||
           (path->state == WEFT_OFI_ANSWERED &&
            (path->sent != path->confirmed || path->refusals.count != 0));
}

static void ask_if_stalled(struct weft_ofi_path *path)
{
    struct weft_ofi_health *health = &path->health;
    if (health->stall >= (health->strikes != 0 ? PING_AFTER_STRIKE : PING_AFTER) &&
        path->signals_in_flight == 0) {
        health->stall = 0;
        weft_ofi_path_signal(path, WEFT_OFI_PING);
    }
}

/* A peer that has not seen the old connection end turns every new one away, though it answers a
 * knock. */
static void judge_reconnection(struct weft_ofi_path *path, uint64_t elapsed)
{
    bool is_reconnecting = path->state == WEFT_OFI_ANSWERED && path->refusals.retry_at != 0 &&
                           path->sends_in_flight == 0 &&
                           path->rail->provider->medium == WEFT_OFI_TCP;
    uint64_t timeout = path->link->lane->setup.settings->connect_timeout * WEFT_SECOND;
    path->refusals.reconnecting += is_reconnecting ? elapsed : 0;
    if (path->refusals.reconnecting > weft_min(timeout, RECONNECT_PATIENCE)) {
        weft_ofi_fail_for_loss(path, "it could not be made again");
    }
}

/* Returns when the path next needs a review. */
static uint64_t review_path(struct weft_ofi_path *path, uint64_t elapsed)
{
    struct weft_ofi_health *health = &path->health;
    struct weft_ofi_link *link = path->link;
    uint64_t now = link->lane->now;
    bool was_owed = health->is_owed;
    health->is_owed = is_owed_an_answer(path);
    if (!health->is_owed) {
        health->silence = 0;
        health->stall = 0;
        health->strikes = 0;
        health->knocked_at = 0;
        weft_ofi_knock_end(&health->knock);
        return WEFT_OFI_NEVER;
    }
    health->silence += was_owed ? elapsed : 0;
    health->stall += was_owed ? elapsed : 0;
    ask_if_stalled(path);
    judge_reconnection(path, was_owed ? elapsed : 0);
    judge_silence(path);

    bool is_urgent =
        path->state == WEFT_OFI_CALLING || health->strikes != 0 || weft_ofi_is_ending(link);
    uint64_t interval = weft_backoff_interval(SHORTEST_REVIEW_INTERVAL, health->silence);
    uint64_t next = now + (is_urgent ? weft_min(interval, REVIEW_INTERVAL) : REVIEW_INTERVAL);
    if (path->refusals.retry_at > now) {
        return weft_min(next, path->refusals.retry_at);
    }
    if (path->refusals.retry_at != 0) {
        weft_ofi_activate(link);
    }
    return next;
}

static uint64_t review_link(struct weft_ofi_link *link)
{
    struct weft_ofi_lane *lane = link->lane;
    uint64_t elapsed = weft_min(lane->now - link->reviewed_at, 2 * REVIEW_INTERVAL);
    link->reviewed_at = lane->now;
    if (link->has_departed) {
        weft_ofi_activate(link); /* for a FAREWELL that was refused */
        return WEFT_OFI_NEVER;
    }
    if (!link->has_answered && link->paths[0]->health.silence + elapsed >= CALL_OTHERS_AFTER &&
        link->paths[0]->health.is_owed) {
        call_other_paths(link);
    }
    uint64_t next = weft_ofi_measure_review(link);
    for (int index = 0; index < link->path_count; index++) {
        next = weft_min(next, review_path(link->paths[index], elapsed));
    }
    return next;
}

WEFT_OUT_OF_LINE void weft_ofi_review(struct weft_ofi_lane *lane)
{
    uint64_t earliest = WEFT_OFI_NEVER;
    WEFT_LIST_FOR_EACH (entry, &lane->watched) {
        uint64_t next = review_link(WEFT_CONTAINER(entry, struct weft_ofi_link, watched_entry));
        if (next == WEFT_OFI_NEVER) {
            weft_list_remove(entry);
        }
        earliest = weft_min(earliest, next);
    }
    lane->review_at = earliest;
}
