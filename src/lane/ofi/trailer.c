/* Trailers: the rest of a message, sent right behind its first frame as one tagged write.
 *
 * The receiver posts the receive only after the engine has seen the frame, so a message that was
 * matched lands in the program's buffer. Until then the trailer waits in the socket, or with the
 * provider. That saves a rendezvous's round trip, and a frame's copy. */
#include <rdma/fi_tagged.h>

#include "lane/ofi/state.h"

/* Sets their numbers apart from those of probes. */
#define TRAILER_NUMBERS (UINT64_C(1) << 63)

static uint64_t tag_for(const struct weft_ofi_link *link, uint32_t sequence)
{
    return weft_ofi_make_tag(link->lane->card.secret ^ link->secret, TRAILER_NUMBERS | sequence);
}

ssize_t weft_ofi_trailer_send(struct weft_ofi_path *path, struct weft_ofi_buffer *trailer)
{
    return fi_tsend(path->rail->endpoint, trailer->loan.bytes, trailer->length, NULL, path->address,
                    tag_for(path->link, path->link->next_sequence), &trailer->operation.context);
}

WEFT_OUT_OF_LINE bool weft_ofi_trailer_expect(struct weft_ofi_buffer *frame)
{
    struct weft_ofi_path *path = frame->operation.path;
    struct weft_ofi_link *link = path->link;
    size_t length = frame->trailer_due;
    void *landing = link->lane->setup.landing(&link->base, length);
    struct weft_ofi_buffer *trailer =
        weft_ofi_buffer_create(link->lane, landing != NULL ? 0 : length);
    if (trailer == NULL) {
        return false;
    }
    landing = landing != NULL ? landing : trailer->bytes;
    trailer->operation.kind = WEFT_OFI_RECEIVE_TRAILER;
    trailer->operation.path = path;
    trailer->length = length;
    trailer->loan.bytes = landing;
    ssize_t result =
        fi_trecv(path->rail->endpoint, landing, length, NULL, FI_ADDR_UNSPEC,
                 tag_for(link, link->expected_sequence), 0, &trailer->operation.context);
    if (result != 0) {
        if (result != -FI_EAGAIN) {
            weft_ofi_fail_for_call(path, "fi_trecv", (int)-result);
        }
        weft_ofi_buffer_destroy(trailer);
        return false;
    }
    weft_list_append(&path->rail->posted, &trailer->operation.entry);
    frame->trailer_due = 0;
    link->lane->has_moved = true; /* it may have ended already, and no descriptor would say so */
    return true;
}
