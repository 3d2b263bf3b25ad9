/* Which packets the ofi lane holds. */
#include "lane/ofi/link/coalescer.h"
#include "unit.h"

static struct weft_ofi_coalescer coalescer;
static uint64_t epoch;
static uint64_t now = WEFT_SECOND;

static uint64_t read_clock(void)
{
    return now;
}

/* Sends a run in a new epoch. Returns an 'h' for each packet that is held and an 's' for each that
 * is sent. */
static const char *run(int length, enum weft_urgency urgency, uint64_t gap)
{
    static char fates[16];
    bool is_held = false;
    epoch++;
    for (int index = 0; index < length; index++) {
        now += gap;
        is_held = weft_ofi_coalescer_should_hold(&coalescer, epoch, urgency, is_held, read_clock);
        if (!is_held && urgency == WEFT_SEND_BLOCKING) {
            weft_ofi_coalescer_note_blocking_send(&coalescer, now);
        }
        fates[index] = is_held ? 'h' : 's';
    }
    fates[length] = '\0';
    return fates;
}

START_TEST(the_first_packet_is_held_only_after_two_long_runs)
{
    ck_assert_str_eq(run(8, WEFT_SEND_BY_FLUSH, 0), "shhhhhhh");
    ck_assert_str_eq(run(8, WEFT_SEND_BY_FLUSH, 0), "shhhhhhh");
    ck_assert_str_eq(run(2, WEFT_SEND_BY_FLUSH, 0), "hh");
    ck_assert_str_eq(run(2, WEFT_SEND_BY_FLUSH, 0), "sh");
}
END_TEST

START_TEST(a_run_that_held_one_packet_is_sent_at_once_until_a_long_one)
{
    ck_assert_str_eq(run(2, WEFT_SEND_BY_FLUSH, 0), "sh");
    ck_assert_str_eq(run(2, WEFT_SEND_BY_FLUSH, 0), "ss");
    ck_assert_str_eq(run(8, WEFT_SEND_BY_FLUSH, 0), "sshhhhhh");
    ck_assert_str_eq(run(3, WEFT_SEND_BY_FLUSH, 0), "shh");
}
END_TEST

START_TEST(blocking_sends_are_held_from_the_third_that_comes_quickly)
{
    ck_assert_str_eq(run(5, WEFT_SEND_BLOCKING, WEFT_MICROSECOND), "sshhh");
    ck_assert_str_eq(run(5, WEFT_SEND_BLOCKING, 10 * WEFT_MICROSECOND), "sssss");
}
END_TEST

START_TEST(an_urgent_packet_is_never_held)
{
    ck_assert_str_eq(run(4, WEFT_SEND_NOW, 0), "ssss");
}
END_TEST

START_TEST(a_lone_message_is_not_cut_but_the_next_in_its_epoch_is)
{
    ck_assert(!weft_ofi_coalescer_should_cut(&coalescer, epoch + 1, true));
    run(1, WEFT_SEND_BY_FLUSH, 0);
    ck_assert(!weft_ofi_coalescer_should_cut(&coalescer, epoch, false));
    ck_assert(weft_ofi_coalescer_should_cut(&coalescer, epoch, true));
}
END_TEST

UNIT_SUITE("ofi_coalescer", the_first_packet_is_held_only_after_two_long_runs,
           a_run_that_held_one_packet_is_sent_at_once_until_a_long_one,
           blocking_sends_are_held_from_the_third_that_comes_quickly,
           an_urgent_packet_is_never_held, a_lone_message_is_not_cut_but_the_next_in_its_epoch_is)
