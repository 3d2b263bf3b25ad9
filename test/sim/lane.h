/* What the parts of the simulated lane share. Only they include this. */
#ifndef WEFT_SIM_LANE_H
#define WEFT_SIM_LANE_H

#include <stdlib.h>

#include "sim.h"

struct sim_link {
    struct weft_link link;
    struct weft_list every;
    int peer;
};

struct sim_lane {
    struct weft_lane lane;
    struct sim_rank *rank;
    const struct sim_lane_traits *traits;
    int host;
    struct sim_link *links[SIM_MOST_RANKS]; /* other peers are idle, and only in `every_link` */
    struct weft_list every_link;
    struct weft_list errands;
    struct weft_list in_use; /* packets that the engine may read until `release` */
    bool awaits_release;
    bool refused; /* since the last poll */
    struct packet *reserved;
};

static inline struct sim_lane *lane_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct sim_lane, lane);
}

static inline struct sim_link *path_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct sim_link, link);
}

static inline bool joins(const struct sim_lane *lane, int peer)
{
    return sim_lane_between(lane->rank->number, peer) == lane->lane.kind;
}

static inline uint64_t random_due(const struct sim_lane *lane)
{
    return sim.now + random_below(&sim.random, lane->traits->delay);
}

static inline bool is_due(uint64_t due)
{
    return due != 0 && due <= sim.now;
}

static inline void free_all(struct weft_list *list)
{
    WEFT_LIST_FOR_EACH (entry, list) {
        free(entry);
    }
    weft_list_init(list);
}

/* packets.c */

void sim_packets_install(struct weft_lane_operations *operations);
/* Sends on some of the lane's staged packets, and says whether there were any. */
bool sim_packets_launch(struct sim_lane *lane);
/* Delivers the next packet from `peer`, if it is due. */
bool sim_packets_report(struct sim_lane *lane, int peer, struct weft_event *event);
bool sim_packets_are_due(const struct sim_lane *lane);
bool sim_packets_have_settled(const struct sim_lane *lane);

/* transfers.c */

void sim_transfers_install(struct weft_lane_operations *operations);
/* Ends it later, once it has seen that the bytes are still there. */
void sim_transfers_begin_zero_copy(struct weft_link *link, const struct weft_payload *payload);
/* Ends a transfer, if one is due. */
bool sim_transfers_report(struct sim_lane *lane, struct weft_event *event);
bool sim_transfers_are_due(const struct sim_lane *lane);

#endif
