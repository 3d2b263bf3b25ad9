/* Predicts whether more packets will follow. */
#include "lane/ofi/link/coalescer.h"

/* After two runs in a row of 8 or more non-blocking packets, the first of the next is held too.
 * Without this, 8-byte streams and halo exchanges take 1.5-1.7 times as long. */
#define LONG_RUN 8
#define LONG_RUNS_TO_EXPECT_ANOTHER 2

/* Blocking sends are held once this many have each come this soon after the one before.
 * Without this, deep queues of small blocking sends take 65 times as long. */
#define BURST_LENGTH 2
#define BURST_GAP (3 * WEFT_MICROSECOND)

static uint64_t count_long_runs(const struct weft_ofi_coalescer *coalescer)
{
    return coalescer->run_length >= LONG_RUN ? coalescer->long_runs + 1 : 0;
}

static bool expects_more(const struct weft_ofi_coalescer *coalescer, uint64_t epoch)
{
    if (coalescer->epoch != epoch) {
        return count_long_runs(coalescer) >= LONG_RUNS_TO_EXPECT_ANOTHER;
    }
    return coalescer->packets >= coalescer->short_run || coalescer->held != 0;
}

/* A packet that is held alone saves nothing, and its deadline wakes the helper thread. So runs of
 * that length are sent at once until a long one comes. ScaLAPACK and HDF5 gain 3-6%. */
static void learn_short_run(struct weft_ofi_coalescer *coalescer)
{
    if (coalescer->packets >= LONG_RUN) {
        coalescer->short_run = 0;
    } else if (coalescer->held == 1) {
        coalescer->short_run = coalescer->packets;
    }
}

static void start_run(struct weft_ofi_coalescer *coalescer, uint64_t epoch)
{
    learn_short_run(coalescer);
    coalescer->long_runs = count_long_runs(coalescer);
    coalescer->run_length = 0;
    coalescer->packets = 0;
    coalescer->held = 0;
    coalescer->blocking_burst = 0;
    coalescer->epoch = epoch;
}

/* If the program computes after a blocking send, a held packet waits for the whole deadline. So
 * this needs more evidence than non-blocking sends do, which a wait will soon flush. */
static bool continues_blocking_burst(struct weft_ofi_coalescer *coalescer, bool is_holding,
                                     uint64_t (*read_clock)(void))
{
    if (coalescer->blocking_burst < BURST_LENGTH || !is_holding) {
        bool is_close = read_clock() - coalescer->blocking_sent_at < BURST_GAP;
        coalescer->blocking_burst =
            is_close ? (int)weft_min(coalescer->blocking_burst + 1, BURST_LENGTH) : 0;
    }
    return coalescer->blocking_burst == BURST_LENGTH;
}

bool weft_ofi_coalescer_should_hold(struct weft_ofi_coalescer *coalescer, uint64_t epoch,
                                    enum weft_urgency urgency, bool is_holding,
                                    uint64_t (*read_clock)(void))
{
    bool is_first = coalescer->epoch != epoch;
    bool more_will_follow = expects_more(coalescer, epoch);
    if (is_first) {
        start_run(coalescer, epoch);
    }
    bool holds = urgency == WEFT_SEND_BY_FLUSH ||
                 (urgency == WEFT_SEND_BLOCKING && !is_first &&
                  continues_blocking_burst(coalescer, is_holding, read_clock));
    holds = holds && more_will_follow;
    coalescer->packets++;
    coalescer->run_length += urgency == WEFT_SEND_BY_FLUSH;
    coalescer->held += holds;
    return holds;
}

/* The first packet decides for all, or a lone message would look like a burst from its second. */
bool weft_ofi_coalescer_should_cut(struct weft_ofi_coalescer *coalescer, uint64_t epoch,
                                   bool is_first_packet)
{
    if (is_first_packet) {
        coalescer->is_cutting = expects_more(coalescer, epoch);
    }
    return coalescer->is_cutting;
}
