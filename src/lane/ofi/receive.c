/* Takes frames in. */
#include "lane/ofi/receive.h"

#include "lane/ofi/bulk/chunk.h"
#include "lane/ofi/bulk/measure.h"
#include "lane/ofi/bulk/transfer.h"
#include "lane/ofi/drain.h"
#include "lane/ofi/link/monitor.h"
#include "lane/ofi/link/post.h"
#include "lane/ofi/link/report.h"

/* A peer's first PING carries its label and address, from which the engine makes the link. */
static WEFT_OUT_OF_LINE struct weft_ofi_link *introduce(struct weft_ofi_local *local,
                                                        const struct weft_ofi_frame *frame,
                                                        struct weft_ofi_reader body)
{
    size_t length = (size_t)(body.end - body.next);
    if (frame->kind != WEFT_OFI_PING || length < WEFT_LABEL_SIZE ||
        body.next[WEFT_LABEL_SIZE - 1] != '\0') {
        return NULL;
    }
    struct weft_contact contact = {frame->sender, body.next, body.next + WEFT_LABEL_SIZE,
                                   length - WEFT_LABEL_SIZE, false};
    local->setup.introduce(local->setup.engine, &local->base, &contact);
    return weft_map_find(&local->links_by_name, frame->sender);
}

/* Fills `frame`. NULL if the frame is malformed or not from a peer. */
static struct weft_ofi_path *find_path(struct weft_ofi_local *local,
                                       const struct weft_ofi_buffer *buffer,
                                       struct weft_ofi_frame *frame)
{
    struct weft_ofi_reader body;
    if (WEFT_UNLIKELY(buffer->length > buffer->rail->frame_capacity ||
                      !weft_ofi_frame_decode(buffer->bytes, buffer->length, local->address.secret,
                                             frame, &body))) {
        return NULL;
    }
    struct weft_ofi_link *link = weft_map_find(&local->links_by_name, frame->sender);
    if (WEFT_UNLIKELY(link == NULL)) {
        link = introduce(local, frame, body);
    }
    return link != NULL ? weft_ofi_link_path(link, buffer->rail->index, (int)frame->rail) : NULL;
}

static WEFT_OUT_OF_LINE void take_control(struct weft_ofi_path *path,
                                          const struct weft_ofi_frame *frame)
{
    if (frame->kind == WEFT_OFI_PING) {
        path->controls.pong_serial = frame->sequence;
        weft_ofi_queue_control(path, WEFT_OFI_PONG);
    } else if (frame->kind == WEFT_OFI_PONG) {
        weft_ofi_monitor_note_pong(path, frame->sequence);
    } else if (frame->kind == WEFT_OFI_SAMPLE) {
        path->health.received++;
        weft_ofi_chunk_serve_samples(path, frame->sequence);
    } else {
        weft_ofi_link_note_peer_left(path->link);
    }
}

static WEFT_OUT_OF_LINE void take_own_record(struct weft_ofi_path *path,
                                             const struct weft_ofi_record *record)
{
    union {
        struct weft_ofi_pull pull;
        struct weft_ofi_ends ends;
    } body = {0};
    memcpy(&body, record->body, record->length);
    if (record->kind == WEFT_OFI_PULL) {
        weft_ofi_transfers_take_pull(path->link, body.pull);
    } else if (record->kind == WEFT_OFI_MEASURE) {
        weft_ofi_measure_start(path);
    } else if (record->kind == WEFT_OFI_PREFER) {
        weft_ofi_measure_take_prefer(path->link, body.ends);
    } else {
        weft_ofi_drain_take_shutdown(path->link);
    }
}

static void start_frame(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local,
                        struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_path *path = buffer->operation.path;
    path->health.received++;
    path->link->order.expected++;
    weft_ofi_rail_set_note_packets(&local->rails, path->rail, local->now);
    weft_list_remove(&buffer->operation.entry);
    receiver->frame = buffer;
    receiver->reader = (struct weft_ofi_reader){buffer->bytes + sizeof(struct weft_ofi_frame),
                                                buffer->bytes + buffer->length};
}

static void finish_frame(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local)
{
    struct weft_ofi_operation *operation = &receiver->frame->operation;
    struct weft_ofi_buffer *next = weft_ofi_order_next(&operation->path->link->order);
    weft_list_move(&local->rails.spent, &operation->entry);
    receiver->frame = NULL;
    if (WEFT_UNLIKELY(next != NULL)) {
        start_frame(receiver, local, next);
    }
}

static void take_frame(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local,
                       struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_frame frame;
    struct weft_ofi_path *path = find_path(local, buffer, &frame);
    buffer->operation.path = path;
    if (WEFT_UNLIKELY(path == NULL)) {
        local->setup.counters->rejected_packets++;
    } else {
        struct weft_ofi_order *order = &path->link->order;
        weft_ofi_monitor_note_frame(path, &frame);
        if (WEFT_UNLIKELY(frame.kind != WEFT_OFI_RECORDS)) {
            take_control(path, &frame);
        } else if (WEFT_LIKELY(frame.sequence == order->expected)) {
            start_frame(receiver, local, buffer);
            return;
        } else if (!weft_ofi_order_keep(order, buffer, &local->failure)) {
            local->setup.counters->rejected_packets++;
        }
    }
    weft_list_move(&local->rails.spent, &buffer->operation.entry);
}

static int read_records(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local,
                        struct weft_event *events, int capacity)
{
    struct weft_ofi_path *path = receiver->frame->operation.path;
    struct weft_ofi_reader reader = receiver->reader;
    int count = 0;
    while (reader.next != reader.end && count < capacity) {
        struct weft_ofi_record record;
        if (WEFT_UNLIKELY(!weft_ofi_record_decode(&reader, &record))) {
            weft_ofi_fail_for_record(path->link);
            break;
        }
        if (WEFT_LIKELY(record.kind == WEFT_OFI_PACKET)) {
            struct weft_event *event = &events[count++];
            event->kind = WEFT_EVENT_PACKET;
            event->length = (uint32_t)(record.length - sizeof(event->header));
            event->link = &path->link->base;
            event->payload = record.body + sizeof(event->header);
            memcpy(&event->header, record.body, sizeof(event->header));
        } else {
            take_own_record(path, &record);
        }
    }
    receiver->reader = reader;
    if (reader.next == reader.end) {
        finish_frame(receiver, local);
    }
    return count;
}

int weft_ofi_receive(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local,
                     struct weft_event *events, int capacity)
{
    int count = 0;
    while (count < capacity && !local->failure.has_happened) {
        if (receiver->frame != NULL) {
            count += read_records(receiver, local, events + count, capacity - count);
        } else if (!weft_list_is_empty(&local->rails.arrivals)) {
            take_frame(receiver, local, weft_ofi_buffer_at(local->rails.arrivals.next));
        } else {
            break;
        }
    }
    return count;
}
