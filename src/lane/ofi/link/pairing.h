/* Which rail here can reach which rail there, from two addresses and the routing table. */
#ifndef WEFT_OFI_PAIRING_H
#define WEFT_OFI_PAIRING_H

#include "lane/ofi/wire/address.h"

struct weft_ofi_pair {
    int local;
    int remote;
    bool is_spare; /* to be tried only while the peer has answered on no other */
};

struct weft_ofi_pairing {
    const struct weft_ofi_address *local;
    const struct weft_ofi_address *remote;
    bool local_leads; /* true at exactly one end, so that both break ties alike */
    bool (*route)(const struct weft_ofi_ip *destination, struct weft_ofi_ip *source);
    struct weft_ofi_pair pairs[WEFT_MAX_RAILS]; /* the result, best first */
    int count;
};

/* Whether the two use the same provider and version of IP. */
bool weft_ofi_rails_are_compatible(const struct weft_ofi_rail_address *here,
                                   const struct weft_ofi_rail_address *there);

/* False if no pair is found; `error` then shows what each end has. */
bool weft_ofi_pair_rails(struct weft_ofi_pairing *pairing, struct weft_error *error);

#endif
