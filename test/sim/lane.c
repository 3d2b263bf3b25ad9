/* The simulated lane, which does whatever weft/lane.h allows. Here it opens, interleaves the events
 * of its packets and transfers, sleeps and breaks. */
#include <string.h>

#include "lane.h"

static enum weft_reach connect_peer(struct weft_lane *base, const struct weft_contact *contact,
                                    struct weft_link **link, struct weft_error *error)
{
    struct sim_lane *lane = lane_of(base);
    int peer = sim_number(contact->name);
    int host = sim_host(peer);
    SIM_REQUIRE(contact->address_length == sizeof(host) &&
                    memcmp(contact->address, &host, sizeof(host)) == 0,
                "the lane was given another address than rank %d published", peer);
    if (!joins(lane, peer)) {
        SIM_REQUIRE(base->kind == WEFT_LANE_SHM, "the first lane was passed over");
        weft_error_set(error, "on another host");
        return WEFT_OUT_OF_REACH;
    }
    struct sim_link *path = test_allocate(sizeof(*path));
    path->link.lane = base;
    path->peer = peer;
    weft_list_append(&lane->every_link, &path->every);
    if (peer < sim.plan.ranks) {
        SIM_REQUIRE(lane->links[peer] == NULL, "a second link to rank %d", peer);
        lane->links[peer] = path;
    }
    *link = &path->link;
    return WEFT_REACHED;
}

/* Each peer, and the transfers, has the same chance to come next. */
static bool report_next(struct sim_lane *lane, struct weft_event *event)
{
    int choices = sim.plan.ranks + 1;
    int first = (int)random_below(&sim.random, (uint64_t)choices);
    for (int step = 0; step < choices; step++) {
        int peer = (first + step) % choices;
        if (peer == sim.plan.ranks ? sim_transfers_report(lane, event)
                                   : sim_packets_report(lane, peer, event)) {
            return true;
        }
    }
    return false;
}

static int poll_lane(struct weft_lane *base, struct weft_event *events, int capacity, bool *worked)
{
    struct sim_lane *lane = lane_of(base);
    SIM_REQUIRE(!lane->awaits_release, "a lane was polled again before its release");
    SIM_REQUIRE(capacity > 0 && lane->rank->events + (uint64_t)capacity <=
                                    sim.plan.settings.progress_event_count,
                "a progress call asked for more events than progress_event_count");
    *worked |= sim_packets_launch(lane);
    lane->refused = false;
    int count = 0;
    while (count < capacity && report_next(lane, &events[count])) {
        count++;
    }
    if (count < capacity && is_due(lane->rank->broken_at)) {
        static const char reason[] = "the simulated network broke";
        events[count++] = (struct weft_event){
            .kind = WEFT_EVENT_BROKEN, .length = sizeof(reason) - 1, .payload = reason};
    }
    lane->rank->events += (uint64_t)count;
    lane->awaits_release = count > 0;
    *worked = *worked || count > 0;
    return count;
}

static void release(struct weft_lane *base)
{
    struct sim_lane *lane = lane_of(base);
    SIM_REQUIRE(lane->awaits_release, "a release with no events before it");
    lane->awaits_release = false;
    free_all(&lane->in_use);
}

static bool has_event(const struct sim_lane *lane)
{
    return sim_packets_are_due(lane) || sim_transfers_are_due(lane) ||
           is_due(lane->rank->broken_at);
}

bool sim_lane_wakes(const struct sim_rank *rank)
{
    for (int kind = 0; kind < WEFT_LANE_KINDS; kind++) {
        if (rank->lanes[kind] != NULL && has_event(rank->lanes[kind])) {
            return true;
        }
    }
    return false;
}

static enum weft_sleep_verdict prepare_sleep(struct weft_lane *base, struct weft_sleep *sleep)
{
    struct sim_lane *lane = lane_of(base);
    if (lane->refused || (!sim_packets_have_settled(lane) && !base->holding)) {
        sleep->timeout = weft_min(sleep->timeout, WEFT_MILLISECOND);
    }
    return has_event(lane) ? WEFT_SLEEP_NOT_YET : WEFT_SLEEP_READY;
}

static bool has_left(struct weft_link *link)
{
    int peer = path_of(link)->peer;
    return peer < sim.plan.ranks && sim.ranks[peer].engine == NULL;
}

static bool drain(struct weft_lane *base)
{
    return sim_packets_have_settled(lane_of(base));
}

static void destroy(struct weft_lane *base)
{
    struct sim_lane *lane = lane_of(base);
    WEFT_LIST_FOR_EACH (entry, &lane->every_link) {
        free(WEFT_CONTAINER(entry, struct sim_link, every));
    }
    free_all(&lane->errands);
    free_all(&lane->in_use);
    free(lane->reserved);
    lane->rank->lanes[base->kind] = NULL;
    free(lane);
}

struct weft_lane *sim_lane_open(struct sim_rank *rank, enum weft_lane_kind kind)
{
    const struct sim_lane_traits *traits = &sim.plan.traits[kind];
    struct sim_lane *lane = test_allocate(sizeof(*lane));
    lane->rank = rank;
    lane->traits = traits;
    lane->host = sim_host(rank->number);
    weft_list_init(&lane->every_link);
    weft_list_init(&lane->errands);
    weft_list_init(&lane->in_use);
    lane->lane = (struct weft_lane){.operations = {.connect = connect_peer,
                                                   .has_left = has_left,
                                                   .poll = poll_lane,
                                                   .release = release,
                                                   .prepare_sleep = prepare_sleep,
                                                   .drain = drain,
                                                   .destroy = destroy},
                                    .kind = kind,
                                    .is_network = traits->is_network,
                                    .reports_offer_taken = traits->reports_offer_taken,
                                    .packet_limit = traits->packet_limit,
                                    .eager_limit = traits->eager_limit,
                                    .buffered_limit = traits->buffered_limit,
                                    .window = traits->window,
                                    .address = &lane->host,
                                    .address_length = sizeof(lane->host)};
    sim_packets_install(&lane->lane.operations);
    sim_transfers_install(&lane->lane.operations);
    rank->lanes[kind] = lane;
    return &lane->lane;
}
