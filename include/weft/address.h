/* An address is what a process publishes in the modex: the wire version, a label for messages, and
 * each open lane's addresses. */
#ifndef WEFT_ADDRESS_H
#define WEFT_ADDRESS_H

#include "weft/settings.h"

#define WEFT_LABEL_SIZE 96

struct weft_address {
    char label[WEFT_LABEL_SIZE];
    struct {
        const void *bytes;
        size_t length; /* 0 for a lane that is not open */
    } lanes[WEFT_LANE_KINDS];
};

/* Returns bytes for the caller to free, or NULL when memory runs out. */
void *weft_address_encode(const struct weft_address *address, size_t *length);
/* The address then points into `bytes`. Refuses another wire version and anything malformed. */
bool weft_address_decode(struct weft_address *address, const void *bytes, size_t length,
                         struct weft_error *error);

#endif
