/* Draws a job from the seed.
 *
 * Messages are drawn in one order for the whole job, and each rank starts its sends and receives in
 * that order. So the program cannot deadlock, and each receive has one right message. */
#include "job.h"

#define CHOOSE(...)                                                                                \
    ((const uint64_t[]){__VA_ARGS__}[below(sizeof((const uint64_t[]){__VA_ARGS__}) / 8)])

static const struct personality personalities[] = {
    {"net", true, false, SIZE_MAX, 1024},
    {"tcp", true, true, SIZE_MAX, 1024},
    {"verbs;ofi_rxm", false, true, 64 * WEFT_KIB, 24},
};

static void plan_network(struct plan *plan)
{
    plan->ranks = 2 + (int)below(MOST_RANKS - 1);
    plan->rails = plan->accident == DEAD_RAIL ? 2 + (int)below(2) : 1 + (int)below(MOST_RAILS);
    plan->dead_rail = plan->accident == DEAD_RAIL ? (int)below(plan->rails) : -1;
    bool needs_tcp = plan->accident == RESET || plan->accident == SHORTAGE;
    plan->provider = personalities[below(needs_tcp ? 2 : 3)];
    for (int rail = 0; rail < plan->rails; rail++) {
        plan->megabits[rail] = CHOOSE(100, 1000, 10000, 10000, 100000);
        plan->delays[rail] = CHOOSE(2, 10, 100, 2000) * WEFT_MICROSECOND;
    }
    plan->connection_room = CHOOSE(16, 256, 4096) * WEFT_KIB;
    plan->refusal_percent = CHOOSE(0, 0, 5, 30);
    plan->has_bbr = chance(30);
}

static void plan_settings(struct plan *plan)
{
    struct weft_settings *settings = &plan->settings;
    weft_settings_set_defaults(settings);
    settings->progress_event_count = CHOOSE(1, 3, 100, 100);
    settings->ofi_eager_limit = CHOOSE(0, 0, 0, 4 * WEFT_KIB);
    settings->coalesce_deadline = CHOOSE(0, 500, 500, 500);
    settings->connection_retry_timeout = CHOOSE(100, 2000, 20000);
    settings->connect_timeout = 2 + below(3);
    settings->helper_thread = chance(70);
    /* Without TCP, silence counts against a peer exactly if that peer has a helper. */
    if (!plan->provider.is_tcp && plan->accident != NO_ACCIDENT) {
        settings->helper_thread = plan->accident != STOP;
    }
}

static void add_step(int number, struct step step)
{
    struct rank *rank = &job.ranks[number];
    REQUIRE(rank->step_count < MOST_STEPS, "too many steps");
    rank->steps[rank->step_count++] = step;
}

static void add(int rank, enum step_kind kind)
{
    add_step(rank, (struct step){.kind = kind});
}

static void add_to_all_but(int exception, struct step step)
{
    for (int rank = 0; rank < job.plan.ranks; rank++) {
        if (rank != exception) {
            add_step(rank, step);
        }
    }
}

static void add_barrier(void)
{
    add_to_all_but(-1, (struct step){.kind = BARRIER});
}

static void add_messages(struct message message, uint64_t count)
{
    for (; count > 0; count--) {
        message.tag = (int)below(3);
        message.offset = below(LONGEST_MESSAGE - message.length + 1);
        add_step(message.from, (struct step){SEND, message, 0});
        add_step(message.to, (struct step){RECEIVE, message, 0});
        if (message.blocking) {
            add(message.from, WAIT);
        }
    }
}

static int rank_other_than(int rank)
{
    return (rank + 1 + (int)below(job.plan.ranks - 1)) % job.plan.ranks;
}

