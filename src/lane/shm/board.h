/* The board on which two processes share out the chunks of one large copy. The receiver claims
 * from the front and the sender from the back, so either finishes alone if the other is computing,
 * and when a buffer is sent again each half is still in the cache of the core that copied it. */
#ifndef WEFT_SHM_BOARD_H
#define WEFT_SHM_BOARD_H

#include <stdalign.h>
#include <stdatomic.h>

#include "weft/base.h"

#define WEFT_BOARD_CHUNK_LIMIT UINT16_MAX

/* The generation keeps a late helper from claiming part of the board's next copy. */
struct weft_claims {
    alignas(uint64_t) uint32_t generation;
    uint16_t front; /* the chunks from `front` up to `back` are unclaimed */
    uint16_t back;
};

/* The low bits of a board's door, below the generation. */
enum {
    WEFT_DOOR_ENTERED = 1,
    WEFT_DOOR_SHUT = 2,
    WEFT_DOOR_BITS = 2
};

struct weft_board {
    alignas(WEFT_CACHE_LINE) _Atomic struct weft_claims claims;
    /* Unfinished chunks, and above them the count of failed ones. Each change releases the bytes
     * copied; weft_board_verdict's callers acquire them. */
    _Atomic uint32_t progress;
    uint64_t relayed; /* bytes that the owner must take from its queue; released with `progress` */
    _Atomic uint64_t door; /* for a helper that uses its buffer without claiming a chunk */
};

enum weft_board_verdict {
    WEFT_BOARD_UNFINISHED,
    WEFT_BOARD_COPIED,
    WEFT_BOARD_FAILED
};

/* The board's last copy must be finished. Returns the new generation. */
static inline uint32_t weft_board_open(struct weft_board *board, uint16_t chunks)
{
    struct weft_claims last = atomic_load_explicit(&board->claims, memory_order_relaxed);
    struct weft_claims claims = {last.generation + 1, 0, chunks};
    board->relayed = 0;
    atomic_store_explicit(&board->progress, chunks, memory_order_relaxed);
    atomic_store_explicit(&board->door, (uint64_t)claims.generation << WEFT_DOOR_BITS,
                          memory_order_relaxed);
    atomic_store_explicit(&board->claims, claims, memory_order_release);
    return claims.generation;
}

/* Returns the chunk's number, or -1 when none is left. */
static inline int weft_board_claim(struct weft_board *board, uint32_t generation, bool from_front)
{
    struct weft_claims claims = atomic_load_explicit(&board->claims, memory_order_relaxed);
    struct weft_claims after;
    do {
        if (claims.generation != generation || claims.front == claims.back) {
            return -1;
        }
        after =
            (struct weft_claims){generation, claims.front + from_front, claims.back - !from_front};
    } while (!atomic_compare_exchange_weak_explicit(&board->claims, &claims, after,
                                                    memory_order_acquire, memory_order_relaxed));
    return from_front ? claims.front : after.back;
}

/* Claims every chunk that is left, if all are below `limit`. Returns how many that was. */
static inline uint16_t weft_board_claim_below(struct weft_board *board, uint32_t generation,
                                              size_t limit)
{
    struct weft_claims claims = atomic_load_explicit(&board->claims, memory_order_relaxed);
    do {
        if (claims.generation != generation || claims.front == claims.back || claims.back > limit) {
            return 0;
        }
    } while (!atomic_compare_exchange_weak_explicit(
        &board->claims, &claims, ((struct weft_claims){generation, claims.back, claims.back}),
        memory_order_acquire, memory_order_relaxed));
    return (uint16_t)(claims.back - claims.front);
}

static inline enum weft_board_verdict weft_board_verdict(uint32_t progress)
{
    if (progress % (WEFT_BOARD_CHUNK_LIMIT + 1) != 0) {
        return WEFT_BOARD_UNFINISHED;
    }
    return progress == 0 ? WEFT_BOARD_COPIED : WEFT_BOARD_FAILED;
}

/* Follows every claim. A helper must not touch the board afterwards, except to claim. */
static inline enum weft_board_verdict weft_board_finish(struct weft_board *board, bool copied)
{
    uint32_t change = copied ? UINT32_MAX : WEFT_BOARD_CHUNK_LIMIT;
    return weft_board_verdict(
        atomic_fetch_add_explicit(&board->progress, change, memory_order_acq_rel) + change);
}

/* Likewise follows weft_board_claim_below. */
static inline enum weft_board_verdict weft_board_finish_many(struct weft_board *board,
                                                             uint16_t chunks)
{
    return weft_board_verdict(
        atomic_fetch_sub_explicit(&board->progress, chunks, memory_order_acq_rel) - chunks);
}

/* For the board's owner. */
static inline enum weft_board_verdict weft_board_check(struct weft_board *board)
{
    return weft_board_verdict(atomic_load_explicit(&board->progress, memory_order_acquire));
}

/* False if the owner has shut the door on this generation. */
static inline bool weft_board_enter(struct weft_board *board, uint32_t generation)
{
    uint64_t open = (uint64_t)generation << WEFT_DOOR_BITS;
    return atomic_compare_exchange_strong_explicit(&board->door, &open, open | WEFT_DOOR_ENTERED,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void weft_board_leave(struct weft_board *board)
{
    atomic_fetch_sub_explicit(&board->door, WEFT_DOOR_ENTERED, memory_order_release);
}

/* For the board's owner, who must ask again until it is true: the helper is out for good. */
static inline bool weft_board_shut(struct weft_board *board)
{
    return !(atomic_fetch_or_explicit(&board->door, WEFT_DOOR_SHUT, memory_order_acquire) &
             WEFT_DOOR_ENTERED);
}

#endif
