/* What MPI promises, in plain lists. The lane tells the model when each envelope leaves and
 * arrives, so there is exactly one right answer to every receive, probe and cancel. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

/* The messages from one rank to another. */
struct route {
    struct weft_list unsent;
    struct weft_list travelling;
    struct sim_message *latest; /* to leave */
    int64_t credit;             /* the sender's, as the packets show it */
    int64_t rts_credit;
};

static struct route routes[SIM_MOST_RANKS][SIM_MOST_RANKS];

static struct sim_message *message_at(struct weft_list *link)
{
    return WEFT_CONTAINER(link, struct sim_message, link);
}

static bool accepts(const struct sim_posting *posting, const struct sim_message *message)
{
    return posting->context == message->context &&
           (posting->source == WEFT_ANY_SOURCE || posting->source == message->sender) &&
           (posting->tag == WEFT_ANY_TAG ? message->tag >= 0 : posting->tag == message->tag);
}

static void match(struct sim_posting *posting, struct sim_message *message)
{
    weft_list_remove(&posting->link);
    weft_list_remove(&message->link);
    posting->message = message;
    message->matched = true;
}

static void arrive(struct sim_message *message)
{
    struct sim_rank *rank = &sim.ranks[message->receiver];
    weft_list_remove(&message->link);
    sim.envelopes_on_their_way--;
    rank->messages_arrived_from[message->sender]++;
    WEFT_LIST_FOR_EACH (link, &rank->postings) {
        struct sim_posting *posting = WEFT_CONTAINER(link, struct sim_posting, link);
        if (accepts(posting, message)) {
            match(posting, message);
            return;
        }
    }
    sim.tallies.unexpected++;
    sim.tallies.early += rank->contexts[message->context] == NULL;
    weft_list_append(&rank->unexpected, &message->link);
}

struct sim_message *sim_model_find(struct sim_rank *rank, const struct sim_posting *wanted)
{
    WEFT_LIST_FOR_EACH (link, &rank->unexpected) {
        if (accepts(wanted, message_at(link))) {
            return message_at(link);
        }
    }
    return NULL;
}

void sim_model_post(struct sim_rank *rank, struct sim_posting *posting)
{
    struct sim_message *message = sim_model_find(rank, posting);
    weft_list_append(&rank->postings, &posting->link);
    if (message != NULL) {
        match(posting, message);
    }
}

struct sim_message *sim_model_send(struct sim_message message)
{
    struct sim_message *kept = test_allocate(sizeof(*kept));
    *kept = message;
    weft_list_append(&sim.messages, &kept->every);
    weft_list_append(&routes[message.sender][message.receiver].unsent, &kept->link);
    sim.envelopes_on_their_way++;
    sim.tallies.messages++;
    return kept;
}

void sim_model_loop_back(struct sim_message *message)
{
    sim.tallies.to_self++;
    sim.ranks[message->sender].bytes_to_self += message->length + 2 * (size_t)WEFT_ENVELOPE_COST;
    arrive(message);
}

static bool has_envelope(struct weft_header header)
{
    return header.kind == WEFT_PACKET_EAGER || header.kind == WEFT_PACKET_FIRST ||
           header.kind == WEFT_PACKET_RTS || header.kind == WEFT_PACKET_DEFERRED;
}

static struct sim_message *envelope_left(struct route *route, struct weft_header header,
                                         size_t pushed)
{
    if (header.kind == WEFT_PACKET_EAGER || header.kind == WEFT_PACKET_FIRST) {
        route->credit -= (int64_t)(pushed + WEFT_ENVELOPE_COST);
    } else {
        route->rts_credit--;
    }
    SIM_REQUIRE(route->credit >= 0 && route->rts_credit >= 0, "an envelope left without credit");
    SIM_REQUIRE(!weft_list_is_empty(&route->unsent), "an envelope left that nobody sent");
    struct sim_message *message = message_at(route->unsent.next);
    SIM_REQUIRE(header.source == message->sender && header.tag == message->tag &&
                    header.context == sim_context_id(message->context),
                "tag %d left rank %d before the earlier tag %d", header.tag, message->sender,
                message->tag);
    weft_list_remove(&message->link);
    weft_list_append(&route->travelling, &message->link);
    return route->latest = message;
}

/* The newest message between the two that goes by this handle at one end. */
static struct sim_message *find_by_handle(int sender, int receiver, bool of_send, uint64_t handle)
{
    for (struct weft_list *every = sim.messages.previous; every != &sim.messages;
         every = every->previous) {
        struct sim_message *message = WEFT_CONTAINER(every, struct sim_message, every);
        if (message->sender == sender && message->receiver == receiver &&
            (of_send ? message->send_handle : message->receive_handle) == handle) {
            return message;
        }
    }
    sim_fail(__FILE__, __LINE__, "a packet names a handle that its receiver never gave out");
}

static void answer_left(struct sim_message *message, struct weft_cts accept)
{
    message->receive_handle = accept.handle;
    sim.tallies.prefetches += !message->matched && accept.length != 0;
    sim.tallies.declined += message->received && !message->matched;
    SIM_REQUIRE(message->matched || accept.length == 0 || !message->synchronous,
                "the payload of a synchronous send was asked for before it was matched");
}

