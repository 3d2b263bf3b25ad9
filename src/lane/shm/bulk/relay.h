/* The relay: the sender copies fragments into the queue while the receiver copies earlier ones out.
 *
 * The sender starts at the front of the buffer, and claims no chunks as it goes. If either end
 * stops making progress, the other claims chunks from the back and copies them as in a shared copy.
 * Whichever end first sees that the fragments cover all unclaimed chunks claims those at once.
 *
 * A program may free the send buffer as soon as it learns that the receive has ended, which can be
 * before the sender's lane does. So a receiver that finishes alone first locks the sender out. */
#ifndef WEFT_SHM_RELAY_H
#define WEFT_SHM_RELAY_H

#include "lane/shm/bulk/copy.h"

/* What a RELAY slot has in place of a packet's header. */
struct weft_relay_header {
    uint32_t descriptor;
    uint32_t generation;
    uint64_t offset;
};

_Static_assert(sizeof(struct weft_relay_header) == sizeof(struct weft_header), "same space");

/* Writes the next few fragments. */
enum weft_step weft_relay_send(struct weft_shm_copy *offer);
/* Copies a fragment out, unless it belongs to an earlier get that finished without it. */
void weft_relay_receive(struct weft_shm_copy *get, struct weft_relay_header header,
                        const void *fragment, size_t length);
/* Ends a get whose fragments have all come, or copies a chunk if the sender has stalled. */
enum weft_step weft_relay_check(struct weft_shm_copy *get, uint64_t now);

#endif
