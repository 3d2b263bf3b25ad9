/* Connections, and the messages in them. */
#include "network.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

/* A lane cannot tell a lost connection from a full queue, so it may retry a few times at once. */
#define MOST_HASTY_RETRIES 16

struct parcel {
    struct weft_list entry;
    struct request send;
    uint64_t arrives_at;
    char bytes[];
};

struct endpoint endpoints[MOST_RANKS][MOST_RAILS];
static struct endpoint *last_writer;
static int last_reader;

struct sockaddr_in network_address(int rank, int rail)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons(4000),
                                .sin_addr = {htonl(10 << 24 | rail << 8 | (rank + 1))}};
}

struct endpoint *network_find(const void *address)
{
    struct sockaddr_in copy;
    memcpy(&copy, address, sizeof(copy));
    uint32_t ip = ntohl(copy.sin_addr.s_addr);
    uint32_t rank = (ip & 0xff) - 1;
    uint32_t rail = (ip >> 8) - (10 << 16);
    REQUIRE(rank < MOST_RANKS && rail < MOST_RAILS, "an address that no rank has");
    return &endpoints[rank][rail];
}

const char *network_interface(int rail)
{
    static const char *const names[MOST_RAILS] = {"sim0", "sim1", "sim2"};
    return names[rail];
}

uint64_t network_arrival(const struct endpoint *target)
{
    const struct plan *plan = &job.plan;
    bool is_cut_off = plan->accident == UNREACHABLE && job.accident_has_happened &&
                      (target->rank == plan->victim || job.running->number == plan->victim);
    return is_cut_off || target->rail == plan->dead_rail ? NEVER
                                                         : job.now + plan->delays[target->rail];
}

static struct request *request_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct request, entry);
}

static struct request *keep(struct request request)
{
    struct request *copy = malloc(sizeof(*copy));
    *copy = request;
    return copy;
}

/* Both requests and parcels begin with their entry. */
static void free_all(struct weft_list *list)
{
    WEFT_LIST_FOR_EACH (entry, list) {
        free(entry);
    }
    weft_list_init(list);
}

static void complete(struct endpoint *endpoint, struct request *request)
{
    bool jumps = !job.plan.provider.is_tcp && chance(20);
    weft_list_append(jumps ? endpoint->completions.next : &endpoint->completions, &request->entry);
}

static void end_send(struct endpoint *endpoint, struct parcel *parcel, int error)
{
    job.failed_sends += error != 0;
    parcel->send.error = error;
    complete(endpoint, keep(parcel->send));
}

static struct parcel *parcel_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct parcel, entry);
}

static void copy_in(struct parcel *parcel)
{
    char *next = parcel->bytes;
    for (int index = 0; index < 2 && parcel->send.parts[index].iov_len != 0; index++) {
        next = mempcpy(next, parcel->send.parts[index].iov_base, parcel->send.parts[index].iov_len);
    }
}

static bool can_write(const struct channel *channel)
{
    return !weft_list_is_empty(&channel->queued) &&
           channel->unread_bytes < job.plan.connection_room;
}

/* A send's buffer is read as late as possible, so that ASan sees one that was released early. */
static void write_queued(struct endpoint *endpoint, int rank)
{
    struct channel *channel = &endpoint->to[rank];
    int rail = endpoint->rail;
    while (can_write(channel)) {
        struct parcel *parcel = parcel_at(channel->queued.next);
        size_t length = parcel->send.length;
        copy_in(parcel);
        endpoint->wire_free_at =
            weft_max(endpoint->wire_free_at, job.now) + length * 8000 / job.plan.megabits[rail];
        parcel->arrives_at = network_arrival(&endpoints[rank][rail]);
        if (parcel->arrives_at != NEVER) {
            parcel->arrives_at += endpoint->wire_free_at - job.now;
            parcel->arrives_at += job.plan.provider.is_tcp ? 0 : below(4 * job.plan.delays[rail]);
        }
        channel->unread_bytes += length;
        weft_list_move(&channel->written, &parcel->entry);
        end_send(endpoint, parcel, 0);
        job.messages_written++;
        last_writer = endpoint;
        last_reader = rank;
    }
}

static void disconnect(struct endpoint *endpoint, int rank, bool loses_written)
{
    struct channel *channel = &endpoint->to[rank];
    WEFT_LIST_FOR_EACH (entry, &channel->queued) {
        end_send(endpoint, parcel_at(entry), FI_ECANCELED);
    }
    free_all(&channel->queued);
    if (loses_written) {
        free_all(&channel->written);
        channel->unread_bytes = 0;
    }
    channel->call_arrives_at = NEVER;
    channel->connected_at = NEVER;
}

void network_reset(void)
{
    disconnect(last_writer, last_reader, true);
    disconnect(&endpoints[last_reader][last_writer->rail], last_writer->rank, true);
}

void network_open(struct endpoint *endpoint, int rank, int rail)
{
    *endpoint = (struct endpoint){.rank = rank, .rail = rail, .is_open = true};
    weft_list_init(&endpoint->receives);
    weft_list_init(&endpoint->completions);
    for (int peer = 0; peer < MOST_RANKS; peer++) {
        weft_list_init(&endpoint->to[peer].queued);
        weft_list_init(&endpoint->to[peer].written);
        disconnect(endpoint, peer, true);
    }
}

/* A socket that is closed with unread data drops its own. */
void network_close(struct endpoint *endpoint)
{
    for (int rank = 0; rank < job.plan.ranks; rank++) {
        struct endpoint *peer = &endpoints[rank][endpoint->rail];
        bool has_unread = job.plan.provider.is_tcp && peer->to[endpoint->rank].unread_bytes != 0;
        disconnect(endpoint, rank, has_unread || !peer->is_open);
        disconnect(peer, endpoint->rank, true);
    }
    free_all(&endpoint->receives);
    free_all(&endpoint->completions);
    endpoint->is_open = false;
}

