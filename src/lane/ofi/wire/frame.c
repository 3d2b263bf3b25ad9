/* Decodes frames. Nothing in them is trusted. */
#include "lane/ofi/wire/frame.h"

#include <string.h>

#include "weft/counters.h"

bool weft_ofi_frame_decode(const void *bytes, size_t length, uint64_t secret,
                           struct weft_ofi_frame *frame, struct weft_ofi_reader *reader)
{
    if (length < sizeof(*frame)) {
        return false;
    }
    memcpy(frame, bytes, sizeof(*frame));
    reader->next = (const char *)bytes + sizeof(*frame);
    reader->end = (const char *)bytes + length;
    return frame->secret == secret && frame->kind < WEFT_OFI_FRAME_KINDS &&
           frame->rail < WEFT_MAX_RAILS;
}

static bool has_proper_length(const struct weft_ofi_record *record)
{
    switch (record->kind) {
    case WEFT_OFI_PACKET:
        return record->length >= sizeof(struct weft_header);
    case WEFT_OFI_PULL:
        return record->length == sizeof(struct weft_ofi_pull);
    case WEFT_OFI_PREFER:
        return record->length == sizeof(struct weft_ofi_ends);
    case WEFT_OFI_MEASURE:
    case WEFT_OFI_SHUTDOWN:
        return record->length == 0;
    }
    return false;
}

bool weft_ofi_record_decode(struct weft_ofi_reader *reader, struct weft_ofi_record *record)
{
    struct weft_ofi_prefix prefix;
    size_t left = (size_t)(reader->end - reader->next);
    if (left < sizeof(prefix)) {
        return false;
    }
    memcpy(&prefix, reader->next, sizeof(prefix));
    *record = (struct weft_ofi_record){prefix.kind, reader->next + sizeof(prefix), prefix.length};
    if (record->length > left - sizeof(prefix) || !has_proper_length(record)) {
        return false;
    }
    reader->next = record->body + record->length;
    return true;
}
