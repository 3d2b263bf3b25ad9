/* Decisions about lost data and silent peers. */
#include "lane/ofi/link/health.h"

#include "weft/backoff.h"

#define SHORTEST_REVIEW_INTERVAL (10 * WEFT_MILLISECOND)
#define PING_AFTER (500 * WEFT_MILLISECOND)
#define PING_AFTER_MISS (100 * WEFT_MILLISECOND)
/* Completions may come out of order, so one PONG that falls short is not proof. */
#define MISSES_FOR_LOSS 4
/* Replaces the connect timeout where giving up on the path would not fail the job. */
#define EARLY_CHECK_AFTER (20 * WEFT_MILLISECOND)
/* Long enough for TCP to repeat a lost SYN. */
#define CHECK_TIMEOUT (1500 * WEFT_MILLISECOND)
#define MOST_DOUBLINGS 12

uint64_t weft_ofi_health_advance(struct weft_ofi_health *health, bool awaits_answer,
                                 uint64_t elapsed)
{
    uint64_t waited = health->awaits_answer && awaits_answer ? elapsed : 0;
    health->awaits_answer = awaits_answer;
    health->silence += waited;
    health->stall += waited;
    if (!awaits_answer) {
        health->silence = 0;
        health->stall = 0;
        health->missed_acknowledgements = 0;
        health->check_began = 0;
    }
    return waited;
}

uint64_t weft_ofi_health_review_interval(const struct weft_ofi_health *health, bool is_urgent)
{
    if (!is_urgent && health->missed_acknowledgements == 0) {
        return WEFT_OFI_REVIEW_INTERVAL;
    }
    return weft_min(weft_backoff_interval(SHORTEST_REVIEW_INTERVAL, health->silence),
                    WEFT_OFI_REVIEW_INTERVAL);
}

bool weft_ofi_health_should_ping(struct weft_ofi_health *health)
{
    if (health->stall < (health->missed_acknowledgements != 0 ? PING_AFTER_MISS : PING_AFTER)) {
        return false;
    }
    health->stall = 0;
    return true;
}

void weft_ofi_health_note_ping(struct weft_ofi_health *health, bool had_sends_in_flight)
{
    health->ping_serial++;
    /* The PING may overtake a send that is in flight, so its PONG need not acknowledge more. */
    health->ping_mark = had_sends_in_flight ? health->acknowledged : health->sent;
}

bool weft_ofi_health_note_pong(struct weft_ofi_health *health, uint32_t serial)
{
    if (serial != health->ping_serial) {
        return false;
    }
    bool falls_short = weft_ofi_is_before(health->acknowledged, health->ping_mark);
    health->missed_acknowledgements = falls_short ? health->missed_acknowledgements + 1 : 0;
    return health->missed_acknowledgements == MISSES_FOR_LOSS;
}

static uint64_t silence_before_check(const struct weft_ofi_health *health,
                                     struct weft_ofi_check_context context)
{
    if (health->checks_answered == 0) {
        return context.is_extra_path || context.is_ending ? EARLY_CHECK_AFTER
                                                          : context.connect_timeout;
    }
    /* Each check stays in a stopped peer's listen queue, and a full queue answers no more. So the
     * time between checks doubles. */
    return (context.is_ending ? WEFT_OFI_REVIEW_INTERVAL : context.connect_timeout)
           << weft_min(health->checks_answered - 1, MOST_DOUBLINGS);
}

bool weft_ofi_health_should_check(struct weft_ofi_health *health,
                                  struct weft_ofi_check_context context)
{
    if (health->silence < silence_before_check(health, context)) {
        health->check_began = 0;
        return false;
    }
    /* The allowed silence shrinks when a link ends or another path answers, so a check's timeout
     * counts from its own start. */
    if (health->check_began == 0 || health->check_began > health->silence) {
        health->check_began = health->silence;
    }
    return true;
}

enum weft_ofi_verdict weft_ofi_health_judge_check(struct weft_ofi_health *health,
                                                  enum weft_ofi_check_result result)
{
    if (result == WEFT_OFI_CHECK_PENDING) {
        return health->silence >= health->check_began + CHECK_TIMEOUT ? WEFT_OFI_UNREACHABLE
                                                                      : WEFT_OFI_KEEP_WAITING;
    }
    health->check_began = 0;
    if (result == WEFT_OFI_CHECK_FAILED) {
        return WEFT_OFI_UNREACHABLE;
    }
    health->silence = 0;
    return result == WEFT_OFI_CHECK_ANSWERED && ++health->checks_answered > 1
               ? WEFT_OFI_UNRESPONSIVE
               : WEFT_OFI_KEEP_WAITING;
}

bool weft_ofi_health_check_is_overdue(const struct weft_ofi_health *health)
{
    return health->silence >= health->check_began + EARLY_CHECK_AFTER;
}
