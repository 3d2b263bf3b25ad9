/* Which lanes a process opens, and when. */
#ifndef WEFT_MTL_WIREUP_LANES_H
#define WEFT_MTL_WIREUP_LANES_H

#include "weft/base.h"

/* Opens the lanes that the job needs from its start, and publishes their addresses. */
bool weft_lanes_open(struct weft_error *error);
/* Opens the network in a one-host job, if spawn or connect has given it a peer on another host. */
bool weft_lanes_extend(struct weft_error *error);

#endif
