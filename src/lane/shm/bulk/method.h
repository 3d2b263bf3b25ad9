/* Choosing between the relay and the shared copy for the gets from one peer.
 *
 * Neither always wins: it depends on whether the cores share a cache, and on whose cache holds the
 * buffers. So the receiver times both, with a tuner for each kind of message.
 * Worth 1.4 times on 400 KiB to 16 MiB, against always using the shared copy. */
#ifndef WEFT_SHM_METHOD_H
#define WEFT_SHM_METHOD_H

#include "weft/tuner.h"

/* One for each factor of four in length. The first ends at 512 KiB, the last starts at 8 MiB. */
#define WEFT_SIZE_RANGES 4

/* A tuner's options. The relay is first because it needs no warming up. */
enum weft_method {
    WEFT_METHOD_RELAY,
    WEFT_METHOD_SHARED_COPY
};

/* It starts as zeros. */
struct weft_method_chooser {
    uint64_t last_end; /* of a timed get */
    int open_gets;
    bool was_in_burst; /* the last get began while another was open */
    struct weft_tuner_group group;
    struct weft_tuner tuners[WEFT_SIZE_RANGES][2]; /* for a lone message, and for a burst */
};

struct weft_method_choice {
    struct weft_tuner *tuner;
    enum weft_method method;
};

struct weft_method_choice weft_method_choose(struct weft_method_chooser *chooser, size_t length);
/* Follows every choice, when its get ends. */
void weft_method_record(struct weft_method_chooser *chooser, struct weft_method_choice choice,
                        size_t length, uint64_t start, uint64_t end);

#endif
