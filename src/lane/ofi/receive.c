/* Takes frames in: drops strangers', puts a link's in order, and turns their records into events.
 */
#include <string.h>

#include "lane/ofi/state.h"

/* A rail that has brought packets is polled every time for this long. */
#define BUSY_TIME WEFT_SECOND

bool weft_ofi_create_receives(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail)
{
    for (int index = 0; index < rail->receive_count; index++) {
        struct weft_ofi_buffer *buffer = weft_ofi_buffer_create(lane, rail->frame_capacity);
        if (buffer == NULL) {
            return false;
        }
        buffer->rail = rail;
        weft_list_append(&lane->spent, &buffer->operation.entry);
        if (!weft_ofi_buffer_register(lane, buffer, rail)) {
            return false;
        }
    }
    weft_ofi_repost_receives(lane);
    return !lane->has_failed;
}

static void repost(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_rail *rail = buffer->rail;
    ssize_t result = fi_recv(rail->endpoint, buffer->bytes, rail->frame_capacity,
                             weft_ofi_descriptor_of(buffer->registrations[rail->index]),
                             FI_ADDR_UNSPEC, &buffer->operation.context);
    if (WEFT_LIKELY(result == 0)) {
        weft_list_move(&rail->posted, &buffer->operation.entry);
    } else if (result != -FI_EAGAIN) {
        weft_ofi_fail(lane,
                      "cannot receive on %s: %s. Check that NIC, and the limit on memory "
                      "(ulimit -v).",
                      lane->address.rails[rail->index].interface,
                      weft_libfabric.strerror((int)-result));
    }
}

void weft_ofi_repost_receives(struct weft_ofi_lane *lane)
{
    WEFT_LIST_FOR_EACH (entry, &lane->spent) {
        struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(entry);
        if (WEFT_LIKELY(buffer->rail != NULL)) {
            repost(lane, buffer);
        } else {
            weft_ofi_buffer_destroy(buffer);
        }
    }
}

static WEFT_OUT_OF_LINE struct weft_ofi_link *introduce(struct weft_ofi_lane *lane,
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
    lane->setup.introduce(lane->setup.engine, &lane->base, &contact);
    return weft_map_find(&lane->link_names, frame->sender);
}

static struct weft_ofi_path *find_path(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail,
                                       const struct weft_ofi_frame *frame,
                                       struct weft_ofi_reader body)
{
    struct weft_ofi_link *link = weft_map_find(&lane->link_names, frame->sender);
    if (WEFT_UNLIKELY(link == NULL)) {
        link = introduce(lane, frame, body);
    }
    return link != NULL ? weft_ofi_link_path(link, rail->index, (int)frame->rail) : NULL;
}

static void note_heard(struct weft_ofi_path *path, const struct weft_ofi_frame *frame)
{
    path->health.silence = 0;
    path->health.knocks_answered = 0;
    if (weft_ofi_is_before(path->confirmed, frame->received)) {
        path->confirmed = frame->received;
        path->health.stall = 0;
    }
    if (WEFT_UNLIKELY(path->state != WEFT_OFI_ANSWERED)) {
        weft_ofi_link_note_answer(path);
    }
    /* The peer answers, so there is a connection and no more need to pace. */
    if (WEFT_UNLIKELY(path->refusals.retry_at != 0)) {
        path->refusals.retry_at = 0;
        weft_ofi_activate(path->link);
    }
}

static WEFT_OUT_OF_LINE void take_signal(struct weft_ofi_path *path,
                                         const struct weft_ofi_frame *frame)
{
    if (frame->kind == WEFT_OFI_PING) {
        path->pong_serial = frame->sequence;
        weft_ofi_path_signal(path, WEFT_OFI_PONG);
    } else if (frame->kind == WEFT_OFI_PONG) {
        weft_ofi_take_pong(path, frame);
    } else if (frame->kind == WEFT_OFI_PROBE) {
        path->received++;
        weft_ofi_take_probe(path, frame->sequence);
    } else {
        weft_ofi_depart(path->link);
    }
}

static struct weft_ofi_frame header_of(const struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_frame frame;
    memcpy(&frame, buffer->bytes, sizeof(frame));
    return frame;
}

