/* Whether a path has lost data, and whether its peer can still be reached. No I/O and no clock.
 *
 * A provider remakes a broken TCP connection without a word, and without the data that it held. So
 * every frame acknowledges what its sender has received on that path, and a sender that gets no
 * acknowledgement sends PING. PONGs that keep acknowledging too little prove loss. No PONG proves
 * nothing, since the peer may be computing: a liveness check decides that case. */
#ifndef WEFT_OFI_HEALTH_H
#define WEFT_OFI_HEALTH_H

#include "lane/ofi/tcp/liveness.h"
#include "lane/ofi/wire/frame.h"

#define WEFT_OFI_REVIEW_INTERVAL (250 * WEFT_MILLISECOND)

/* Ready for use when zeroed. Its times add up only while this process polls, so that the time that
 * it spends computing is not blamed on the peer. */
struct weft_ofi_health {
    /* These three count RECORDS frames, SAMPLE frames and chunks. */
    uint32_t sent;
    uint32_t acknowledged;
    uint32_t received;

    bool awaits_answer; /* at the last review */
    uint64_t silence;   /* since anything came, or a liveness check ended */
    uint64_t stall;     /* since more was acknowledged, or since the last PING */
    uint32_t ping_serial;
    uint32_t ping_mark;          /* the count that its PONG should acknowledge */
    int missed_acknowledgements; /* PONGs in a row that fell short of their mark */
    int checks_answered;         /* since anything came */
    uint64_t check_began;        /* the silence at which the present liveness check did, or 0 */
};

static inline void weft_ofi_health_note_arrival(struct weft_ofi_health *health)
{
    health->silence = 0;
    health->checks_answered = 0;
}

static inline void weft_ofi_health_note_acknowledgement(struct weft_ofi_health *health,
                                                        uint32_t count)
{
    if (weft_ofi_is_before(health->acknowledged, count)) {
        health->acknowledged = count;
        health->stall = 0;
    }
}

/* Starts a review. Returns how much of the time since the last one was spent waiting. */
uint64_t weft_ofi_health_advance(struct weft_ofi_health *health, bool awaits_answer,
                                 uint64_t elapsed);
uint64_t weft_ofi_health_review_interval(const struct weft_ofi_health *health, bool is_urgent);

/* If it says yes, it starts timing the next PING. */
bool weft_ofi_health_should_ping(struct weft_ofi_health *health);
/* For a PING with the serial number after `ping_serial`. */
void weft_ofi_health_note_ping(struct weft_ofi_health *health, bool had_sends_in_flight);
/* Follows the PONG's acknowledgement. Returns whether data is now known to be lost. */
bool weft_ofi_health_note_pong(struct weft_ofi_health *health, uint32_t serial);

struct weft_ofi_check_context {
    bool is_extra_path; /* it has never answered, though another path of the link has */
    bool is_ending;     /* a peer that has gone would be no failure */
    uint64_t connect_timeout;
};

enum weft_ofi_verdict {
    WEFT_OFI_KEEP_WAITING,
    WEFT_OFI_UNRESPONSIVE, /* it has passed two checks and sent nothing in between */
    WEFT_OFI_UNREACHABLE
};

/* Whether a liveness check should start or go on. If so, its result is to be judged next. */
bool weft_ofi_health_should_check(struct weft_ofi_health *health,
                                  struct weft_ofi_check_context context);
enum weft_ofi_verdict weft_ofi_health_judge_check(struct weft_ofi_health *health,
                                                  enum weft_ofi_check_result result);
/* Whether a working path would have answered the present check by now. */
bool weft_ofi_health_check_is_overdue(const struct weft_ofi_health *health);

#endif
