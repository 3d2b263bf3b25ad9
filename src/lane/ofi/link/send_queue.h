/* A link's RECORDS frames on their way out: those that wait, and a count of those that the provider
 * has. Records are added to the last frame that waits. */
#ifndef WEFT_OFI_SEND_QUEUE_H
#define WEFT_OFI_SEND_QUEUE_H

#include <string.h>

#include "lane/ofi/rail/operation.h"
#include "lane/ofi/wire/frame.h"

/* Past the first two, frames gather in the queue. Past the third, the link has no room. */
#define WEFT_OFI_MOST_FRAMES_IN_FLIGHT 32
#define WEFT_OFI_MOST_BYTES_IN_FLIGHT (256 * WEFT_KIB)
#define WEFT_OFI_MOST_BYTES_QUEUED (360 * WEFT_KIB)

struct weft_ofi_send_queue {
    struct weft_list frames;
    struct weft_ofi_buffer *last; /* NULL if none waits */
    size_t count;
    uint32_t next_sequence;
    int frames_in_flight;
    size_t bytes_in_flight;
    bool is_congested; /* too much was in flight even after reading the completion queue */
};

static inline bool weft_ofi_send_queue_is_empty(const struct weft_ofi_send_queue *queue)
{
    return queue->last == NULL;
}

static inline bool weft_ofi_send_queue_must_wait(const struct weft_ofi_send_queue *queue)
{
    return queue->frames_in_flight >= WEFT_OFI_MOST_FRAMES_IN_FLIGHT ||
           queue->bytes_in_flight >= WEFT_OFI_MOST_BYTES_IN_FLIGHT;
}

static inline void weft_ofi_send_queue_add_frame(struct weft_ofi_send_queue *queue,
                                                 struct weft_ofi_buffer *frame)
{
    weft_list_append(&queue->frames, &frame->operation.entry);
    queue->last = frame;
    queue->count++;
}

/* To the last frame, which must have room. Returns where the body goes. */
static inline char *weft_ofi_send_queue_add_record(struct weft_ofi_send_queue *queue,
                                                   enum weft_ofi_record_kind kind, size_t length)
{
    struct weft_ofi_buffer *frame = queue->last;
    struct weft_ofi_prefix prefix = {.kind = kind, .length = (uint32_t)length};
    char *record = frame->bytes + frame->length;
    memcpy(record, &prefix, sizeof(prefix));
    frame->length += sizeof(prefix) + length;
    return record + sizeof(prefix);
}

/* The provider has taken the first frame. */
static inline void weft_ofi_send_queue_note_posted(struct weft_ofi_send_queue *queue, size_t length)
{
    queue->next_sequence++;
    queue->frames_in_flight++;
    queue->bytes_in_flight += length;
    if (--queue->count == 0) {
        queue->last = NULL;
    }
}

static inline void weft_ofi_send_queue_note_completed(struct weft_ofi_send_queue *queue,
                                                      size_t length)
{
    queue->frames_in_flight--;
    queue->bytes_in_flight -= length;
}

#endif
