/* Rates come from what is delivered, never from what a NIC advertises: switches, shapers and other
 * jobs decide what a rail really carries. */
#include "weft/stripe.h"

/* A sample ends at whichever comes first. The first is thrown away, since slow start understates a
 * rail and a shaper's burst overstates it; the better of the next two is the first rate. */
#define SAMPLE_BYTES (384 * WEFT_KIB)
#define SAMPLE_TIME (8 * WEFT_MILLISECOND)
#define SAMPLES_TO_MEASURE 3
#define WEIGHT_OF_SAMPLE 0.125
/* What piled up while the receiver was off its core seems to arrive in no time. */
#define MOST_GAIN 2

/* A piece that is half delivered counts as whole, so estimates can be out by a piece's time. */
#define NEGLIGIBLE_SHARE 0.125

/* What is outstanding must outlast a peer's time slice, yet it delays the packets behind it. */
#define WINDOW_TIME (6 * WEFT_MILLISECOND)
#define LEAST_WINDOW (128 * WEFT_KIB)
#define MOST_WINDOW (8 * WEFT_MIB)
/* Providers search their posted receives one by one. */
#define MOST_PIECES 32
#define PIECES_PER_WINDOW 8
#define LEAST_PIECE (8 * WEFT_KIB)

void weft_flow_request(struct weft_flow *flow, size_t length, uint64_t now)
{
    if (flow->pieces++ == 0) {
        flow->counted_until = now;
    }
    flow->outstanding += length;
}

static void take_sample(struct weft_flow *flow, double rate)
{
    if (weft_flow_is_measured(flow)) {
        double most = MOST_GAIN * flow->rate;
        flow->rate += ((rate < most ? rate : most) - flow->rate) * WEIGHT_OF_SAMPLE;
    } else if (++flow->samples > 1 && rate > flow->rate) {
        flow->rate = rate;
    }
}

bool weft_flow_deliver(struct weft_flow *flow, size_t length, uint64_t now)
{
    flow->pieces--;
    flow->outstanding -= length;
    flow->sample_bytes += length;
    if (now <= flow->counted_until) {
        return false; /* seen together with the last piece, so it says nothing of time */
    }
    flow->sample_time += now - flow->counted_until;
    flow->counted_until = now;
    if (flow->sample_bytes < SAMPLE_BYTES && flow->sample_time < SAMPLE_TIME) {
        return false;
    }
    take_sample(flow, (double)flow->sample_bytes / (double)flow->sample_time);
    flow->sample_bytes = 0;
    flow->sample_time = 0;
    return weft_flow_is_measured(flow);
}

bool weft_flow_is_measured(const struct weft_flow *flow)
{
    return flow->samples == SAMPLES_TO_MEASURE;
}

void weft_flow_reset(struct weft_flow *flow)
{
    flow->rate = 0;
    flow->samples = 0;
    flow->sample_bytes = 0;
    flow->sample_time = 0;
}

bool weft_flow_is_negligible(const struct weft_flow *flow, const struct weft_flow *fastest)
{
    return !weft_flow_is_measured(flow) || flow->rate < fastest->rate * NEGLIGIBLE_SHARE;
}

static size_t window_of(const struct weft_flow *flow)
{
    if (!weft_flow_is_measured(flow)) {
        return MOST_WINDOW;
    }
    return weft_min(weft_max((size_t)(flow->rate * WINDOW_TIME), LEAST_WINDOW), MOST_WINDOW);
}

static size_t cut_length(const struct weft_flow *flow, size_t share, size_t remaining)
{
    size_t length = weft_min(weft_max(share, LEAST_PIECE), window_of(flow) / PIECES_PER_WINDOW);
    return length + LEAST_PIECE > remaining ? remaining : length;
}

static struct weft_piece piece_if_room(const struct weft_flow *const *flows, int index,
                                       size_t length)
{
    const struct weft_flow *flow = flows[index];
    bool has_room = flow->outstanding < window_of(flow) && flow->pieces < MOST_PIECES;
    return (struct weft_piece){index, has_room ? length : 0};
}

int weft_flow_find_fastest(const struct weft_flow *const *flows, int count)
{
    int fastest = -1;
    for (int index = 0; index < count; index++) {
        if (weft_flow_is_measured(flows[index]) &&
            (fastest < 0 || flows[index]->rate > flows[fastest]->rate)) {
            fastest = index;
        }
    }
    return fastest;
}

/* Until it has delivered what is outstanding and `length` more. */
static double time_for(const struct weft_flow *flow, size_t length)
{
    return (double)(flow->outstanding + length) / flow->rate;
}

struct weft_piece weft_stripe_next(const struct weft_flow *const *flows, int count,
                                   size_t remaining)
{
    int fastest = weft_flow_find_fastest(flows, count);
    if (fastest < 0) {
        return piece_if_room(flows, 0, cut_length(flows[0], remaining, remaining));
    }
    int soonest = fastest;
    double bytes = (double)remaining;
    double rate = 0;
    for (int index = 0; index < count; index++) {
        if (!weft_flow_is_negligible(flows[index], flows[fastest])) {
            bytes += (double)flows[index]->outstanding;
            rate += flows[index]->rate;
            soonest = time_for(flows[index], 0) < time_for(flows[soonest], 0) ? index : soonest;
        }
    }
    double share = (bytes / rate - time_for(flows[soonest], 0)) * flows[soonest]->rate;
    size_t length = cut_length(flows[soonest], share > 0 ? (size_t)share : 0, remaining);
    /* Even the smallest piece can be too much for a slow flow. */
    if (time_for(flows[soonest], length) > time_for(flows[fastest], remaining)) {
        return piece_if_room(flows, fastest, cut_length(flows[fastest], remaining, remaining));
    }
    return piece_if_room(flows, soonest, length);
}
