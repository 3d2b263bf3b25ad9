/* When to try a refused send again. */
#include "lane/ofi/link/retry.h"

#include <errno.h>
#include <rdma/fi_errno.h>

#include "weft/backoff.h"

/* On a path that has answered, a refusal more likely means a full queue than a lost connection. */
#define UNPACED_RETRIES 8
/* A peer that has not seen the old connection end refuses every new one, yet it passes a liveness
 * check. So reconnecting needs a limit of its own. */
#define RECONNECT_TIMEOUT (5 * WEFT_SECOND)

static bool is_transient(int error)
{
    switch (error) {
    case FI_EAGAIN:
    case FI_ECONNREFUSED:
    case FI_ECONNRESET:
    case FI_ECONNABORTED:
    case FI_ENOTCONN:
    case FI_ETIMEDOUT:
    case FI_ENETDOWN:
    case FI_ENETUNREACH:
    case FI_EHOSTDOWN:
    case FI_EHOSTUNREACH:
    case FI_EADDRNOTAVAIL:
    case FI_EACCES:
    case FI_EINTR:
    case EPERM:
        return true;
    default:
        return false;
    }
}

enum weft_ofi_retry_action weft_ofi_retry_note_refusal(struct weft_ofi_retry *retry,
                                                       struct weft_ofi_refusal refusal)
{
    if (!is_transient(refusal.error)) {
        return WEFT_OFI_RETRY_NEVER;
    }
    if (retry->refusals == 0) {
        retry->since = refusal.now;
    }
    if (refusal.error != FI_EAGAIN) {
        retry->error = refusal.error;
    }
    retry->refusals += retry->refusals <= UNPACED_RETRIES;
    bool awaits_room = retry->refusals <= UNPACED_RETRIES || refusal.queue_may_be_full;
    return refusal.path_has_answered && awaits_room ? WEFT_OFI_RETRY_AT_NEXT_POLL
                                                    : WEFT_OFI_RETRY_LATER;
}

void weft_ofi_retry_schedule(struct weft_ofi_retry *retry, uint64_t now, uint64_t least_interval)
{
    retry->at = now + weft_backoff_interval(least_interval, now - retry->since);
}

bool weft_ofi_retry_note_reconnecting(struct weft_ofi_retry *retry, uint64_t elapsed,
                                      uint64_t connect_timeout)
{
    retry->reconnecting += elapsed;
    return retry->reconnecting > weft_min(connect_timeout, RECONNECT_TIMEOUT);
}
