/* What matching costs at depth, in steps (entries and buckets visited) and in memory. */
#include "allocation.h"
#include "match/index.h"
#include "unit.h"

enum {
    MILLION = 1 << 20,
    /* For adding one entry and taking it out again, at any depth. */
    MOST_STEPS = 12,
    WINDOW = 64
};

/* Entry n has source n * source_stride and tag n * tag_stride. */
struct workload {
    enum weft_match_class kind;
    uint32_t source_stride;
    uint32_t tag_stride;
};

static struct weft_matcher matcher;
static struct weft_match_receive receives[MILLION];
static struct weft_match_message messages[MILLION];

static struct weft_match_key envelope_of(struct workload workload, uint32_t number)
{
    return (struct weft_match_key){(int32_t)(number * workload.source_stride & INT32_MAX),
                                   (int32_t)(number * workload.tag_stride & INT32_MAX)};
}

static void add_receive(uint32_t number, struct weft_match_key key)
{
    receives[number].source = key.source;
    receives[number].tag = key.tag;
    weft_match_add_receive(&matcher, &receives[number]);
}

static void add_message(uint32_t number, struct weft_match_key key)
{
    messages[number].source = key.source;
    messages[number].tag = key.tag;
    weft_match_add_message(&matcher, &messages[number]);
}

static void take_receive(uint32_t number, struct weft_match_key key)
{
    UNIT_REQUIRE(weft_match_take_receive(&matcher, key.source, key.tag) == &receives[number],
                 "receive %u was not matched", number);
}

static void take_message(uint32_t number, struct weft_match_key key)
{
    UNIT_REQUIRE(weft_match_take_message(&matcher, key.source, key.tag) == &messages[number],
                 "message %u was not matched", number);
}

static void require_few_steps(const char *what, uint32_t depth)
{
    UNIT_REQUIRE(weft_match_steps >= depth && weft_match_steps <= (uint64_t)MOST_STEPS * depth,
                 "%s at depth %u took %.1f steps each", what, depth,
                 (double)weft_match_steps / depth);
    weft_match_steps = 0;
}

static void match_newest_first(struct workload workload, uint32_t depth)
{
    for (uint32_t number = 0; number < depth; number++) {
        add_receive(number, weft_match_widen(envelope_of(workload, number), workload.kind));
    }
    for (uint32_t number = depth; number-- > 0;) {
        take_receive(number, envelope_of(workload, number));
    }
    require_few_steps("posted receives", depth);
    for (uint32_t number = 0; number < depth; number++) {
        add_message(number, envelope_of(workload, number));
    }
    for (uint32_t number = depth; number-- > 0;) {
        take_message(number, weft_match_widen(envelope_of(workload, number), workload.kind));
    }
    require_few_steps("unexpected messages", depth);
}

static void match_at_every_depth(struct workload workload)
{
    weft_match_init(&matcher);
    for (uint32_t depth = 16; depth <= MILLION; depth *= 16) {
        match_newest_first(workload, depth);
    }
    weft_match_destroy(&matcher);
}

START_TEST(exact_receives_cost_the_same_at_any_depth)
{
    match_at_every_depth((struct workload){WEFT_MATCH_EXACT, 0, 1});
}
END_TEST

START_TEST(any_source_costs_the_same_at_any_depth)
{
    match_at_every_depth((struct workload){WEFT_MATCH_ANY_SOURCE, 1, 1});
}
END_TEST

START_TEST(any_tag_costs_the_same_at_any_depth)
{
    match_at_every_depth((struct workload){WEFT_MATCH_ANY_TAG, 1, 1});
}
END_TEST

/* Such a receive accepts the first message of the program's, so what can stand in its way is other
 * receives, and the messages of collectives. */
START_TEST(any_source_and_tag_costs_the_same_at_any_depth)
{
    const struct weft_match_key anything = {WEFT_ANY_SOURCE, WEFT_ANY_TAG};
    for (uint32_t depth = 16; depth <= MILLION; depth *= 16) {
        uint32_t half = depth / 2;
        weft_match_init(&matcher);
        for (uint32_t number = 0; number < depth; number++) {
            struct weft_match_key blocker = {1, (int32_t)number};
            add_receive(number, number < half ? blocker : anything);
            add_message(number, (struct weft_match_key){0, number < half ? -2 : 7});
        }
        for (uint32_t number = half; number < depth; number++) {
            take_receive(number, (struct weft_match_key){0, 7});
            take_message(number, anything);
        }
        require_few_steps("full wildcards", depth);
        weft_match_destroy(&matcher);
    }
}
END_TEST

