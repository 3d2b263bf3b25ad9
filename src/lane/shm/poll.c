/* Which queue to read next, and how to watch for one. */
#include "lane/shm/state.h"

#define LINGERING_LOOKS 16
#define POLLS_BETWEEN_SWEEPS 4096
#define LONGEST_LAG 8
#define LAGGING_LOOKS 200
#define LAGS_SKIPPED 64

/* Each look at the slot that a writer is filling takes its lines away, which between distant cores
 * costs a burst a third of its speed. So the reader watches a later slot: never past half of the
 * packets that it expects, lest it wait for one that is not coming. */
static WEFT_OUT_OF_LINE void lag(struct weft_shm_source *source, int expected)
{
    uint32_t slots = (uint32_t)weft_min(expected / 2, LONGEST_LAG);
    if (slots < 2 || source->link == NULL ||
        source->link->burst_start != source->link->slots_written) {
        return;
    }
    if (source->lags_to_skip != 0) {
        source->lags_to_skip--;
        return;
    }
    struct weft_queue_reader ahead = source->reader;
    ahead.next.slot += slots - 1;
    for (int looks = 0; looks < LAGGING_LOOKS && weft_queue_peek(&ahead) == NULL; looks++) {
        weft_finish_loads();
    }
    ahead.next.slot -= slots / 2;
    source->lags_to_skip = weft_queue_peek(&ahead) == NULL ? LAGS_SKIPPED : 0;
}

/* Watches the likeliest source alone, which notices a packet sooner than whole progress calls do.
 */
static void linger(struct weft_shm *shm, int expected)
{
    struct weft_shm_source *source = &shm->sources[shm->last_source];
    if (WEFT_UNLIKELY(shm->is_on_heels)) {
        shm->is_on_heels = false;
        lag(source, expected);
    }
    for (int looks = 0; looks < LINGERING_LOOKS && weft_shm_peek(source) == NULL; looks++) {
        weft_finish_loads();
    }
}

WEFT_FLAT int weft_shm_poll(struct weft_lane *lane, struct weft_event *events, int capacity,
                            bool *worked)
{
    struct weft_shm *shm = weft_shm_of(lane);
    if (WEFT_UNLIKELY(++shm->polls % POLLS_BETWEEN_SWEEPS == 0)) {
        weft_shm_sweep(shm);
    }
    if (WEFT_UNLIKELY(weft_shm_has_errands(shm)) &&
        ((!weft_list_is_empty(&shm->attaching) && weft_shm_attach_step(shm, events, worked) != 0) ||
         weft_shm_bulk_step(shm, events, worked) != 0)) {
        return 1;
    }
    if (lane->may_linger && !*worked) {
        linger(shm, capacity);
    }
    int index = shm->first_source;
    for (int turn = 0; turn < shm->source_count; turn++) {
        struct weft_shm_source *source = &shm->sources[index];
        index = index + 1 == shm->source_count ? 0 : index + 1;
        const struct weft_slot *slot = weft_shm_peek(source);
        if (slot == NULL) {
            continue;
        }
        shm->first_source = index;
        shm->last_source = (int)(source - shm->sources);
        if (WEFT_LIKELY(slot->type == WEFT_SLOT_PACKET)) {
            return weft_shm_read_source(shm, source, slot, events, capacity);
        }
        if (weft_shm_read_marker(shm, source, slot)) {
            *worked = true;
            break;
        }
    }
    return 0;
}
