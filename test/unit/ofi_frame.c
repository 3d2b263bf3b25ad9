/* The ofi lane's decoders. */
#include <string.h>

#include "lane/ofi/wire/address.h"
#include "lane/ofi/wire/frame.h"
#include "unit.h"

#define SECRET UINT64_C(0x0123456789abcdef)

struct __attribute__((packed)) sample {
    struct weft_ofi_frame frame;
    struct weft_ofi_prefix prefix;
    struct weft_header header;
    char payload[5];
};

static const struct sample sound = {.frame = {.secret = SECRET},
                                    .prefix = {WEFT_OFI_PACKET, sizeof(struct weft_header) + 5},
                                    .payload = {'h', 'e', 'l', 'l', 'o'}};

static bool decodes(const struct sample *sample, size_t length)
{
    struct weft_ofi_frame frame;
    struct weft_ofi_reader reader;
    struct weft_ofi_record record;
    return weft_ofi_frame_decode(sample, length, SECRET, &frame, &reader) &&
           weft_ofi_record_decode(&reader, &record) && reader.next == reader.end;
}

START_TEST(a_frame_needs_every_bit_of_the_secret)
{
    ck_assert(decodes(&sound, sizeof(sound)));
    for (int bit = 0; bit < 64; bit++) {
        struct sample forged = sound;
        forged.frame.secret ^= UINT64_C(1) << bit;
        ck_assert(!decodes(&forged, sizeof(forged)));
    }
}
END_TEST

START_TEST(a_frame_that_is_cut_short_or_mislabelled_is_refused)
{
    for (size_t length = 0; length < sizeof(sound); length++) {
        ck_assert(!decodes(&sound, length));
    }
    struct sample wrong = sound;
    for (uint32_t kind = 0; kind < 256; kind++) {
        wrong.prefix.kind = kind;
        ck_assert(decodes(&wrong, sizeof(wrong)) == (kind == WEFT_OFI_PACKET));
    }
    wrong = sound;
    wrong.frame.rail = WEFT_MAX_RAILS;
    ck_assert(!decodes(&wrong, sizeof(wrong)));
}
END_TEST

START_TEST(an_address_must_be_whole_and_terminated)
{
    struct weft_ofi_address address = {.rail_count = 2};
    struct weft_ofi_address decoded;
    for (size_t length = 0; length <= sizeof(address); length++) {
        UNIT_REQUIRE(weft_ofi_address_decode(&decoded, &address, length) ==
                         (length == weft_ofi_address_length(&address)),
                     "wrong verdict on %zu bytes", length);
    }
    address.rails[1].ip = (struct weft_ofi_ip){.version = 4, .prefix = 33};
    ck_assert(!weft_ofi_address_decode(&decoded, &address, weft_ofi_address_length(&address)));
    address.rails[1].ip.prefix = 32;
    memset(address.rails[1].interface, 'x', sizeof(address.rails[1].interface));
    ck_assert(!weft_ofi_address_decode(&decoded, &address, weft_ofi_address_length(&address)));
}
END_TEST

UNIT_SUITE("ofi_frame", a_frame_needs_every_bit_of_the_secret,
           a_frame_that_is_cut_short_or_mislabelled_is_refused,
           an_address_must_be_whole_and_terminated)
