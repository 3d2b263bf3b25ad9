/* The ofi lane's frame decoder: records lie inside the frame, one after another, and are as long as
 * their readers assume. */
#include "fuzz.h"
#include "lane/ofi/wire/frame.h"
#include "weft/counters.h"

static void require_sound(const struct weft_ofi_record *record)
{
    fuzz_touch(record->body, record->length);
    FUZZ_REQUIRE(record->kind != WEFT_OFI_PACKET || record->length >= sizeof(struct weft_header));
    FUZZ_REQUIRE(record->kind != WEFT_OFI_PULL || record->length == sizeof(struct weft_ofi_pull));
    FUZZ_REQUIRE(record->kind != WEFT_OFI_PREFER || record->length == sizeof(struct weft_ofi_ends));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct weft_ofi_frame frame;
    struct weft_ofi_reader reader;
    struct weft_ofi_record record;
    /* The input names its own secret, or nothing behind that check would be reached. */
    fuzz_take(&(struct fuzz_input){bytes, length}, &frame, sizeof(frame));
    uint64_t secret = frame.secret;
    FUZZ_REQUIRE(!weft_ofi_frame_decode(bytes, length, secret ^ UINT64_C(1) << length % 64, &frame,
                                        &reader));
    if (!weft_ofi_frame_decode(bytes, length, secret, &frame, &reader)) {
        return 0;
    }
    FUZZ_REQUIRE(frame.kind < WEFT_OFI_FRAME_KINDS && frame.rail < WEFT_MAX_RAILS);
    for (const char *before = reader.next; weft_ofi_record_decode(&reader, &record);
         before = reader.next) {
        FUZZ_REQUIRE(record.body > before && record.body + record.length == reader.next);
        FUZZ_REQUIRE(reader.next <= (const char *)bytes + length);
        require_sound(&record);
    }
    return 0;
}
