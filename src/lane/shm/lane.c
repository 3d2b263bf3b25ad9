/* Opening and closing the shm lane. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/shm/state.h"

/* The receiver copies one fragment out while the sender copies the next in. A message that
 * fits one packet gains more from the baton. */

_Static_assert(WEFT_SHM_FRAGMENT_SIZE <= WEFT_QUEUE_PAYLOAD_LIMIT, "a fragment fits a queue");
_Static_assert(sizeof(struct weft_help) <= WEFT_QUEUE_INLINE, "a marker fits its slot");
_Static_assert(WEFT_RTS_LENGTH <= WEFT_QUEUE_INLINE, "an envelope needs only a slot");

/* A packet that has been sent is already in the receiver's own memory: nothing is ever held. */
static void flush(struct weft_lane *lane)
{
    (void)lane;
}

static bool is_settled(struct weft_link *link)
{
    (void)link;
    return true;
}

static bool has_left(struct weft_link *link)
{
    return weft_shm_has_left(weft_shm_link_of(link));
}

static bool drain(struct weft_lane *lane)
{
    (void)lane;
    return true;
}

static void free_lane(struct weft_shm *shm, struct weft_segment_files files)
{
    weft_segment_unmap(shm->segment);
    close(files.memory);
    close(files.doorbell);
    free(shm);
}

static void free_links(struct weft_list *links)
{
    WEFT_LIST_FOR_EACH (entry, links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, entry);
        weft_shm_detach(link);
        free(link);
    }
}

static void destroy(struct weft_lane *lane)
{
    struct weft_shm *shm = weft_shm_of(lane);
    weft_porter_stop(&shm->porter);
    weft_shm_bulk_close(shm);
    /* An exchange, so that the program's next writes to an offered buffer stay behind it. */
    atomic_exchange(&shm->segment->closed, 1);
    if (shm->line >= 0) {
        close(shm->line);
    }
    weft_map_destroy(&shm->link_names);
    free_links(&shm->links);
    free_links(&shm->finished_links);
    free_lane(shm, shm->porter.files);
}

static void describe(struct weft_shm *shm)
{
    const struct weft_settings *settings = shm->setup.settings;
    shm->base = (struct weft_lane){
        .operations = {.connect = weft_shm_connect,
                       .prepare = weft_shm_prepare,
                       .send = weft_shm_send,
                       .write = weft_shm_write_payload,
                       .flush = flush,
                       .is_settled = is_settled,
                       .has_left = has_left,
                       .offer = weft_shm_offer,
                       .withdraw = weft_shm_withdraw,
                       .get = weft_shm_get,
                       .poll = weft_shm_poll,
                       .release = weft_shm_release,
                       .prepare_sleep = weft_shm_prepare_sleep,
                       .drain = drain,
                       .destroy = destroy},
        .kind = WEFT_LANE_SHM,
        .packet_limit = WEFT_QUEUE_PAYLOAD_LIMIT,
        .eager_limit = settings->shm_eager_limit,
        .buffered_limit = WEFT_QUEUE_SHORT,
        .window = 4 * WEFT_QUEUE_DATA,
        .address = &shm->porter.address,
        .address_length = sizeof(shm->porter.address),
    };
    snprintf(shm->base.description, sizeof(shm->base.description), "cross-process copy %s",
             settings->cross_process_copy ? "on" : "off");
}

/* Valgrind preloads its own library into every program that it runs. */
static bool is_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded != NULL && strstr(preloaded, "vgpreload") != NULL;
}

struct weft_lane *weft_shm_open(const struct weft_lane_setup *setup, struct weft_error *error)
{
    struct weft_shm *shm = aligned_alloc(alignof(struct weft_shm), sizeof(*shm));
    if (shm == NULL) {
        weft_error_from_errno(error, "open the shm lane");
        return NULL;
    }
    memset(shm, 0, offsetof(struct weft_shm, staging));
    struct weft_segment_files files;
    if (weft_segment_create(&files, error)) {
        shm->segment = weft_segment_map(files.memory, error);
    }
    if (shm->segment == NULL || !weft_porter_start(&shm->porter, files, error)) {
        free_lane(shm, files);
        return NULL;
    }
    shm->setup = *setup;
    shm->source_count = 1;
    weft_queue_reader_init(&shm->sources[0].reader, &shm->segment->inbox);
    shm->line = -1;
    shm->is_under_valgrind = is_under_valgrind();
    weft_list_init(&shm->attaching);
    weft_list_init(&shm->links);
    weft_list_init(&shm->finished_links);
    weft_list_init(&shm->refused_links);
    weft_shm_bulk_open(shm);
    describe(shm);
    return &shm->base;
}
