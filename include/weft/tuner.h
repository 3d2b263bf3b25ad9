/* Chooses between two options for one job by timing them as they are used. The winner of the last
 * trial does the work, and now and then the other option gets a trial of a few jobs.
 *
 * Trials are expensive, since each also evicts what the winner has cached. So the interval between
 * them grows with each that the other option loses, and is longer still if that option has never
 * been as cheap as the winner is now.
 *
 * Option 0 is at full speed from its second job. Option 1 can need a dozen, so its first trial is
 * long. */
#ifndef WEFT_TUNER_H
#define WEFT_TUNER_H

#include "weft/base.h"

#define WEFT_TUNER_SAMPLES 5

/* What tuners of similar jobs share. Zeroed, it starts them with option 0. */
struct weft_tuner_group {
    uint32_t least_cost[2]; /* of each option in any trial; 0 before the first */
    bool winner;            /* of the tuner last used; a new tuner starts with it */
};

struct weft_tuner_samples {
    uint32_t latest[WEFT_TUNER_SAMPLES];
    uint64_t count;
};

/* Zeroed, it has not begun. */
struct weft_tuner {
    struct weft_tuner_samples of_winner;
    struct weft_tuner_samples of_trial;
    uint32_t usual_cost;          /* the winner's, when it last changed clearly */
    uint16_t samples_since_trial; /* or since the winner last got clearly cheaper */
    uint8_t trial_length;         /* 0 between trials */
    uint8_t trial_picks;
    uint8_t doublings; /* of the interval before the next trial */
    bool winner;
    bool has_begun;
};

/* Returns the option for the next job. */
bool weft_tuner_pick(struct weft_tuner *tuner, struct weft_tuner_group *group);
/* A sample may come long after its pick. A cost is above zero, and in one unit for all the tuners
 * of a group. */
void weft_tuner_record(struct weft_tuner *tuner, struct weft_tuner_group *group, bool option,
                       uint32_t cost);

#endif
