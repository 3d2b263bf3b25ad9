/* When to try again after a provider has refused a send. No I/O and no clock.
 *
 * A provider that connects refuses every send until it has, does not say when that is, and after a
 * failure opens a new connection for the very next send. Each retry may thus be an attempt on the
 * wire, so retries are paced by the clock. */
#ifndef WEFT_OFI_RETRY_H
#define WEFT_OFI_RETRY_H

#include "weft/base.h"

/* Zeroed at first, and again when the provider accepts a send. */
struct weft_ofi_retry {
    int refusals; /* in a row; the count stops once they are paced */
    int error;    /* the last that said more than "try again" */
    uint64_t since;
    uint64_t at;           /* the time of the next attempt; 0 unless attempts are paced */
    uint64_t reconnecting; /* time spent in vain on making a broken connection again */
};

struct weft_ofi_refusal {
    int error; /* a positive FI_ code */
    uint64_t now;
    bool path_has_answered;
    bool queue_may_be_full; /* so that a completion will make room */
};

enum weft_ofi_retry_action {
    WEFT_OFI_RETRY_NEVER,
    WEFT_OFI_RETRY_AT_NEXT_POLL,
    WEFT_OFI_RETRY_LATER /* at a time that weft_ofi_retry_schedule is to set */
};

enum weft_ofi_retry_action weft_ofi_retry_note_refusal(struct weft_ofi_retry *retry,
                                                       struct weft_ofi_refusal refusal);
void weft_ofi_retry_schedule(struct weft_ofi_retry *retry, uint64_t now, uint64_t least_interval);
/* Adds to the time spent reconnecting, and returns whether that is now too long. */
bool weft_ofi_retry_note_reconnecting(struct weft_ofi_retry *retry, uint64_t elapsed,
                                      uint64_t connect_timeout);

#endif
