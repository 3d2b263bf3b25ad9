/* The records that rank 0 prints for the driver, one JSON object a line. */
#include "bench.h"

#include <stdio.h>

static const char *json_boolean(bool value)
{
    return value ? "true" : "false";
}

void report_sample(const struct trial *trial, const char *metric, double value,
                   double crossing_before, double crossing_after)
{
    if (trial->rank == 0) {
        printf("{\"metric\": \"%s\", \"value\": %.6g, \"lower_bound\": %s, "
               "\"crossing\": [%.0f, %.0f]}\n",
               metric, value, json_boolean(trial->lower_bound), crossing_before, crossing_after);
    }
}

void report_value(const struct trial *trial, const char *metric, double value)
{
    report_sample(trial, metric, value, 0, 0);
}

void report_end(const struct trial *trial, bool data_correct,
                const unsigned long long sent[LANE_COUNT])
{
    if (trial->rank == 0) {
        printf("{\"end\": \"%s:%zu\", \"data_correct\": %s, "
               "\"sent\": {\"self\": %llu, \"shm\": %llu, \"ofi\": %llu}}\n",
               trial->kind->name, trial->size, json_boolean(data_correct), sent[LANE_SELF],
               sent[LANE_SHM], sent[LANE_OFI]);
        (void)fflush(stdout);
    }
}
