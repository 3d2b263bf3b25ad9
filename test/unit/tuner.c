/* The tuner, which chooses between two options for one job. */
#include "weft/tuner.h"
#include "unit.h"

enum {
    TURNS = 4096
};

static struct weft_tuner_group group;

/* Samples come in after each `window` picks. Returns how often option 1 was picked. */
static int run_jobs(struct weft_tuner *tuner, uint32_t cost_of_0, uint32_t cost_of_1, int window,
                    int turns)
{
    int ones = 0;
    for (int turn = 0; turn < turns; turn += window) {
        bool options[TURNS];
        for (int index = 0; index < window; index++) {
            options[index] = weft_tuner_pick(tuner, &group);
        }
        for (int index = 0; index < window; index++) {
            uint32_t cost = options[index] ? cost_of_1 : cost_of_0;
            weft_tuner_record(tuner, &group, options[index], cost);
            ones += options[index];
        }
    }
    return ones;
}

START_TEST(the_cheaper_option_does_nearly_all_the_work_as_costs_change)
{
    for (int window = 1; window <= 64; window *= 8) {
        struct weft_tuner tuner = {0};
        group = (struct weft_tuner_group){0};
        ck_assert_int_lt(run_jobs(&tuner, 1000, 1500, window, TURNS), TURNS / 40);
        ck_assert_int_gt(run_jobs(&tuner, 3000, 1500, window, TURNS), TURNS * 9 / 10);
        /* The winner's cost is as before, so only a trial can find this out. */
        ck_assert_int_lt(run_jobs(&tuner, 1000, 1500, window, TURNS), TURNS / 8);
    }
}
END_TEST

START_TEST(a_winner_that_slows_down_is_replaced_at_once)
{
    struct weft_tuner tuner = {0};
    run_jobs(&tuner, 1000, 1400, 1, 100);
    ck_assert_int_ge(run_jobs(&tuner, 1750, 1400, 1, 30), 25);
}
END_TEST

START_TEST(interruptions_do_not_replace_the_winner)
{
    struct weft_tuner tuner = {0};
    for (int turn = 0; turn < TURNS; turn++) {
        bool option = weft_tuner_pick(&tuner, &group);
        uint32_t usual = option ? 1500 : 1000;
        weft_tuner_record(&tuner, &group, option, turn % 17 == 0 ? UINT32_MAX : usual);
        UNIT_REQUIRE(!tuner.winner, "the slower option won at turn %d", turn);
    }
}
END_TEST

START_TEST(jobs_that_end_in_pairs_bring_no_extra_trials)
{
    struct weft_tuner tuner = {0};
    run_jobs(&tuner, 1750, 1400, 1, 100);
    int zeros = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        bool option = weft_tuner_pick(&tuner, &group);
        uint32_t cost = turn % 9 == 0 ? 2800 : 1400;
        cost = turn % 9 == 1 ? 1 : cost;
        weft_tuner_record(&tuner, &group, option, option ? cost : 1750);
        zeros += !option;
    }
    ck_assert_int_lt(zeros, TURNS / 50);
}
END_TEST

/* The costs of a shared copy between distant cores, on pages that it has not pinned before. */
START_TEST(an_option_that_warms_up_slowly_wins_its_first_trial)
{
    static const uint32_t costs[] = {690, 1170, 460, 410, 390, 380, 360, 350, 340, 330, 320, 310};
    struct weft_tuner tuner = {0};
    size_t ones = 0;
    for (int turn = 0; turn < 32; turn++) {
        bool option = weft_tuner_pick(&tuner, &group);
        uint32_t cost = option ? costs[weft_min(ones++, WEFT_COUNT_OF(costs) - 1)] : 350;
        weft_tuner_record(&tuner, &group, option, cost);
    }
    ck_assert(tuner.winner);
}
END_TEST

START_TEST(a_new_tuner_learns_from_the_others)
{
    struct weft_tuner tuners[3] = {0};
    run_jobs(&tuners[0], 1750, 1400, 1, 100);
    ck_assert_int_eq(run_jobs(&tuners[1], 1750, 1400, 1, 80), 80);
    /* Here the inherited winner is dearer than the other option has been. */
    ck_assert_int_lt(run_jobs(&tuners[2], 1750, 2300, 1, 80), 20);
}
END_TEST

UNIT_SUITE("tuner", the_cheaper_option_does_nearly_all_the_work_as_costs_change,
           a_winner_that_slows_down_is_replaced_at_once, interruptions_do_not_replace_the_winner,
           jobs_that_end_in_pairs_bring_no_extra_trials,
           an_option_that_warms_up_slowly_wins_its_first_trial, a_new_tuner_learns_from_the_others)