static void add_random_traffic(int silent_rank)
{
    struct message message = {.from = (int)below(job.plan.ranks)};
    message.to = rank_other_than(message.from);
    message.length = below(CHOOSE(2, 100, 100, 5000, 40000, 150000, 600000, LONGEST_MESSAGE));
    message.synchronous = chance(15);
    message.blocking = chance(30);
    if (message.from == silent_rank || message.to == silent_rank) {
        return;
    }
    add_messages(message, message.length < 150000 && chance(30) ? 1 + below(20) : 1);
    if (chance(30)) {
        add(message.to, WAIT);
    }
    if (chance(25)) {
        uint64_t duration = below(CHOOSE(1, 1, 5, 5, 700, 3000) * WEFT_MILLISECOND);
        add_step(chance(50) ? message.from : message.to,
                 (struct step){.kind = COMPUTE, .duration = duration});
    }
}

/* On a connected link with room, a flush is the last call that a burst needs. */
static void add_flushed_burst(void)
{
    add_messages((struct message){.from = 0, .to = 1, .synchronous = true, .blocking = true}, 1);
    add(1, WAIT);
    add_step(0, (struct step){.kind = IDLE, .duration = WEFT_SECOND});
    add_messages((struct message){.from = 0, .to = 1, .length = 8}, 2 + below(10));
    add(1, WAIT);
    add(0, FREEZE);
    add_to_all_but(0, (struct step){.kind = BARRIER});
}

/* A peer that has never met the victim cannot know that it has ended, so it must report it. */
static void add_sends_to_ended_peer(bool victim_was_silent)
{
    int victim = job.plan.victim;
    struct message message = {
        .from = rank_other_than(victim), .to = victim, .synchronous = victim_was_silent};
    add_to_all_but(victim, (struct step){.kind = BARRIER});
    add_step(message.from, (struct step){SEND, message, 0});
    add(message.from, WAIT);
    add_to_all_but(victim, (struct step){.kind = BARRIER});
}

static void add_exit(void)
{
    struct message message = {.from = job.plan.victim, .to = rank_other_than(job.plan.victim)};
    message.length = below(CHOOSE(100, 40000, 300000));
    add_barrier();
    add_messages(message, 1 + below(10));
    add_to_all_but(-1, (struct step){.kind = WAIT});
    add(message.from, EXIT);
}

/* MPI_Finalize has a barrier before the drain, and an accident is only sure to be reported with
 * one: a rank that is draining takes a failure for the end of its peer. */
static void add_ending(bool victim_was_silent)
{
    const struct plan *plan = &job.plan;
    add_to_all_but(-1, (struct step){.kind = WAIT});
    if (plan->accident == ENDED_PEER) {
        add_sends_to_ended_peer(victim_was_silent);
    } else if (plan->accident == DEAD_RAIL) {
        add_barrier();
        add_to_all_but(-1, (struct step){.kind = IDLE, .duration = 10 * WEFT_SECOND});
        add_barrier();
    } else if (plan->accident == NO_ACCIDENT && chance(40)) {
        add_exit();
    } else if (plan->accident == UNREACHABLE || plan->accident == RESET ||
               (plan->accident == STOP && !plan->provider.is_tcp) || chance(40)) {
        add_barrier();
    }
    add_to_all_but(-1, (struct step){.kind = FINALIZE});
}

void plan_job(void)
{
    struct plan *plan = &job.plan;
    plan->accident = chance(20) ? NO_ACCIDENT : (enum accident)below(ACCIDENTS);
    plan_network(plan);
    plan_settings(plan);
    plan->victim = (int)below(plan->ranks);
    uint64_t rounds = 1 + below(20);
    plan->accident_after = chance(20) ? 0 : below(8 * rounds);
    if (plan->accident == NO_ACCIDENT && plan->refusal_percent == 0) {
        add_flushed_burst();
    } else if (plan->accident != ENDED_PEER && chance(20)) {
        plan->settings.unexpected_budget = CHOOSE(0, 64 * WEFT_KIB);
    }
    bool victim_is_silent = plan->accident == ENDED_PEER && chance(50);
    for (; rounds > 0; rounds--) {
        add_random_traffic(victim_is_silent ? plan->victim : -1);
    }
    add_ending(victim_is_silent);
}
