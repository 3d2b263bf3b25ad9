/* Making a link, and getting the peer's segment from its porter.
 *
 * The porter answers within microseconds unless its process is stopped, so a caller that may block
 * waits briefly. Otherwise the link exists at once: it can be read from, and has no room to write
 * until a later poll has the answer. One porter is asked at a time, since descriptors on their way
 * count against a limit that all of the user's processes share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/shm/state.h"

#define BLOCKING_PATIENCE (10 * WEFT_MILLISECOND)
/* Then the next link has its turn. Asking again is also how we learn that a porter has gone. */
#define TURN_LENGTH (100 * WEFT_MILLISECOND)

static enum weft_visit collect(struct weft_shm *shm, struct weft_shm_link *link, int line,
                               uint64_t patience, struct weft_error *error)
{
    struct weft_segment_files files;
    enum weft_visit visit = weft_porter_collect(line, patience, &files, &link->process, error);
    if (visit != WEFT_VISIT_ADMITTED) {
        return visit;
    }
    link->segment = weft_segment_map(files.memory, error);
    close(files.memory);
    if (link->segment == NULL) {
        close(files.doorbell);
        return WEFT_VISIT_FAILED;
    }
    link->doorbell = files.doorbell;
    link->can_read &= link->process != 0;
    link->can_write = link->can_read && !shm->is_under_valgrind;
    weft_queue_writer_init(&link->writer, &link->segment->inbox);
    /* It may have slept on a full inbox whose other writers were woken before we knew it. */
    weft_segment_notify(link->segment, link->doorbell);
    return visit;
}

static enum weft_visit visit_briefly(struct weft_shm *shm, struct weft_shm_link *link,
                                     struct weft_error *error)
{
    int line = -1;
    enum weft_visit visit = weft_porter_ask(&link->peer.address, &line, error);
    if (line >= 0) {
        visit = collect(shm, link, line, BLOCKING_PATIENCE, error);
        close(line);
    }
    return visit;
}

static enum weft_reach attach(struct weft_shm *shm, struct weft_shm_link *link, bool is_local,
                              struct weft_error *error)
{
    enum weft_visit visit = shm->introducing && !weft_is_blocked(shm->base.caller)
                                ? WEFT_VISIT_PENDING
                                : visit_briefly(shm, link, error);
    if (visit == WEFT_VISIT_PENDING) {
        weft_list_append(&shm->attaching, &link->attaching_entry);
    } else if (visit == WEFT_VISIT_NOBODY_HOME && shm->introducing) {
        weft_shm_detach(link); /* what it wrote to us is whole even though it has finished */
    } else if (visit == WEFT_VISIT_NOBODY_HOME && !is_local) {
        return WEFT_OUT_OF_REACH; /* hosts restored from one snapshot have the same place */
    } else if (visit != WEFT_VISIT_ADMITTED) {
        return WEFT_REACH_FAILED;
    }
    return WEFT_REACHED;
}

static struct weft_shm_link *create_link(struct weft_shm *shm, const struct weft_contact *contact,
                                         struct weft_shm_address address)
{
    struct weft_shm_link *link = aligned_alloc(alignof(struct weft_shm_link), sizeof(*link));
    if (link == NULL || !weft_map_add(&shm->link_names, contact->name, link)) {
        free(link);
        return NULL;
    }
    *link = (struct weft_shm_link){.base.lane = &shm->base,
                                   .ring = -1,
                                   .opens_baton = shm->setup.name > contact->name,
                                   .owes_greeting = !shm->introducing,
                                   .can_read = shm->setup.settings->cross_process_copy,
                                   .peer.address = address};
    snprintf(link->peer.label, sizeof(link->peer.label), "%s", contact->label);
    weft_list_init(&link->refused_entry);
    weft_list_init(&link->gets);
    weft_list_init(&link->helping);
    weft_list_init(&link->copying_entry);
    weft_list_init(&link->attaching_entry);
    weft_list_append(&shm->links, &link->entry);
    return link;
}

