/* A queue of packets in shared memory, with one reader. It is a ring when it has one writer and an
 * inbox when it has many; only reserving differs.
 *
 * Each packet takes one slot, a cache line that holds its ready stamp, its header and a small
 * payload, so a small message crosses between cores as one line. A larger payload lies in the data
 * area. Slots never hold anything else, so no old payload can pass for a stamp, and the reader
 * writes to neither.
 *
 * Positions count slots and data bytes without end, so occupancy is a subtraction. */
#ifndef WEFT_SHM_QUEUE_H
#define WEFT_SHM_QUEUE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "lane/shm/segment/cache.h"
#include "weft/wire.h"

#define WEFT_QUEUE_SLOTS 512
#define WEFT_QUEUE_DATA (256 * WEFT_KIB)
#define WEFT_QUEUE_INLINE 32
#define WEFT_QUEUE_PREFETCH_AHEAD (2 * WEFT_KIB) /* longer payloads lose by it */
#define WEFT_QUEUE_PAYLOAD_LIMIT (32 * WEFT_KIB)
/* A payload longer than SHORT leaves RESERVE bytes of a ring free, so that short messages still
 * fit. An inbox has none: other writers' short messages could keep a long one out for ever. */
#define WEFT_QUEUE_SHORT (4 * WEFT_KIB)
#define WEFT_QUEUE_RESERVE (16 * WEFT_KIB)
/* Processors load cache lines in pairs, so words with different writers are two lines apart. */
#define WEFT_APART (2 * WEFT_CACHE_LINE)

struct weft_position {
    alignas(uint64_t) uint32_t slot;
    uint32_t data;
};

struct weft_slot {
    /* The slot's position plus one. Released by the writer, acquired by weft_queue_peek. */
    alignas(WEFT_CACHE_LINE) _Atomic uint32_t stamp;
    uint16_t length;
    bool is_inline;
    uint8_t type;    /* see queue/channel.h */
    uint64_t sender; /* see `publish` in queue/sender.c */
    struct weft_header header;
    union {
        char bytes[WEFT_QUEUE_INLINE];
        struct {
            uint32_t start;
            uint32_t end;
        } data; /* unless it is inline */
    };
};

_Static_assert(sizeof(struct weft_slot) == WEFT_CACHE_LINE, "a slot is one cache line");

struct weft_queue {
    /* An inbox's writers reserve by advancing it. It orders nothing: the stamps do. */
    alignas(WEFT_APART) _Atomic struct weft_position tail;
    /* Released by weft_queue_release, acquired by a writer before it reuses the space. */
    alignas(WEFT_APART) _Atomic struct weft_position head;
    /* Set by a writer that sleeps until there is room. */
    alignas(WEFT_APART) _Atomic uint32_t room_wanted;
    alignas(WEFT_APART) struct weft_slot slots[WEFT_QUEUE_SLOTS];
    alignas(4096) char data[WEFT_QUEUE_DATA];
};

struct weft_queue_writer {
    struct weft_queue *queue;
    struct weft_position tail;
    struct weft_position head; /* as last seen: the real one is read only when this says full */
};

struct weft_queue_reader {
    struct weft_queue *queue;
    struct weft_position next;
    struct weft_position released;
};

struct weft_reservation {
    struct weft_slot *slot;
    char *payload;
    uint32_t stamp;
    uint32_t data_start;
    uint32_t data_end;
    bool is_inline;
};

/* A ring must be empty and fully released when a new writer takes it. */
static inline void weft_queue_writer_init(struct weft_queue_writer *writer,
                                          struct weft_queue *queue)
{
    writer->queue = queue;
    writer->head = atomic_load_explicit(&queue->head, memory_order_acquire);
    writer->tail = writer->head;
}

static inline bool weft_queue_fits(struct weft_position end, struct weft_position head,
                                   size_t reserve)
{
    return end.slot - head.slot <= WEFT_QUEUE_SLOTS &&
           end.data - head.data <= WEFT_QUEUE_DATA - reserve;
}

/* Reading one line also loads its neighbours, so those must not belong to the next payload.
 * Payloads of a few lines are the exception: bursts of them were measured quickest when packed
 * tight. */
static inline uint32_t weft_queue_alignment_for(size_t length)
{
    return length > WEFT_CACHE_LINE && length <= WEFT_KIB ? WEFT_CACHE_LINE : 4 * WEFT_CACHE_LINE;
}

/* Lays a packet out at `tail` and finds where the next would start. False means no room. */
static inline bool weft_queue_plan(struct weft_queue_writer *writer, struct weft_position tail,
                                   size_t length, size_t reserve,
                                   struct weft_reservation *reservation, struct weft_position *end)
{
    struct weft_slot *slot = &writer->queue->slots[tail.slot % WEFT_QUEUE_SLOTS];
    *reservation = (struct weft_reservation){
        .slot = slot, .payload = slot->bytes, .stamp = tail.slot + 1, .is_inline = true};
    *end = (struct weft_position){tail.slot + 1, tail.data};
    if (length > WEFT_QUEUE_INLINE) {
        uint32_t alignment = weft_queue_alignment_for(length);
        uint32_t start = (tail.data + alignment - 1) & ~(alignment - 1);
        uint32_t size = (length + alignment - 1) & ~(alignment - 1);
        /* Payloads exactly a page apart compete for the same sets of the reader's cache. */
        size += size == 4 * WEFT_KIB ? alignment : 0;
        uint32_t until_wrap = WEFT_QUEUE_DATA - start % WEFT_QUEUE_DATA;
        reservation->is_inline = false;
        reservation->data_start = start + (size > until_wrap ? until_wrap : 0);
        reservation->data_end = reservation->data_start + size;
        reservation->payload = writer->queue->data + reservation->data_start % WEFT_QUEUE_DATA;
        end->data = reservation->data_end;
    }
    if (WEFT_LIKELY(weft_queue_fits(*end, writer->head, reserve))) {
        return true;
    }
    writer->head = atomic_load_explicit(&writer->queue->head, memory_order_acquire);
    return weft_queue_fits(*end, writer->head, reserve);
}

