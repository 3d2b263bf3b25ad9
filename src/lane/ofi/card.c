/* The lane's card. */
#include "lane/ofi/card.h"

#include <string.h>

#define IS_TERMINATED(text) ((text)[sizeof(text) - 1] == '\0')

bool weft_ofi_card_decode(struct weft_ofi_card *card, const void *bytes, size_t length)
{
    if (length < offsetof(struct weft_ofi_card, rails) || length > sizeof(*card)) {
        return false;
    }
    memcpy(card, bytes, length);
    if (card->rail_count == 0 || card->rail_count > WEFT_MAX_RAILS ||
        length != weft_ofi_card_length(card) || !IS_TERMINATED(card->providers)) {
        return false;
    }
    for (uint32_t index = 0; index < card->rail_count; index++) {
        const struct weft_ofi_rail_card *rail = &card->rails[index];
        if (!IS_TERMINATED(rail->provider) || !IS_TERMINATED(rail->interface) ||
            !IS_TERMINATED(rail->endpoint) || !weft_ofi_ip_is_valid(&rail->ip)) {
            return false;
        }
    }
    return true;
}
