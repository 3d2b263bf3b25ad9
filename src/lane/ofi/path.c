/* Hands frames to the provider, and paces what it refuses.
 *
 * A provider that connects refuses every send until it has, tells nobody when that is, and after a
 * failure opens a new connection for the very next send. Each retry may thus be an attempt on the
 * wire, so retries are paced by the clock. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lane/ofi/state.h"
#include "weft/backoff.h"

/* On a path that has answered, a refusal more likely means a full queue than a lost connection. */
#define UNPACED_RETRIES 8
/* An inject has no completion, so only the sends between them show that a peer is not reading. */
#define MOST_INJECTS_IN_A_ROW 64

void weft_ofi_path_signal(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind)
{
    path->signals |= 1U << kind;
    weft_ofi_activate(path->link);
}

WEFT_OUT_OF_LINE void weft_ofi_path_call(struct weft_ofi_path *path)
{
    if (path->state == WEFT_OFI_UNTRIED) {
        path->state = WEFT_OFI_CALLING;
        weft_ofi_path_signal(path, WEFT_OFI_PING);
        weft_ofi_watch(path->link, 0);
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
        path->state = WEFT_OFI_CALLING;
    }
    return true;
}

bool weft_ofi_path_is_ready(struct weft_ofi_path *path)
{
    if (WEFT_UNLIKELY(path->refusals.retry_at != 0) && weft_clock_now() < path->refusals.retry_at) {
        return false;
    }
    return WEFT_LIKELY(path->address != FI_ADDR_NOTAVAIL) || insert_address(path);
}

/* The interval is for the peer, so while none of its paths has answered they take turns. */
static void schedule_retry(struct weft_ofi_path *path, uint64_t now)
{
    struct weft_ofi_link *link = path->link;
    uint64_t least = link->lane->setup.settings->connection_retry_timeout * WEFT_MICROSECOND;
    uint64_t turns = 1;
    for (int index = 0; index < link->path_count && !link->has_answered; index++) {
        struct weft_ofi_path *other = link->paths[index];
        if (other != path && other->state == WEFT_OFI_CALLING) {
            other->refusals.retry_at = weft_max(other->refusals.retry_at, now + least);
            turns++;
        }
    }
    path->refusals.retry_at =
        now + weft_backoff_interval(least * turns, now - path->refusals.since);
    weft_ofi_watch(link, path->refusals.retry_at);
}

static bool may_pass(int error)
{
    switch (error) {
    case FI_EAGAIN:
    case FI_ECONNREFUSED:
    case FI_ECONNRESET:
    case FI_ECONNABORTED:
    case FI_ENOTCONN:
    case FI_ETIMEDOUT:
    case FI_ENETDOWN:
    case FI_ENETUNREACH:
    case FI_EHOSTDOWN:
    case FI_EHOSTUNREACH:
    case FI_EADDRNOTAVAIL:
    case FI_EACCES:
    case FI_EINTR:
    case EPERM:
        return true;
    default:
        return false;
    }
}

static WEFT_OUT_OF_LINE void note_refusal(struct weft_ofi_path *path, int error)
{
    struct weft_ofi_refusals *refusals = &path->refusals;
    if (!may_pass(error)) {
        weft_ofi_fail_for_call(path, "fi_send", error);
        return;
    }
    uint64_t now = weft_clock_now();
    if (refusals->count == 0) {
        refusals->since = now;
    }
    if (error != FI_EAGAIN) {
        refusals->error = error;
    }
    bool awaits_room =
        path->rail->provider->medium != WEFT_OFI_TCP && path->rail->sends_in_flight != 0;
    refusals->count += refusals->count <= UNPACED_RETRIES;
    if (path->state == WEFT_OFI_ANSWERED && (refusals->count <= UNPACED_RETRIES || awaits_room)) {
        weft_ofi_activate(path->link);
        weft_ofi_watch_for_confirmation(path->link);
        return;
    }
    struct weft_ofi_lane *lane = path->link->lane;
    /* A near peer has accepted already, and the provider's next step need not wait for a poll. */
    if (refusals->count == 1 && !lane->is_polling) {
        weft_ofi_read_completions(lane, path->rail, 1);
    }
    lane->setup.counters->connection_retries += refusals->count > 1;
    schedule_retry(path, now);
}

