/* Chooses between two ways of doing one job by timing them as they are used. The leader does the
 * work; the other gets a trial now and then, more rarely the more often it has lost. A trial lasts
 * for as long as it shows promise: a way can take twenty turns to move its data into the right
 * caches. */
#ifndef WEFT_CONTEST_H
#define WEFT_CONTEST_H

#include "weft/base.h"

/* Zeroed, it has way 0 in the lead and knows nothing. */
struct weft_contest {
    uint32_t cost;   /* the leader's, smoothed; 0 before its first result */
    uint32_t record; /* the last such cost that was a clear gain on those before */
    uint32_t trial_cost;
    uint32_t trial_record;
    uint16_t picks; /* since the last trial or record */
    uint8_t trial_picks;
    uint8_t trial_results;
    uint8_t setbacks; /* the trial's results in a row that gave no reason to go on */
    uint8_t warming;  /* the leader's results still to ignore after a trial */
    uint8_t losses;   /* rises with each trial that changes nothing */
    bool leader;
};

/* Names the first leader. It has no effect once the contest has begun. */
void weft_contest_suggest(struct weft_contest *contest, bool way);
bool weft_contest_pick(struct weft_contest *contest);
/* Results may come long after their picks. A cost is above zero, in any one unit. */
void weft_contest_record(struct weft_contest *contest, bool way, uint32_t cost);

#endif
