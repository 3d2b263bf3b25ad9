/* A process's rails. */
#include "lane/ofi/rail/rail_set.h"

/* Reading a queue costs a system call, so a rail that expects nothing is read only this often.
 * Reading all of four rails every time makes latency 1.05 times as long. */
#define IDLE_INTERVAL (200 * WEFT_MICROSECOND)
/* A rail that has brought packets does not count as idle for this long. */
#define BUSY_TIME WEFT_SECOND

bool weft_ofi_rail_set_create_receives(struct weft_ofi_rail_set *rails,
                                       struct weft_ofi_failure *failure)
{
    for (struct weft_ofi_rail *rail = rails->all; rail < rails->all + rails->count; rail++) {
        for (int index = 0; index < rail->receive_count; index++) {
            struct weft_ofi_buffer *buffer = weft_ofi_buffer_create(rail->frame_capacity, failure);
            if (buffer == NULL) {
                return false;
            }
            buffer->rail = rail;
            weft_list_append(&rails->spent, &buffer->operation.entry);
            if (!weft_ofi_buffer_register(buffer, rail->frame_capacity, rail, failure)) {
                return false;
            }
        }
    }
    weft_ofi_rail_set_repost(rails, failure);
    return !failure->has_happened;
}

static void repost(struct weft_ofi_buffer *buffer, struct weft_ofi_failure *failure)
{
    struct weft_ofi_rail *rail = buffer->rail;
    ssize_t result = fi_recv(rail->endpoint, buffer->bytes, rail->frame_capacity,
                             weft_ofi_descriptor_of(buffer->registrations[rail->index]),
                             FI_ADDR_UNSPEC, &buffer->operation.context);
    if (WEFT_LIKELY(result == 0)) {
        weft_list_move(&rail->posted, &buffer->operation.entry);
    } else if (result != -FI_EAGAIN) {
        weft_ofi_fail(failure,
                      "cannot receive on %s: %s. Check that NIC, and the limit on memory "
                      "(ulimit -v).",
                      rail->address->interface, weft_libfabric.strerror((int)-result));
    }
}

void weft_ofi_rail_set_repost(struct weft_ofi_rail_set *rails, struct weft_ofi_failure *failure)
{
    WEFT_LIST_FOR_EACH (entry, &rails->spent) {
        struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(entry);
        if (WEFT_LIKELY(buffer->rail != NULL)) {
            repost(buffer, failure);
        } else {
            weft_ofi_buffer_destroy(buffer); /* the copy of a frame that came early */
        }
    }
}

struct weft_ofi_rail *weft_ofi_rail_set_take_turn(struct weft_ofi_rail_set *rails, uint64_t now)
{
    struct weft_ofi_rail *rail = &rails->all[rails->next];
    rails->next = rails->next + 1 == rails->count ? 0 : rails->next + 1;
    bool is_due = rail == rails->usual || rail->sends_in_flight != 0 ||
                  rail->chunks_expected != 0 || now < rail->busy_until ||
                  now - rail->polled_at >= IDLE_INTERVAL;
    return is_due ? rail : NULL;
}

void weft_ofi_rail_set_note_packets(struct weft_ofi_rail_set *rails, struct weft_ofi_rail *rail,
                                    uint64_t now)
{
    rail->busy_until = now + BUSY_TIME;
    rails->usual = rail;
}
