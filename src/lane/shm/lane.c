/* Opening and closing the shm lane, and its table of operations. lane.h lists the parts. */
#include "lane/shm/lane.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/shm/link.h"
#include "lane/shm/poll.h"

_Static_assert(WEFT_RTS_LENGTH <= WEFT_QUEUE_INLINE, "an envelope needs only a slot");

/* These three have nothing to do: a packet that has been sent is in the receiver's own memory. */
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

static bool has_left(struct weft_link *link)
{
    return weft_shm_peer_has_left(&weft_channel_of(link)->peer);
}

static bool offer(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key *key)
{
    return weft_bulk_offer(&weft_shm_of(link->lane)->bulk, &weft_shm_link_of(link)->bulk, transfer,
                           key);
}

static void withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    weft_bulk_withdraw(&weft_shm_of(link->lane)->bulk, transfer);
}

static bool get(struct weft_link *link, struct weft_transfer *transfer, struct weft_remote_key key)
{
    return weft_bulk_get(&weft_shm_of(link->lane)->bulk, &weft_shm_link_of(link)->bulk, transfer,
                         key);
}

static void free_lane(struct weft_shm *shm, struct weft_segment_files files)
{
    weft_segment_unmap(shm->segment);
    close(files.memory);
    close(files.doorbell);
    free(shm);
}

static void destroy(struct weft_lane *lane)
{
    struct weft_shm *shm = weft_shm_of(lane);
    weft_descriptor_server_stop(&shm->server);
    weft_bulk_close(&shm->bulk);
    /* An exchange, so that the program's next writes to an offered buffer are ordered after it. */
    atomic_exchange(&shm->segment->closed, 1);
    weft_attacher_close(&shm->attacher);
    weft_receiver_destroy(&shm->receiver);
    weft_shm_free_links(shm);
    free_lane(shm, shm->server.files);
}

static void describe(struct weft_shm *shm)
{
    const struct weft_settings *settings = shm->setup.settings;
    shm->base = (struct weft_lane){
        .operations = {.connect = weft_shm_connect,
                       .prepare = weft_shm_prepare,
                       .send = weft_channel_send,
                       .write = weft_channel_write,
                       .flush = flush,
                       .is_settled = is_settled,
                       .has_left = has_left,
                       .offer = offer,
                       .withdraw = withdraw,
                       .get = get,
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
        .address = &shm->server.address,
        .address_length = sizeof(shm->server.address),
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
    memset(shm, 0, offsetof(struct weft_shm, sender.staging));
    struct weft_segment_files files;
    if (weft_segment_create(&files, error)) {
        shm->segment = weft_segment_map(files.memory, error);
    }
    if (shm->segment == NULL || !weft_descriptor_server_start(&shm->server, files, error)) {
        free_lane(shm, files);
        return NULL;
    }
    shm->setup = *setup;
    shm->is_under_valgrind = is_under_valgrind();
    weft_list_init(&shm->links);
    weft_list_init(&shm->retired_links);
    weft_attacher_init(&shm->attacher);
    weft_sender_init(&shm->sender, setup, shm->server.address);
    weft_receiver_init(&shm->receiver, shm->segment);
    weft_bulk_open(&shm->bulk, shm->segment, setup, shm->is_under_valgrind);
    describe(shm);
    return &shm->base;
}
