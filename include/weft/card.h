/* A card is what a process publishes in the modex: the wire version, a label for messages, and
 * each open lane's addresses. */
#ifndef WEFT_CARD_H
#define WEFT_CARD_H

#include "weft/settings.h"

#define WEFT_LABEL_SIZE 96

struct weft_card {
    char label[WEFT_LABEL_SIZE];
    struct {
        const void *bytes;
        size_t length; /* 0 for a lane that is not open */
    } lanes[WEFT_LANE_KINDS];
};

/* Returns bytes for the caller to free, or NULL when memory runs out. */
void *weft_card_encode(const struct weft_card *card, size_t *length);
/* The card then points into `bytes`. Refuses another wire version and anything malformed. */
bool weft_card_decode(struct weft_card *card, const void *bytes, size_t length,
                      struct weft_error *error);

#endif
