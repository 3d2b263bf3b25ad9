/* The simulated lane's offers, gets and zero-copy sends, which it refuses, fails and ends in any
 * order. */
#include <string.h>

#include "lane.h"

/* What a lane holds: an offer, a get or a zero-copy send. */
struct errand {
    struct weft_list link;
    struct sim_link *path;
    struct weft_transfer *transfer;
    struct weft_remote_key remote_key;
    const char *zero_copy;
    void *owner;
    char first_byte; /* of that, as it was at the start */
    uint64_t due;    /* of its event; 0 for an offer that nobody has taken */
    bool is_offer;
    bool get_is_open;
};

static struct errand *begin_errand(struct weft_link *link, struct weft_transfer *transfer,
                                   struct weft_remote_key remote_key)
{
    struct errand *errand = test_allocate(sizeof(*errand));
    *errand =
        (struct errand){.path = path_of(link), .transfer = transfer, .remote_key = remote_key};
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
static struct errand *offer_behind(const struct errand *getting)
{
    struct sim_lane *lane = sim.ranks[getting->path->peer].lanes[getting->path->link.lane->kind];
    if (lane == NULL) {
        return NULL;
    }
    WEFT_LIST_FOR_EACH (entry, &lane->errands) {
        struct errand *errand = WEFT_CONTAINER(entry, struct errand, link);
        if (errand->is_offer && errand->remote_key.key == getting->remote_key.key) {
            SIM_REQUIRE(errand->remote_key.address == getting->remote_key.address,
                        "a remote_key changed");
            return errand;
        }
    }
    sim_fail(__FILE__, __LINE__, "a get of an offer that does not stand");
}

static bool offer(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key *remote_key)
{
    if (sim_chance(lane_of(link->lane)->traits->refuse_transfer_percent)) {
        return false;
    }
    *remote_key = (struct weft_remote_key){++sim.offers, random_next(&sim.random)};
    begin_errand(link, transfer, *remote_key)->is_offer = true;
    return true;
}

static void withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    struct errand *errand = transfer->state;
    SIM_REQUIRE(errand->is_offer && errand->path == path_of(link), "withdrawn, but never offered");
    SIM_REQUIRE(!errand->get_is_open, "an offer was withdrawn during its get");
    end_errand(errand);
}

static bool get(struct weft_link *link, struct weft_transfer *transfer,
                struct weft_remote_key remote_key)
{
    struct sim_lane *lane = lane_of(link->lane);
    if (sim_chance(lane->traits->refuse_transfer_percent)) {
        return false;
    }
    struct errand *errand = begin_errand(link, transfer, remote_key);
    struct errand *offered = offer_behind(errand);
    errand->due = random_due(lane);
    if (offered != NULL) {
        SIM_REQUIRE(transfer->length > 0 && transfer->length <= offered->transfer->length,
                    "a get of %zu bytes from an offer of %zu", transfer->length,
                    offered->transfer->length);
        SIM_REQUIRE(!offered->get_is_open && offered->due == 0, "two gets were made of one offer");
        offered->get_is_open = true;
    }
    return true;
}

void sim_transfers_begin_zero_copy(struct weft_link *link, const struct weft_payload *payload)
{
    struct sim_lane *lane = lane_of(link->lane);
    struct errand *errand = test_allocate(sizeof(*errand));
    const char *bytes = payload->buffer->base + payload->offset;
    *errand = (struct errand){
        .zero_copy = bytes, .owner = payload->owner, .first_byte = *bytes, .due = random_due(lane)};
    weft_list_append(&lane->errands, &errand->link);
    sim.tallies.zero_copies++;
}

/* A send's buffer is freed as it ends, so the sanitizer sees one that ended too soon. */
static void end_zero_copy(struct errand *errand, struct weft_event *event)
{
    SIM_REQUIRE(*errand->zero_copy == errand->first_byte, "a zero-copy buffer was changed");
    *event = (struct weft_event){.kind = WEFT_EVENT_ZERO_COPY_DONE, .owner = errand->owner};
    weft_list_remove(&errand->link);
    free(errand);
}

void sim_transfers_install(struct weft_lane_operations *operations)
{
    operations->offer = offer;
    operations->withdraw = withdraw;
    operations->get = get;
}

static enum weft_event_kind finish_get(struct sim_lane *lane, struct errand *errand)
{
    struct weft_transfer *transfer = errand->transfer;
    struct errand *offered = offer_behind(errand);
    if (offered != NULL) {
        offered->get_is_open = false;
    }
    if (offered == NULL || sim_chance(lane->traits->fail_get_percent)) {
        memset(transfer->base, '?', transfer->length);
        sim.tallies.failed_gets++;
        return WEFT_EVENT_GET_FAILED;
    }
    memcpy(transfer->base, offered->transfer->base, transfer->length);
    if (lane->lane.reports_offer_taken) {
        offered->due = random_due(lane);
    }
    sim.tallies.gets++;
    return WEFT_EVENT_GET_DONE;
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

bool sim_transfers_report(struct sim_lane *lane, struct weft_event *event)
{
    struct errand *errand = due_errand(lane);
    if (errand == NULL) {
        return false;
    }
    if (errand->transfer == NULL) {
        end_zero_copy(errand, event);
        return true;
    }
    *event = (struct weft_event){.link = &errand->path->link, .cookie = errand->transfer->cookie};
    event->kind = errand->is_offer ? WEFT_EVENT_OFFER_TAKEN : finish_get(lane, errand);
    sim_trace("rank %d: transfer event %d", lane->rank->number, event->kind);
    end_errand(errand);
    return true;
}

bool sim_transfers_are_due(const struct sim_lane *lane)
{
    return due_errand(lane) != NULL;
}
