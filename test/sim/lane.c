/* The simulated lane. It does whatever weft/lane.h allows: it delays, interleaves peers, holds
 * packets back, refuses, ends transfers in any order, fails fetches and breaks. Payloads are
 * unaligned and freed at `release`, so the sanitizer sees an engine that keeps a pointer. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

struct packet {
    struct weft_list link;
    uint64_t due;
    struct weft_header header;
    size_t length;
    bool is_forged; /* and a byte that misaligns the payload */
    char payload[];
};

/* From one rank to another. A packet goes through the three lists in turn. */
struct channel {
    struct weft_list held;
    struct weft_list staged;
    struct weft_list flying;
    uint64_t given;
    uint64_t settled;
    uint64_t delivered;
};

/* A transfer that a lane holds: an offer or a fetch. */
struct errand {
    struct weft_list link;
    struct sim_link *path;
    struct weft_transfer *transfer;
    struct weft_ticket ticket;
    uint64_t due; /* of its event; 0 for an offer that nobody has taken */
    bool is_offer;
    bool being_fetched;
};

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
    struct weft_list lent; /* packets that the engine may read until `release` */
    bool awaits_release;
    bool refused; /* since the last poll */
    struct packet *reserved;
};

static struct channel channels[SIM_MOST_RANKS][SIM_MOST_RANKS];
static uint64_t last_key;

static struct sim_lane *lane_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct sim_lane, lane);
}

static struct sim_link *path_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct sim_link, link);
}

static struct channel *channel_of(struct weft_link *link)
{
    SIM_REQUIRE(path_of(link)->peer < sim.plan.ranks, "the link to an idle peer was used");
    return &channels[lane_of(link->lane)->rank->number][path_of(link)->peer];
}

static bool joins(const struct sim_lane *lane, int peer)
{
    return sim_lane_between(lane->rank->number, peer) == lane->lane.kind;
}

static bool chance(uint64_t percent)
{
    return percent > 0 && random_percent(&sim.random, percent);
}

static uint64_t random_due(const struct sim_lane *lane)
{
    return sim.now + random_below(&sim.random, lane->traits->delay);
}

static void free_all(struct weft_list *list)
{
    WEFT_LIST_FOR_EACH (entry, list) {
        free(entry);
    }
    weft_list_init(list);
}

