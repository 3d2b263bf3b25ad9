/* One progress call gives a step to attaching and to bulk copies, and then reads one batch from one
 * queue. */
#include "lane/shm/poll.h"

#include <sys/eventfd.h>

#include "lane/shm/link.h"

/* A sweep reads the clock, which costs more than an empty poll. */
#define POLLS_BETWEEN_SWEEPS 4096

/* False leaves the slot for a later poll. */
static WEFT_OUT_OF_LINE bool read_control(struct weft_shm *shm, struct weft_source *source,
                                          const struct weft_slot *slot)
{
    struct weft_channel *writer = slot->type == WEFT_SLOT_GREETING
                                      ? weft_shm_introduce(shm, slot)
                                      : weft_receiver_writer_of(&shm->receiver, source, slot);
    const void *payload =
        writer != NULL ? weft_receiver_read_control(&shm->receiver, source, writer, slot) : NULL;
    if (payload == NULL) {
        return false;
    }
    struct weft_bulk_link *bulk_link = &weft_shm_link_of(&writer->base)->bulk;
    if (slot->type == WEFT_SLOT_INVITATION) {
        weft_bulk_on_invitation(&shm->bulk, bulk_link, payload);
    } else if (slot->type == WEFT_SLOT_RELAY) {
        weft_bulk_on_relay(&shm->bulk, bulk_link, slot, payload);
    }
    weft_receiver_release(&shm->receiver);
    return true;
}

static int read_next_source(struct weft_shm *shm, struct weft_event *events, int capacity,
                            bool *worked)
{
    struct weft_receiver *receiver = &shm->receiver;
    int index = receiver->first_source;
    for (int turn = 0; turn < receiver->source_count; turn++) {
        int current = index;
        struct weft_source *source = &receiver->sources[current];
        index = index + 1 == receiver->source_count ? 0 : index + 1;
        const struct weft_slot *slot = weft_source_peek(source);
        if (slot == NULL) {
            continue;
        }
        receiver->first_source = index;
        receiver->last_source = current;
        if (WEFT_LIKELY(slot->type == WEFT_SLOT_PACKET)) {
            return weft_receiver_read_packets(receiver, source, slot, events, capacity);
        }
        if (read_control(shm, source, slot)) {
            *worked = true;
            break;
        }
    }
    return 0;
}

WEFT_FLAT int weft_shm_poll(struct weft_lane *lane, struct weft_event *events, int capacity,
                            bool *worked)
{
    struct weft_shm *shm = weft_shm_of(lane);
    if (WEFT_UNLIKELY(++shm->polls % POLLS_BETWEEN_SWEEPS == 0)) {
        weft_shm_sweep(shm);
    }
    if (WEFT_UNLIKELY(weft_attacher_is_busy(&shm->attacher)) &&
        weft_shm_attach_step(shm, events, worked) != 0) {
        return 1;
    }
    if (WEFT_UNLIKELY(weft_bulk_is_busy(&shm->bulk)) &&
        weft_bulk_step(&shm->bulk, lane->caller, events, &shm->failure, worked)) {
        return 1;
    }
    if (lane->may_linger && !*worked) {
        weft_receiver_spin(&shm->receiver, capacity);
    }
    return read_next_source(shm, events, capacity, worked);
}

WEFT_FLAT void weft_shm_release(struct weft_lane *lane)
{
    weft_receiver_release(&weft_shm_of(lane)->receiver);
}

/* A peer may miss a new request to be woken (see WEFT_DOORBELL_GRACE). So this says NOT_YET until
 * the grace is over and once more, which makes the caller poll and retry its sends a last time. */
enum weft_sleep_verdict weft_shm_prepare_sleep(struct weft_lane *lane, struct weft_sleep *sleep)
{
    struct weft_shm *shm = weft_shm_of(lane);
    int doorbell = shm->server.files.doorbell;
    eventfd_t stale_wakeups = 0;
    eventfd_read(doorbell, &stale_wakeups);
    bool has_new_request = weft_request_wakeup(&shm->segment->sleeping);
    has_new_request |= weft_sender_request_wakeups(&shm->sender, sleep);
    if (has_new_request) {
        shm->grace_end = weft_clock_now() + WEFT_DOORBELL_GRACE;
    }
    if (weft_bulk_needs_polling(&shm->bulk)) {
        return WEFT_SLEEP_NOT_YET;
    }
    if (shm->grace_end != 0) {
        if (weft_clock_now() >= shm->grace_end) {
            shm->grace_end = 0;
        }
        return WEFT_SLEEP_NOT_YET;
    }
    weft_shm_sweep(shm);
    sleep->descriptors[sleep->count++] = (struct pollfd){doorbell, POLLIN, 0};
    weft_attacher_prepare_sleep(&shm->attacher, sleep);
    return WEFT_SLEEP_READY;
}
