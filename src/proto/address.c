/* The address's bytes: a fixed head, then each lane's part in the order of enum weft_lane_kind. */
#include "weft/address.h"

#include <stdlib.h>
#include <string.h>

#include "weft/copy.h"
#include "weft/wire.h"

struct address_head {
    uint32_t version; /* first in every version, so that any two can tell that they differ */
    uint32_t lane_lengths[WEFT_LANE_KINDS];
    char label[WEFT_LABEL_SIZE];
};

void *weft_address_encode(const struct weft_address *address, size_t *length)
{
    struct address_head head = {.version = WEFT_WIRE_VERSION};
    memcpy(head.label, address->label, strnlen(address->label, sizeof(head.label) - 1));
    *length = sizeof(head);
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        head.lane_lengths[kind] = (uint32_t)address->lanes[kind].length;
        *length += address->lanes[kind].length;
    }
    char *bytes = malloc(*length);
    if (bytes == NULL) {
        return NULL;
    }
    char *next = mempcpy(bytes, &head, sizeof(head));
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        weft_copy(next, address->lanes[kind].bytes, address->lanes[kind].length);
        next += address->lanes[kind].length;
    }
    return bytes;
}

static bool check_version(uint32_t version, struct weft_error *error)
{
    if (version == __builtin_bswap32(WEFT_WIRE_VERSION)) {
        return weft_error_set(error, "it has the other byte order, which Weft cannot carry. Run "
                                     "this job with --mca pml ob1.");
    }
    if (version != WEFT_WIRE_VERSION) {
        return weft_error_set(error,
                              "it speaks wire version %u and this process version %u. Install "
                              "the same Weft on every host.",
                              version, WEFT_WIRE_VERSION);
    }
    return true;
}

bool weft_address_decode(struct weft_address *address, const void *bytes, size_t length,
                         struct weft_error *error)
{
    struct address_head head = {0};
    weft_copy(&head, bytes, weft_min(length, sizeof(head)));
    if (length >= sizeof(head.version) && !check_version(head.version, error)) {
        return false;
    }
    size_t offset = sizeof(head);
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        address->lanes[kind].bytes = (const char *)bytes + weft_min(offset, length);
        address->lanes[kind].length = head.lane_lengths[kind];
        offset += head.lane_lengths[kind];
    }
    if (offset != length || head.label[sizeof(head.label) - 1] != '\0') {
        return weft_error_set(error, "its published addresses are malformed. Install the same "
                                     "Weft on every host.");
    }
    memcpy(address->label, head.label, sizeof(address->label));
    return true;
}