enum weft_reach weft_shm_connect(struct weft_lane *lane, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error)
{
    struct weft_shm *shm = weft_shm_of(lane);
    struct weft_shm_address address;
    if (contact->address_length != sizeof(address)) {
        weft_error_set(error, "its shm address is malformed. Install the same Weft on every host.");
        return WEFT_REACH_FAILED;
    }
    memcpy(&address, contact->address, sizeof(address));
    if (address.place != shm->porter.address.place) {
        weft_error_set(error, "it is on another host.");
        return WEFT_OUT_OF_REACH;
    }
    struct weft_shm_link *link = create_link(shm, contact, address);
    if (link == NULL) {
        weft_error_from_errno(error, "make a link");
        return WEFT_REACH_FAILED;
    }
    *result = &link->base;
    return attach(shm, link, contact->is_local, error); /* the lane frees a link that fails */
}

static void hang_up(struct weft_shm *shm)
{
    if (shm->line >= 0) {
        close(shm->line);
        shm->line = -1;
    }
}

/* Any other result is left for a poll to find again, and to report. */
void weft_shm_prepare(struct weft_link *base)
{
    struct weft_shm *shm = weft_shm_of(base->lane);
    struct weft_shm_link *link = weft_shm_link_of(base);
    struct weft_error unused;
    if (shm->attaching.next == &link->attaching_entry) {
        hang_up(shm);
    }
    if (weft_shm_is_attaching(link) && visit_briefly(shm, link, &unused) == WEFT_VISIT_ADMITTED) {
        weft_list_remove(&link->attaching_entry);
    }
}

static enum weft_visit continue_visit(struct weft_shm *shm, struct weft_shm_link *link)
{
    if (shm->line >= 0) {
        return collect(shm, link, shm->line, 0, &shm->failure);
    }
    shm->asked_at = weft_clock_now();
    return weft_porter_ask(&link->peer.address, &shm->line, &shm->failure);
}

WEFT_OUT_OF_LINE int weft_shm_attach_step(struct weft_shm *shm, struct weft_event *event,
                                          bool *worked)
{
    struct weft_shm_link *link =
        WEFT_CONTAINER(shm->attaching.next, struct weft_shm_link, attaching_entry);
    enum weft_visit visit = continue_visit(shm, link);
    if (visit == WEFT_VISIT_PENDING && shm->line >= 0 &&
        weft_clock_now() - shm->asked_at < TURN_LENGTH) {
        return 0;
    }
    hang_up(shm);
    if (visit == WEFT_VISIT_PENDING) {
        weft_list_move(&shm->attaching, &link->attaching_entry);
        return 0;
    }
    weft_list_remove(&link->attaching_entry);
    *worked = true;
    if (visit == WEFT_VISIT_NOBODY_HOME) {
        weft_shm_detach(link);
    } else if (visit == WEFT_VISIT_FAILED) {
        weft_error_set(&shm->failure, "cannot reach %s: %s", link->peer.label, shm->failure.text);
        *event = (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = shm->failure.text};
        return 1;
    }
    return 0;
}

void weft_shm_prepare_to_attach(const struct weft_shm *shm, struct weft_sleep *sleep)
{
    if (shm->line >= 0) {
        sleep->descriptors[sleep->count++] = (struct pollfd){shm->line, POLLIN, 0};
    }
    if (!weft_list_is_empty(&shm->attaching)) {
        sleep->timeout = weft_min(sleep->timeout, shm->line >= 0 ? TURN_LENGTH : WEFT_MILLISECOND);
    }
}

void weft_shm_detach(struct weft_shm_link *link)
{
    if (link->segment != NULL) {
        weft_segment_unmap(link->segment);
        close(link->doorbell);
    }
    link->segment = NULL;
    link->ring = -1;
    link->baton = (struct weft_baton_end){0};
    link->can_read = false;
    link->can_write = false;
    weft_list_remove(&link->refused_entry);
}
