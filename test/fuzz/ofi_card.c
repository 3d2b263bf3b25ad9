/* The ofi lane's card decoder: whatever it accepts is safe to print and to compare. */
#include "fuzz.h"
#include "lane/ofi/card.h"

#define IS_TEXT(array) (memchr(array, '\0', sizeof(array)) != NULL)

static void require_sound(const struct weft_ofi_card *card)
{
    FUZZ_REQUIRE(card->rail_count >= 1 && card->rail_count <= WEFT_MAX_RAILS);
    FUZZ_REQUIRE(IS_TEXT(card->providers));
    for (uint32_t index = 0; index < card->rail_count; index++) {
        const struct weft_ofi_rail_card *rail = &card->rails[index];
        char text[WEFT_OFI_IP_TEXT_SIZE];
        FUZZ_REQUIRE(IS_TEXT(rail->provider) && IS_TEXT(rail->interface) &&
                     IS_TEXT(rail->endpoint));
        weft_ofi_ip_format(&rail->ip, text);
        FUZZ_REQUIRE(IS_TEXT(text));
        FUZZ_REQUIRE(weft_ofi_ip_contains(&rail->ip, &rail->ip) == (rail->ip.version != 0));
    }
}

static void decode(const void *bytes, size_t length)
{
    struct weft_ofi_card card;
    memset(&card, 0xa5, sizeof(card));
    if (weft_ofi_card_decode(&card, bytes, length)) {
        require_sound(&card);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    decode(bytes, length);
    /* Again at the length that the input claims, which the fuzzer would seldom hit. */
    struct weft_ofi_card padded;
    fuzz_take(&(struct fuzz_input){bytes, length}, &padded, sizeof(padded));
    padded.rail_count %= WEFT_MAX_RAILS + 1;
    decode(&padded, weft_ofi_card_length(&padded));
    return 0;
}
