/* When the ofi lane may close a link. */
#include "lane/ofi/link/shutdown.h"
#include "unit.h"

static struct weft_ofi_shutdown state;
static struct weft_ofi_link_activity activity = {.was_used = true};

static enum weft_ofi_shutdown_action step(void)
{
    return weft_ofi_shutdown_step(&state, activity);
}

START_TEST(an_unused_link_closes_at_once)
{
    activity.was_used = false;
    ck_assert(step() == WEFT_OFI_MAY_CLOSE);
}
END_TEST

START_TEST(shutdown_is_sent_once_after_the_last_get_and_the_peers_own_answers_it)
{
    activity.has_open_gets = true;
    ck_assert(step() == WEFT_OFI_STAY_OPEN);
    activity.has_open_gets = false;
    ck_assert(step() == WEFT_OFI_SEND_SHUTDOWN);
    ck_assert(step() == WEFT_OFI_STAY_OPEN);
    weft_ofi_shutdown_note_request(&state, false);
    ck_assert(!weft_ofi_shutdown_should_acknowledge(&state, false));
    ck_assert(step() == WEFT_OFI_MAY_CLOSE);
}
END_TEST

START_TEST(a_shutdown_that_is_still_queued_is_no_answer)
{
    ck_assert(step() == WEFT_OFI_SEND_SHUTDOWN);
    weft_ofi_shutdown_note_request(&state, true);
    ck_assert(weft_ofi_shutdown_should_acknowledge(&state, false));
    ck_assert(step() == WEFT_OFI_STAY_OPEN);
}
END_TEST

START_TEST(the_acknowledgement_waits_for_open_gets)
{
    weft_ofi_shutdown_note_request(&state, false);
    ck_assert(!weft_ofi_shutdown_should_acknowledge(&state, true));
    ck_assert(weft_ofi_shutdown_should_acknowledge(&state, false));
}
END_TEST

START_TEST(lingering_is_timed_from_its_first_start)
{
    struct weft_ofi_linger linger = {0};
    ck_assert(!weft_ofi_linger_is_over(&linger, WEFT_SECOND));
    weft_ofi_linger_start(&linger, WEFT_SECOND);
    ck_assert(!weft_ofi_linger_is_over(&linger, WEFT_SECOND + WEFT_MILLISECOND));
    weft_ofi_linger_start(&linger, 2 * WEFT_SECOND);
    ck_assert(weft_ofi_linger_is_over(&linger, 2 * WEFT_SECOND));
}
END_TEST

UNIT_SUITE("ofi_shutdown", an_unused_link_closes_at_once,
           shutdown_is_sent_once_after_the_last_get_and_the_peers_own_answers_it,
           a_shutdown_that_is_still_queued_is_no_answer, the_acknowledgement_waits_for_open_gets,
           lingering_is_timed_from_its_first_start)
