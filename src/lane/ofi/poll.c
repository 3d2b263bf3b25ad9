/* A poll reads completions, reports events, reviews the links that wait, and posts what it can. */
#include "lane/ofi/poll.h"

#include "lane/ofi/bulk/measure.h"
#include "lane/ofi/bulk/transfer.h"
#include "lane/ofi/drain.h"
#include "lane/ofi/lane.h"
#include "lane/ofi/link/completion.h"
#include "lane/ofi/link/monitor.h"
#include "lane/ofi/link/post.h"
#include "lane/ofi/link/send.h"

/* No descriptor says when a provider has room for receives again, so a sleep is this short. */
#define REPOST_INTERVAL WEFT_MILLISECOND

static bool has_endings(const struct weft_ofi_lane *lane)
{
    return !weft_list_is_empty(&lane->local.moved_chunks) ||
           !weft_list_is_empty(&lane->transfers.finished) ||
           !weft_list_is_empty(&lane->local.pool.zero_copy_done);
}

static bool has_events_left(const struct weft_ofi_lane *lane)
{
    return lane->receiver.frame != NULL || !weft_list_is_empty(&lane->local.rails.arrivals) ||
           has_endings(lane);
}

/* Rails take turns to go first, and the first that has anything ends the call. */
static void read_rails(struct weft_ofi_local *local, int capacity)
{
    for (int turn = 0; turn < local->rails.count; turn++) {
        struct weft_ofi_rail *rail = weft_ofi_rail_set_take_turn(&local->rails, local->now);
        if (rail != NULL) {
            if (weft_ofi_read_completions(local, rail, capacity)) {
                rail->polled_at = 0;
                return;
            }
            rail->polled_at = local->now;
        }
    }
}

/* Of transfers and zero-copy sends. */
static WEFT_OUT_OF_LINE int report_endings(struct weft_ofi_lane *lane, struct weft_event *events,
                                           int capacity)
{
    struct weft_ofi_pool *pool = &lane->local.pool;
    weft_ofi_transfers_take_chunks(&lane->local.moved_chunks);
    int count = weft_ofi_transfers_report(&lane->transfers, events, capacity);
    while (count < capacity && !weft_list_is_empty(&pool->zero_copy_done)) {
        events[count++] = (struct weft_event){.kind = WEFT_EVENT_ZERO_COPY_DONE,
                                              .owner = weft_ofi_pool_end_zero_copy(pool)};
    }
    return count;
}

static WEFT_OUT_OF_LINE void review_links(struct weft_ofi_local *local)
{
    uint64_t earliest = WEFT_OFI_NEVER;
    WEFT_LIST_FOR_EACH (entry, &local->watched) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, watched_entry);
        uint64_t next = weft_ofi_measure_review(link);
        next = weft_min(next, weft_ofi_monitor_review(link));
        if (next == WEFT_OFI_NEVER) {
            weft_list_remove(entry);
        }
        earliest = weft_min(earliest, next);
    }
    local->review_at = earliest;
}

/* Posts whatever the link has waiting. */
static void service_link(struct weft_ofi_link *link)
{
    weft_ofi_path_set_migrate(&link->paths);
    if (WEFT_UNLIKELY(link->shutdown.peer_has_left)) {
        weft_ofi_drain_service(link);
        return;
    }
    weft_ofi_measure_service(link);
    weft_ofi_transfers_pull(link);
    size_t queued = link->queue.count;
    weft_ofi_send_queued(link);
    link->local->has_moved |= link->queue.count != queued;
    for (int index = 0; index < link->paths.count; index++) {
        weft_ofi_post_controls(link->paths.all[index]);
        weft_ofi_post_chunks(link->paths.all[index]);
    }
}

/* A link that becomes active again waits for the next poll. */
static WEFT_OUT_OF_LINE void service_links(struct weft_ofi_local *local)
{
    const struct weft_list *last = local->active.previous;
    struct weft_list *entry = NULL;
    do {
        entry = local->active.next;
        weft_list_remove(entry);
        service_link(WEFT_CONTAINER(entry, struct weft_ofi_link, active_entry));
    } while (entry != last);
}

static WEFT_OUT_OF_LINE int report_failure(struct weft_ofi_failure *failure,
                                           struct weft_event *events)
{
    if (!failure->is_unreported) {
        return 0;
    }
    failure->is_unreported = false;
    events[0] = (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = failure->error.text};
    return 1;
}

WEFT_FLAT int weft_ofi_poll(struct weft_lane *base, struct weft_event *events, int capacity,
                            bool *worked)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    struct weft_ofi_local *local = &lane->local;
    if (WEFT_UNLIKELY(local->failure.has_happened)) {
        return report_failure(&local->failure, events);
    }
    local->epoch++;
    local->now = weft_clock_now();
    local->is_polling = true;
    base->completions_taken = 0;
    /* Here and not on release, so that it does not delay the answer to the last events. */
    weft_ofi_rail_set_repost(&local->rails, &local->failure);
    if (!has_events_left(lane)) {
        read_rails(local, capacity);
    }
    int count = 0;
    if (has_events_left(lane)) {
        if (has_endings(lane)) {
            count = report_endings(lane, events, capacity);
        }
        count += weft_ofi_receive(&lane->receiver, local, events + count, capacity - count);
        local->has_moved = true;
    }
    if (WEFT_UNLIKELY(local->now >= local->review_at)) {
        review_links(local);
    }
    if (!weft_list_is_empty(&local->active)) {
        service_links(local);
    }
    local->is_polling = false;
    if (local->has_moved || local->failure.has_happened) {
        local->has_moved = false;
        *worked = true;
    }
    return count;
}

static bool has_queued_frames(const struct weft_ofi_local *local)
{
    WEFT_LIST_FOR_EACH (entry, &local->watched) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, watched_entry);
        if (!weft_ofi_send_queue_is_empty(&link->queue)) {
            return true;
        }
    }
    return false;
}

enum weft_sleep_verdict weft_ofi_prepare_sleep(struct weft_lane *base, struct weft_sleep *sleep)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    struct weft_ofi_local *local = &lane->local;
    if (local->failure.has_happened) {
        return local->failure.is_unreported ? WEFT_SLEEP_NOT_YET : WEFT_SLEEP_READY;
    }
    weft_ofi_rail_set_repost(&local->rails, &local->failure);
    if (!weft_list_is_empty(&local->rails.spent)) {
        sleep->timeout = weft_min(sleep->timeout, REPOST_INTERVAL);
    }
    uint64_t now = weft_clock_now();
    if (has_events_left(lane) || local->has_moved || !weft_list_is_empty(&local->active) ||
        now >= local->review_at) {
        return WEFT_SLEEP_NOT_YET;
    }
    sleep->timeout = weft_min(sleep->timeout, local->review_at - now);
    sleep->is_under_way |= has_queued_frames(local);
    enum weft_sleep_verdict verdict = WEFT_SLEEP_READY;
    for (int index = 0; index < local->rails.count; index++) {
        struct weft_ofi_rail *rail = &local->rails.all[index];
        rail->polled_at = 0; /* any of them may end the sleep, so none counts as idle after it */
        sleep->is_under_way |= rail->sends_in_flight != 0;
        if (rail->descriptor < 0) {
            verdict = weft_max(verdict, WEFT_SLEEP_NEVER);
        } else if (!weft_ofi_rail_arm(rail)) {
            return WEFT_SLEEP_NOT_YET;
        } else {
            sleep->descriptors[sleep->count++] = (struct pollfd){rail->descriptor, POLLIN, 0};
        }
    }
    return verdict;
}
