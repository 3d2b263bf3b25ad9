/* Everything a user can tune. Each field is the MCA parameter mtl_weft_FIELD; its unit, range,
 * default and description stand once, in the table in src/policy/settings.c. */
#ifndef WEFT_SETTINGS_H
#define WEFT_SETTINGS_H

#include "weft/base.h"

#define WEFT_MAX_PROGRESS_EVENT_COUNT 4096

enum weft_lane_kind {
    WEFT_LANE_SELF,
    WEFT_LANE_SHM,
    WEFT_LANE_OFI,
    WEFT_LANE_KINDS
};

enum weft_wait_mode {
    WEFT_WAIT_ADAPTIVE,
    WEFT_WAIT_SPIN,
    WEFT_WAIT_BLOCK
};

struct weft_settings {
    uint64_t lanes; /* bit (1 << kind) for each lane named; 0 leaves the choice to Weft */
    /* Comma-separated lists without spaces or empty entries; "" when unset. */
    char *provider_include;
    char *provider_exclude;
    char *interface_include;
    char *interface_exclude;
    uint64_t progress_event_count;
    uint64_t shm_eager_limit;          /* bytes */
    uint64_t ofi_eager_limit;          /* bytes; 0 follows the performance model */
    uint64_t multi_rail_threshold;     /* bytes; 0 follows the performance model */
    uint64_t unexpected_budget;        /* bytes */
    uint64_t coalesce_deadline;        /* microseconds; 0 turns coalescing off */
    uint64_t connection_retry_timeout; /* microseconds */
    uint64_t connect_timeout;          /* seconds */
    uint64_t wait_mode;                /* enum weft_wait_mode */
    uint64_t spin_time;                /* microseconds */
    uint64_t stall_report_time;        /* seconds; 0 never reports */
    uint64_t verbose;
    bool cross_process_copy;
    bool helper_thread;
    bool direct_calls;
    bool print_counters;
};

/* The lists then point at constants: there is nothing to free. */
void weft_settings_set_defaults(struct weft_settings *settings);

#endif
