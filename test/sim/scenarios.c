/* Promises about bounds and fairness, each shown by one simulated job. The clock stands still
 * unless a test moves it, so whatever ends without that has waited for no timer. */
#include <malloc.h>
#include <sanitizer/asan_interface.h>

#include "sim.h"
#include "unit/unit.h"

enum {
    FLOOD_TAG = 1,
    OTHER_TAG = 2
};

static struct sim_rank *const receiver = &sim.ranks[0];

static struct sim_call call(int peer, int32_t tag, size_t length)
{
    return (struct sim_call){.peer = peer, .tag = tag, .length = length};
}

static bool is_idle(struct sim_rank *rank)
{
    return weft_list_is_empty(&rank->operations);
}

static void poll_everyone(void)
{
    for (int number = 0; number < sim.plan.ranks; number++) {
        sim_progress(&sim.ranks[number], WEFT_CALLER_POLLING);
    }
}

static void poll_until_idle(struct sim_rank *rank, int most_rounds)
{
    for (int round = 0; !is_idle(rank); round++) {
        UNIT_REQUIRE(round < most_rounds, "rank %d is still busy after %d rounds", rank->number,
                     round);
        poll_everyone();
    }
}

/* Blocking sends, one after another, until one has to wait. */
static void flood(struct sim_rank *sender, int peer, size_t length)
{
    while (is_idle(sender)) {
        sim_send(sender, call(peer, FLOOD_TAG, length));
    }
}

static void exchange(struct sim_rank *sender, size_t length, int most_rounds)
{
    sim_receive(receiver, call(sender->number, OTHER_TAG, length));
    sim_send(sender, call(receiver->number, OTHER_TAG, length));
    poll_until_idle(receiver, most_rounds);
}

START_TEST(a_flood_grows_a_polling_receiver_slowly_and_stalls_no_other_sender)
{
    struct sim_plan plan = sim_plain_plan(3);
    sim_begin(&plan);
    uint64_t end = sim.now + 3 * WEFT_SECOND;
    for (; sim.now < end; sim.now += 200 * WEFT_MICROSECOND) {
        flood(&sim.ranks[1], 0, WEFT_KIB);
        poll_everyone();
    }
    ck_assert_uint_gt(receiver->counters.overdrafts, 0);
    ck_assert_uint_gt(receiver->counters.unexpected_bytes, plan.settings.unexpected_budget);
    ck_assert_uint_lt(allocations.live_bytes, 128 * WEFT_MIB);
    for (int round = 0; round < 1000; round++) {
        exchange(&sim.ranks[2], 4 * WEFT_KIB, 30);
    }
    sim_end();
}
END_TEST

START_TEST(a_helper_thread_alone_grants_no_overdraft)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.helper = true;
    plan.settings.unexpected_budget = WEFT_MIB;
    sim_begin(&plan);
    for (int round = 0; round < 200; round++) {
        flood(&sim.ranks[1], 0, WEFT_KIB);
        sim_progress(receiver, WEFT_CALLER_HELPER);
        sim_progress(&sim.ranks[1], WEFT_CALLER_BLOCKED);
        sim.now += WEFT_SECOND;
    }
    ck_assert_uint_eq(receiver->counters.overdrafts, 0);
    sim_model_check_queues(receiver);
    sim_end();
}
END_TEST

static uint64_t left_to_send[2];

static bool send_all_then_the_wanted_one(struct sim_rank *rank)
{
    uint64_t *left = &left_to_send[rank->number];
    while (*left > 0 && sim.open_buffered_sends < 8) {
        sim_send(rank, call(1 - rank->number, --*left == 0 ? OTHER_TAG : FLOOD_TAG, WEFT_KIB));
    }
    return rank->receives_ended == 1;
}

START_TEST(two_blocked_ranks_flood_each_other_and_get_the_last_message_first)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = WEFT_MIB;
    sim_begin(&plan);
    uint64_t start = sim.now;
    for (int number = 0; number < 2; number++) {
        left_to_send[number] = 20000;
        sim_receive(&sim.ranks[number], call(1 - number, OTHER_TAG, WEFT_KIB));
    }
    sim_wait("the last messages arrive", send_all_then_the_wanted_one);
    ck_assert_uint_gt(receiver->counters.overdrafts, 0);
    /* A receiver that only polled would take over a second. */
    ck_assert_uint_lt(sim.now - start, WEFT_SECOND / 2);
    sim_end();
}
END_TEST

