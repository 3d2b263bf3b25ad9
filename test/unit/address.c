/* The address's encoding. */
#include <stdlib.h>
#include <string.h>

#include "allocation.h"
#include "unit.h"
#include "weft/address.h"
#include "weft/wire.h"

static const struct weft_address sample = {
    .label = "rank 3 on node17",
    .lanes = {[WEFT_LANE_SHM] = {"local", 5}, [WEFT_LANE_OFI] = {"far\0away", 8}}};

START_TEST(an_address_comes_back_as_it_went)
{
    size_t length = 0;
    void *bytes = weft_address_encode(&sample, &length);
    struct weft_address address;
    struct weft_error error;
    ck_assert(weft_address_decode(&address, bytes, length, &error));
    ck_assert_str_eq(address.label, sample.label);
    ck_assert_uint_eq(address.lanes[WEFT_LANE_SELF].length, 0);
    for (int kind = WEFT_LANE_SHM; kind < WEFT_LANE_KINDS; kind++) {
        ck_assert_uint_eq(address.lanes[kind].length, sample.lanes[kind].length);
        ck_assert_mem_eq(address.lanes[kind].bytes, sample.lanes[kind].bytes,
                         address.lanes[kind].length);
    }
    free(bytes);
}
END_TEST

START_TEST(an_address_of_any_other_length_is_refused)
{
    size_t length = 0;
    void *bytes = weft_address_encode(&sample, &length);
    for (size_t other = 1; other < length + 8; other++) {
        void *copy = memcpy(test_allocate(other), bytes, weft_min(other, length));
        struct weft_address address;
        struct weft_error error;
        ck_assert(weft_address_decode(&address, copy, other, &error) == (other == length));
        free(copy);
    }
    free(bytes);
}
END_TEST

START_TEST(another_version_or_byte_order_is_named)
{
    const struct {
        uint32_t version;
        const char *cause;
    } cases[] = {{WEFT_WIRE_VERSION + 1, "wire version"},
                 {__builtin_bswap32(WEFT_WIRE_VERSION), "byte order"}};
    for (size_t index = 0; index < WEFT_COUNT_OF(cases); index++) {
        struct weft_address address;
        struct weft_error error;
        ck_assert(!weft_address_decode(&address, &cases[index].version, sizeof(uint32_t), &error));
        ck_assert_ptr_nonnull(strstr(error.text, cases[index].cause));
    }
}
END_TEST

START_TEST(a_label_without_an_end_is_cut_or_refused)
{
    struct weft_address address = {0};
    struct weft_error error;
    size_t length = 0;
    memset(address.label, 'x', sizeof(address.label));
    char *bytes = weft_address_encode(&address, &length);
    ck_assert(weft_address_decode(&address, bytes, length, &error));
    ck_assert_uint_eq(strlen(address.label), WEFT_LABEL_SIZE - 1);
    memset(memchr(bytes, 'x', length), 'x', WEFT_LABEL_SIZE);
    ck_assert(!weft_address_decode(&address, bytes, length, &error));
    free(bytes);
}
END_TEST

UNIT_SUITE("address", an_address_comes_back_as_it_went, an_address_of_any_other_length_is_refused,
           another_version_or_byte_order_is_named, a_label_without_an_end_is_cut_or_refused)
