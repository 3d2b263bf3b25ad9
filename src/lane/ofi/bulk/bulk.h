/* The state of bulk transfers, which move large buffers without a copy of ours.
 *
 * The receiver drives. For each chunk it posts a tagged receive on the user's buffer and only then
 * asks for it, so no chunk is ever unexpected. It sees what each path delivers, so it also chooses
 * the path. */
#ifndef WEFT_OFI_BULK_H
#define WEFT_OFI_BULK_H

#include "lane/ofi/link/link.h"

/* An offer or a get. */
struct weft_ofi_transfer {
    struct weft_list entry;
    struct weft_ofi_link *link;
    enum weft_event_kind ending;
    bool is_striped;
    char *base;
    size_t length; /* of an offer: what the peer may get, and after its first PULL what it will */
    size_t pulled; /* asked for */
    size_t moved;
    uint64_t key;
    uint64_t cookie;
};

/* For the whole lane. */
struct weft_ofi_transfers {
    struct weft_list open;     /* all but those in a link's `gets` and in `finished` */
    struct weft_list finished; /* still to be reported */
    struct weft_handles offers;
    size_t stripe_from; /* a transfer's length */
    uint64_t tag_seed;
    uint64_t tags_made;
    char *sample_memory; /* zeros to send, then room to receive; NULL until needed */
};

/* The receiver's side of measuring. */
struct weft_ofi_measuring {
    struct weft_ofi_path *inbound; /* the best from the peer; NULL until it asks for measuring */
    uint64_t prefer_by;            /* when the peer is owed PREFER; 0 if it is not */
    uint64_t sample_again_at;
};

/* For one link. */
struct weft_ofi_bulk {
    struct weft_ofi_transfers *transfers;
    struct weft_list gets; /* with bytes still to ask for */
    int open_gets;         /* with bytes still to come */
    struct weft_ofi_measuring measuring;
};

#endif