START_TEST(receiving_returns_credit_without_a_timer)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = 0;
    sim_begin(&plan);
    while (receiver->receives_ended < 5000) {
        uint64_t before = receiver->receives_ended;
        for (int round = 0; round < 10; round++) {
            flood(&sim.ranks[1], 0, WEFT_KIB);
            sim_progress(receiver, WEFT_CALLER_HELPER);
            sim_progress(&sim.ranks[1], WEFT_CALLER_POLLING);
        }
        while (!weft_list_is_empty(&receiver->unexpected)) {
            sim_receive(receiver, call(1, FLOOD_TAG, WEFT_KIB));
        }
        ck_assert_uint_gt(receiver->receives_ended, before);
    }
    ck_assert_uint_gt(sim.ranks[1].counters.credit_stalls, 0);
    ck_assert_uint_eq(receiver->counters.overdrafts, 0);
    sim_end();
}
END_TEST

START_TEST(starved_senders_take_turns)
{
    struct sim_plan plan = sim_plain_plan(17);
    plan.settings.unexpected_budget = 0;
    sim_begin(&plan);
    while (receiver->counters.overdrafts < 160) {
        for (int number = 1; number < plan.ranks; number++) {
            flood(&sim.ranks[number], 0, 8 * WEFT_KIB);
        }
        poll_everyone();
        sim.now += 2 * WEFT_MILLISECOND;
    }
    for (int number = 2; number < plan.ranks; number++) {
        ck_assert_uint_lt(2 * receiver->messages_arrived_from[number],
                          3 * receiver->messages_arrived_from[1]);
        ck_assert_uint_lt(2 * receiver->messages_arrived_from[1],
                          3 * receiver->messages_arrived_from[number]);
    }
    sim_end();
}
END_TEST

static bool send_long_ones(struct sim_rank *rank)
{
    sim_model_check_queues(rank);
    if (rank->number == 1 && is_idle(rank)) {
        sim_send(rank, (struct sim_call){.length = 64 * WEFT_KIB, .mode = SIM_BLOCKING});
    }
    return sim.now > 5 * WEFT_SECOND;
}

START_TEST(a_rank_that_waits_for_a_straggler_stays_within_the_budget)
{
    struct sim_plan plan = sim_plain_plan(3);
    sim_begin(&plan);
    sim_receive(receiver, call(2, OTHER_TAG, 8));
    sim_wait("the straggler has been away for seconds", send_long_ones);
    ck_assert_uint_gt(receiver->counters.unexpected_bytes, plan.settings.unexpected_budget / 2);
    ck_assert_uint_lt(allocations.live_bytes, plan.settings.unexpected_budget + WEFT_MIB);
    ck_assert_uint_eq(receiver->counters.overdrafts, 0);
    sim_send(&sim.ranks[2], call(0, OTHER_TAG, 8));
    sim_end();
}
END_TEST

/* Between two receives it looks in vain for a later message from the same sender. */
START_TEST(a_receiver_that_keeps_consuming_gets_no_overdraft)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = 2 * WEFT_MIB;
    sim_begin(&plan);
    sim_receive(receiver, call(1, OTHER_TAG, 8));
    for (int round = 0; round < 3000; round++, sim.now += WEFT_MILLISECOND) {
        flood(&sim.ranks[1], 0, WEFT_KIB);
        poll_everyone();
        sim_progress(receiver, WEFT_CALLER_BLOCKED);
        sim_receive(receiver, call(1, FLOOD_TAG, WEFT_KIB));
        sim_model_check_queues(receiver);
    }
    ck_assert_uint_gt(sim.ranks[1].counters.credit_stalls, 0);
    ck_assert_uint_eq(receiver->counters.overdrafts, 0);
    sim_cancel(receiver, 100);
    sim_end();
}
END_TEST

START_TEST(time_spent_computing_between_polls_earns_no_overdraft)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = 0;
    sim_begin(&plan);
    for (int round = 0; round < 500; round++, sim.now += WEFT_SECOND) {
        flood(&sim.ranks[1], 0, WEFT_KIB);
        poll_everyone();
    }
    ck_assert_uint_lt(receiver->counters.unexpected_bytes, 4 * WEFT_MIB);
    sim_end();
}
END_TEST

