/* The contest between two ways of doing one job. */
#include "weft/contest.h"
#include "unit.h"

enum {
    TURNS = 4096
};

static struct weft_standings standings;

/* Results come in after each `window` picks. Returns how often way 1 was picked. */
static int play(struct weft_contest *contest, uint32_t cost_of_0, uint32_t cost_of_1, int window,
                int turns)
{
    int ones = 0;
    for (int turn = 0; turn < turns; turn += window) {
        bool ways[TURNS];
        for (int index = 0; index < window; index++) {
            ways[index] = weft_contest_pick(contest, &standings);
        }
        for (int index = 0; index < window; index++) {
            uint32_t cost = ways[index] ? cost_of_1 : cost_of_0;
            weft_contest_record(contest, &standings, ways[index], cost);
            ones += ways[index];
        }
    }
    return ones;
}

START_TEST(the_cheaper_way_does_nearly_all_the_work_as_costs_change)
{
    for (int window = 1; window <= 64; window *= 8) {
        struct weft_contest contest = {0};
        standings = (struct weft_standings){0};
        ck_assert_int_lt(play(&contest, 1000, 1500, window, TURNS), TURNS / 40);
        ck_assert_int_gt(play(&contest, 3000, 1500, window, TURNS), TURNS * 9 / 10);
        /* The leader's cost is as before, so only a trial can find this out. */
        ck_assert_int_lt(play(&contest, 1000, 1500, window, TURNS), TURNS / 8);
    }
}
END_TEST

START_TEST(a_leader_that_slows_down_is_replaced_at_once)
{
    struct weft_contest contest = {0};
    play(&contest, 1000, 1400, 1, 100);
    ck_assert_int_ge(play(&contest, 1750, 1400, 1, 30), 25);
}
END_TEST

START_TEST(interruptions_do_not_unseat_the_leader)
{
    struct weft_contest contest = {0};
    for (int turn = 0; turn < TURNS; turn++) {
        bool way = weft_contest_pick(&contest, &standings);
        uint32_t usual = way ? 1500 : 1000;
        weft_contest_record(&contest, &standings, way, turn % 17 == 0 ? UINT32_MAX : usual);
        UNIT_REQUIRE(!contest.leader, "the slower way took the lead at turn %d", turn);
    }
}
END_TEST

START_TEST(jobs_that_end_in_pairs_bring_no_extra_trials)
{
    struct weft_contest contest = {0};
    play(&contest, 1750, 1400, 1, 100);
    int zeros = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        bool way = weft_contest_pick(&contest, &standings);
        uint32_t cost = turn % 9 == 0 ? 2800 : 1400;
        cost = turn % 9 == 1 ? 1 : cost;
        weft_contest_record(&contest, &standings, way, way ? cost : 1750);
        zeros += !way;
    }
    ck_assert_int_lt(zeros, TURNS / 50);
}
END_TEST

/* The costs of a shared copy between distant cores, on pages that it has not pinned before. */
START_TEST(a_way_that_warms_up_slowly_wins_its_first_trial)
{
    static const uint32_t costs[] = {690, 1170, 460, 410, 390, 380, 360, 350, 340, 330, 320, 310};
    struct weft_contest contest = {0};
    size_t ones = 0;
    for (int turn = 0; turn < 32; turn++) {
        bool way = weft_contest_pick(&contest, &standings);
        uint32_t cost = way ? costs[weft_min(ones++, WEFT_COUNT_OF(costs) - 1)] : 350;
        weft_contest_record(&contest, &standings, way, cost);
    }
    ck_assert(contest.leader);
}
END_TEST

START_TEST(a_new_contest_learns_from_the_others)
{
    struct weft_contest contests[3] = {0};
    play(&contests[0], 1750, 1400, 1, 100);
    ck_assert_int_eq(play(&contests[1], 1750, 1400, 1, 80), 80);
    /* Here the inherited leader is dearer than the other way has been. */
    ck_assert_int_lt(play(&contests[2], 1750, 2300, 1, 80), 20);
}
END_TEST

UNIT_SUITE("contest", the_cheaper_way_does_nearly_all_the_work_as_costs_change,
           a_leader_that_slows_down_is_replaced_at_once, interruptions_do_not_unseat_the_leader,
           jobs_that_end_in_pairs_bring_no_extra_trials,
           a_way_that_warms_up_slowly_wins_its_first_trial, a_new_contest_learns_from_the_others)