static enum weft_reach connect_peer(struct weft_lane *base, const struct weft_contact *contact,
                                    struct weft_link **link, struct weft_error *error)
{
    struct sim_lane *lane = lane_of(base);
    int peer = sim_number(contact->name);
    int host = sim_host(peer);
    SIM_REQUIRE(contact->card_length == sizeof(host) &&
                    memcmp(contact->card, &host, sizeof(host)) == 0,
                "the lane was given another card than rank %d published", peer);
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

/* Sending */

static uint64_t move_all(struct weft_list *from, struct weft_list *to)
{
    uint64_t moved = 0;
    WEFT_LIST_FOR_EACH (entry, from) {
        weft_list_remove(entry);
        weft_list_append(to, entry);
        moved++;
    }
    return moved;
}

static bool launch_staged(struct channel *channel)
{
    uint64_t launched = move_all(&channel->staged, &channel->flying);
    channel->settled += launched;
    return launched > 0;
}

static void let_go(struct sim_lane *lane, struct channel *channel)
{
    if (move_all(&channel->held, &channel->staged) > 0 && !chance(lane->traits->stage_percent)) {
        launch_staged(channel);
    }
}

static void *reserve(struct weft_link *link, size_t length)
{
    struct sim_lane *lane = lane_of(link->lane);
    struct channel *channel = channel_of(link);
    SIM_REQUIRE(length <= lane->lane.packet_limit, "a payload of %zu bytes is too long", length);
    SIM_REQUIRE(lane->reserved == NULL, "a reservation was not committed");
    if (channel->given - channel->delivered >= lane->traits->room ||
        chance(lane->traits->refuse_send_percent)) {
        sim.tallies.refused_sends++;
        lane->refused = true;
        return NULL;
    }
    lane->reserved =
        test_allocate(weft_max(sizeof(struct packet), offsetof(struct packet, payload) + length));
    lane->reserved->length = length;
    return lane->reserved->payload;
}

static void commit(struct weft_link *link, struct weft_header header, size_t length,
                   enum weft_urgency urgency)
{
    struct sim_lane *lane = lane_of(link->lane);
    struct channel *channel = channel_of(link);
    struct packet *packet = lane->reserved;
    SIM_REQUIRE(packet != NULL && length <= packet->length, "more was committed than reserved");
    lane->reserved = NULL;
    packet->header = header;
    packet->length = length;
    packet->due = random_due(lane);
    sim_model_packet_left(lane->rank->number, path_of(link)->peer, ++channel->given, header,
                          packet->payload, length);
    weft_list_append(&channel->held, &packet->link);
    uint64_t hold_percent = lane->traits->hold_percent;
    if (lane->lane.is_network && urgency != WEFT_SEND_NOW && chance(hold_percent)) {
        lane->lane.holding = true;
    } else {
        let_go(lane, channel);
    }
}

static bool send_packet(struct weft_link *link, struct weft_header header, const void *payload,
                        size_t length, enum weft_urgency urgency)
{
    void *room = reserve(link, length);
    if (room == NULL) {
        return false;
    }
    if (length > 0) {
        memcpy(room, payload, length);
    }
    commit(link, header, length, urgency);
    return true;
}

static void flush(struct weft_lane *base)
{
    struct sim_lane *lane = lane_of(base);
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        if (joins(lane, peer)) {
            let_go(lane, &channels[lane->rank->number][peer]);
        }
    }
    base->holding = false;
}

static bool is_settled(struct weft_link *link)
{
    return channel_of(link)->settled == channel_of(link)->given;
}

bool sim_lane_has_settled(const struct sim_message *message)
{
    return channels[message->sender][message->receiver].settled >= message->last_packet;
}

void sim_lane_forge(int sender, int receiver, struct weft_header header, const void *payload,
                    size_t length)
{
    struct channel *channel = &channels[sender][receiver];
    struct packet *packet = test_allocate(sizeof(*packet) + length);
    *packet =
        (struct packet){.due = sim.now, .header = header, .length = length, .is_forged = true};
    memcpy(packet->payload, payload, length);
    weft_list_append(&channel->flying, &packet->link);
    channel->given++;
    channel->settled++;
    sim.ranks[receiver].was_lied_to = true;
}

/* Transfers */

static struct errand *begin_errand(struct weft_link *link, struct weft_transfer *transfer,
                                   struct weft_ticket ticket)
{
    struct errand *errand = test_allocate(sizeof(*errand));
    *errand = (struct errand){.path = path_of(link), .transfer = transfer, .ticket = ticket};
    weft_list_append(&lane_of(link->lane)->errands, &errand->link);
    transfer->state = errand;
    return errand;
}

static void end_errand(struct errand *errand)
{
    SIM_REQUIRE(errand->transfer->state == errand, "a transfer was changed while the lane had it");
    weft_list_remove(&errand->link);
    free(errand);
}

/* NULL only if the sender's lane is gone. */
static struct errand *offer_behind(const struct errand *fetching)
{
    struct sim_lane *lane = sim.ranks[fetching->path->peer].lanes[fetching->path->link.lane->kind];
    if (lane == NULL) {
        return NULL;
    }
    WEFT_LIST_FOR_EACH (entry, &lane->errands) {
        struct errand *errand = WEFT_CONTAINER(entry, struct errand, link);
        if (errand->is_offer && errand->ticket.key == fetching->ticket.key) {
            SIM_REQUIRE(errand->ticket.address == fetching->ticket.address, "a ticket changed");
            return errand;
        }
    }
    sim_fail(__FILE__, __LINE__, "a fetch of an offer that does not stand");
}

