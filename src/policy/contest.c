/* See weft/contest.h. */
#include "weft/contest.h"

enum {
    /* Picks that a trial gets before its results are in, and in all. */
    OPENING_PICKS = 6,
    LONGEST_TRIAL = 40,
    /* The first turns after a switch pay for, or gain from, what the other way left in the caches.
     */
    WARM_UP = 2,
    SETBACKS_TO_LOSE = 2,
    SHORTEST_REIGN = 10,
    MOST_DOUBLINGS = 5,
    /* Parts of a cost. */
    CLEAR_GAIN = 32,
    WITHIN_REACH = 8
};

void weft_contest_suggest(struct weft_contest *contest, bool way)
{
    if (contest->picks == 0 && contest->cost == 0) {
        contest->leader = way;
    }
}

bool weft_contest_pick(struct weft_contest *contest)
{
    int allowed = contest->trial_results < OPENING_PICKS ? OPENING_PICKS : LONGEST_TRIAL;
    if (contest->trial_picks == allowed) {
        return contest->leader; /* until the trial's results are in */
    }
    if (contest->trial_picks == 0 && contest->picks++ < SHORTEST_REIGN << contest->losses) {
        return contest->leader;
    }
    contest->trial_picks++;
    return !contest->leader;
}

/* An interruption can add any amount, so a rise counts for less than a fall. */
static uint32_t smooth(uint32_t last, uint32_t cost)
{
    if (last == 0) {
        return cost;
    }
    return cost < last ? last - (last - cost) / 2
                       : last + (uint32_t)weft_min(cost - last, last / 4) / 4;
}

static bool is_clearly_below(uint32_t cost, uint32_t other)
{
    return cost < other - other / CLEAR_GAIN;
}

static void record_leader(struct weft_contest *contest, uint32_t cost)
{
    if (contest->warming != 0) {
        contest->warming--;
        return;
    }
    contest->cost = smooth(contest->cost, cost);
    if (contest->record == 0 || is_clearly_below(contest->cost, contest->record)) {
        /* It is still warming up, and a trial now would find it at a disadvantage. */
        contest->record = contest->cost;
        contest->picks = 0;
    } else if (contest->cost > contest->record + contest->record / 2) {
        /* The conditions have turned against it, so the last verdict says nothing. */
        contest->record = contest->cost;
        contest->losses = 0;
    }
}

static void give_verdict(struct weft_contest *contest, bool is_upset)
{
    uint32_t cost = is_upset ? contest->trial_cost : contest->cost;
    *contest = (struct weft_contest){
        .cost = cost,
        .record = cost,
        .warming = WARM_UP,
        .losses = is_upset ? 2 : (uint8_t)weft_min(contest->losses + 2, MOST_DOUBLINGS),
        .leader = contest->leader != is_upset};
}

static void record_trial(struct weft_contest *contest, uint32_t cost)
{
    bool is_improving =
        contest->trial_results == 0 || is_clearly_below(cost, contest->trial_record);
    bool is_close = cost < contest->cost + contest->cost / WITHIN_REACH;
    contest->setbacks = is_improving || is_close ? 0 : contest->setbacks + 1;
    contest->trial_record = is_improving ? cost : contest->trial_record;
    contest->trial_cost = smooth(contest->trial_cost, cost);
    if (++contest->trial_results <= WARM_UP) {
        return;
    }
    bool is_upset = contest->trial_results >= OPENING_PICKS &&
                    is_clearly_below(contest->trial_cost, contest->cost);
    if (is_upset || contest->setbacks >= SETBACKS_TO_LOSE ||
        contest->trial_results == LONGEST_TRIAL) {
        give_verdict(contest, is_upset);
    }
}

void weft_contest_record(struct weft_contest *contest, bool way, uint32_t cost)
{
    if (way == contest->leader) {
        record_leader(contest, cost);
    } else if (contest->trial_results != contest->trial_picks) { /* else it outlasted its trial */
        record_trial(contest, cost);
    }
}
