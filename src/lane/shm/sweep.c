/* Housekeeping, about once a second: giving back idle rings, and letting go of finished peers. */
#include "lane/shm/state.h"

#define SWEEP_INTERVAL WEFT_SECOND

/* Open MPI does not say when a spawned or connected process is gone, and a manager may outlive
 * thousands. Nothing that it wrote may be left to read, nor any transfer point into its segment. */
static bool has_finished(struct weft_shm *shm, struct weft_shm_link *link)
{
    return weft_shm_has_left(link) && weft_list_is_empty(&link->copying_entry) &&
           weft_shm_retire_source(shm, link);
}

WEFT_OUT_OF_LINE void weft_shm_sweep(struct weft_shm *shm)
{
    uint64_t now = weft_clock_now();
    if (now - shm->last_sweep < SWEEP_INTERVAL) {
        return;
    }
    shm->last_sweep = now;
    WEFT_LIST_FOR_EACH (entry, &shm->links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, entry);
        if (has_finished(shm, link)) {
            weft_shm_detach(link);
            weft_list_remove(entry);
            weft_list_append(&shm->finished_links, entry);
        } else if (link->ring >= 0 && !link->has_written) {
            weft_shm_leave_ring(link);
        }
        link->has_written = false;
    }
}
