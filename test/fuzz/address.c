/* The address parser: it refuses the bytes with a reason, or gives parts that lie inside them and
 * survive a round trip. */
#include "weft/address.h"
#include "fuzz.h"

static void require_round_trip(const struct weft_address *address, size_t length)
{
    struct weft_address again;
    struct weft_error error;
    size_t encoded_length = 0;
    void *encoded = weft_address_encode(address, &encoded_length);
    FUZZ_REQUIRE(encoded_length == length && weft_address_decode(&again, encoded, length, &error));
    FUZZ_REQUIRE(strcmp(again.label, address->label) == 0);
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        FUZZ_REQUIRE(again.lanes[kind].length == address->lanes[kind].length);
        FUZZ_REQUIRE(memcmp(again.lanes[kind].bytes, address->lanes[kind].bytes,
                            address->lanes[kind].length) == 0);
    }
    free(encoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct weft_address address;
    struct weft_error error = {""};
    if (weft_address_decode(&address, bytes, length, &error)) {
        require_round_trip(&address, length);
    } else {
        FUZZ_REQUIRE(error.text[0] != '\0');
    }
    return 0;
}