static void call(struct channel *channel, const struct endpoint *target)
{
    uint64_t pause = job.plan.settings.connection_retry_timeout * WEFT_MICROSECOND;
    bool is_hasty = job.now - channel->refused_at < pause;
    channel->hasty_retries += is_hasty;
    tallies.paced_retries += !is_hasty && channel->refused_at != 0;
    REQUIRE(channel->hasty_retries <= MOST_HASTY_RETRIES, "retries are not paced");
    channel->refused_at = job.now;
    job.running->tried_dead_rail |= target->rail == job.plan.dead_rail;
    if (target->is_open && channel->connected_at == NEVER) {
        channel->call_arrives_at = weft_min(channel->call_arrives_at, network_arrival(target));
    }
}

static bool refuses(size_t open_requests)
{
    bool is_full = open_requests >= job.plan.provider.queue_size;
    tallies.full_queues += is_full;
    return is_full || chance(job.plan.refusal_percent);
}

ssize_t network_send(struct endpoint *endpoint, int rank, struct request request)
{
    struct channel *channel = &endpoint->to[rank];
    REQUIRE(request.length <= job.plan.provider.longest_message, "a message is too long");
    if (job.now < channel->connected_at) {
        call(channel, &endpoints[rank][endpoint->rail]);
        return -FI_EAGAIN;
    }
    channel->hasty_retries = 0;
    if (refuses(endpoint->open_sends)) {
        return -FI_EAGAIN;
    }
    job_trace("sends %zu bytes to rank %d on rail %d%s", request.length, rank, endpoint->rail,
              request.is_tagged ? ", tagged" : "");
    struct parcel *parcel = malloc(sizeof(*parcel) + request.length);
    parcel->send = request;
    parcel->send.is_send = true;
    endpoint->open_sends++;
    weft_list_append(&channel->queued, &parcel->entry);
    write_queued(endpoint, rank);
    return 0;
}

ssize_t network_receive(struct endpoint *endpoint, struct request request)
{
    if (refuses(endpoint->open_receives)) {
        return -FI_EAGAIN;
    }
    endpoint->open_receives++;
    weft_list_append(&endpoint->receives, &keep(request)->entry);
    return 0;
}

static struct request *find_receive(struct endpoint *endpoint, const struct request *send)
{
    WEFT_LIST_FOR_EACH (entry, &endpoint->receives) {
        struct request *receive = request_at(entry);
        if (receive->is_tagged == send->is_tagged && receive->tag == send->tag) {
            return receive;
        }
    }
    return NULL;
}

/* The one that the endpoint can take soonest, or NULL. */
static struct parcel *next_parcel(struct endpoint *endpoint, struct channel *channel)
{
    const struct personality *provider = &job.plan.provider;
    struct parcel *next = NULL;
    WEFT_LIST_FOR_EACH (entry, &channel->written) {
        struct parcel *parcel = parcel_at(entry);
        bool is_sooner = next == NULL || parcel->arrives_at < next->arrives_at;
        if (is_sooner && find_receive(endpoint, &parcel->send) != NULL) {
            next = parcel;
        }
        bool is_kept = next == NULL && parcel->send.is_tagged && provider->keeps_tagged;
        if (provider->is_tcp && !is_kept) {
            break;
        }
    }
    return next;
}

static void deliver(struct endpoint *endpoint, struct channel *channel, struct parcel *parcel)
{
    struct request *receive = find_receive(endpoint, &parcel->send);
    REQUIRE(parcel->send.length <= receive->length, "a message is longer than its receive");
    receive->length = parcel->send.length;
    memcpy(receive->parts[0].iov_base, parcel->bytes, receive->length);
    tallies.overtakings += &parcel->entry != channel->written.next;
    tallies.tagged_messages_on_later_rails += receive->is_tagged && endpoint->rail != 0;
    channel->unread_bytes -= receive->length;
    weft_list_remove(&receive->entry);
    complete(endpoint, receive);
    weft_list_remove(&parcel->entry);
    free(parcel);
}

void network_progress(struct endpoint *endpoint)
{
    for (int rank = 0; rank < job.plan.ranks; rank++) {
        struct channel *inbound = &endpoints[rank][endpoint->rail].to[endpoint->rank];
        if (inbound->call_arrives_at <= job.now) {
            inbound->call_arrives_at = NEVER;
            inbound->connected_at =
                weft_min(inbound->connected_at, job.now + job.plan.delays[endpoint->rail]);
            endpoint->to[rank].connected_at = job.now;
        }
        write_queued(endpoint, rank);
        struct parcel *parcel = NULL;
        while ((parcel = next_parcel(endpoint, inbound)) != NULL && parcel->arrives_at <= job.now) {
            deliver(endpoint, inbound, parcel);
        }
    }
}

uint64_t network_next_event(struct endpoint *endpoint)
{
    uint64_t next = weft_list_is_empty(&endpoint->completions) ? NEVER : job.now;
    for (int rank = 0; rank < job.plan.ranks; rank++) {
        struct channel *inbound = &endpoints[rank][endpoint->rail].to[endpoint->rank];
        const struct parcel *parcel = next_parcel(endpoint, inbound);
        next = weft_min(next, inbound->call_arrives_at);
        next = weft_min(next, parcel != NULL ? parcel->arrives_at : NEVER);
        next = weft_min(next, can_write(&endpoint->to[rank]) ? job.now : NEVER);
    }
    return next;
}