void sim_model_packet_left(int sender, int receiver, uint64_t number, struct weft_header header,
                           const void *payload, size_t length)
{
    struct route *route = &routes[sender][receiver];
    struct weft_rts start = {0};
    struct weft_cts accept;
    sim_trace("rank %d: packet %d to %d, %zu bytes, credit %u", sender, header.kind, receiver,
              length, header.credit);
    switch (header.kind) {
    case WEFT_PACKET_EAGER:
        envelope_left(route, header, length)->last_packet = number;
        break;
    case WEFT_PACKET_FIRST:
    case WEFT_PACKET_RTS:
    case WEFT_PACKET_DEFERRED:
        memcpy(&start, payload, weft_min(length, sizeof(start)));
        envelope_left(route, header, start.pushed)->last_packet = number;
        route->latest->send_handle = start.handle;
        sim.tallies.deferrals += header.kind == WEFT_PACKET_DEFERRED;
        break;
    case WEFT_PACKET_CUT:
        memcpy(&start, payload, WEFT_RTS_LENGTH);
        route->latest->send_handle = start.handle;
        sim.tallies.cuts++;
        break;
    case WEFT_PACKET_MORE:
        route->latest->last_packet = number;
        break;
    case WEFT_PACKET_CTS:
        memcpy(&accept, payload, sizeof(accept));
        answer_left(find_by_handle(receiver, sender, true, header.handle), accept);
        break;
    case WEFT_PACKET_DATA:
        find_by_handle(sender, receiver, false, header.handle)->last_packet = number;
        break;
    default:
        break;
    }
}

void sim_model_packet_arrived(int sender, int receiver, struct weft_header header)
{
    sim_trace("rank %d: packet %d from %d", receiver, header.kind, sender);
    routes[receiver][sender].credit += header.credit;
    if (header.kind == WEFT_PACKET_CREDIT) {
        routes[receiver][sender].rts_credit += (int64_t)header.rts_credit;
        sim.tallies.rts_grants += header.rts_credit != 0;
    }
    if (has_envelope(header)) {
        arrive(message_at(routes[sender][receiver].travelling.next));
    }
}

bool sim_model_close(struct sim_rank *rank, int context)
{
    WEFT_LIST_FOR_EACH (link, &rank->postings) {
        if (WEFT_CONTAINER(link, struct sim_posting, link)->context == context) {
            return false;
        }
    }
    WEFT_LIST_FOR_EACH (link, &rank->unexpected) {
        const struct sim_message *message = message_at(link);
        if (message->context == context && message->sender == rank->number) {
            return false;
        }
    }
    WEFT_LIST_FOR_EACH (link, &rank->unexpected) {
        if (message_at(link)->context == context) {
            message_at(link)->received = true;
            weft_list_remove(link);
        }
    }
    return true;
}

static uint64_t length_of(const struct weft_list *list)
{
    uint64_t length = 0;
    for (const struct weft_list *link = list->next; link != list; link = link->next) {
        length++;
    }
    return length;
}

/* Memory is the budget, with a first window for each peer where the budget is too small to hold
 * them, and the overdrafts. An overdraft is a window and a batch of prefetches. Each message may
 * take a quarter more than its bytes, and a header. */
static uint64_t most_unexpected_bytes(const struct sim_rank *rank)
{
    const uint64_t header = 256;
    uint64_t buffered = weft_max(sim.plan.traits[WEFT_LANE_SHM].buffered_limit,
                                 sim.plan.traits[WEFT_LANE_OFI].buffered_limit);
    uint64_t payload = sim.plan.settings.unexpected_budget + rank->bytes_to_self +
                       (uint64_t)(sim.plan.ranks - 1) * WEFT_FIRST_CREDIT +
                       rank->counters.overdrafts * (2 * WEFT_FIRST_CREDIT + buffered);
    return payload + payload / 4 + rank->counters.unexpected_messages * header;
}

void sim_model_check_queues(const struct sim_rank *rank)
{
    if (sim_has_failed(rank)) {
        return;
    }
    SIM_REQUIRE(rank->counters.posted_receives == length_of(&rank->postings) &&
                    rank->counters.unexpected_messages ==
                        length_of(&rank->unexpected) + length_of(&rank->claimed),
                "the queues of rank %d are not as long as the model's", rank->number);
    SIM_REQUIRE(rank->counters.unexpected_bytes <= most_unexpected_bytes(rank),
                "rank %d holds more than credit should allow", rank->number);
}

bool sim_model_has_matched_everything(void)
{
    bool matched = sim.envelopes_on_their_way == 0;
    for (int number = 0; number < sim.plan.ranks; number++) {
        const struct sim_rank *rank = &sim.ranks[number];
        matched &= weft_list_is_empty(&rank->unexpected) && weft_list_is_empty(&rank->postings);
    }
    return matched;
}

bool sim_model_has_delivered(int sender)
{
    WEFT_LIST_FOR_EACH (every, &sim.messages) {
        const struct sim_message *message = WEFT_CONTAINER(every, struct sim_message, every);
        if (message->sender == sender && message->receiver != sender && !message->received) {
            return false;
        }
    }
    return true;
}

void sim_model_reset(void)
{
    if (sim.messages.next != NULL) {
        WEFT_LIST_FOR_EACH (every, &sim.messages) {
            free(WEFT_CONTAINER(every, struct sim_message, every));
        }
    }
    weft_list_init(&sim.messages);
    sim.envelopes_on_their_way = 0;
    for (int sender = 0; sender < SIM_MOST_RANKS; sender++) {
        for (int receiver = 0; receiver < SIM_MOST_RANKS; receiver++) {
            routes[sender][receiver].credit = WEFT_FIRST_CREDIT;
            routes[sender][receiver].rts_credit = WEFT_FIRST_RTS_CREDIT;
            weft_list_init(&routes[sender][receiver].unsent);
            weft_list_init(&routes[sender][receiver].travelling);
        }
    }
}
