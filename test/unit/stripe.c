/* Striping, over simulated rails that deliver their pieces in order at a fixed rate. */
#include "weft/stripe.h"
#include "unit.h"

enum {
    RAILS = 3,
    MOST_PIECES = 64,
    PROBE = 32 * 1024
};

struct rail {
    double rate;
    struct weft_flow flow;
    size_t lengths[MOST_PIECES];
    uint64_t arrivals[MOST_PIECES];
    unsigned asked, delivered;
    uint64_t free_at;
};

static struct rail rails[RAILS];
static int rail_count;
static uint64_t now;

static void ask(struct rail *rail, size_t length)
{
    weft_flow_request(&rail->flow, length, now);
    rail->free_at = weft_max(rail->free_at, now) + (uint64_t)((double)length / rail->rate);
    rail->lengths[rail->asked % MOST_PIECES] = length;
    rail->arrivals[rail->asked++ % MOST_PIECES] = rail->free_at;
}

/* False if nothing is under way. */
static bool deliver_next(void)
{
    struct rail *next = NULL;
    for (struct rail *rail = rails; rail < rails + rail_count; rail++) {
        if (rail->asked != rail->delivered &&
            (next == NULL || rail->arrivals[rail->delivered % MOST_PIECES] <
                                 next->arrivals[next->delivered % MOST_PIECES])) {
            next = rail;
        }
    }
    if (next != NULL) {
        now = next->arrivals[next->delivered % MOST_PIECES];
        weft_flow_deliver(&next->flow, next->lengths[next->delivered++ % MOST_PIECES], now);
    }
    return next != NULL;
}

/* Rates are in Gbit/s; one of 0 ends the list. */
static void set_up(const double *gigabits)
{
    for (rail_count = 0; rail_count < RAILS && gigabits[rail_count] != 0; rail_count++) {
        rails[rail_count] = (struct rail){.rate = gigabits[rail_count] / 8};
    }
    for (struct rail *rail = rails; rail < rails + rail_count; rail++) {
        while (!weft_flow_is_measured(&rail->flow)) {
            ask(rail, PROBE);
            deliver_next();
        }
    }
}

/* Returns the Gbit/s of messages that are all waiting at once. */
static double move(size_t size, int messages)
{
    const struct weft_flow *flows[RAILS] = {&rails[0].flow, &rails[1].flow, &rails[2].flow};
    uint64_t start = now;
    for (int message = 0; message < messages; message++) {
        for (size_t remaining = size; remaining != 0;) {
            struct weft_piece piece = weft_stripe_next(flows, rail_count, remaining);
            UNIT_REQUIRE(piece.length <= remaining, "a piece is longer than its message");
            if (piece.length != 0) {
                ask(&rails[piece.flow], piece.length);
                remaining -= piece.length;
            } else {
                UNIT_REQUIRE(deliver_next(), "nothing is asked for and nothing is under way");
            }
        }
    }
    while (deliver_next()) {
    }
    return 8.0 * (double)size * messages / (double)(now - start);
}

START_TEST(unequal_rails_are_filled)
{
    static const double sets[][RAILS] = {{2, 2}, {3, 1}, {1, 3}, {2, 1, 1}};
    for (size_t index = 0; index < WEFT_COUNT_OF(sets); index++) {
        set_up(sets[index]);
        ck_assert_double_gt(move(WEFT_MIB, 64), 3.95);
        ck_assert_double_gt(move(WEFT_MIB, 1), 3.8);
        ck_assert_double_gt(move(200 * WEFT_KIB + 1, 1), 3.4);
    }
}
END_TEST

START_TEST(a_slow_rail_never_makes_a_message_slower)
{
    static const double slow_rates[] = {0.001, 0.05, 0.12, 0.13, 0.2, 0.3};
    for (size_t index = 0; index < WEFT_COUNT_OF(slow_rates); index++) {
        set_up((const double[]){slow_rates[index], 1, 0});
        for (size_t size = 1000; size < 64 * WEFT_MIB; size += size / 3) {
            double rate = move(size, 1);
            UNIT_REQUIRE(rate > 0.999, "%zu bytes beside %g: %g", size, slow_rates[index], rate);
        }
    }
}
END_TEST

START_TEST(shares_follow_a_rail_that_slows_down)
{
    set_up((const double[]){2, 2, 0});
    rails[0].rate /= 4;
    move(WEFT_MIB, 128);
    ck_assert_double_gt(move(WEFT_MIB, 1), 2.4);
}
END_TEST

/* A receiver that was off its core finds one piece late, and the others in no time. */
START_TEST(a_late_receiver_drops_no_rail)
{
    set_up((const double[]){0.1, 0.3, 0});
    for (int piece = 0; piece < 13; piece++) {
        weft_flow_request(&rails[1].flow, PROBE, now);
    }
    now += 20 * WEFT_MILLISECOND;
    for (int piece = 0; piece < 13; piece++) {
        now += 10 * WEFT_MICROSECOND;
        weft_flow_deliver(&rails[1].flow, PROBE, now);
    }
    ck_assert(!weft_flow_is_negligible(&rails[0].flow, &rails[1].flow));
}
END_TEST

START_TEST(a_rail_that_is_not_measured_carries_no_message)
{
    set_up((const double[]){1, 100, 0});
    weft_flow_reset(&rails[1].flow);
    unsigned asked = rails[1].asked;
    move(WEFT_MIB, 8);
    ck_assert_uint_eq(rails[1].asked, asked);
}
END_TEST

UNIT_SUITE("stripe", unequal_rails_are_filled, a_slow_rail_never_makes_a_message_slower,
           shares_follow_a_rail_that_slows_down, a_late_receiver_drops_no_rail,
           a_rail_that_is_not_measured_carries_no_message)