static bool offer(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_ticket *ticket)
{
    if (chance(lane_of(link->lane)->traits->refuse_transfer_percent)) {
        return false;
    }
    *ticket = (struct weft_ticket){++last_key, random_next(&sim.random)};
    begin_errand(link, transfer, *ticket)->is_offer = true;
    return true;
}

static void withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    struct errand *errand = transfer->state;
    SIM_REQUIRE(errand->is_offer && errand->path == path_of(link), "withdrawn, but never offered");
    SIM_REQUIRE(!errand->being_fetched, "an offer was withdrawn during its fetch");
    end_errand(errand);
}

static bool fetch(struct weft_link *link, struct weft_transfer *transfer, struct weft_ticket ticket)
{
    struct sim_lane *lane = lane_of(link->lane);
    if (chance(lane->traits->refuse_transfer_percent)) {
        return false;
    }
    struct errand *errand = begin_errand(link, transfer, ticket);
    struct errand *offered = offer_behind(errand);
    errand->due = random_due(lane);
    if (offered != NULL) {
        SIM_REQUIRE(transfer->length > 0 && transfer->length <= offered->transfer->length,
                    "a fetch of %zu bytes from an offer of %zu", transfer->length,
                    offered->transfer->length);
        SIM_REQUIRE(!offered->being_fetched && offered->due == 0, "an offer was fetched twice");
        offered->being_fetched = true;
    }
    return true;
}

static enum weft_event_kind finish_fetch(struct sim_lane *lane, struct errand *errand)
{
    struct weft_transfer *transfer = errand->transfer;
    struct errand *offered = offer_behind(errand);
    if (offered != NULL) {
        offered->being_fetched = false;
    }
    if (offered == NULL || chance(lane->traits->fail_fetch_percent)) {
        memset(transfer->base, '?', transfer->length);
        sim.tallies.failed_fetches++;
        return WEFT_EVENT_FETCH_FAILED;
    }
    memcpy(transfer->base, offered->transfer->base, transfer->length);
    if (lane->lane.reports_offer_taken) {
        offered->due = random_due(lane);
    }
    sim.tallies.fetches++;
    return WEFT_EVENT_FETCHED;
}

/* Polling */

static bool is_due(uint64_t due)
{
    return due != 0 && due <= sim.now;
}

static struct errand *due_errand(const struct sim_lane *lane)
{
    WEFT_LIST_FOR_EACH (entry, &lane->errands) {
        struct errand *errand = WEFT_CONTAINER(entry, struct errand, link);
        if (is_due(errand->due)) {
            return errand;
        }
    }
    return NULL;
}

static struct packet *due_packet(const struct sim_lane *lane, int peer)
{
    struct weft_list *flying = &channels[peer][lane->rank->number].flying;
    if (weft_list_is_empty(flying) || !joins(lane, peer)) {
        return NULL;
    }
    struct packet *packet = WEFT_CONTAINER(flying->next, struct packet, link);
    return is_due(packet->due) ? packet : NULL;
}

static bool report_errand(struct sim_lane *lane, struct weft_event *event)
{
    struct errand *errand = due_errand(lane);
    if (errand == NULL) {
        return false;
    }
    *event = (struct weft_event){.link = &errand->path->link, .cookie = errand->transfer->cookie};
    event->kind = errand->is_offer ? WEFT_EVENT_OFFER_TAKEN : finish_fetch(lane, errand);
    sim_trace("rank %d: transfer event %d", lane->rank->number, event->kind);
    end_errand(errand);
    return true;
}

static bool report_packet(struct sim_lane *lane, int peer, struct weft_event *event)
{
    struct packet *packet = due_packet(lane, peer);
    if (packet == NULL) {
        return false;
    }
    weft_list_remove(&packet->link);
    weft_list_append(&lane->lent, &packet->link);
    channels[peer][lane->rank->number].delivered++;
    struct weft_link *link = lane->links[peer] != NULL
                                 ? &lane->links[peer]->link
                                 : weft_engine_introduce(lane->rank->engine, sim_name(peer));
    if (link == NULL) {
        return false;
    }
    *event = (struct weft_event){.kind = WEFT_EVENT_PACKET,
                                 .length = (uint32_t)packet->length,
                                 .link = link,
                                 .payload = packet->payload,
                                 .header = packet->header};
    if (!packet->is_forged) {
        sim_model_packet_arrived(peer, lane->rank->number, packet->header);
    }
    return true;
}

