/* Reads a rail's completion queue. */
#include "lane/ofi/link/completion.h"

#include "lane/ofi/link/report.h"

#define MOST_COMPLETIONS 256

static void end_send(struct weft_ofi_path *path)
{
    path->sends_in_flight--;
    path->rail->sends_in_flight--;
}

static void end_frame(struct weft_ofi_local *local, struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_path *path = buffer->operation.path;
    struct weft_ofi_link *link = path->link;
    end_send(path);
    if (buffer->operation.kind == WEFT_OFI_SEND_CONTROL) {
        path->controls.in_flight--;
    } else {
        weft_ofi_send_queue_note_completed(&link->queue, buffer->length);
    }
    if (link->queue.is_congested) {
        link->queue.is_congested = false;
        weft_ofi_link_activate(link);
    }
    weft_ofi_pool_give_back(&local->pool, buffer);
}

static void end_chunk(struct weft_ofi_local *local, struct weft_ofi_chunk *chunk, bool has_moved)
{
    struct weft_ofi_path *path = chunk->operation.path;
    if (chunk->operation.kind == WEFT_OFI_SEND_CHUNK) {
        end_send(path);
    } else {
        path->rail->chunks_expected--;
        WEFT_LIST_FOR_EACH (entry, &path->rail->waiting_links) {
            weft_list_remove(entry);
            weft_ofi_link_activate(WEFT_CONTAINER(entry, struct weft_ofi_link, waiting_entry));
        }
    }
    if (has_moved) {
        weft_list_move(&local->moved_chunks, &chunk->operation.entry);
    } else {
        weft_ofi_chunk_destroy(chunk);
    }
}

static void complete(struct weft_ofi_local *local, struct weft_ofi_operation *operation,
                     size_t length)
{
    struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(&operation->entry);
    struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(&operation->entry);
    switch (operation->kind) {
    case WEFT_OFI_RECEIVE_FRAME:
        buffer->length = length;
        weft_list_move(&local->rails.arrivals, &operation->entry);
        break;
    case WEFT_OFI_SEND_RECORDS:
    case WEFT_OFI_SEND_CONTROL:
        end_frame(local, buffer);
        break;
    case WEFT_OFI_SEND_CHUNK:
        end_chunk(local, chunk, true);
        break;
    case WEFT_OFI_RECEIVE_CHUNK:
        if (length != chunk->length) {
            weft_ofi_fail_for_loss(operation->path, "a piece of a message was cut short");
        }
        end_chunk(local, chunk, length == chunk->length);
        break;
    }
}

static void complete_in_error(struct weft_ofi_local *local, struct weft_ofi_operation *operation,
                              int error)
{
    struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(&operation->entry);
    struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(&operation->entry);
    switch (operation->kind) {
    case WEFT_OFI_RECEIVE_FRAME:
        /* It may be from outside the job. If it was a peer's, that peer will notice the loss. */
        local->setup.counters->rejected_packets++;
        weft_list_move(&local->rails.spent, &operation->entry);
        break;
    case WEFT_OFI_SEND_RECORDS:
        weft_ofi_fail_for_transfer(operation->path, buffer->zero_copy.bytes,
                                   buffer->zero_copy.length, error);
        end_frame(local, buffer);
        break;
    case WEFT_OFI_SEND_CONTROL:
        /* No data is lost, and the end that waits for an answer will send another PING. */
        operation->path->retry.error = error;
        end_frame(local, buffer);
        break;
    case WEFT_OFI_SEND_CHUNK:
    case WEFT_OFI_RECEIVE_CHUNK:
        weft_ofi_fail_for_transfer(operation->path, chunk->base, chunk->length, error);
        end_chunk(local, chunk, false);
        break;
    }
}

static WEFT_OUT_OF_LINE bool read_error(struct weft_ofi_local *local, struct weft_ofi_rail *rail,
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
        weft_ofi_fail(&local->failure,
                      "cannot read completions from %s: %s. Check that NIC and its driver.",
                      rail->address->interface, weft_libfabric.strerror((int)-result));
    } else if (entry.op_context != NULL) {
        complete_in_error(local, entry.op_context, entry.err);
    }
    local->has_moved = true;
    return true;
}

bool weft_ofi_read_completions(struct weft_ofi_local *local, struct weft_ofi_rail *rail, int limit)
{
    struct fi_cq_msg_entry entries[MOST_COMPLETIONS];
    ssize_t count = fi_cq_read(rail->queue, entries, weft_min(limit, MOST_COMPLETIONS));
    if (count <= 0) {
        return WEFT_UNLIKELY(count != -FI_EAGAIN && count != 0) && read_error(local, rail, count);
    }
    local->base.completions_taken = (int)count;
    if (rail->chunks_expected != 0) {
        local->now = weft_clock_now(); /* the provider may have spent a while copying them */
    }
    for (ssize_t index = 0; index < count; index++) {
        complete(local, entries[index].op_context, entries[index].len);
    }
    local->has_moved = true;
    return true;
}
