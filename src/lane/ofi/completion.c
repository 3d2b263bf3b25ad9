/* Reads a rail's completion queue. It posts nothing and calls nobody above, so a send may use it.
 */
#include "lane/ofi/state.h"

#define MOST_COMPLETIONS 256

static void end_send(struct weft_ofi_path *path)
{
    path->sends_in_flight--;
    path->rail->sends_in_flight--;
}

static void end_frame(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_path *path = buffer->operation.path;
    struct weft_ofi_link *link = path->link;
    end_send(path);
    if (buffer->operation.kind == WEFT_OFI_SEND_SIGNAL) {
        path->signals_in_flight--;
    } else {
        link->frames_in_flight--;
        link->bytes_in_flight -= buffer->length;
    }
    if (link->is_congested) {
        link->is_congested = false;
        weft_ofi_activate(link);
    }
    weft_ofi_buffer_give_back(lane, buffer);
}

static void end_chunk(struct weft_ofi_chunk *chunk, bool has_moved)
{
    struct weft_ofi_path *path = chunk->operation.path;
    if (chunk->operation.kind == WEFT_OFI_SEND_CHUNK) {
        end_send(path);
    } else {
        path->rail->chunks_expected--;
        WEFT_LIST_FOR_EACH (entry, &path->rail->crowded) {
            weft_list_remove(entry);
            weft_ofi_activate(WEFT_CONTAINER(entry, struct weft_ofi_link, crowded_entry));
        }
    }
    if (has_moved) {
        weft_ofi_chunk_moved(chunk);
    }
    weft_ofi_chunk_destroy(chunk);
}

static bool is_whole(const struct weft_ofi_operation *operation, size_t length, size_t expected)
{
    if (length != expected) {
        weft_ofi_fail_for_loss(operation->path, "a piece of a message was cut short");
    }
    return length == expected;
}

static void complete(struct weft_ofi_lane *lane, struct weft_ofi_operation *operation,
                     size_t length)
{
    switch (operation->kind) {
    case WEFT_OFI_RECEIVE_FRAME:
        weft_ofi_buffer_at(&operation->entry)->length = length;
        weft_list_move(&lane->arrivals, &operation->entry);
        break;
    case WEFT_OFI_SEND_RECORDS:
    case WEFT_OFI_SEND_SIGNAL:
        end_frame(lane, weft_ofi_buffer_at(&operation->entry));
        break;
    case WEFT_OFI_SEND_CHUNK:
        end_chunk(weft_ofi_chunk_at(&operation->entry), true);
        break;
    case WEFT_OFI_RECEIVE_CHUNK: {
        struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(&operation->entry);
        end_chunk(chunk, is_whole(operation, length, chunk->length));
        break;
    }
    }
}

static void complete_in_error(struct weft_ofi_lane *lane, struct weft_ofi_operation *operation,
                              int error)
{
    struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(&operation->entry);
    struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(&operation->entry);
    switch (operation->kind) {
    case WEFT_OFI_RECEIVE_FRAME:
        /* It may be a stranger's. If it was a peer's, the peer finds that it never arrived. */
        lane->setup.counters->rejected_packets++;
        weft_list_move(&lane->spent, &operation->entry);
        break;
    case WEFT_OFI_SEND_RECORDS:
        weft_ofi_fail_for_transfer(operation->path, buffer->zero_copy.bytes,
                                   buffer->zero_copy.length, error);
        end_frame(lane, buffer);
        break;
    case WEFT_OFI_SEND_SIGNAL:
        /* Whoever waits for it sends another PING. */
        operation->path->refusals.error = error;
        end_frame(lane, buffer);
        break;
    case WEFT_OFI_SEND_CHUNK:
    case WEFT_OFI_RECEIVE_CHUNK:
        weft_ofi_fail_for_transfer(operation->path, chunk->base, chunk->length, error);
        end_chunk(chunk, false);
        break;
    }
}

static WEFT_OUT_OF_LINE bool read_error(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail,
                                        ssize_t result)
{
    struct fi_cq_err_entry entry = {0};
    if (result == -FI_EAVAIL) {
        result = fi_cq_readerr(rail->queue, &entry, 0);
    }
    if (result == -FI_EAGAIN || result == -FI_EINTR) {
        return false;
    }
    if (result < 0) {
        weft_ofi_fail(lane, "cannot read completions from %s: %s. Check that NIC and its driver.",
                      lane->address.rails[rail->index].interface,
                      weft_libfabric.strerror((int)-result));
    } else if (entry.op_context != NULL) {
        complete_in_error(lane, entry.op_context, entry.err);
    }
    lane->has_moved = true;
    return true;
}

bool weft_ofi_read_completions(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail, int limit)
{
    struct fi_cq_msg_entry entries[MOST_COMPLETIONS];
    ssize_t count = fi_cq_read(rail->queue, entries, weft_min(limit, MOST_COMPLETIONS));
    if (count <= 0) {
        return WEFT_UNLIKELY(count != -FI_EAGAIN && count != 0) && read_error(lane, rail, count);
    }
    lane->base.completions_taken = (int)count;
    if (rail->chunks_expected != 0) {
        lane->now = weft_clock_now(); /* the provider may have spent a while copying them */
    }
    for (ssize_t index = 0; index < count; index++) {
        complete(lane, entries[index].op_context, entries[index].len);
    }
    lane->has_moved = true;
    return true;
}
