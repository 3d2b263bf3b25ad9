/* Large contiguous messages on the shm lane. The receiver invites the sender to help, in one of two
 * ways, and either end finishes alone if the other is computing.
 *
 *   Shared copy   One copy: the receiver reads chunks and the sender writes them (board.h).
 *   Relay         Two copies at once, into and out of the queue, with no system call.
 *
 * Neither always wins. It depends on whether the cores share a cache and on whose cache holds the
 * buffers, so the receiver times both, for each peer and range of sizes. */
#ifndef WEFT_SHM_BULK_H
#define WEFT_SHM_BULK_H

#include "lane/shm/state.h"

/* One end's view of a transfer. */
struct weft_shm_transfer {
    struct weft_board own_board; /* for a get, when the segment has none free */
    struct weft_list entry;
    struct weft_shm_link *link;
    struct weft_transfer *transfer;
    struct weft_help help; /* the invitation, with the other end's address in it */
    struct weft_board *board;
    struct weft_tuner *tuner; /* that chose a get's way, unless it has its own board */
    size_t relayed;           /* bytes from the front that have passed through the queue */
    uint64_t start;           /* of a get */
};

/* What a relayed slot has in place of a header. */
struct weft_relay_header {
    uint32_t board;
    uint32_t generation;
    uint64_t offset;
};

/* One step of a transfer either ends it, moves it, or finds nothing to do. */
enum weft_step {
    WEFT_STEP_IDLE,
    WEFT_STEP_MOVED,
    WEFT_STEP_DONE,
    WEFT_STEP_FAILED,
    WEFT_STEP_RETIRED /* a helper has done its part, and waits to hear from the receiver */
};

/* shared_copy.c */
uint16_t weft_chunk_count(const struct weft_help *help);
size_t weft_chunk_size(const struct weft_help *help);
/* Each copies the next chunk, if any is left. The sender takes them from the back. */
enum weft_step weft_shared_copy_read(struct weft_shm_transfer *get, bool from_front);
enum weft_step weft_shared_copy_write(struct weft_shm_transfer *offer);
void weft_shared_copy_abandon(struct weft_shm_transfer *get, uint64_t deadline);

/* relay.c */
enum weft_step weft_relay_watch(struct weft_shm_transfer *get, uint64_t now);
enum weft_step weft_relay_send(struct weft_shm_transfer *offer);

#endif
