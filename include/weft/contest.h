/* Chooses between two ways of doing one job by timing them as they are used. The leader does the
 * work; the other gets a trial now and then. Trials are dear, since each also cools the leader's
 * caches. So they come more rarely the more often they are lost, and more rarely still if the other
 * way has never been as cheap as the leader is now.
 *
 * Way 0 is at full speed from its second turn. Way 1 can take a dozen, so its first trial is long.
 */
#ifndef WEFT_CONTEST_H
#define WEFT_CONTEST_H

#include "weft/base.h"

#define WEFT_CONTEST_MEMORY 5

/* What contests over similar jobs tell each other. Zeroed, it has way 0 in the lead. */
struct weft_standings {
    uint32_t least_cost[2]; /* of each way at any verdict; 0 before the first */
    bool leader;            /* of the contest last used, and so the first of a new one */
};

struct weft_results {
    uint32_t latest[WEFT_CONTEST_MEMORY];
    uint64_t count;
};

/* Zeroed, it has not begun. */
struct weft_contest {
    struct weft_results of_leader;
    struct weft_results of_trial;
    uint32_t usual_cost;  /* the leader's, when it last changed clearly */
    uint16_t reign;       /* the leader's results since a verdict or a clear gain */
    uint8_t trial_length; /* 0 between trials */
    uint8_t trial_picks;
    uint8_t doublings; /* of the reign before the next trial */
    bool leader;
    bool has_begun;
};

bool weft_contest_pick(struct weft_contest *contest, struct weft_standings *standings);
/* Results may come long after their picks. A cost is above zero, in one unit for all the contests
 * that share the standings. */
void weft_contest_record(struct weft_contest *contest, struct weft_standings *standings, bool way,
                         uint32_t cost);

#endif
