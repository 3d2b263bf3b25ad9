/* The card parser: it refuses the bytes with a reason, or gives parts that lie inside them and
 * survive a round trip. */
#include "weft/card.h"
#include "fuzz.h"

static void require_round_trip(const struct weft_card *card, size_t length)
{
    struct weft_card again;
    struct weft_error error;
    size_t encoded_length = 0;
    void *encoded = weft_card_encode(card, &encoded_length);
    FUZZ_REQUIRE(encoded_length == length && weft_card_decode(&again, encoded, length, &error));
    FUZZ_REQUIRE(strcmp(again.label, card->label) == 0);
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        FUZZ_REQUIRE(again.lanes[kind].length == card->lanes[kind].length);
        FUZZ_REQUIRE(memcmp(again.lanes[kind].bytes, card->lanes[kind].bytes,
                            card->lanes[kind].length) == 0);
    }
    free(encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct weft_card card;
    struct weft_error error = {""};
    if (weft_card_decode(&card, bytes, length, &error)) {
        require_round_trip(&card, length);
    } else {
        FUZZ_REQUIRE(error.text[0] != '\0');
    }
    return 0;
}