START_TEST(no_stride_of_tags_or_sources_defeats_the_hash)
{
    static const uint32_t strides[] = {2, 3, 64, 1000, 4096, 8191, 8192, 8193, 65536, 1 << 19};
    for (size_t index = 0; index < WEFT_COUNT_OF(strides); index++) {
        const struct workload workloads[] = {{WEFT_MATCH_EXACT, 0, strides[index]},
                                             {WEFT_MATCH_EXACT, strides[index], 0},
                                             {WEFT_MATCH_EXACT, strides[index], strides[index]},
                                             {WEFT_MATCH_ANY_SOURCE, 1, strides[index]},
                                             {WEFT_MATCH_ANY_TAG, strides[index], 1}};
        for (size_t choice = 0; choice < WEFT_COUNT_OF(workloads); choice++) {
            weft_match_init(&matcher);
            match_newest_first(workloads[choice], 4096);
            weft_match_destroy(&matcher);
        }
    }
}
END_TEST

/* The other keys fall in every bucket, that of the equal envelopes among them. */
START_TEST(equal_envelopes_do_not_slow_other_keys_or_cancels)
{
    const uint32_t depth = 1 << 16;
    const struct weft_match_key common = {3, 3};
    weft_match_init(&matcher);
    for (uint32_t number = 0; number < depth; number++) {
        add_receive(number, common);
    }
    for (uint32_t tag = 0; tag < 4 * depth; tag++) {
        struct weft_match_key other = {0, (int32_t)tag};
        weft_match_steps = 0;
        UNIT_REQUIRE(weft_match_take_receive(&matcher, other.source, other.tag) == NULL &&
                         (tag == 0 || weft_match_steps <= MOST_STEPS),
                     "a miss on tag %u was slow", tag);
    }
    weft_match_steps = 0;
    for (uint32_t number = depth; number-- > 0;) {
        weft_match_remove_receive(&matcher, &receives[number]);
    }
    require_few_steps("cancels", depth);
    weft_match_destroy(&matcher);
}
END_TEST

static void match_window_in_order(struct workload workload)
{
    for (uint32_t number = 0; number < WINDOW; number++) {
        add_receive(number, envelope_of(workload, number));
        add_message(number, envelope_of(workload, number));
    }
    for (uint32_t number = 0; number < WINDOW; number++) {
        take_receive(number, envelope_of(workload, number));
        take_message(number, envelope_of(workload, number));
    }
}

START_TEST(matching_in_order_takes_one_step_and_no_memory)
{
    weft_match_init(&matcher);
    match_window_in_order((struct workload){WEFT_MATCH_EXACT, 0, 0});
    match_window_in_order((struct workload){WEFT_MATCH_EXACT, 0, 1});
    ck_assert_uint_eq(weft_match_steps, (uint64_t)4 * WINDOW);
    ck_assert_uint_eq(allocations.attempts, 0);
}
END_TEST

START_TEST(indexes_survive_repeated_peaks_and_go_afterwards)
{
    const struct workload workload = {WEFT_MATCH_EXACT, 0, 1};
    const uint32_t depth = 4096;
    weft_match_init(&matcher);
    for (int peak = 0; peak < 20; peak++) {
        match_newest_first(workload, depth);
    }
    ck_assert_uint_eq(allocations.attempts, 2);
    for (uint32_t matched = 0; matched < 2 * depth; matched += WINDOW) {
        match_window_in_order(workload);
    }
    ck_assert_uint_eq(allocations.live_bytes, 0);
    match_newest_first(workload, MILLION / 4);
    ck_assert_uint_eq(allocations.live_bytes, 0);
}
END_TEST

/* Each probe misses, so the queue needs an index all the way up. */
START_TEST(a_growing_queue_is_rarely_indexed_again)
{
    const uint32_t depth = 1 << 16;
    weft_match_init(&matcher);
    for (uint32_t number = 0; number < depth; number++) {
        add_message(number, (struct weft_match_key){0, (int32_t)number});
        UNIT_REQUIRE(weft_match_find_message(&matcher, 1, 0) == NULL, "a probe found a stranger");
    }
    require_few_steps("probes", depth);
    ck_assert_uint_le(allocations.attempts, 8);
    weft_match_destroy(&matcher);
}
END_TEST

UNIT_SUITE("match scale", exact_receives_cost_the_same_at_any_depth,
           any_source_costs_the_same_at_any_depth, any_tag_costs_the_same_at_any_depth,
           any_source_and_tag_costs_the_same_at_any_depth,
           no_stride_of_tags_or_sources_defeats_the_hash,
           equal_envelopes_do_not_slow_other_keys_or_cancels,
           matching_in_order_takes_one_step_and_no_memory,
           indexes_survive_repeated_peaks_and_go_afterwards,
           a_growing_queue_is_rarely_indexed_again)
