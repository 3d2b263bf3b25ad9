/* The performance model. */
#include "weft/model.h"
#include "unit.h"

static const struct weft_network two_rails = {5500, 3300, 1.25, 2.5, 2};
static const struct weft_network one_rail = {5500, 3300, 1.25, 1.25, 1};

static struct weft_model build(struct weft_network network, size_t eager_limit, size_t threshold)
{
    struct weft_settings settings = {.ofi_eager_limit = eager_limit,
                                     .multi_rail_threshold = threshold};
    return weft_model_build(network, &settings);
}

static double time_of(const struct weft_model *model, enum weft_protocol protocol, size_t size)
{
    return weft_estimate_time(weft_model_estimate(model, protocol, size), size);
}

START_TEST(striping_is_credited_with_one_rail_below_the_threshold)
{
    struct weft_model model = build(two_rails, 0, WEFT_MIB);
    ck_assert_double_eq(weft_model_estimate(&model, WEFT_PROTOCOL_STRIPED, WEFT_MIB - 1).bandwidth,
                        1.25);
    ck_assert_double_eq(weft_model_estimate(&model, WEFT_PROTOCOL_STRIPED, WEFT_MIB).bandwidth,
                        2.5);
}
END_TEST

START_TEST(summing_everywhere_would_choose_the_slower_protocol)
{
    const size_t size = 100 * WEFT_KIB;
    struct weft_model model = build(two_rails, 0, WEFT_MIB);
    struct weft_model summing = model;
    summing.multi_rail_threshold = 0;
    /* It would leave eager for a rendezvous that, on the one rail it really gets, is slower. */
    ck_assert(time_of(&summing, WEFT_PROTOCOL_STRIPED, size) <
              time_of(&summing, WEFT_PROTOCOL_EAGER, size));
    ck_assert(time_of(&model, WEFT_PROTOCOL_STRIPED, size) >
              time_of(&model, WEFT_PROTOCOL_EAGER, size));
    ck_assert_uint_ge(model.eager_limit, size);
    ck_assert_uint_eq(model.eager_limit, build(one_rail, 0, 0).eager_limit);
}
END_TEST

START_TEST(thresholds_follow_the_network)
{
    struct weft_network rdma = {1500, 900, 12.5, 25, 2};
    struct weft_network lopsided = {1500, 900, 12.5, 12.625, 2};
    ck_assert_uint_eq(build(rdma, 0, 0).eager_limit, WEFT_LEAST_EAGER_LIMIT);
    ck_assert_uint_gt(build(one_rail, 0, 0).eager_limit, WEFT_LEAST_EAGER_LIMIT);
    ck_assert_uint_eq(build(one_rail, 0, 4096).multi_rail_threshold, SIZE_MAX);
    ck_assert_uint_gt(build(lopsided, 0, 0).multi_rail_threshold,
                      8 * build(rdma, 0, 0).multi_rail_threshold);
}
END_TEST

START_TEST(settings_override_the_model)
{
    ck_assert_uint_eq(build(two_rails, 1000, 0).eager_limit, 1000);
    ck_assert_uint_eq(build(two_rails, 0, 4096).multi_rail_threshold, 4096);
    ck_assert_uint_eq(build(two_rails, 0, 4096).eager_limit, 4095);
    ck_assert_uint_eq(build(two_rails, 8192, 4096).multi_rail_threshold, 8193);
}
END_TEST

START_TEST(table_covers_every_size_once)
{
    const struct weft_model models[] = {build(one_rail, 0, 0), build(two_rails, 0, 0),
                                        build(two_rails, 0, WEFT_MIB), build(two_rails, 0, 1)};
    const int rows[] = {2, 2, 3, 2};
    for (size_t index = 0; index < WEFT_COUNT_OF(models); index++) {
        struct weft_size_range table[WEFT_PROTOCOLS];
        int count = weft_model_table(&models[index], table);
        ck_assert_int_eq(count, rows[index]);
        for (int row = 0; row < count; row++) {
            ck_assert_uint_eq(table[row].first, row == 0 ? 0 : table[row - 1].last + 1);
        }
        ck_assert_uint_eq(table[count - 1].last, SIZE_MAX);
    }
}
END_TEST

UNIT_SUITE("model", striping_is_credited_with_one_rail_below_the_threshold,
           summing_everywhere_would_choose_the_slower_protocol, thresholds_follow_the_network,
           settings_override_the_model, table_covers_every_size_once)
