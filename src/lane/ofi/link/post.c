/* Hands frames and chunks to the provider. */
#include "lane/ofi/link/post.h"

#include <rdma/fi_tagged.h>
#include <stdio.h>

#include "lane/ofi/link/completion.h"
#include "lane/ofi/link/report.h"

void weft_ofi_queue_control(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind)
{
    path->controls.due |= 1U << kind;
    weft_ofi_link_activate(path->link);
}

WEFT_OUT_OF_LINE void weft_ofi_connect_path(struct weft_ofi_path *path)
{
    if (path->state == WEFT_OFI_UNTRIED) {
        path->state = WEFT_OFI_CONNECTING;
        weft_ofi_queue_control(path, WEFT_OFI_PING);
        weft_ofi_link_watch(path->link, 0);
    }
}

static WEFT_OUT_OF_LINE bool insert_address(struct weft_ofi_path *path)
{
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    int result = fi_av_insert(path->rail->addresses, path->link->remotes[path->remote].endpoint, 1,
                              &address, 0, NULL);
    if (result != 1) {
        weft_ofi_fail_for_call(path, "fi_av_insert", result < 0 ? -result : FI_EADDRNOTAVAIL);
        return false;
    }
    path->address = address;
    if (path->state == WEFT_OFI_UNTRIED) {
        path->state = WEFT_OFI_CONNECTING;
    }
    return true;
}

/* Comes before every send. */
static bool is_ready(struct weft_ofi_path *path)
{
    if (WEFT_UNLIKELY(path->retry.at != 0) && weft_clock_now() < path->retry.at) {
        return false;
    }
    return WEFT_LIKELY(path->address != FI_ADDR_NOTAVAIL) || insert_address(path);
}

static void await_acknowledgement(struct weft_ofi_link *link)
{
    if (WEFT_UNLIKELY(weft_list_is_empty(&link->watched_entry))) {
        weft_ofi_link_watch(link, link->local->now + WEFT_OFI_REVIEW_INTERVAL);
    }
}

static void retry_later(struct weft_ofi_path *path, uint64_t now)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_local *local = link->local;
    /* A nearby peer may have accepted the connection already. Reading the queue lets the provider
     * take its next step now, and not at the next poll. */
    if (path->retry.refusals == 1 && !local->is_polling) {
        weft_ofi_read_completions(local, path->rail, 1);
    }
    local->setup.counters->connection_retries += path->retry.refusals > 1;
    weft_ofi_path_set_schedule_retry(&link->paths, path, now,
                                     local->setup.settings->connection_retry_timeout *
                                         WEFT_MICROSECOND);
    weft_ofi_link_watch(link, path->retry.at);
}

static WEFT_OUT_OF_LINE void handle_refusal(struct weft_ofi_path *path, int error)
{
    const struct weft_ofi_rail *rail = path->rail;
    struct weft_ofi_refusal refusal = {.error = error,
                                       .now = weft_clock_now(),
                                       .path_has_answered = path->state == WEFT_OFI_ANSWERED,
                                       .queue_may_be_full =
                                           !rail->profile->traits->refuses_only_to_connect &&
                                           rail->sends_in_flight != 0};
    switch (weft_ofi_retry_note_refusal(&path->retry, refusal)) {
    case WEFT_OFI_RETRY_NEVER:
        weft_ofi_fail_for_call(path, "fi_send", error);
        break;
    case WEFT_OFI_RETRY_AT_NEXT_POLL:
        weft_ofi_link_activate(path->link);
        await_acknowledgement(path->link);
        break;
    case WEFT_OFI_RETRY_LATER:
        retry_later(path, refusal.now);
        break;
    }
}

/* Comes after every send, with its result. */
static bool was_accepted(struct weft_ofi_path *path, ssize_t result,
                         struct weft_ofi_operation *operation, size_t length)
{
    if (WEFT_UNLIKELY(result != 0)) {
        handle_refusal(path, (int)-result);
        return false;
    }
    struct weft_ofi_rail *rail = path->rail;
    if (WEFT_UNLIKELY(path->retry.refusals != 0)) {
        path->retry = (struct weft_ofi_retry){0};
    }
    operation->path = path;
    weft_list_move(&rail->posted, &operation->entry);
    rail->sends_in_flight++;
    path->sends_in_flight++;
    struct weft_traffic *traffic = &path->link->local->setup.counters->rail_sent[rail->index];
    traffic->messages++;
    traffic->bytes += length;
    await_acknowledgement(path->link);
    return true;
}

