/* The copy that both ends make together. If any chunk fails the whole get does, and the engine
 * falls back to packets; a direction that the kernel refuses is not tried again. */
#include "lane/shm/bulk.h"
#include "lane/shm/cross_copy.h"

/* A system call is small beside this, and one progress call is still short. */
#define LARGEST_CHUNK WEFT_MIB
/* A relay may resume between two of these. */
#define LARGEST_RELAY_CHUNK (256 * WEFT_KIB)
#define PAGE (4 * WEFT_KIB)

/* Both ends work it out from the invitation alone. The count is even, to split fairly. */
size_t weft_chunk_size(const struct weft_help *help)
{
    size_t largest = help->is_relay ? LARGEST_RELAY_CHUNK : LARGEST_CHUNK;
    size_t pairs = weft_min((help->length - 1) / (2 * largest) + 1, WEFT_BOARD_CHUNK_LIMIT / 2);
    return ((help->length - 1) / (2 * pairs) / PAGE + 1) * PAGE;
}

uint16_t weft_chunk_count(const struct weft_help *help)
{
    return (uint16_t)((help->length - 1) / weft_chunk_size(help) + 1);
}

/* A process that fails closes its lane and gives its buffers back, whatever offers stand. So bytes
 * that were read count only if the lane was still open afterwards. */
static bool was_still_offered(const struct weft_shm_link *link)
{
    return atomic_fetch_or(&link->segment->closed, 0) == 0;
}

static bool copy_across(struct weft_shm_transfer *copy, bool is_read, size_t offset, size_t length)
{
    struct weft_shm_link *link = copy->link;
    bool *is_allowed = is_read ? &link->can_read : &link->can_write;
    if (!*is_allowed) {
        return false;
    }
    int failure =
        weft_cross_copy(link->process, is_read ? WEFT_CROSS_READ : WEFT_CROSS_WRITE,
                        copy->transfer->base + offset, copy->help.address + offset, length);
    /* EFAULT is about this buffer only: memory that the kernel cannot pin. */
    *is_allowed = failure == 0 || failure == EFAULT;
    weft_shm_of(link->base.lane)->setup.counters->cross_process_bytes += failure == 0 ? length : 0;
    return failure == 0 && (!is_read || was_still_offered(link));
}

static enum weft_board_verdict copy_chunk(struct weft_shm_transfer *copy, int chunk, bool is_read)
{
    size_t size = weft_chunk_size(&copy->help);
    size_t offset = (size_t)chunk * size;
    return weft_board_finish(copy->board, copy_across(copy, is_read, offset,
                                                      weft_min(size, copy->help.length - offset)));
}

enum weft_step weft_shared_copy_read(struct weft_shm_transfer *get, bool from_front)
{
    int chunk = weft_board_claim(get->board, get->help.generation, from_front);
    switch (chunk >= 0 ? copy_chunk(get, chunk, true) : weft_board_check(get->board)) {
    case WEFT_BOARD_COPIED:
        return WEFT_STEP_DONE;
    case WEFT_BOARD_FAILED:
        return WEFT_STEP_FAILED;
    default:
        return chunk >= 0 ? WEFT_STEP_MOVED : WEFT_STEP_IDLE;
    }
}

enum weft_step weft_shared_copy_write(struct weft_shm_transfer *offer)
{
    struct weft_shm_link *link = offer->link;
    int chunk =
        link->can_write ? weft_board_claim(offer->board, offer->help.generation, false) : -1;
    if (chunk < 0) {
        return WEFT_STEP_RETIRED;
    }
    enum weft_board_verdict verdict = copy_chunk(offer, chunk, false);
    if (verdict != WEFT_BOARD_UNFINISHED) {
        weft_segment_notify(link->segment, link->doorbell);
    }
    return verdict == WEFT_BOARD_COPIED ? WEFT_STEP_DONE : WEFT_STEP_MOVED;
}

/* Keeps the sender out of a buffer that is about to be given back to the program. The wait for its
 * chunk in flight is bounded, since it may have died. */
void weft_shared_copy_abandon(struct weft_shm_transfer *get, uint64_t deadline)
{
    while (weft_board_claim(get->board, get->help.generation, true) >= 0) {
        weft_board_finish(get->board, false);
    }
    while (weft_board_check(get->board) == WEFT_BOARD_UNFINISHED && weft_clock_now() < deadline) {
        sched_yield();
    }
}
