/* One bounded step of the lane, and going to sleep between steps. */
#include "lane/ofi/state.h"

/* Reading a queue costs a system call, so a rail that expects nothing is read only this often. */
#define IDLE_RAIL_INTERVAL (200 * WEFT_MICROSECOND)
/* A reader that takes each TCP segment as it comes contends with the kernel for the socket, and has
 * more acknowledged. Letting a few gather makes long messages a tenth quicker. */
#define STREAMING_INTERVAL (20 * WEFT_MICROSECOND)
/* Nothing signals that a provider has room for receives again. */
#define REPOST_INTERVAL WEFT_MILLISECOND

static bool has_events_left(const struct weft_ofi_lane *lane)
{
    return lane->reading != NULL || !weft_list_is_empty(&lane->arrivals) ||
           !weft_list_is_empty(&lane->finished) || !weft_list_is_empty(&lane->zero_copy_done);
}

static bool is_due(const struct weft_ofi_lane *lane, const struct weft_ofi_rail *rail)
{
    /* The end of the last chunk is what somebody waits for. */
    if (WEFT_UNLIKELY(rail->chunks_expected > 1) && rail->is_streaming &&
        weft_is_blocked(lane->base.caller)) {
        return lane->now - rail->polled_at >= STREAMING_INTERVAL;
    }
    return rail == lane->usual_rail || rail->sends_in_flight != 0 || rail->chunks_expected != 0 ||
           lane->now < rail->busy_until || lane->now - rail->polled_at >= IDLE_RAIL_INTERVAL;
}

/* Rails take turns to go first, and the first that has anything ends the call. */
static void read_rails(struct weft_ofi_lane *lane, int capacity)
{
    for (int turn = 0; turn < lane->rail_count; turn++) {
        struct weft_ofi_rail *rail = &lane->rails[lane->next_rail];
        lane->next_rail = lane->next_rail + 1 == lane->rail_count ? 0 : lane->next_rail + 1;
        if (is_due(lane, rail)) {
            if (weft_ofi_read_completions(lane, rail, capacity)) {
                rail->polled_at = 0;
                return;
            }
            rail->polled_at = lane->now;
        }
    }
}

static WEFT_OUT_OF_LINE int report_transfers(struct weft_ofi_lane *lane, struct weft_event *events,
                                             int capacity)
{
    int count = 0;
    WEFT_LIST_FOR_EACH (entry, &lane->finished) {
        if (count == capacity) {
            break;
        }
        struct weft_ofi_transfer *transfer = WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry);
        events[count++] = (struct weft_event){
            .kind = transfer->ending, .link = &transfer->link->base, .cookie = transfer->cookie};
        weft_ofi_transfer_destroy(transfer);
    }
    return count;
}

static WEFT_OUT_OF_LINE int report_zero_copies(struct weft_ofi_lane *lane,
                                               struct weft_event *events, int capacity)
{
    int count = 0;
    while (count < capacity && !weft_list_is_empty(&lane->zero_copy_done)) {
        struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(lane->zero_copy_done.next);
        events[count++] = (struct weft_event){.kind = WEFT_EVENT_ZERO_COPY_DONE,
                                              .owner = buffer->zero_copy.owner};
        buffer->zero_copy = (struct weft_ofi_zero_copy){0};
        weft_ofi_buffer_give_back(lane, buffer);
    }
    return count;
}

/* A link that becomes active again waits for the next poll. */
static WEFT_OUT_OF_LINE void service_links(struct weft_ofi_lane *lane)
{
    const struct weft_list *last = lane->active.previous;
    struct weft_list *entry = NULL;
    do {
        entry = lane->active.next;
        weft_list_remove(entry);
        weft_ofi_link_service(WEFT_CONTAINER(entry, struct weft_ofi_link, active_entry));
    } while (entry != last);
}

static WEFT_OUT_OF_LINE int report_failure(struct weft_ofi_lane *lane, struct weft_event *events)
{
    if (!lane->failure_is_due) {
        return 0;
    }
    lane->failure_is_due = false;
    events[0] = (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = lane->failure.text};
    return 1;
}

WEFT_FLAT int weft_ofi_poll(struct weft_lane *base, struct weft_event *events, int capacity,
                            bool *worked)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    if (WEFT_UNLIKELY(lane->has_failed)) {
        return report_failure(lane, events);
    }
    lane->epoch++;
    lane->now = weft_clock_now();
    lane->is_polling = true;
    base->completions_taken = 0;
    /* Here and not on release, so that an answer to the last events has already left. */
    weft_ofi_repost_receives(lane);
    if (!has_events_left(lane)) {
        read_rails(lane, capacity);
    }
    int count = 0;
    if (has_events_left(lane)) {
        if (!weft_list_is_empty(&lane->finished) || !weft_list_is_empty(&lane->zero_copy_done)) {
            count = report_transfers(lane, events, capacity);
            count += report_zero_copies(lane, events + count, capacity - count);
        }
        count += weft_ofi_read_arrivals(lane, events + count, capacity - count);
        lane->has_moved = true;
    }
    if (WEFT_UNLIKELY(lane->now >= lane->review_at)) {
        weft_ofi_review(lane);
    }
    if (!weft_list_is_empty(&lane->active)) {
        service_links(lane);
    }
    lane->is_polling = false;
    if (lane->has_moved || lane->has_failed) {
        lane->has_moved = false;
        *worked = true;
    }
    return count;
}

static bool has_queued_frames(const struct weft_ofi_lane *lane)
{
    WEFT_LIST_FOR_EACH (entry, &lane->watched) {
        if (WEFT_CONTAINER(entry, struct weft_ofi_link, watched_entry)->last != NULL) {
            return true;
        }
    }
    return false;
}

enum weft_sleep_verdict weft_ofi_prepare_sleep(struct weft_lane *base, struct weft_sleep *sleep)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    if (lane->has_failed) {
        return lane->failure_is_due ? WEFT_SLEEP_NOT_YET : WEFT_SLEEP_READY;
    }
    weft_ofi_repost_receives(lane);
    if (!weft_list_is_empty(&lane->spent)) {
        sleep->timeout = weft_min(sleep->timeout, REPOST_INTERVAL);
    }
    uint64_t now = weft_clock_now();
    if (has_events_left(lane) || lane->has_moved || !weft_list_is_empty(&lane->active) ||
        now >= lane->review_at) {
        return WEFT_SLEEP_NOT_YET;
    }
    sleep->timeout = weft_min(sleep->timeout, lane->review_at - now);
    sleep->is_under_way |= has_queued_frames(lane);
    enum weft_sleep_verdict verdict = WEFT_SLEEP_READY;
    for (int index = 0; index < lane->rail_count; index++) {
        struct weft_ofi_rail *rail = &lane->rails[index];
        rail->polled_at = 0; /* any of them may be what wakes us */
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