START_TEST(a_polled_collective_gets_past_a_flood_as_a_blocked_one_does)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = 0;
    sim_begin(&plan);
    sim_receive(receiver, call(1, -2, 8));
    for (int round = 0; round < 1000; round++, sim.now += 50 * WEFT_MICROSECOND) {
        flood(&sim.ranks[1], 0, 4 * WEFT_KIB);
        poll_everyone();
    }
    ck_assert_uint_gt(receiver->counters.unexpected_bytes, 8 * WEFT_MIB);
    sim_cancel(receiver, 100);
    sim_end();
}
END_TEST

/* The long message stays open, since the lane takes only a few of its packets in a round. */
START_TEST(a_probe_and_a_short_payload_pass_a_long_transfer)
{
    struct sim_plan plan = sim_plain_plan(2);
    struct sim_lane_traits *traits = &plan.traits[WEFT_LANE_SHM];
    traits->packet_limit = traits->fragment_size = WEFT_MIN_PACKET_LIMIT;
    traits->refuse_transfer_percent = 100;
    traits->room = 8;
    plan.settings.unexpected_budget = 0;
    sim_begin(&plan);
    struct sim_rank *sender = &sim.ranks[1];
    for (int count = 0; count < 4; count++) {
        sim_receive(receiver, call(1, -2, SIM_LONGEST_MESSAGE));
        sim_send(sender, call(0, -2, SIM_LONGEST_MESSAGE));
    }
    for (int count = 0; count < 5 * WEFT_FIRST_RTS_CREDIT; count++) {
        sim_send(sender, call(0, FLOOD_TAG, 8));
    }
    sim_send(sender, call(0, OTHER_TAG, 8));
    for (; !sim_probe(receiver, call(1, OTHER_TAG, 8), false); sim.now += 10 * WEFT_MICROSECOND) {
        poll_everyone();
    }
    uint64_t ended = receiver->receives_ended;
    ck_assert_uint_lt(ended, 4);
    sim_receive(receiver, call(1, OTHER_TAG, 8));
    for (int round = 0; receiver->receives_ended == ended; round++) {
        ck_assert_int_lt(round, 8);
        poll_everyone();
    }
    sim_end();
}
END_TEST

START_TEST(open_sends_neither_hold_up_a_later_one_nor_fill_the_receiver)
{
    enum {
        COUNT = 5 * WEFT_FIRST_RTS_CREDIT
    };
    struct sim_plan plan = sim_plain_plan(2);
    plan.settings.unexpected_budget = 2 * WEFT_MIB;
    sim_begin(&plan);
    for (int count = 0; count < COUNT; count++) {
        sim_send(&sim.ranks[1], call(0, FLOOD_TAG, 20 * WEFT_KIB));
    }
    sim_receive(receiver, call(1, OTHER_TAG, 8));
    sim_send(&sim.ranks[1], call(0, OTHER_TAG, 8));
    for (uint64_t start = sim.now; !is_idle(receiver); sim.now += 10 * WEFT_MICROSECOND) {
        ck_assert_uint_lt(sim.now - start, 2 * WEFT_MILLISECOND);
        poll_everyone();
    }
    ck_assert_uint_eq(receiver->counters.unexpected_messages, COUNT);
    ck_assert_uint_lt(receiver->counters.unexpected_bytes, 3 * WEFT_MIB);
    sim_end();
}
END_TEST

START_TEST(envelopes_do_not_pile_up_in_a_rank_that_computes)
{
    struct sim_plan plan = sim_plain_plan(2);
    plan.helper = true;
    plan.settings.unexpected_budget = 0;
    plan.traits[WEFT_LANE_SHM].eager_limit = 8;
    sim_begin(&plan);
    for (int count = 0; count < 3 * WEFT_FIRST_RTS_CREDIT; count++) {
        sim_send(&sim.ranks[1], call(0, FLOOD_TAG, 16));
        sim_progress(&sim.ranks[1], WEFT_CALLER_POLLING);
        sim_progress(receiver, count % 2 == 0 ? WEFT_CALLER_HELPER : WEFT_CALLER_PASSING);
    }
    ck_assert_uint_eq(receiver->counters.unexpected_messages, WEFT_FIRST_RTS_CREDIT);
    sim_end();
}
END_TEST

