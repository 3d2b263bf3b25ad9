/* The ofi lane's decisions about lost data and silent peers. */
#include "lane/ofi/link/health.h"
#include "unit.h"

#define TIMEOUT (10 * WEFT_SECOND)

static struct weft_ofi_health health = {.sent = 3, .awaits_answer = true};
static struct weft_ofi_check_context context = {.connect_timeout = TIMEOUT};

/* Returns whether the PONG proves loss. */
static bool ping(uint32_t acknowledged, bool had_sends_in_flight)
{
    weft_ofi_health_note_ping(&health, had_sends_in_flight);
    weft_ofi_health_note_acknowledgement(&health, acknowledged);
    return weft_ofi_health_note_pong(&health, health.ping_serial);
}

static bool checks_after(uint64_t elapsed)
{
    weft_ofi_health_advance(&health, true, elapsed);
    return weft_ofi_health_should_check(&health, context);
}

START_TEST(a_ping_follows_half_a_second_with_no_acknowledgement)
{
    weft_ofi_health_advance(&health, true, 400 * WEFT_MILLISECOND);
    weft_ofi_health_note_acknowledgement(&health, 1);
    weft_ofi_health_advance(&health, true, 400 * WEFT_MILLISECOND);
    ck_assert(!weft_ofi_health_should_ping(&health));
    weft_ofi_health_advance(&health, true, 100 * WEFT_MILLISECOND);
    ck_assert(weft_ofi_health_should_ping(&health));
    ck_assert(!weft_ofi_health_should_ping(&health));
}
END_TEST

START_TEST(four_missed_acknowledgements_in_a_row_prove_loss)
{
    ck_assert(!ping(2, false) && !ping(2, false) && !ping(2, false));
    ck_assert(!ping(3, false));
    health.sent++;
    ck_assert(!ping(3, false) && !ping(3, false) && !ping(3, false));
    ck_assert(!weft_ofi_health_note_pong(&health, health.ping_serial - 1));
    ck_assert(ping(3, false));
}
END_TEST

START_TEST(a_send_in_flight_is_not_lost)
{
    for (int round = 0; round < 10; round++) {
        ck_assert(!ping(2, true));
    }
}
END_TEST

START_TEST(a_peer_that_passes_checks_is_waited_for_and_checked_less_often)
{
    ck_assert(!checks_after(TIMEOUT - 1) && checks_after(1));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_ANSWERED) ==
              WEFT_OFI_KEEP_WAITING);
    ck_assert(checks_after(TIMEOUT));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_ANSWERED) ==
              WEFT_OFI_UNRESPONSIVE);
    ck_assert(!checks_after(TIMEOUT) && checks_after(TIMEOUT));
}
END_TEST

START_TEST(a_shortage_of_sockets_is_not_blamed_on_the_peer)
{
    ck_assert(checks_after(TIMEOUT));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_NOT_MADE) ==
              WEFT_OFI_KEEP_WAITING);
    ck_assert(!checks_after(TIMEOUT - 1) && checks_after(1));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_FAILED) == WEFT_OFI_UNREACHABLE);
}
END_TEST

START_TEST(a_check_that_starts_early_gets_its_whole_time)
{
    ck_assert(!checks_after(TIMEOUT / 2));
    context.is_ending = true;
    ck_assert(checks_after(0) && checks_after(WEFT_SECOND));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_PENDING) ==
              WEFT_OFI_KEEP_WAITING);
    ck_assert(checks_after(WEFT_SECOND));
    ck_assert(weft_ofi_health_judge_check(&health, WEFT_OFI_CHECK_PENDING) == WEFT_OFI_UNREACHABLE);
}
END_TEST

UNIT_SUITE("ofi_health", a_ping_follows_half_a_second_with_no_acknowledgement,
           four_missed_acknowledgements_in_a_row_prove_loss, a_send_in_flight_is_not_lost,
           a_peer_that_passes_checks_is_waited_for_and_checked_less_often,
           a_shortage_of_sockets_is_not_blamed_on_the_peer,
           a_check_that_starts_early_gets_its_whole_time)