static uint32_t sequence_of(struct weft_list *entry)
{
    return header_of(weft_ofi_buffer_at(entry)).sequence;
}

/* As a copy: the frame that it overtook may need its buffer to arrive in. */
static WEFT_OUT_OF_LINE void keep_early(const struct weft_ofi_buffer *buffer, uint32_t sequence)
{
    struct weft_ofi_link *link = buffer->operation.path->link;
    struct weft_list *before = link->early.previous;
    while (before != &link->early && weft_ofi_is_before(sequence, sequence_of(before))) {
        before = before->previous;
    }
    if (weft_ofi_is_before(sequence, link->expected_sequence) ||
        (before != &link->early && sequence_of(before) == sequence)) {
        link->lane->setup.counters->rejected_packets++;
        return;
    }
    struct weft_ofi_buffer *copy = weft_ofi_buffer_create(link->lane, buffer->length);
    if (copy != NULL) {
        copy->operation.path = buffer->operation.path;
        copy->length = buffer->length;
        memcpy(copy->bytes, buffer->bytes, buffer->length);
        weft_list_append(before->next, &copy->operation.entry);
    }
}

static void start_reading(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_path *path = buffer->operation.path;
    path->received++;
    path->link->expected_sequence++;
    path->rail->busy_until = lane->now + BUSY_TIME;
    path->rail->is_streaming = false;
    lane->usual_rail = path->rail;
    weft_list_remove(&buffer->operation.entry);
    lane->reading = buffer;
    lane->reader = (struct weft_ofi_reader){buffer->bytes + sizeof(struct weft_ofi_frame),
                                            buffer->bytes + buffer->length};
}

static void finish_reading(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_link *link = buffer->operation.path->link;
    weft_list_move(&lane->spent, &buffer->operation.entry);
    lane->reading = NULL;
    if (WEFT_UNLIKELY(!weft_list_is_empty(&link->early)) &&
        sequence_of(link->early.next) == link->expected_sequence) {
        start_reading(lane, weft_ofi_buffer_at(link->early.next));
    }
}

static void admit(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_frame frame;
    struct weft_ofi_reader records;
    struct weft_ofi_path *path = NULL;
    if (WEFT_LIKELY(buffer->length <= buffer->rail->frame_capacity &&
                    weft_ofi_frame_decode(buffer->bytes, buffer->length, lane->address.secret,
                                          &frame, &records))) {
        path = find_path(lane, buffer->rail, &frame, records);
    }
    buffer->operation.path = path;
    if (WEFT_UNLIKELY(path == NULL)) {
        lane->setup.counters->rejected_packets++;
    } else {
        note_heard(path, &frame);
        if (WEFT_UNLIKELY(frame.kind != WEFT_OFI_RECORDS)) {
            take_signal(path, &frame);
        } else if (WEFT_UNLIKELY(frame.sequence != path->link->expected_sequence)) {
            keep_early(buffer, frame.sequence);
        } else {
            start_reading(lane, buffer);
            return;
        }
    }
    weft_list_move(&lane->spent, &buffer->operation.entry);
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
        weft_ofi_take_pull(path->link, body.pull);
    } else if (record->kind == WEFT_OFI_MEASURE) {
        weft_ofi_take_measure(path);
    } else if (record->kind == WEFT_OFI_PREFER) {
        weft_ofi_take_prefer(path->link, body.ends);
    } else {
        weft_ofi_take_goodbye(path->link);
    }
}

static int read_records(struct weft_ofi_lane *lane, struct weft_event *events, int capacity)
{
    struct weft_ofi_path *path = lane->reading->operation.path;
    struct weft_ofi_reader reader = lane->reader;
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
    lane->reader = reader;
    if (reader.next == reader.end) {
        finish_reading(lane, lane->reading);
    }
    return count;
}

int weft_ofi_read_arrivals(struct weft_ofi_lane *lane, struct weft_event *events, int capacity)
{
    int count = 0;
    while (count < capacity && !lane->has_failed) {
        if (lane->reading != NULL) {
            count += read_records(lane, events + count, capacity - count);
            continue;
        }
        if (weft_list_is_empty(&lane->arrivals)) {
            break;
        }
        admit(lane, weft_ofi_buffer_at(lane->arrivals.next));
    }
    return count;
}
