/* See weft/contest.h. */
#include "weft/contest.h"

enum {
    TRIAL_LENGTH = 6,
    /* The first turns after a switch pay for, or gain from, what the other way left in the caches.
     */
    WARM_UP = 2,
    SHORTEST_REIGN = 8,
    MOST_DOUBLINGS = 6
};

bool weft_contest_pick(struct weft_contest *contest)
{
    if (contest->trial_picks == TRIAL_LENGTH) {
        return contest->leader; /* until the trial's results are in */
    }
    if (contest->trial_picks == 0 && contest->picks++ < SHORTEST_REIGN << contest->losses) {
        return contest->leader;
    }
    contest->trial_picks++;
    return !contest->leader;
}

static void record_leader(struct weft_contest *contest, uint32_t cost)
{
    if (contest->warming != 0) {
        contest->warming--;
        return;
    }
    /* An interruption can add any amount, so one result counts for little. */
    uint32_t last = contest->cost != 0 ? contest->cost : cost;
    contest->cost = last - last / 4 + (uint32_t)weft_min(cost, last + last / 4) / 4;
    /* Once the conditions have changed, the last verdict says nothing. */
    uint32_t then = contest->cost_at_verdict;
    if (then != 0 && (contest->cost > then + then / 3 || contest->cost < then - then / 4)) {
        contest->cost_at_verdict = 0;
        contest->losses = 0;
    }
}

static void give_verdict(struct weft_contest *contest)
{
    uint32_t trial_cost = (uint32_t)(contest->trial_sum / (TRIAL_LENGTH - WARM_UP));
    bool is_upset = trial_cost < contest->cost;
    uint32_t cost = is_upset ? trial_cost : contest->cost;
    *contest = (struct weft_contest){
        .cost = cost,
        .cost_at_verdict = cost,
        .warming = WARM_UP,
        .losses = is_upset ? 1 : (uint8_t)weft_min(contest->losses + 2, MOST_DOUBLINGS),
        .leader = contest->leader != is_upset};
}

void weft_contest_record(struct weft_contest *contest, bool way, uint32_t cost)
{
    if (way == contest->leader) {
        record_leader(contest, cost);
        return;
    }
    if (contest->trial_results == contest->trial_picks) {
        return; /* picked under the last leader */
    }
    if (++contest->trial_results > WARM_UP) {
        contest->trial_sum += cost;
    }
    if (contest->trial_results == TRIAL_LENGTH) {
        give_verdict(contest);
    }
}
