/* The simulated lane's packets, which it refuses, holds back and delays. Payloads are unaligned and
 * freed at `release`, so the sanitizer sees an engine that keeps a pointer. */
#include <stdio.h>
#include <string.h>

#include "lane.h"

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

static struct channel channels[SIM_MOST_RANKS][SIM_MOST_RANKS];

static struct channel *channel_of(struct weft_link *link)
{
    SIM_REQUIRE(path_of(link)->peer < sim.plan.ranks, "the link to an idle peer was used");
    return &channels[lane_of(link->lane)->rank->number][path_of(link)->peer];
}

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
    if (move_all(&channel->held, &channel->staged) > 0 &&
        !sim_chance(lane->traits->stage_percent)) {
        launch_staged(channel);
    }
}

static struct packet *create_packet(size_t length)
{
    struct packet *packet =
        test_allocate(weft_max(sizeof(struct packet), offsetof(struct packet, payload) + length));
    packet->length = length;
    return packet;
}

static void *reserve(struct weft_link *link, size_t length)
{
    struct sim_lane *lane = lane_of(link->lane);
    struct channel *channel = channel_of(link);
    SIM_REQUIRE(length <= lane->lane.packet_limit, "a payload of %zu bytes is too long", length);
    SIM_REQUIRE(lane->reserved == NULL, "a reservation was not committed");
    if (channel->given - channel->delivered >= lane->traits->room ||
        sim_chance(lane->traits->refuse_send_percent)) {
        sim.tallies.refused_sends++;
        lane->refused = true;
        return NULL;
    }
    lane->reserved = create_packet(length);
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
    if (lane->lane.is_network && urgency != WEFT_SEND_NOW && sim_chance(hold_percent)) {
        lane->lane.holding = true;
    } else {
        let_go(lane, channel);
    }
}

/* Sometimes less than usual, as when a lane fills up a frame. */
static size_t room_for(const struct sim_lane *lane, const struct weft_payload *payload)
{
    size_t room = payload->may_be_cut ? lane->traits->fragment_size : lane->traits->packet_limit;
    if (lane->traits->least_cut != 0 && payload->length >= lane->traits->least_cut &&
        sim_chance(50)) {
        return WEFT_MIN_PACKET_LIMIT + random_below(&sim.random, room - WEFT_MIN_PACKET_LIMIT + 1);
    }
    return room;
}

static enum weft_write_result write_packet(struct weft_link *link, struct weft_header header,
                                           struct weft_payload *payload, enum weft_urgency urgency)
{
    const struct sim_lane *lane = lane_of(link->lane);
    if (!weft_payload_fit(payload, room_for(lane, payload))) {
        return WEFT_WRITE_TOO_LONG;
    }
    size_t length = payload->prefix_length + payload->length;
    char *room = reserve(link, length);
    if (room == NULL) {
        return WEFT_WRITE_NO_ROOM;
    }
    weft_payload_copy(payload, room);
    size_t least = lane->traits->least_zero_copy;
    if (least == 0 || payload->length < least || payload->buffer->stream != NULL) {
        commit(link, header, length, urgency);
        return WEFT_WRITE_COPIED;
    }
    commit(link, header, length, WEFT_SEND_NOW);
    sim_transfers_begin_zero_copy(link, payload);
    return WEFT_WRITE_ZERO_COPY;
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

void sim_packets_install(struct weft_lane_operations *operations)
{
    operations->send = send_packet;
    operations->write = write_packet;
    operations->flush = flush;
    operations->is_settled = is_settled;
}

bool sim_packets_launch(struct sim_lane *lane)
{
    bool launched = false;
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        if (joins(lane, peer) && !sim_chance(lane->traits->stage_percent / 2)) {
            launched |= launch_staged(&channels[lane->rank->number][peer]);
        }
    }
    return launched;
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

static struct weft_link *link_to(struct sim_lane *lane, int peer)
{
    if (lane->links[peer] != NULL) {
        return &lane->links[peer]->link;
    }
    int host = sim_host(peer);
    char label[WEFT_LABEL_SIZE];
    snprintf(label, sizeof(label), "rank %d", peer);
    struct weft_contact contact = {sim_name(peer), label, &host, sizeof(host), false};
    return weft_engine_introduce(lane->rank->engine, &lane->lane, &contact);
}

bool sim_packets_report(struct sim_lane *lane, int peer, struct weft_event *event)
{
    struct packet *packet = due_packet(lane, peer);
    if (packet == NULL) {
        return false;
    }
    weft_list_remove(&packet->link);
    weft_list_append(&lane->in_use, &packet->link);
    channels[peer][lane->rank->number].delivered++;
    struct weft_link *link = link_to(lane, peer);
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

bool sim_packets_are_due(const struct sim_lane *lane)
{
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        if (due_packet(lane, peer) != NULL) {
            return true;
        }
    }
    return false;
}

bool sim_packets_have_settled(const struct sim_lane *lane)
{
    for (int peer = 0; peer < sim.plan.ranks; peer++) {
        const struct channel *channel = &channels[lane->rank->number][peer];
        if (joins(lane, peer) && channel->settled != channel->given) {
            return false;
        }
    }
    return true;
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
}