static bool has_drained(struct sim_rank *rank)
{
    return weft_engine_drain(rank->engine) && is_idle(rank);
}

START_TEST(ranks_that_end_decline_each_others_sends)
{
    struct sim_plan plan = sim_plain_plan(2);
    sim_begin(&plan);
    for (int round = 0; round < 2; round++) {
        poll_everyone();
        sim_send(&sim.ranks[0], call(1, FLOOD_TAG, SIM_LONGEST_MESSAGE));
        sim_send(&sim.ranks[1], call(0, FLOOD_TAG, SIM_LONGEST_MESSAGE));
    }
    sim_wait("both have drained", has_drained);
    sim_end();
}
END_TEST

/* Rank 1 reaches the receiver through the first lane, and rank 2 through the network. */
static struct sim_plan plan_with_both_lanes(uint64_t event_count)
{
    struct sim_plan plan = sim_plain_plan(3);
    plan.ranks_per_host = 2;
    plan.helper = true;
    plan.settings.progress_event_count = event_count;
    return plan;
}

START_TEST(one_progress_call_handles_at_most_the_event_count)
{
    static const uint64_t counts[] = {1, 4, 63};
    for (size_t index = 0; index < WEFT_COUNT_OF(counts); index++) {
        struct sim_plan plan = plan_with_both_lanes(counts[index]);
        sim_begin(&plan);
        for (int message = 0; message < 128; message++) {
            sim_receive(receiver, call(WEFT_ANY_SOURCE, FLOOD_TAG, 8));
            sim_send(&sim.ranks[1 + message % 2], call(0, FLOOD_TAG, 8));
        }
        ck_assert(sim_progress(receiver, WEFT_CALLER_POLLING));
        ck_assert_uint_eq(receiver->receives_ended, counts[index]);
        sim_end();
    }
}
END_TEST

START_TEST(a_busy_lane_does_not_starve_the_other)
{
    for (int busy = 1; busy <= 2; busy++) {
        struct sim_plan plan = plan_with_both_lanes(4);
        sim_begin(&plan);
        flood(&sim.ranks[busy], 0, 8);
        for (int round = 0; round < 20; round++) {
            exchange(&sim.ranks[3 - busy], 8, 2);
        }
        sim_end();
    }
}
END_TEST

START_TEST(a_spinning_rank_still_hears_a_quiet_network)
{
    struct sim_plan plan = plan_with_both_lanes(4);
    sim_begin(&plan);
    exchange(&sim.ranks[1], 8, 2);
    for (int spin = 0; spin < 10000; spin++) {
        sim_progress(receiver, WEFT_CALLER_SPINNING);
    }
    sim_receive(receiver, call(2, OTHER_TAG, 8));
    sim_send(&sim.ranks[2], call(0, OTHER_TAG, 8));
    for (int spin = 0; !is_idle(receiver); spin++) {
        ck_assert_int_lt(spin, 1000);
        sim_progress(receiver, WEFT_CALLER_SPINNING);
    }
    sim_end();
}
END_TEST

START_TEST(a_long_message_shuts_out_no_other)
{
    struct sim_plan plan = sim_plain_plan(3);
    struct sim_lane_traits *traits = &plan.traits[WEFT_LANE_SHM];
    traits->packet_limit = traits->fragment_size = traits->eager_limit = WEFT_MIN_PACKET_LIMIT;
    traits->refuse_transfer_percent = 100;
    traits->room = 64;
    sim_begin(&plan);
    struct sim_rank *sender = &sim.ranks[1];
    for (int peer = 0; peer <= 2; peer += 2) {
        sim_receive(&sim.ranks[peer], call(1, FLOOD_TAG, SIM_LONGEST_MESSAGE));
        sim_send(sender, call(peer, FLOOD_TAG, SIM_LONGEST_MESSAGE));
    }
    for (int round = 0; round < 4; round++) {
        poll_everyone();
    }
    for (int peer = 0; peer <= 2; peer += 2) {
        sim_receive(&sim.ranks[peer], call(1, OTHER_TAG, 8));
        sim_send(sender, call(peer, OTHER_TAG, 8));
    }
    for (int round = 0; round < 4; round++) {
        poll_everyone();
    }
    for (int peer = 0; peer <= 2; peer += 2) {
        ck_assert_uint_eq(sim.ranks[peer].receives_ended, 1);
        ck_assert(!is_idle(&sim.ranks[peer]));
    }
    sim_end();
}
END_TEST

