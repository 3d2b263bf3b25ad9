/* What Weft counts. Each entry is the MPI_T performance variable mtl_weft_NAME. Counters change
 * only inside the engine's lock. */
#ifndef WEFT_COUNTERS_H
#define WEFT_COUNTERS_H

#include "weft/settings.h"

#define WEFT_MAX_RAILS 8

/* ENTRY(name, field, class, description). A LEVEL rises and falls; a COUNTER only rises. */
#define WEFT_COUNTERS(ENTRY)                                                                       \
    ENTRY(self_messages_sent, sent[WEFT_LANE_SELF].messages, COUNTER, "Messages sent to self")     \
    ENTRY(self_bytes_sent, sent[WEFT_LANE_SELF].bytes, COUNTER, "Bytes sent to self")              \
    ENTRY(shm_messages_sent, sent[WEFT_LANE_SHM].messages, COUNTER, "Messages sent on shm")        \
    ENTRY(shm_bytes_sent, sent[WEFT_LANE_SHM].bytes, COUNTER, "Bytes sent on shm")                 \
    ENTRY(ofi_messages_sent, sent[WEFT_LANE_OFI].messages, COUNTER, "Messages sent on ofi")        \
    ENTRY(ofi_bytes_sent, sent[WEFT_LANE_OFI].bytes, COUNTER, "Bytes sent on ofi")                 \
    ENTRY(posted_receives, posted_receives, LEVEL, "Receives waiting for a message")               \
    ENTRY(unexpected_messages, unexpected_messages, LEVEL, "Messages waiting for a receive")       \
    ENTRY(unexpected_bytes, unexpected_bytes, LEVEL, "Memory that unexpected messages hold")       \
    ENTRY(credit_stalls, credit_stalls, COUNTER, "Times a send had to wait for credit")            \
    ENTRY(overdrafts, overdrafts, COUNTER, "Grants of credit beyond the budget")                   \
    ENTRY(cross_process_bytes, cross_process_bytes, COUNTER, "Bytes copied between processes")     \
    ENTRY(coalesced_packets, coalesced_packets, COUNTER, "Packets that shared a libfabric send")   \
    ENTRY(connection_retries, connection_retries, COUNTER, "Repeated attempts to reach a peer")    \
    ENTRY(rejected_packets, rejected_packets, COUNTER, "Packets dropped as foreign or malformed")  \
    ENTRY(sleeps, sleeps, COUNTER, "Times a blocked thread went to sleep")

struct weft_traffic {
    uint64_t messages;
    uint64_t bytes;
};

struct weft_counters {
    struct weft_traffic sent[WEFT_LANE_KINDS];
    struct weft_traffic rail_sent[WEFT_MAX_RAILS]; /* libfabric sends; published as arrays */
    uint64_t posted_receives;
    uint64_t unexpected_messages;
    uint64_t unexpected_bytes;
    uint64_t credit_stalls;
    uint64_t overdrafts;
    uint64_t cross_process_bytes;
    uint64_t coalesced_packets;
    uint64_t connection_retries;
    uint64_t rejected_packets;
    uint64_t sleeps;
};

#endif
