/* The performance model of a network: what each protocol would cost at each message size, and the
 * thresholds that follow from that. Times are nanoseconds and rates bytes per nanosecond. */
#ifndef WEFT_MODEL_H
#define WEFT_MODEL_H

#include "weft/settings.h"

/* Programs that send before they receive rely on this much being buffered, as ob1 does on TCP. */
#define WEFT_LEAST_EAGER_LIMIT (64 * WEFT_KIB)

struct weft_network {
    double latency;         /* of a small packet, one way */
    double overhead;        /* of each further send */
    double rail_bandwidth;  /* of the best rail */
    double total_bandwidth; /* of all the rails */
    int rail_count;
};

enum weft_protocol {
    WEFT_PROTOCOL_EAGER,
    WEFT_PROTOCOL_RENDEZVOUS, /* on one rail */
    WEFT_PROTOCOL_STRIPED,    /* a rendezvous that may use every rail */
    WEFT_PROTOCOLS
};

struct weft_model {
    struct weft_network network;
    size_t eager_limit;
    size_t multi_rail_threshold; /* the smallest size that is striped; SIZE_MAX with one rail */
};

/* A message of n bytes takes latency + n / bandwidth. */
struct weft_estimate {
    double latency;
    double bandwidth;
};

struct weft_size_range {
    size_t first;
    size_t last;
    enum weft_protocol protocol;
    struct weft_estimate estimate;
};

/* Works out each threshold that the settings leave at zero. */
struct weft_model weft_model_build(struct weft_network network,
                                   const struct weft_settings *settings);

/* Below the multi-rail threshold a striped message uses one rail, and is credited with one. */
struct weft_estimate weft_model_estimate(const struct weft_model *model,
                                         enum weft_protocol protocol, size_t size);
double weft_estimate_time(struct weft_estimate estimate, size_t size);

/* The protocol of each size, from 0 to SIZE_MAX. Returns the number of ranges. */
int weft_model_table(const struct weft_model *model, struct weft_size_range table[WEFT_PROTOCOLS]);
const char *weft_protocol_name(enum weft_protocol protocol);

#endif
