/* The lane's address. */
#include "lane/ofi/wire/address.h"

#include <string.h>

#define IS_TERMINATED(text) ((text)[sizeof(text) - 1] == '\0')

bool weft_ofi_address_decode(struct weft_ofi_address *address, const void *bytes, size_t length)
{
    if (length < offsetof(struct weft_ofi_address, rails) || length > sizeof(*address)) {
        return false;
    }
    memcpy(address, bytes, length);
    if (address->rail_count == 0 || address->rail_count > WEFT_MAX_RAILS ||
        length != weft_ofi_address_length(address) || !IS_TERMINATED(address->providers)) {
        return false;
    }
    for (uint32_t index = 0; index < address->rail_count; index++) {
        const struct weft_ofi_rail_address *rail = &address->rails[index];
        if (!IS_TERMINATED(rail->provider) || !IS_TERMINATED(rail->interface) ||
            !IS_TERMINATED(rail->endpoint) || !weft_ofi_ip_is_valid(&rail->ip)) {
            return false;
        }
    }
    return true;
}
