/* When the ofi lane tries a refused send again. */
#include <rdma/fi_errno.h>

#include "lane/ofi/link/retry.h"
#include "unit.h"

static struct weft_ofi_retry retry;

START_TEST(retries_on_a_new_path_are_paced_and_slow_down)
{
    struct weft_ofi_refusal refusal = {.error = FI_ECONNREFUSED, .now = WEFT_SECOND};
    ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_LATER);
    weft_ofi_retry_schedule(&retry, refusal.now, WEFT_MILLISECOND);
    ck_assert_uint_eq(retry.at - refusal.now, WEFT_MILLISECOND);

    refusal = (struct weft_ofi_refusal){.error = FI_EAGAIN, .now = 3 * WEFT_SECOND};
    ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_LATER);
    weft_ofi_retry_schedule(&retry, refusal.now, WEFT_MILLISECOND);
    ck_assert_uint_eq(retry.at - refusal.now, WEFT_SECOND / 2);
    ck_assert_int_eq(retry.error, FI_ECONNREFUSED);
}
END_TEST

START_TEST(a_path_that_has_answered_is_paced_only_if_no_completion_can_help)
{
    struct weft_ofi_refusal refusal = {.error = FI_EAGAIN, .path_has_answered = true};
    for (int attempt = 0; attempt < 8; attempt++) {
        ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_AT_NEXT_POLL);
    }
    ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_LATER);
    refusal.queue_may_be_full = true;
    ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_AT_NEXT_POLL);
}
END_TEST

START_TEST(a_lasting_error_is_not_retried)
{
    struct weft_ofi_refusal refusal = {.error = FI_EINVAL, .path_has_answered = true};
    ck_assert(weft_ofi_retry_note_refusal(&retry, refusal) == WEFT_OFI_RETRY_NEVER);
}
END_TEST

START_TEST(reconnecting_ends_after_five_seconds_or_the_connect_timeout)
{
    ck_assert(!weft_ofi_retry_note_reconnecting(&retry, 4 * WEFT_SECOND, 60 * WEFT_SECOND));
    ck_assert(weft_ofi_retry_note_reconnecting(&retry, 0, 3 * WEFT_SECOND));
    ck_assert(weft_ofi_retry_note_reconnecting(&retry, 2 * WEFT_SECOND, 60 * WEFT_SECOND));
}
END_TEST

UNIT_SUITE("ofi_retry", retries_on_a_new_path_are_paced_and_slow_down,
           a_path_that_has_answered_is_paced_only_if_no_completion_can_help,
           a_lasting_error_is_not_retried,
           reconnecting_ends_after_five_seconds_or_the_connect_timeout)
