/* The ofi lane's address decoder: whatever it accepts is safe to print and to pair rails with. */
#include "fuzz.h"
#include "lane/ofi/link/pairing.h"

#define IS_TEXT(array) (memchr(array, '\0', sizeof(array)) != NULL)

static void require_sound(const struct weft_ofi_address *address)
{
    FUZZ_REQUIRE(address->rail_count >= 1 && address->rail_count <= WEFT_MAX_RAILS);
    FUZZ_REQUIRE(IS_TEXT(address->providers));
    for (uint32_t index = 0; index < address->rail_count; index++) {
        const struct weft_ofi_rail_address *rail = &address->rails[index];
        char text[WEFT_OFI_IP_TEXT_SIZE];
        FUZZ_REQUIRE(IS_TEXT(rail->provider) && IS_TEXT(rail->interface) &&
                     IS_TEXT(rail->endpoint));
        weft_ofi_ip_format(&rail->ip, text);
        FUZZ_REQUIRE(IS_TEXT(text));
        FUZZ_REQUIRE(weft_ofi_ip_contains(&rail->ip, &rail->ip) == (rail->ip.version != 0));
    }
}

static bool route(const struct weft_ofi_ip *destination, struct weft_ofi_ip *source)
{
    *source = *destination;
    return destination->bytes[0] % 2 == 0;
}

/* With a host that has the same rails but the last. */
static void pair(const struct weft_ofi_address *address)
{
    struct weft_ofi_address local = *address;
    local.rail_count -= local.rail_count > 1;
    local.place = 0;
    struct weft_error error = {""};
    struct weft_ofi_pairing pairing = {.local = &local,
                                       .remote = address,
                                       .local_leads = address->has_helper != 0,
                                       .route = route};
    if (!weft_ofi_pair_rails(&pairing, &error)) {
        FUZZ_REQUIRE(error.text[0] != '\0');
        return;
    }
    FUZZ_REQUIRE(pairing.count > 0 && pairing.count <= WEFT_MAX_RAILS);
    for (int index = 0; index < pairing.count; index++) {
        FUZZ_REQUIRE((uint32_t)pairing.pairs[index].local < local.rail_count &&
                     (uint32_t)pairing.pairs[index].remote < address->rail_count);
    }
}

static void decode(const void *bytes, size_t length)
{
    struct weft_ofi_address address;
    memset(&address, 0xa5, sizeof(address));
    if (weft_ofi_address_decode(&address, bytes, length)) {
        require_sound(&address);
        pair(&address);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    decode(bytes, length);
    /* Again at the length that the input claims, which the fuzzer would seldom hit. */
    struct weft_ofi_address padded;
    fuzz_take(&(struct fuzz_input){bytes, length}, &padded, sizeof(padded));
    padded.rail_count %= WEFT_MAX_RAILS + 1;
    decode(&padded, weft_ofi_address_length(&padded));
    return 0;
}
