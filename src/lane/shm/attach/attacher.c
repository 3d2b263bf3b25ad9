/* See attacher.h. */
#include "lane/shm/attach/attacher.h"

#include <unistd.h>

#define BLOCKING_TIMEOUT (10 * WEFT_MILLISECOND)
/* After this the next peer is asked. Repeating a request also reveals a server that has exited. */
#define REQUEST_TIMEOUT (100 * WEFT_MILLISECOND)

static enum weft_attach_status receive_segment(struct weft_shm_peer *peer, int socket,
                                               uint64_t timeout, struct weft_error *error)
{
    struct weft_segment_files files;
    enum weft_attach_status status =
        weft_descriptors_receive(socket, timeout, &files, &peer->process, error);
    if (status != WEFT_ATTACH_GRANTED) {
        return status;
    }
    peer->segment = weft_segment_map(files.memory, error);
    close(files.memory);
    if (peer->segment == NULL) {
        close(files.doorbell);
        return WEFT_ATTACH_FAILED;
    }
    peer->doorbell = files.doorbell;
    /* It may be asleep waiting for room in our inbox: until now we had no way to wake it. */
    weft_shm_peer_notify(peer);
    return status;
}

enum weft_attach_status weft_attach_now(struct weft_shm_peer *peer, struct weft_error *error)
{
    int socket = -1;
    enum weft_attach_status status =
        weft_descriptors_request(&peer->identity.address, &socket, error);
    if (socket >= 0) {
        status = receive_segment(peer, socket, BLOCKING_TIMEOUT, error);
        close(socket);
    }
    return status;
}

void weft_detach(struct weft_shm_peer *peer)
{
    if (peer->segment != NULL) {
        weft_segment_unmap(peer->segment);
        close(peer->doorbell);
        peer->segment = NULL;
    }
}

static void cancel_request(struct weft_attacher *attacher)
{
    if (attacher->socket >= 0) {
        close(attacher->socket);
        attacher->socket = -1;
    }
}

void weft_attacher_init(struct weft_attacher *attacher)
{
    weft_list_init(&attacher->peers);
    attacher->socket = -1;
}

void weft_attacher_close(struct weft_attacher *attacher)
{
    cancel_request(attacher);
}

void weft_attacher_add(struct weft_attacher *attacher, struct weft_shm_peer *peer)
{
    weft_list_append(&attacher->peers, &peer->attaching_entry);
}

static enum weft_attach_status request_or_receive(struct weft_attacher *attacher,
                                                  struct weft_shm_peer *peer,
                                                  struct weft_error *error)
{
    if (attacher->socket >= 0) {
        return receive_segment(peer, attacher->socket, 0, error);
    }
    attacher->asked_at = weft_clock_now();
    return weft_descriptors_request(&peer->identity.address, &attacher->socket, error);
}

enum weft_attach_status weft_attacher_step(struct weft_attacher *attacher,
                                           struct weft_shm_peer **peer, struct weft_error *error)
{
    struct weft_list *first = attacher->peers.next;
    *peer = WEFT_CONTAINER(first, struct weft_shm_peer, attaching_entry);
    enum weft_attach_status status = request_or_receive(attacher, *peer, error);
    if (status == WEFT_ATTACH_PENDING && attacher->socket >= 0 &&
        weft_clock_now() - attacher->asked_at < REQUEST_TIMEOUT) {
        return status;
    }
    cancel_request(attacher);
    if (status == WEFT_ATTACH_PENDING) {
        weft_list_move(&attacher->peers, first);
    } else {
        weft_list_remove(first);
    }
    return status;
}

bool weft_attacher_wait_for(struct weft_attacher *attacher, struct weft_shm_peer *peer)
{
    if (attacher->peers.next == &peer->attaching_entry) {
        cancel_request(attacher);
    }
    struct weft_error unused;
    if (weft_attach_now(peer, &unused) != WEFT_ATTACH_GRANTED) {
        return false;
    }
    weft_list_remove(&peer->attaching_entry);
    return true;
}

void weft_attacher_prepare_sleep(const struct weft_attacher *attacher, struct weft_sleep *sleep)
{
    if (attacher->socket >= 0) {
        sleep->descriptors[sleep->count++] = (struct pollfd){attacher->socket, POLLIN, 0};
    }
    if (weft_attacher_is_busy(attacher)) {
        sleep->timeout =
            weft_min(sleep->timeout, attacher->socket >= 0 ? REQUEST_TIMEOUT : WEFT_MILLISECOND);
    }
}