bool weft_ofi_path_accepted(struct weft_ofi_path *path, ssize_t result,
                            struct weft_ofi_operation *operation, size_t length)
{
    if (WEFT_UNLIKELY(result != 0)) {
        note_refusal(path, (int)-result);
        return false;
    }
    struct weft_ofi_rail *rail = path->rail;
    if (WEFT_UNLIKELY(path->refusals.count != 0)) {
        path->refusals = (struct weft_ofi_refusals){0};
    }
    if (operation != NULL) {
        operation->path = path;
        weft_list_move(&rail->posted, &operation->entry);
        rail->sends_in_flight++;
        path->sends_in_flight++;
    }
    struct weft_traffic *traffic = &path->link->lane->setup.counters->rail_sent[rail->index];
    traffic->messages++;
    traffic->bytes += length;
    weft_ofi_watch_for_confirmation(path->link);
    return true;
}

static bool inject(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer)
{
    ssize_t result = fi_inject(path->rail->endpoint, buffer->bytes, buffer->length, path->address);
    if (!weft_ofi_path_accepted(path, result, NULL, buffer->length)) {
        return false;
    }
    path->injects_in_a_row++;
    weft_ofi_buffer_give_back(path->link->lane, buffer);
    return true;
}

static ssize_t send_frame(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer)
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

static bool post(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer, bool has_records)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_rail *rail = path->rail;
    if (!weft_ofi_buffer_register(link->lane, buffer, rail)) {
        return false;
    }
    buffer->operation.kind = has_records ? WEFT_OFI_SEND_RECORDS : WEFT_OFI_SEND_SIGNAL;
    if (!weft_ofi_path_accepted(path, send_frame(path, buffer), &buffer->operation,
                                buffer->length)) {
        return false;
    }
    path->injects_in_a_row = 0;
    if (has_records) {
        link->frames_in_flight++;
        link->bytes_in_flight += buffer->length;
    } else {
        path->signals_in_flight++;
    }
    return true;
}

bool weft_ofi_path_post_frame(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer,
                              enum weft_ofi_frame_kind kind, uint32_t sequence)
{
    const struct weft_ofi_lane *lane = path->link->lane;
    struct weft_ofi_frame frame = {.secret = path->link->secret,
                                   .sender = lane->setup.name,
                                   .sequence = sequence,
                                   .received = path->received,
                                   .kind = (uint16_t)kind,
                                   .rail = (uint16_t)path->rail->index};
    memcpy(buffer->bytes, &frame, sizeof(frame));
    if (buffer->length <= path->rail->inject_size && buffer->zero_copy.length == 0 &&
        lane->has_helper && path->sends_in_flight == 0 &&
        path->injects_in_a_row < MOST_INJECTS_IN_A_ROW) {
        return inject(path, buffer);
    }
    return post(path, buffer, kind == WEFT_OFI_RECORDS);
}

/* So that the peer need not ask the name service who we are. */
static void add_greeting(const struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    char label[WEFT_LABEL_SIZE] = "";
    snprintf(label, sizeof(label), "%s", lane->setup.label);
    memcpy(mempcpy(buffer->bytes + buffer->length, label, sizeof(label)), &lane->address,
           lane->base.address_length);
    buffer->length += sizeof(label) + lane->base.address_length;
}

static bool post_signal(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind)
{
    struct weft_ofi_lane *lane = path->link->lane;
    struct weft_ofi_health *health = &path->health;
    struct weft_ofi_buffer *buffer = weft_ofi_buffer_take(lane);
    if (buffer == NULL) {
        return false;
    }
    if (kind == WEFT_OFI_PING && !path->link->has_answered) {
        add_greeting(lane, buffer);
    }
    /* A send that is still in flight may be overtaken, so it proves nothing by being missed. */
    uint32_t mark = path->sends_in_flight == 0 ? path->sent : path->confirmed;
    const uint32_t serials[WEFT_OFI_FRAME_KINDS] = {[WEFT_OFI_PING] = health->ping_serial + 1,
                                                    [WEFT_OFI_PONG] = path->pong_serial,
                                                    [WEFT_OFI_PROBE] = path->probes_pulled};
    uint32_t serial = serials[kind];
    if (!weft_ofi_path_post_frame(path, buffer, kind, serial)) {
        weft_ofi_buffer_give_back(lane, buffer);
        return false;
    }
    path->sent += kind == WEFT_OFI_PROBE;
    if (kind == WEFT_OFI_PING) {
        health->ping_serial = serial;
        health->ping_mark = mark;
    }
    return true;
}

WEFT_OUT_OF_LINE void weft_ofi_path_post_signals(struct weft_ofi_path *path)
{
    while (path->signals != 0 && weft_ofi_path_is_ready(path) &&
           post_signal(path, (enum weft_ofi_frame_kind)__builtin_ctz(path->signals))) {
        path->signals &= path->signals - 1;
    }
}
