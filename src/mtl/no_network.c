/* Stands in for the ofi lane while it is not part of the build. */
#include "weft/lane.h"

struct weft_lane *weft_ofi_open(const struct weft_lane_setup *setup, struct weft_error *error)
{
    (void)setup;
    weft_error_set(error, "this build has no ofi lane. Run the job on one host.");
    return NULL;
}
