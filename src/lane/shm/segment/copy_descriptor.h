/* A copy descriptor lies in the receiver's segment, and lets two processes divide the chunks of one
 * large copy between them. The receiver claims from the front and the sender from the back. So
 * either finishes alone if the other is computing, and when a buffer is sent again each half is
 * still in the cache of the core that copied it. */
#ifndef WEFT_SHM_COPY_DESCRIPTOR_H
#define WEFT_SHM_COPY_DESCRIPTOR_H

#include <stdalign.h>
#include <stdatomic.h>

#include "weft/base.h"

#define WEFT_COPY_CHUNK_LIMIT UINT16_MAX

/* The generation keeps a late sender from claiming part of the descriptor's next copy. */
struct weft_claims {
    alignas(uint64_t) uint32_t generation;
    uint16_t front; /* the chunks from `front` up to `back` are unclaimed */
    uint16_t back;
};

/* The low bits of `sender_active`. The generation is above them. */
enum {
    WEFT_SENDER_ACTIVE = 1,
    WEFT_SENDER_LOCKED_OUT = 2,
    WEFT_SENDER_FLAG_BITS = 2
};

struct weft_copy_descriptor {
    alignas(WEFT_CACHE_LINE) _Atomic struct weft_claims claims;
    /* The low 16 bits count unfinished chunks, and the high ones failed chunks. Each change
     * releases the bytes copied, and whoever reads the status acquires them. */
    _Atomic uint32_t progress;
    uint64_t relayed; /* bytes that the receiver must take from its queue; released by `progress` */
    /* A relay reads the send buffer without claiming a chunk, so it announces itself here. */
    _Atomic uint64_t sender_active;
};

enum weft_copy_status {
    WEFT_COPY_UNFINISHED,
    WEFT_COPY_DONE,
    WEFT_COPY_FAILED
};

/* The descriptor's last copy must be finished. Returns the new generation. */
static inline uint32_t weft_copy_descriptor_begin(struct weft_copy_descriptor *descriptor,
                                                  uint16_t chunks)
{
    struct weft_claims last = atomic_load_explicit(&descriptor->claims, memory_order_relaxed);
    struct weft_claims claims = {last.generation + 1, 0, chunks};
    descriptor->relayed = 0;
    atomic_store_explicit(&descriptor->progress, chunks, memory_order_relaxed);
    atomic_store_explicit(&descriptor->sender_active,
                          (uint64_t)claims.generation << WEFT_SENDER_FLAG_BITS,
                          memory_order_relaxed);
    atomic_store_explicit(&descriptor->claims, claims, memory_order_release);
    return claims.generation;
}

/* Returns the chunk's number, or -1 when none is left. */
static inline int weft_copy_descriptor_claim(struct weft_copy_descriptor *descriptor,
                                             uint32_t generation, bool from_front)
{
    struct weft_claims claims = atomic_load_explicit(&descriptor->claims, memory_order_relaxed);
    struct weft_claims after;
    do {
        if (claims.generation != generation || claims.front == claims.back) {
            return -1;
        }
        after =
            (struct weft_claims){generation, claims.front + from_front, claims.back - !from_front};
    } while (!atomic_compare_exchange_weak_explicit(&descriptor->claims, &claims, after,
                                                    memory_order_acquire, memory_order_relaxed));
    return from_front ? claims.front : after.back;
}

/* Claims every chunk that is left, if all are below `limit`. Returns how many that was. */
static inline uint16_t weft_copy_descriptor_claim_below(struct weft_copy_descriptor *descriptor,
                                                        uint32_t generation, size_t limit)
{
    struct weft_claims claims = atomic_load_explicit(&descriptor->claims, memory_order_relaxed);
    do {
        if (claims.generation != generation || claims.front == claims.back || claims.back > limit) {
            return 0;
        }
    } while (!atomic_compare_exchange_weak_explicit(
        &descriptor->claims, &claims, ((struct weft_claims){generation, claims.back, claims.back}),
        memory_order_acquire, memory_order_relaxed));
    return (uint16_t)(claims.back - claims.front);
}

static inline enum weft_copy_status weft_copy_status_of(uint32_t progress)
{
    if (progress % (WEFT_COPY_CHUNK_LIMIT + 1) != 0) {
        return WEFT_COPY_UNFINISHED;
    }
    return progress == 0 ? WEFT_COPY_DONE : WEFT_COPY_FAILED;
}

/* Follows every claim. The sender must not touch the descriptor afterwards, except to claim. */
static inline enum weft_copy_status
weft_copy_descriptor_finish(struct weft_copy_descriptor *descriptor, bool copied)
{
    /* Either takes one from the unfinished chunks. The second also adds one to the failed. */
    uint32_t change = copied ? UINT32_MAX : WEFT_COPY_CHUNK_LIMIT;
    return weft_copy_status_of(
        atomic_fetch_add_explicit(&descriptor->progress, change, memory_order_acq_rel) + change);
}

/* Likewise follows weft_copy_descriptor_claim_below. */
static inline enum weft_copy_status
weft_copy_descriptor_finish_many(struct weft_copy_descriptor *descriptor, uint16_t chunks)
{
    return weft_copy_status_of(
        atomic_fetch_sub_explicit(&descriptor->progress, chunks, memory_order_acq_rel) - chunks);
}

/* For the receiver. */
static inline enum weft_copy_status
weft_copy_descriptor_check(struct weft_copy_descriptor *descriptor)
{
    return weft_copy_status_of(atomic_load_explicit(&descriptor->progress, memory_order_acquire));
}

/* The sender may read its buffer from here until it leaves. False if it has been locked out. */
static inline bool weft_copy_descriptor_enter(struct weft_copy_descriptor *descriptor,
                                              uint32_t generation)
{
    uint64_t idle = (uint64_t)generation << WEFT_SENDER_FLAG_BITS;
    return atomic_compare_exchange_strong_explicit(&descriptor->sender_active, &idle,
                                                   idle | WEFT_SENDER_ACTIVE, memory_order_acquire,
                                                   memory_order_relaxed);
}

static inline void weft_copy_descriptor_leave(struct weft_copy_descriptor *descriptor)
{
    atomic_fetch_sub_explicit(&descriptor->sender_active, WEFT_SENDER_ACTIVE, memory_order_release);
}

/* For the receiver. False means that the sender is still active: call again. After true, the sender
 * never enters this generation again. */
static inline bool weft_copy_descriptor_lock_out(struct weft_copy_descriptor *descriptor)
{
    return !(atomic_fetch_or_explicit(&descriptor->sender_active, WEFT_SENDER_LOCKED_OUT,
                                      memory_order_acquire) &
             WEFT_SENDER_ACTIVE);
}

#endif
