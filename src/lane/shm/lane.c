/* Opening and closing the shm lane and its links. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/shm/state.h"

/* The receiver copies one fragment out while the sender copies the next in. A message that
 * fits one packet gains more from the baton. */
#define FRAGMENT_SIZE (16 * WEFT_KIB)

_Static_assert(FRAGMENT_SIZE <= WEFT_QUEUE_PAYLOAD_LIMIT, "a fragment fits a queue");
_Static_assert(sizeof(struct weft_help) <= WEFT_QUEUE_INLINE, "a marker fits its slot");

static bool attach(struct weft_shm *shm, struct weft_shm_link *link,
                   const struct weft_shm_card *card, struct weft_error *error)
{
    struct weft_segment_files files;
    enum weft_visit visit = weft_porter_visit(card, &files, &link->process, error);
    if (visit != WEFT_VISIT_ADMITTED) {
        /* What a peer wrote to us is whole even if it has finished since. */
        return visit == WEFT_VISIT_NOBODY_HOME && shm->introducing;
    }
    link->segment = weft_segment_map(files.memory, error);
    close(files.memory);
    if (link->segment == NULL) {
        close(files.doorbell);
        return false;
    }
    link->doorbell = files.doorbell;
    link->can_read = link->process != 0 && shm->setup.settings->cross_process_copy;
    link->can_write = link->can_read;
    weft_queue_writer_init(&link->writer, &link->segment->inbox);
    return true;
}

static enum weft_reach connect_link(struct weft_lane *lane, const struct weft_contact *contact,
                                    struct weft_link **result, struct weft_error *error)
{
    struct weft_shm *shm = weft_shm_of(lane);
    struct weft_shm_card card;
    if (contact->card_length != sizeof(card)) {
        weft_error_set(error, "its shm address is malformed. Install the same Weft on every host.");
        return WEFT_REACH_FAILED;
    }
    memcpy(&card, contact->card, sizeof(card));
    if (card.place != shm->porter.card.place) {
        weft_error_set(error, "it is on another host.");
        return WEFT_OUT_OF_REACH;
    }
    struct weft_shm_link *link = aligned_alloc(alignof(struct weft_shm_link), sizeof(*link));
    if (link == NULL) {
        weft_error_from_errno(error, "make a link");
        return WEFT_REACH_FAILED;
    }
    *link = (struct weft_shm_link){
        .base.lane = lane, .ring = -1, .opens_baton = shm->setup.name > contact->name};
    if (!attach(shm, link, &card, error)) {
        free(link);
        return WEFT_REACH_FAILED;
    }
    weft_list_init(&link->refused_entry);
    weft_list_append(&shm->links, &link->entry);
    *result = &link->base;
    return WEFT_REACHED;
}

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
    atomic_store_explicit(&shm->segment->closed, 1, memory_order_release);
    free_links(&shm->links);
    free_links(&shm->finished_links);
    free_lane(shm, shm->porter.files);
}

static void describe(struct weft_shm *shm)
{
    const struct weft_settings *settings = shm->setup.settings;
    shm->base = (struct weft_lane){
        .operations = {.connect = connect_link,
                       .send = weft_shm_send,
                       .reserve = weft_shm_reserve,
                       .commit = weft_shm_commit,
                       .flush = flush,
                       .is_settled = is_settled,
                       .offer = weft_shm_offer,
                       .withdraw = weft_shm_withdraw,
                       .fetch = weft_shm_fetch,
                       .poll = weft_shm_poll,
                       .is_quiet = weft_shm_is_quiet,
                       .release = weft_shm_release,
                       .prepare_sleep = weft_shm_prepare_sleep,
                       .drain = drain,
                       .destroy = destroy},
        .kind = WEFT_LANE_SHM,
        .packet_limit = WEFT_QUEUE_PAYLOAD_LIMIT,
        .fragment_size = FRAGMENT_SIZE,
        .eager_limit = settings->shm_eager_limit,
        .window = 4 * WEFT_QUEUE_DATA,
        .card = &shm->porter.card,
        .card_length = sizeof(shm->porter.card),
    };
    snprintf(shm->base.description, sizeof(shm->base.description), "cross-process copy %s",
             settings->cross_process_copy ? "on" : "off");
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
    weft_list_init(&shm->links);
    weft_list_init(&shm->finished_links);
    weft_list_init(&shm->refused_links);
    weft_shm_bulk_open(shm);
    describe(shm);
    return &shm->base;
}