/* The idle peers' memory is poisoned meanwhile, so the sanitizer reports any look at one. */
START_TEST(a_few_active_peers_among_100000_cost_what_they_would_alone)
{
    enum {
        ACTIVE = 4,
        PEERS = 100000,
        MOST_BYTES_FOR_A_PEER = 640
    };
    static struct weft_peer *peers[PEERS];
    struct sim_plan plan = sim_plain_plan(ACTIVE);
    plan.ranks_per_host = 2;
    sim_begin(&plan);
    size_t bytes_before = allocations.live_bytes;
    for (int number = ACTIVE; number < PEERS; number++) {
        peers[number] = sim_peer(receiver, number);
    }
    ck_assert_uint_lt(allocations.live_bytes - bytes_before, (size_t)PEERS * MOST_BYTES_FOR_A_PEER);
    /* A new peer is linked to the one met last. */
    for (int number = 1; number < ACTIVE; number++) {
        exchange(&sim.ranks[number], 8, 4);
    }
    for (int number = ACTIVE; number < PEERS; number++) {
        ASAN_POISON_MEMORY_REGION(peers[number], malloc_usable_size(peers[number]));
    }
    for (int round = 0; round < 300; round++) {
        exchange(&sim.ranks[1 + round % (ACTIVE - 1)], (size_t)8 << round % 16, 20);
        sim_receive(&sim.ranks[2], call(0, OTHER_TAG, 8));
        sim_send(receiver, call(2, OTHER_TAG, 8));
        struct weft_sleep sleep = {.timeout = WEFT_SECOND};
        weft_engine_prepare_sleep(receiver->engine, WEFT_CALLER_BLOCKED, &sleep);
    }
    for (int number = ACTIVE; number < PEERS; number++) {
        ASAN_UNPOISON_MEMORY_REGION(peers[number], malloc_usable_size(peers[number]));
    }
    sim_end();
}
END_TEST

START_TEST(steady_traffic_leaves_memory_flat)
{
    struct sim_plan plan = plan_with_both_lanes(100);
    sim_begin(&plan);
    size_t after_warming_up = 0;
    for (int round = 0; round < 2000; round++) {
        struct sim_rank *sender = &sim.ranks[1 + round % 2];
        size_t length = (size_t)1 << round / 2 % 18;
        sim_send(sender, call(0, FLOOD_TAG, length));
        exchange(sender, length, 20);
        sim_receive(receiver, call(sender->number, FLOOD_TAG, length));
        poll_until_idle(receiver, 20);
        after_warming_up = round < 100 ? allocations.live_bytes : after_warming_up;
    }
    ck_assert_uint_eq(allocations.live_bytes, after_warming_up);
    sim_end();
}
END_TEST

UNIT_SUITE("scenarios", a_flood_grows_a_polling_receiver_slowly_and_stalls_no_other_sender,
           a_helper_thread_alone_grants_no_overdraft,
           two_blocked_ranks_flood_each_other_and_get_the_last_message_first,
           receiving_returns_credit_without_a_timer, starved_senders_take_turns,
           a_rank_that_waits_for_a_straggler_stays_within_the_budget,
           a_receiver_that_keeps_consuming_gets_no_overdraft,
           time_spent_computing_between_polls_earns_no_overdraft,
           a_polled_collective_gets_past_a_flood_as_a_blocked_one_does,
           a_probe_and_a_short_payload_pass_a_long_transfer,
           open_sends_neither_hold_up_a_later_one_nor_fill_the_receiver,
           envelopes_do_not_pile_up_in_a_rank_that_computes,
           ranks_that_end_decline_each_others_sends,
           one_progress_call_handles_at_most_the_event_count, a_busy_lane_does_not_starve_the_other,
           a_spinning_rank_still_hears_a_quiet_network, a_long_message_shuts_out_no_other,
           a_few_active_peers_among_100000_cost_what_they_would_alone,
           steady_traffic_leaves_memory_flat)
