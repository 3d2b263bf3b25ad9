/* What the ofi lane publishes in the modex. Only the rails in use are sent. */
#ifndef WEFT_OFI_ADDRESS_H
#define WEFT_OFI_ADDRESS_H

#include "lane/ofi/wire/ip.h"
#include "weft/counters.h"
#include "weft/survey.h"

#define WEFT_OFI_ENDPOINT_NAME_SIZE 96

struct weft_ofi_rail_address {
    char provider[WEFT_PROVIDER_NAME_SIZE];
    char interface[WEFT_INTERFACE_NAME_SIZE];
    struct weft_ofi_ip ip;
    uint16_t is_local_only;
    uint32_t frame_capacity;                    /* of its receive buffers */
    uint32_t chunk_limit;                       /* that may be asked of it */
    char endpoint[WEFT_OFI_ENDPOINT_NAME_SIZE]; /* from fi_getname, padded with zeros */
};

struct weft_ofi_address {
    uint64_t secret;
    uint64_t place; /* weft_place_identity */
    uint32_t has_helper;
    uint32_t rail_count;
    char providers[128];                                /* all that it could use, for messages */
    struct weft_ofi_rail_address rails[WEFT_MAX_RAILS]; /* best first */
};

static inline size_t weft_ofi_address_length(const struct weft_ofi_address *address)
{
    return offsetof(struct weft_ofi_address, rails) +
           address->rail_count * sizeof(address->rails[0]);
}

/* Takes any bytes at all. In an address that it accepts, all text is terminated. */
bool weft_ofi_address_decode(struct weft_ofi_address *address, const void *bytes, size_t length);

#endif
