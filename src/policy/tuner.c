/* See weft/tuner.h. */
#include "weft/tuner.h"

enum {
    SHORT_TRIAL = WEFT_TUNER_SAMPLES,
    LONG_TRIAL = 16,
    /* Samples of the winner between trials, by whether the other option has ever been cheaper. */
    INTERVAL_IF_PROMISING = 10,
    INTERVAL_OTHERWISE = 80,
    MOST_DOUBLINGS = 5,
    LONGEST_INTERVAL = INTERVAL_IF_PROMISING << MOST_DOUBLINGS,
    /* A change of cost counts from 1/32 downwards and from 1/4 upwards. */
    CLEAR_GAIN = 32,
    CLEAR_LOSS = 4
};

bool weft_tuner_pick(struct weft_tuner *tuner, struct weft_tuner_group *group)
{
    if (!tuner->has_begun) {
        tuner->has_begun = true;
        tuner->winner = group->winner;
    }
    group->winner = tuner->winner;
    bool is_trial = tuner->trial_picks < tuner->trial_length;
    tuner->trial_picks += is_trial;
    return tuner->winner != is_trial;
}

static void add_sample(struct weft_tuner_samples *samples, uint32_t cost)
{
    samples->latest[samples->count++ % WEFT_TUNER_SAMPLES] = cost;
}

/* The mean without the extremes: an interruption can add any amount, and of two jobs that end
 * together the second seems to cost nothing. */
static uint32_t cost_of(const struct weft_tuner_samples *samples)
{
    uint64_t sum = 0;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (int index = 0; index < WEFT_TUNER_SAMPLES; index++) {
        sum += samples->latest[index];
        least = weft_min(least, samples->latest[index]);
        most = weft_max(most, samples->latest[index]);
    }
    return (uint32_t)((sum - least - most) / (WEFT_TUNER_SAMPLES - 2));
}

static bool is_clearly_below(uint32_t cost, uint32_t other)
{
    return cost < other - other / CLEAR_GAIN;
}

static void track_winner(struct weft_tuner *tuner, uint32_t cost)
{
    if (tuner->usual_cost == 0 || is_clearly_below(cost, tuner->usual_cost)) {
        /* It is still warming up, and a trial now would find it at a disadvantage. */
        tuner->usual_cost = cost;
        tuner->samples_since_trial = 0;
    } else if (cost - cost / CLEAR_LOSS > tuner->usual_cost) {
        /* It has become much slower, so the last trial is out of date. */
        tuner->usual_cost = cost;
        tuner->doublings = 0;
    }
    tuner->samples_since_trial++;
}

static void consider_trial(struct weft_tuner *tuner, const struct weft_tuner_group *group)
{
    uint32_t cost = cost_of(&tuner->of_winner);
    track_winner(tuner, cost);
    bool other = !tuner->winner;
    bool is_promising = is_clearly_below(group->least_cost[other], cost);
    unsigned interval = is_promising ? INTERVAL_IF_PROMISING : INTERVAL_OTHERWISE;
    if (tuner->samples_since_trial >= weft_min(interval << tuner->doublings, LONGEST_INTERVAL)) {
        tuner->trial_length = other == 1 && tuner->doublings == 0 ? LONG_TRIAL : SHORT_TRIAL;
    }
}

static void note_cost(struct weft_tuner_group *group, bool option, uint32_t cost)
{
    if (group->least_cost[option] == 0 || cost < group->least_cost[option]) {
        group->least_cost[option] = cost;
    }
}

static void end_trial(struct weft_tuner *tuner, struct weft_tuner_group *group)
{
    uint32_t winner_cost = cost_of(&tuner->of_winner);
    uint32_t trial_cost = cost_of(&tuner->of_trial);
    note_cost(group, tuner->winner, winner_cost);
    note_cost(group, !tuner->winner, trial_cost);
    bool winner_changed = is_clearly_below(trial_cost, winner_cost);
    *tuner = (struct weft_tuner){
        .usual_cost = winner_changed ? trial_cost : winner_cost,
        .doublings = winner_changed ? 1 : (uint8_t)weft_min(tuner->doublings + 2, MOST_DOUBLINGS),
        .winner = tuner->winner != winner_changed,
        .has_begun = true};
}

void weft_tuner_record(struct weft_tuner *tuner, struct weft_tuner_group *group, bool option,
                       uint32_t cost)
{
    if (option == tuner->winner) {
        add_sample(&tuner->of_winner, cost);
        if (tuner->of_winner.count >= WEFT_TUNER_SAMPLES && tuner->trial_length == 0) {
            consider_trial(tuner, group);
        }
    } else if (tuner->of_trial.count < tuner->trial_picks) {
        /* The test drops late samples of a former winner, which belong to no trial. */
        add_sample(&tuner->of_trial, cost);
        if (tuner->of_trial.count == tuner->trial_length) {
            end_trial(tuner, group);
        }
    }
}
