/* The simulated lane's offers, fetches and loans, which it refuses, fails and ends in any order. */
#include <string.h>

#include "lane.h"

/* What a lane holds: an offer, a fetch or a loan. */
struct errand {
    struct weft_list link;
    struct sim_link *path;
    struct weft_transfer *transfer;
    struct weft_ticket ticket;
    struct weft_loan loan;
    char first_lent; /* byte of the loan */
    uint64_t due;    /* of its event; 0 for an offer that nobody has taken */
    bool is_offer;
    bool being_fetched;
};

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
    if (sim_chance(lane_of(link->lane)->traits->refuse_transfer_percent)) {
        return false;
    }
    *ticket = (struct weft_ticket){++sim.offers, random_next(&sim.random)};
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
    if (sim_chance(lane->traits->refuse_transfer_percent)) {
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

void sim_transfers_borrow(struct weft_link *link, struct weft_loan loan)
{
    struct sim_lane *lane = lane_of(link->lane);
    struct errand *errand = test_allocate(sizeof(*errand));
    *errand = (struct errand){
        .loan = loan, .first_lent = *(const char *)loan.bytes, .due = random_due(lane)};
    weft_list_append(&lane->errands, &errand->link);
    sim.tallies.loans++;
}

/* A send's buffer is freed as it ends, so the sanitizer sees one that ended too soon. */
static void return_loan(struct errand *errand, struct weft_event *event)
{
    SIM_REQUIRE(*(const char *)errand->loan.bytes == errand->first_lent, "a loan was changed");
    *event = (struct weft_event){.kind = WEFT_EVENT_LOAN_RETURNED, .lender = errand->loan.lender};
    weft_list_remove(&errand->link);
    free(errand);
}

void sim_transfers_install(struct weft_lane_operations *operations)
{
    operations->offer = offer;
    operations->withdraw = withdraw;
    operations->fetch = fetch;
}

static enum weft_event_kind finish_fetch(struct sim_lane *lane, struct errand *errand)
{
    struct weft_transfer *transfer = errand->transfer;
    struct errand *offered = offer_behind(errand);
    if (offered != NULL) {
        offered->being_fetched = false;
    }
    if (offered == NULL || sim_chance(lane->traits->fail_fetch_percent)) {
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
        return_loan(errand, event);
        return true;
    }
    *event = (struct weft_event){.link = &errand->path->link, .cookie = errand->transfer->cookie};
    event->kind = errand->is_offer ? WEFT_EVENT_OFFER_TAKEN : finish_fetch(lane, errand);
    sim_trace("rank %d: transfer event %d", lane->rank->number, event->kind);
    end_errand(errand);
    return true;
}

bool sim_transfers_are_due(const struct sim_lane *lane)
{
    return due_errand(lane) != NULL;
}
