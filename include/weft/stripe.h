/* Striping, as a receiver decides it: how fast each rail has delivered, and which one should carry
 * the next piece of a message. No I/O and no clock. */
#ifndef WEFT_STRIPE_H
#define WEFT_STRIPE_H

#include "weft/base.h"

/* The data that one peer sends over one rail. Ready for use when zeroed. */
struct weft_flow {
    size_t outstanding; /* bytes asked for and not yet delivered */
    int pieces;         /* that they are in */
    double rate;        /* bytes per nanosecond; 0 until measured */
    int samples;        /* since measuring began, up to the number that it takes */
    size_t sample_bytes;
    uint64_t sample_time; /* spent with bytes outstanding */
    uint64_t counted_until;
};

void weft_flow_request(struct weft_flow *flow, size_t length, uint64_t now);
/* Returns whether this gave a new rate. */
bool weft_flow_deliver(struct weft_flow *flow, size_t length, uint64_t now);
bool weft_flow_is_measured(const struct weft_flow *flow);
/* Forgets the rate, so that the flow carries no message until it is measured again. */
void weft_flow_reset(struct weft_flow *flow);

/* Whether a flow would add so little to the fastest that the risk of waiting for it is not worth
 * taking. True of one that is not measured. */
bool weft_flow_is_negligible(const struct weft_flow *flow, const struct weft_flow *fastest);
/* Returns its index, or -1 if none is measured. */
int weft_flow_find_fastest(const struct weft_flow *const *flows, int count);

struct weft_piece {
    int flow;
    size_t length; /* 0: ask for no more until something is delivered */
};

/* The next piece of a message of which `remaining` bytes have not been asked for. Pieces are sized
 * so that all flows finish together. If no flow is measured, the first carries everything. */
struct weft_piece weft_stripe_next(const struct weft_flow *const *flows, int count,
                                   size_t remaining);

#endif