static ssize_t send_buffer(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_rail *rail = path->rail;
    const struct weft_ofi_zero_copy *zero_copy = &buffer->zero_copy;
    if (zero_copy->length == 0) {
        return fi_send(rail->endpoint, buffer->bytes, buffer->length,
                       weft_ofi_descriptor_of(buffer->registrations[rail->index]), path->address,
                       &buffer->operation.context);
    }
    struct iovec parts[] = {{buffer->bytes, buffer->length - zero_copy->length},
                            {(void *)zero_copy->bytes, zero_copy->length}};
    return fi_sendv(rail->endpoint, parts, NULL, WEFT_COUNT_OF(parts), path->address,
                    &buffer->operation.context);
}

static bool post_frame(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer,
                       enum weft_ofi_frame_kind kind, uint32_t sequence)
{
    struct weft_ofi_local *local = path->link->local;
    struct weft_ofi_frame frame = {.secret = path->link->secret,
                                   .sender = local->setup.name,
                                   .sequence = sequence,
                                   .received = path->health.received,
                                   .kind = (uint16_t)kind,
                                   .rail = (uint16_t)path->rail->index};
    memcpy(buffer->bytes, &frame, sizeof(frame));
    buffer->operation.kind =
        kind == WEFT_OFI_RECORDS ? WEFT_OFI_SEND_RECORDS : WEFT_OFI_SEND_CONTROL;
    return weft_ofi_buffer_register(buffer, local->pool.frame_size, path->rail, &local->failure) &&
           was_accepted(path, send_buffer(path, buffer), &buffer->operation, buffer->length);
}

bool weft_ofi_post_records(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_buffer *frame = weft_ofi_buffer_at(link->queue.frames.next);
    if (!is_ready(path) || !post_frame(path, frame, WEFT_OFI_RECORDS, link->queue.next_sequence)) {
        return false;
    }
    weft_ofi_send_queue_note_posted(&link->queue, frame->length);
    link->measure_request.volume += frame->length;
    path->health.sent++;
    return true;
}

/* So that the peer need not look this process up. */
static void add_label_and_address(const struct weft_ofi_local *local,
                                  struct weft_ofi_buffer *buffer)
{
    char label[WEFT_LABEL_SIZE] = "";
    snprintf(label, sizeof(label), "%s", local->setup.label);
    memcpy(mempcpy(buffer->bytes + buffer->length, label, sizeof(label)), &local->address,
           local->base.address_length);
    buffer->length += sizeof(label) + local->base.address_length;
}

static bool post_control(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind)
{
    struct weft_ofi_local *local = path->link->local;
    struct weft_ofi_buffer *buffer = weft_ofi_pool_take(&local->pool, &local->failure);
    if (buffer == NULL) {
        return false;
    }
    if (kind == WEFT_OFI_PING && !path->link->paths.has_answered) {
        add_label_and_address(local, buffer);
    }
    const uint32_t sequences[WEFT_OFI_FRAME_KINDS] = {
        [WEFT_OFI_PING] = path->health.ping_serial + 1,
        [WEFT_OFI_PONG] = path->controls.pong_serial,
        [WEFT_OFI_SAMPLE] = path->controls.samples_asked};
    bool had_sends_in_flight = path->sends_in_flight != 0;
    if (!post_frame(path, buffer, kind, sequences[kind])) {
        weft_ofi_pool_give_back(&local->pool, buffer);
        return false;
    }
    path->controls.in_flight++;
    path->health.sent += kind == WEFT_OFI_SAMPLE;
    if (kind == WEFT_OFI_PING) {
        weft_ofi_health_note_ping(&path->health, had_sends_in_flight);
    }
    return true;
}

WEFT_OUT_OF_LINE void weft_ofi_post_controls(struct weft_ofi_path *path)
{
    struct weft_ofi_controls *controls = &path->controls;
    while (controls->due != 0 && is_ready(path) &&
           post_control(path, (enum weft_ofi_frame_kind)__builtin_ctz(controls->due))) {
        controls->due &= controls->due - 1;
    }
}

void weft_ofi_post_chunks(struct weft_ofi_path *path)
{
    while (!weft_list_is_empty(&path->chunks) && is_ready(path)) {
        struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(path->chunks.next);
        ssize_t result = fi_tsend(path->rail->endpoint, chunk->base, chunk->length,
                                  weft_ofi_descriptor_of(chunk->registration), path->address,
                                  chunk->tag, &chunk->operation.context);
        if (!was_accepted(path, result, &chunk->operation, chunk->length)) {
            return;
        }
        path->health.sent++;
    }
}
