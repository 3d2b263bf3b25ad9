/* Whether a packet should be held so that later ones can share its frame. No I/O.
 *
 * A system call costs as much as a hundred small packets, but holding a packet delays it. So the
 * first packet to a quiet link leaves at once, and those that follow it are held. Time is counted
 * in epochs: each poll and each flush starts a new one. A link's packets in one epoch are a run. */
#ifndef WEFT_OFI_COALESCER_H
#define WEFT_OFI_COALESCER_H

#include "weft/lane.h"

/* Ready for use when zeroed, if epochs start at 1. */
struct weft_ofi_coalescer {
    uint64_t epoch;      /* of the last packet */
    uint64_t run_length; /* non-blocking packets in that epoch */
    uint64_t packets;    /* of any kind in that epoch */
    uint64_t held;       /* of those */
    uint64_t short_run;  /* so many packets of a run are never held */
    uint64_t long_runs;  /* in a row, before that one */
    uint64_t blocking_sent_at;
    int blocking_burst; /* blocking packets in a row that each came right after another */
    bool is_cutting;    /* the message being written */
};

/* Called once for each packet. `is_holding` says that earlier ones are held. Most packets need no
 * time, so the clock is passed in place of its reading. */
bool weft_ofi_coalescer_should_hold(struct weft_ofi_coalescer *coalescer, uint64_t epoch,
                                    enum weft_urgency urgency, bool is_holding,
                                    uint64_t (*read_clock)(void));

/* Once a blocking packet has left. */
static inline void weft_ofi_coalescer_note_blocking_send(struct weft_ofi_coalescer *coalescer,
                                                         uint64_t now)
{
    coalescer->blocking_sent_at = now;
}

/* Whether a long non-blocking message is part of a burst, and so should be cut to fill frames.
 * Called for each of its packets. */
bool weft_ofi_coalescer_should_cut(struct weft_ofi_coalescer *coalescer, uint64_t epoch,
                                   bool is_first_packet);

#endif