static inline bool weft_queue_reserve_alone(struct weft_queue_writer *writer, size_t length,
                                            struct weft_reservation *reservation)
{
    struct weft_position end;
    size_t reserve = length > WEFT_QUEUE_SHORT ? WEFT_QUEUE_RESERVE : 0;
    if (WEFT_UNLIKELY(!weft_queue_plan(writer, writer->tail, length, reserve, reservation, &end))) {
        return false;
    }
    writer->tail = end;
    return true;
}

static inline bool weft_queue_reserve_shared(struct weft_queue_writer *writer, size_t length,
                                             struct weft_reservation *reservation)
{
    struct weft_queue *queue = writer->queue;
    struct weft_position tail;
    struct weft_position end;
    do {
        /* Other writers may have lapped the counters since we last looked, so look again. The head
         * is read first, so that it cannot be ahead of the tail. */
        writer->head = atomic_load_explicit(&queue->head, memory_order_acquire);
        tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);
        if (!weft_queue_plan(writer, tail, length, 0, reservation, &end)) {
            return false;
        }
    } while (!atomic_compare_exchange_weak_explicit(&queue->tail, &tail, end, memory_order_relaxed,
                                                    memory_order_relaxed));
    return true;
}

/* Ends a reservation whose payload holds `length` bytes, at most as many as were reserved. */
static inline void weft_queue_publish(const struct weft_reservation *reservation, unsigned type,
                                      uint64_t sender, struct weft_header header, size_t length)
{
    struct weft_slot *slot = reservation->slot;
    slot->length = (uint16_t)length;
    slot->is_inline = reservation->is_inline;
    slot->type = (uint8_t)type;
    slot->sender = sender;
    slot->header = header;
    if (!reservation->is_inline) {
        slot->data.start = reservation->data_start;
        slot->data.end = reservation->data_end;
    }
    atomic_store_explicit(&slot->stamp, reservation->stamp, memory_order_release);
}

/* Prefetches the lines of a ring's later payloads for writing, while nobody is waiting for them.
 * Worth 1.1-1.4 times between distant cores, together with the next function. */
static inline void weft_queue_prefetch_later_data(const struct weft_queue_writer *writer,
                                                  size_t length)
{
    size_t start = (writer->tail.data + WEFT_QUEUE_PREFETCH_AHEAD) % WEFT_QUEUE_DATA;
    if (length <= WEFT_QUEUE_PREFETCH_AHEAD && start + length <= WEFT_QUEUE_DATA) {
        weft_prefetch_range(writer->queue->data + start, length, true);
    }
}

/* Likewise a slot, far enough ahead that the reader is not polling it. It pays only in a burst. */
static inline void weft_queue_prefetch_later_slot(const struct weft_queue_writer *writer)
{
    weft_prefetch_for_write(&writer->queue->slots[(writer->tail.slot + 4) % WEFT_QUEUE_SLOTS]);
}

static inline void weft_queue_reader_init(struct weft_queue_reader *reader,
                                          struct weft_queue *queue)
{
    reader->queue = queue;
    reader->next = atomic_load_explicit(&queue->head, memory_order_relaxed);
    reader->released = reader->next;
}

/* The next packet, or NULL. */
static inline const struct weft_slot *weft_queue_peek(const struct weft_queue_reader *reader)
{
    const struct weft_slot *slot = &reader->queue->slots[reader->next.slot % WEFT_QUEUE_SLOTS];
    uint32_t stamp = atomic_load_explicit(&slot->stamp, memory_order_acquire);
    return stamp == reader->next.slot + 1 ? slot : NULL;
}

/* Moves past the peeked packet and returns its payload, which holds until it is released. */
static inline const void *weft_queue_take(struct weft_queue_reader *reader,
                                          const struct weft_slot *slot)
{
    reader->next.slot++;
    if (slot->is_inline) {
        return slot->bytes;
    }
    reader->next.data = slot->data.end;
    return reader->queue->data + slot->data.start % WEFT_QUEUE_DATA;
}

/* Space goes back in batches, so that a writer facing a full queue does not pull the head's cache
 * line away for every packet. What is kept back is too little to block any payload. */
static inline bool weft_queue_release_is_due(const struct weft_queue_reader *reader)
{
    return reader->next.slot - reader->released.slot >= WEFT_QUEUE_SLOTS / 8 ||
           reader->next.data - reader->released.data >= WEFT_QUEUE_DATA / 8;
}

static inline void weft_queue_release(struct weft_queue_reader *reader)
{
    reader->released = reader->next;
    atomic_store_explicit(&reader->queue->head, reader->next, memory_order_release);
}

#endif