/* Each peer, and the transfers, has the same chance to come next. */
static bool report_next(struct sim_lane *lane, struct weft_event *event)
{
    int choices = sim.plan.ranks + 1;
    int first = (int)random_below(&sim.random, (uint64_t)choices);
    for (int step = 0; step < choices; step++) {
        int peer = (first + step) % choices;
        if (peer == sim.plan.ranks ? report_errand(lane, event)
                                   : report_packet(lane, peer, event)) {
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
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        if (joins(lane, peer) && !chance(lane->traits->stage_percent / 2) &&
            launch_staged(&channels[lane->rank->number][peer])) {
            *worked = true;
        }
    }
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
    free_all(&lane->lent);
}

static bool has_unsettled(const struct sim_lane *lane)
{
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        const struct channel *channel = &channels[lane->rank->number][peer];
        if (joins(lane, peer) && channel->settled != channel->given) {
            return true;
        }
    }
    return false;
}

static bool has_event(const struct sim_lane *lane)
{
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        if (due_packet(lane, peer) != NULL) {
            return true;
        }
    }
    return due_errand(lane) != NULL || is_due(lane->rank->broken_at);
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
    if (lane->refused || (has_unsettled(lane) && !base->holding)) {
        sleep->timeout = weft_min(sleep->timeout, WEFT_MILLISECOND);
    }
    return has_event(lane) ? WEFT_SLEEP_NOT_YET : WEFT_SLEEP_READY;
}

static bool drain(struct weft_lane *base)
{
    return !has_unsettled(lane_of(base));
}

static void destroy(struct weft_lane *base)
{
    struct sim_lane *lane = lane_of(base);
    WEFT_LIST_FOR_EACH (entry, &lane->every_link) {
        free(WEFT_CONTAINER(entry, struct sim_link, every));
    }
    free_all(&lane->errands);
    free_all(&lane->lent);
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
    weft_list_init(&lane->lent);
    lane->lane = (struct weft_lane){.operations = {.connect = connect_peer,
                                                   .send = send_packet,
                                                   .reserve = reserve,
                                                   .commit = commit,
                                                   .flush = flush,
                                                   .is_settled = is_settled,
                                                   .offer = offer,
                                                   .withdraw = withdraw,
                                                   .fetch = fetch,
                                                   .poll = poll_lane,
                                                   .release = release,
                                                   .prepare_sleep = prepare_sleep,
                                                   .drain = drain,
                                                   .destroy = destroy},
                                    .kind = kind,
                                    .is_network = traits->is_network,
                                    .reports_offer_taken = traits->reports_offer_taken,
                                    .packet_limit = traits->packet_limit,
                                    .fragment_size = traits->fragment_size,
                                    .eager_limit = traits->eager_limit,
                                    .head_start = traits->head_start,
                                    .window = traits->window,
                                    .card = &lane->host,
                                    .card_length = sizeof(lane->host)};
    rank->lanes[kind] = lane;
    return &lane->lane;
}

void sim_lane_reset(void)
{
    for (int sender = 0; sender < SIM_MOST_RANKS; sender++) {
        for (int receiver = 0; receiver < SIM_MOST_RANKS; receiver++) {
            struct channel *channel = &channels[sender][receiver];
            if (channel->given > 0) {
                free_all(&channel->held);
                free_all(&channel->staged);
                free_all(&channel->flying);
            }
            *channel = (struct channel){0};
            weft_list_init(&channel->held);
            weft_list_init(&channel->staged);
            weft_list_init(&channel->flying);
        }
    }
    last_key = 0;
}
