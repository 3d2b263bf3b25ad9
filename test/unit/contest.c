/* The contest between two ways of doing one job. */
#include "weft/contest.h"
#include "unit.h"

enum {
    TURNS = 4096
};

/* Results come in after each `window` picks. Returns how often way 1 was picked. */
static int play(struct weft_contest *contest, uint32_t cost_of_0, uint32_t cost_of_1, int window)
{
    int ones = 0;
    for (int turn = 0; turn < TURNS; turn += window) {
        bool ways[TURNS];
        for (int index = 0; index < window; index++) {
            ways[index] = weft_contest_pick(contest);
        }
        for (int index = 0; index < window; index++) {
            weft_contest_record(contest, ways[index], ways[index] ? cost_of_1 : cost_of_0);
            ones += ways[index];
        }
    }
    return ones;
}

START_TEST(the_cheaper_way_does_nearly_all_the_work_as_costs_change)
{
    for (int window = 1; window <= 64; window *= 8) {
        struct weft_contest contest = {0};
        ck_assert_int_lt(play(&contest, 1000, 1500, window), TURNS / 25);
        ck_assert_int_gt(play(&contest, 3000, 1500, window), TURNS * 9 / 10);
        /* The leader's cost is as before, so only a trial can find this out. */
        ck_assert_int_lt(play(&contest, 1000, 1500, window), TURNS / 5);
    }
}
END_TEST

START_TEST(one_interruption_does_not_unseat_the_leader)
{
    struct weft_contest contest = {0};
    play(&contest, 1000, 1500, 1);
    for (int turn = 0; turn < TURNS; turn++) {
        bool way = weft_contest_pick(&contest);
        uint32_t usual = way ? 1500 : 1000;
        weft_contest_record(&contest, way, turn % 17 == 0 ? UINT32_MAX / 2 : usual);
        UNIT_REQUIRE(!contest.leader, "the slower way took the lead at turn %d", turn);
    }
}
END_TEST

/* As a shared copy between distant cores: slower at first, and a fifth quicker after 20 turns. */
START_TEST(a_way_that_warms_up_slowly_takes_the_lead)
{
    struct weft_contest contest = {0};
    uint32_t coldness = 1200;
    for (int turn = 0; turn < 48; turn++) {
        bool way = weft_contest_pick(&contest);
        coldness = way ? coldness - coldness / 8 : 1200;
        weft_contest_record(&contest, way, way ? 1150 + coldness : 1400);
    }
    ck_assert(contest.leader);
}
END_TEST

START_TEST(a_hopeless_trial_ends_early)
{
    struct weft_contest contest = {0};
    int ones = 0;
    for (int turn = 0; turn < 40; turn++) {
        bool way = weft_contest_pick(&contest);
        weft_contest_record(&contest, way, way ? 1500 : 1000);
        ones += way;
    }
    ck_assert_int_eq(ones, 3);
}
END_TEST

UNIT_SUITE("contest", the_cheaper_way_does_nearly_all_the_work_as_costs_change,
           one_interruption_does_not_unseat_the_leader, a_way_that_warms_up_slowly_takes_the_lead,
           a_hopeless_trial_ends_early)
