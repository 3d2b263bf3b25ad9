/* Getting ready to sleep on the doorbell. */
#include <sys/eventfd.h>

#include "lane/shm/state.h"

#define UNKNOWN_WRITER_NAP (200 * WEFT_MICROSECOND)

/* Returns whether the flag was clear. */
static bool raise_flag(_Atomic uint32_t *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed) == 0 && atomic_exchange(flag, 1) == 0;
}

/* Says READY only when a poll and a push have run since the grace ended and found nothing. */
enum weft_sleep_verdict weft_shm_prepare_sleep(struct weft_lane *lane, struct weft_sleep *sleep)
{
    struct weft_shm *shm = weft_shm_of(lane);
    eventfd_t rings = 0;
    eventfd_read(shm->porter.files.doorbell, &rings);
    bool asked_anew = raise_flag(&shm->segment->sleeping);
    WEFT_LIST_FOR_EACH (entry, &shm->refused_links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, refused_entry);
        asked_anew |= raise_flag(&link->writer.queue->room_wanted);
        weft_list_remove(entry);
        /* The reader cannot wake a writer that it has never heard from. */
        if (link->inbox_packets == 0) {
            sleep->timeout = weft_min(sleep->timeout, UNKNOWN_WRITER_NAP);
        }
    }
    if (asked_anew) {
        shm->grace_end = weft_clock_now() + WEFT_DOORBELL_GRACE;
    }
    if (weft_shm_has_relay(shm)) {
        return WEFT_SLEEP_NOT_YET;
    }
    if (shm->grace_end != 0) {
        if (weft_clock_now() >= shm->grace_end) {
            shm->grace_end = 0;
        }
        return WEFT_SLEEP_NOT_YET;
    }
    weft_shm_sweep(shm);
    sleep->descriptors[sleep->count++] = (struct pollfd){shm->porter.files.doorbell, POLLIN, 0};
    weft_shm_prepare_to_attach(shm, sleep);
    return WEFT_SLEEP_READY;
}
