/* Each protocol is a line, time against size, and a threshold is where two lines cross. */
#include "weft/model.h"

#include "weft/wire.h"

/* Of memcpy on data that is in a cache. */
#define COPY_BANDWIDTH 40.0
/* Past this, unexpected messages would use up a peer's credit in a few sends. */
#define MOST_EAGER_LIMIT (256 * WEFT_KIB)

struct weft_estimate weft_model_estimate(const struct weft_model *model,
                                         enum weft_protocol protocol, size_t size)
{
    const struct weft_network *network = &model->network;
    if (protocol == WEFT_PROTOCOL_EAGER) {
        /* The payload is copied into a packet and out again. */
        return (struct weft_estimate){network->latency,
                                      1 / (1 / network->rail_bandwidth + 2 / COPY_BANDWIDTH)};
    }
    double handshake = 3 * network->latency;
    if (protocol == WEFT_PROTOCOL_RENDEZVOUS || size < model->multi_rail_threshold) {
        return (struct weft_estimate){handshake, network->rail_bandwidth};
    }
    return (struct weft_estimate){handshake + (network->rail_count - 1) * network->overhead,
                                  network->total_bandwidth};
}

double weft_estimate_time(struct weft_estimate estimate, size_t size)
{
    return estimate.latency + (double)size / estimate.bandwidth;
}

static bool is_faster(const struct weft_model *model, enum weft_protocol first,
                      enum weft_protocol second, size_t size)
{
    return weft_estimate_time(weft_model_estimate(model, first, size), size) <
           weft_estimate_time(weft_model_estimate(model, second, size), size);
}

/* Thresholds are powers of two: the model is no more exact than that, and people can recall them.
 */
static size_t find_eager_limit(const struct weft_model *model)
{
    size_t limit = WEFT_LEAST_EAGER_LIMIT;
    while (limit < MOST_EAGER_LIMIT &&
           is_faster(model, WEFT_PROTOCOL_EAGER, WEFT_PROTOCOL_STRIPED, limit + 1)) {
        limit *= 2;
    }
    return limit;
}

/* The first size at which all rails beat the best that one can do. */
static size_t find_multi_rail_threshold(struct weft_model model)
{
    model.multi_rail_threshold = 0;
    size_t size = WEFT_LEAST_EAGER_LIMIT;
    while (size < WEFT_MAX_EAGER_LIMIT &&
           !(is_faster(&model, WEFT_PROTOCOL_STRIPED, WEFT_PROTOCOL_RENDEZVOUS, size + 1) &&
             is_faster(&model, WEFT_PROTOCOL_STRIPED, WEFT_PROTOCOL_EAGER, size + 1))) {
        size *= 2;
    }
    return size + 1;
}

struct weft_model weft_model_build(struct weft_network network,
                                   const struct weft_settings *settings)
{
    struct weft_model model = {.network = network, .multi_rail_threshold = SIZE_MAX};
    if (network.rail_count > 1) {
        model.multi_rail_threshold = settings->multi_rail_threshold != 0
                                         ? settings->multi_rail_threshold
                                         : find_multi_rail_threshold(model);
    }
    /* Only a rendezvous is striped, so a low threshold brings the eager limit down with it. */
    model.eager_limit = settings->ofi_eager_limit != 0
                            ? settings->ofi_eager_limit
                            : weft_min(find_eager_limit(&model), model.multi_rail_threshold - 1);
    model.multi_rail_threshold = weft_max(model.multi_rail_threshold, model.eager_limit + 1);
    return model;
}

int weft_model_table(const struct weft_model *model, struct weft_size_range table[WEFT_PROTOCOLS])
{
    size_t threshold = model->multi_rail_threshold;
    const size_t lasts[WEFT_PROTOCOLS] = {
        model->eager_limit, threshold == SIZE_MAX ? SIZE_MAX : threshold - 1, SIZE_MAX};
    int count = 0;
    for (enum weft_protocol protocol = 0; protocol < WEFT_PROTOCOLS; protocol++) {
        if (count == 0 || lasts[protocol] > table[count - 1].last) {
            size_t first = count == 0 ? 0 : table[count - 1].last + 1;
            table[count++] = (struct weft_size_range){first, lasts[protocol], protocol,
                                                      weft_model_estimate(model, protocol, first)};
        }
    }
    return count;
}

const char *weft_protocol_name(enum weft_protocol protocol)
{
    static const char *const names[WEFT_PROTOCOLS] = {"eager", "rendezvous", "striped"};
    return names[protocol];
}
