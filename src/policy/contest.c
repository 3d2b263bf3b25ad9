/* See weft/contest.h. */
#include "weft/contest.h"

enum {
    SHORT_TRIAL = WEFT_CONTEST_MEMORY,
    LONG_TRIAL = 16,
    /* Results of the leader's before a trial. */
    REIGN_IF_THREATENED = 10,
    REIGN_IF_SAFE = 80,
    MOST_DOUBLINGS = 5,
    LONGEST_REIGN = REIGN_IF_THREATENED << MOST_DOUBLINGS,
    /* Parts of a cost. */
    CLEAR_GAIN = 32,
    CLEAR_LOSS = 4
};

bool weft_contest_pick(struct weft_contest *contest, struct weft_standings *standings)
{
    if (!contest->has_begun) {
        contest->has_begun = true;
        contest->leader = standings->leader;
    }
    standings->leader = contest->leader;
    bool is_trial = contest->trial_picks < contest->trial_length;
    contest->trial_picks += is_trial;
    return contest->leader != is_trial;
}

static void add_result(struct weft_results *results, uint32_t cost)
{
    results->latest[results->count++ % WEFT_CONTEST_MEMORY] = cost;
}

/* The mean without the extremes: an interruption can add any amount, and of two jobs that end
 * together the second seems to cost nothing. */
static uint32_t cost_of(const struct weft_results *results)
{
    uint64_t sum = 0;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (int index = 0; index < WEFT_CONTEST_MEMORY; index++) {
        sum += results->latest[index];
        least = weft_min(least, results->latest[index]);
        most = weft_max(most, results->latest[index]);
    }
    return (uint32_t)((sum - least - most) / (WEFT_CONTEST_MEMORY - 2));
}

static bool is_clearly_below(uint32_t cost, uint32_t other)
{
    return cost < other - other / CLEAR_GAIN;
}

static void follow_leader(struct weft_contest *contest, uint32_t cost)
{
    if (contest->usual_cost == 0 || is_clearly_below(cost, contest->usual_cost)) {
        /* It is still warming up, and a trial now would find it at a disadvantage. */
        contest->usual_cost = cost;
        contest->reign = 0;
    } else if (cost - cost / CLEAR_LOSS > contest->usual_cost) {
        /* The conditions have turned against it, so the last verdict says nothing. */
        contest->usual_cost = cost;
        contest->doublings = 0;
    }
    contest->reign++;
}

static void consider_trial(struct weft_contest *contest, const struct weft_standings *standings)
{
    uint32_t cost = cost_of(&contest->of_leader);
    follow_leader(contest, cost);
    bool rival = !contest->leader;
    bool is_threatened = is_clearly_below(standings->least_cost[rival], cost);
    unsigned reign = is_threatened ? REIGN_IF_THREATENED : REIGN_IF_SAFE;
    if (contest->reign >= weft_min(reign << contest->doublings, LONGEST_REIGN)) {
        contest->trial_length = rival == 1 && contest->doublings == 0 ? LONG_TRIAL : SHORT_TRIAL;
    }
}

static void note_cost(struct weft_standings *standings, bool way, uint32_t cost)
{
    if (standings->least_cost[way] == 0 || cost < standings->least_cost[way]) {
        standings->least_cost[way] = cost;
    }
}

static void give_verdict(struct weft_contest *contest, struct weft_standings *standings)
{
    uint32_t leader_cost = cost_of(&contest->of_leader);
    uint32_t trial_cost = cost_of(&contest->of_trial);
    note_cost(standings, contest->leader, leader_cost);
    note_cost(standings, !contest->leader, trial_cost);
    bool is_upset = is_clearly_below(trial_cost, leader_cost);
    *contest = (struct weft_contest){
        .usual_cost = is_upset ? trial_cost : leader_cost,
        .doublings = is_upset ? 1 : (uint8_t)weft_min(contest->doublings + 2, MOST_DOUBLINGS),
        .leader = contest->leader != is_upset,
        .has_begun = true};
}

void weft_contest_record(struct weft_contest *contest, struct weft_standings *standings, bool way,
                         uint32_t cost)
{
    if (way == contest->leader) {
        add_result(&contest->of_leader, cost);
        if (contest->of_leader.count >= WEFT_CONTEST_MEMORY && contest->trial_length == 0) {
            consider_trial(contest, standings);
        }
    } else if (contest->of_trial.count < contest->trial_picks) { /* else it has lost the lead */
        add_result(&contest->of_trial, cost);
        if (contest->of_trial.count == contest->trial_length) {
            give_verdict(contest, standings);
        }
    }
}
