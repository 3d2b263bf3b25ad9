/* See shared_copy.h. */
#include "lane/shm/bulk/shared_copy.h"

#include <sched.h>

#include "lane/shm/bulk/cross_copy.h"

/* A process that fails closes its lane and gives its buffers back, whatever offers stand. So bytes
 * that were read count only if the lane was still open afterwards. */
static bool was_still_offered(const struct weft_shm_peer *peer)
{
    return atomic_fetch_or(&peer->segment->closed, 0) == 0;
}

static bool copy_across(struct weft_shm_copy *copy, bool is_read, size_t offset, size_t length)
{
    struct weft_copy_path *path = copy->path;
    const struct weft_shm_peer *peer = &path->channel->peer;
    bool *is_allowed = is_read ? &path->can_read : &path->can_write;
    if (!*is_allowed) {
        return false;
    }
    int failure =
        weft_cross_copy(peer->process, is_read ? WEFT_CROSS_READ : WEFT_CROSS_WRITE,
                        copy->transfer->base + offset, copy->terms.address + offset, length);
    /* EFAULT is about this buffer only: memory that the kernel cannot pin. */
    *is_allowed = failure == 0 || failure == EFAULT;
    path->counters->cross_process_bytes += failure == 0 ? length : 0;
    return failure == 0 && (!is_read || was_still_offered(peer));
}

static enum weft_copy_status copy_chunk(struct weft_shm_copy *copy, int chunk, bool is_read)
{
    size_t size = weft_chunk_size(&copy->terms);
    size_t offset = (size_t)chunk * size;
    bool copied = copy_across(copy, is_read, offset, weft_min(size, copy->terms.length - offset));
    return weft_copy_descriptor_finish(copy->descriptor, copied);
}

enum weft_step weft_shared_copy_read(struct weft_shm_copy *get, bool from_front)
{
    int chunk = weft_copy_descriptor_claim(get->descriptor, get->terms.generation, from_front);
    switch (chunk >= 0 ? copy_chunk(get, chunk, true)
                       : weft_copy_descriptor_check(get->descriptor)) {
    case WEFT_COPY_DONE:
        return WEFT_STEP_DONE;
    case WEFT_COPY_FAILED:
        return WEFT_STEP_FAILED;
    default:
        return chunk >= 0 ? WEFT_STEP_MOVED : WEFT_STEP_IDLE;
    }
}

enum weft_step weft_shared_copy_write(struct weft_shm_copy *offer)
{
    int chunk = offer->path->can_write
                    ? weft_copy_descriptor_claim(offer->descriptor, offer->terms.generation, false)
                    : -1;
    if (chunk < 0) {
        return WEFT_STEP_RETIRED;
    }
    enum weft_copy_status status = copy_chunk(offer, chunk, false);
    if (status != WEFT_COPY_UNFINISHED) {
        weft_shm_peer_notify(&offer->path->channel->peer);
    }
    return status == WEFT_COPY_DONE ? WEFT_STEP_DONE : WEFT_STEP_MOVED;
}

void weft_shared_copy_abandon(struct weft_shm_copy *get, uint64_t deadline)
{
    while (weft_copy_descriptor_claim(get->descriptor, get->terms.generation, true) >= 0) {
        weft_copy_descriptor_finish(get->descriptor, false);
    }
    while (weft_copy_descriptor_check(get->descriptor) == WEFT_COPY_UNFINISHED &&
           weft_clock_now() < deadline) {
        sched_yield();
    }
}
