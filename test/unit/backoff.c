/* The back-off between attempts to reach a peer. */
#include "weft/backoff.h"
#include "unit.h"

static int attempts_in(uint64_t outage, uint64_t least)
{
    int attempts = 0;
    for (uint64_t waited = 0; waited < outage; attempts++) {
        uint64_t interval = weft_backoff_interval(least, waited);
        ck_assert_uint_ge(interval, least);
        waited += interval;
    }
    return attempts;
}

START_TEST(retries_back_off_but_never_stop)
{
    ck_assert_int_le(attempts_in(WEFT_SECOND, 2 * WEFT_MILLISECOND), 30);
    ck_assert_int_le(attempts_in(WEFT_SECOND, 100 * WEFT_MILLISECOND), 10);
    ck_assert_int_ge(attempts_in(300 * WEFT_SECOND, 2 * WEFT_MILLISECOND), 300);
}
END_TEST

UNIT_SUITE("backoff", retries_back_off_but_never_stop)
