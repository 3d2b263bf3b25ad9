/* The line that print_counters gives at the end of a job. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "mtl/params/counters.h"

/* The first finding that applies, from the gravest down. */
static const char *hint(const struct weft_counters *counters)
{
    const struct weft_traffic *shm = &counters->sent[WEFT_LANE_SHM];
    uint64_t messages = shm->messages + counters->sent[WEFT_LANE_OFI].messages;
    if (counters->rejected_packets > 0) {
        return "something that is not part of this job sent to its ports";
    }
    if (counters->overdrafts > 0) {
        return "senders ran far ahead of this rank: post receives earlier";
    }
    if (counters->credit_stalls > messages / 100) {
        return "sends often waited for credit: post their receives earlier";
    }
    if (counters->cross_process_bytes == 0 && shm->bytes > WEFT_MIB * shm->messages) {
        return "large messages on this host were copied twice: weft-info shows whether "
               "cross-process copy works";
    }
    if (counters->connection_retries > 1000) {
        return "peers were slow to answer: check the network, or pick one with "
               "mtl_weft_interface_include";
    }
    return "nothing to tune";
}

/* Appends NAME=VALUE unless the value is zero. */
static void append(FILE *line, const char *name, uint64_t value)
{
    if (value != 0) {
        fprintf(line, " %s=%" PRIu64, name, value);
    }
}

static void append_rail(FILE *line, const char *name, size_t rail, uint64_t value)
{
    if (value != 0) {
        fprintf(line, " %s[%zu]=%" PRIu64, name, rail, value);
    }
}

void weft_counters_print(const struct weft_counters *counters, const char *label)
{
    char text[PIPE_BUF] = "";
    FILE *line = fmemopen(text, sizeof(text) - 1, "w");
    if (line == NULL) {
        return;
    }
#define APPEND(name, field, class, description) append(line, #name, counters->field);
    WEFT_COUNTERS(APPEND)
    for (size_t rail = 0; rail < WEFT_MAX_RAILS; rail++) {
        append_rail(line, "rail_messages_sent", rail, counters->rail_sent[rail].messages);
        append_rail(line, "rail_bytes_sent", rail, counters->rail_sent[rail].bytes);
    }
    fclose(line);
    weft_log("%s:%s; hint: %s", label, text[0] != '\0' ? text : " no traffic", hint(counters));
}
