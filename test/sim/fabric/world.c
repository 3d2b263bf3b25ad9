/* Runs a job: gives turns to the ranks, brings on the accident and judges what the ranks log. */
#include <stdio.h>
#include <string.h>

#include "network.h"
#include "unit/allocation.h"

#define LONGEST_JOB (120 * WEFT_SECOND)
#define LONGEST_NAP (4 * WEFT_MILLISECOND)
#define MOST_EMPTY_TURNS 200

struct job job;
struct tallies tallies;

static uint64_t connect_timeout(void)
{
    return job.plan.settings.connect_timeout * WEFT_SECOND;
}

static void judge_warning(const char *text)
{
    const struct plan *plan = &job.plan;
    int count = ++job.running->warnings;
    if (plan->accident == UNREACHABLE && job.accident_has_happened) {
        /* Paths that had not yet answered look like dead rails, before the error comes. */
        REQUIRE(count <= plan->rails, "more warnings than rails: %s", text);
    } else if (strstr(text, "mtl_weft_interface_exclude") != NULL) {
        REQUIRE(plan->accident == DEAD_RAIL && strstr(text, network_interface(plan->dead_rail)),
                "a sound rail was left out: %s", text);
        REQUIRE(count == 1, "a second warning: %s", text);
        tallies.rails_left_out++;
    } else {
        REQUIRE((plan->accident == STOP || plan->accident == SHORTAGE) && count == 1,
                "a warning too many: %s", text);
        tallies.stopped_peers_warned_of++;
    }
}

void world_judge_log(const char *text)
{
    job_trace("logs: %s", text);
    if (strstr(text, "warning") != NULL) {
        judge_warning(text);
        return;
    }
    enum accident accident = job.accident_has_happened ? job.plan.accident : NO_ACCIDENT;
    REQUIRE(accident == UNREACHABLE || accident == RESET || accident == ENDED_PEER,
            "an error with no cause: %s", text);
    REQUIRE(accident != UNREACHABLE || job.now >= connect_timeout(), "an early error: %s", text);
    REQUIRE(++job.running->errors == 1, "a second error: %s", text);
    tallies.unreachable_peers_reported += accident == UNREACHABLE;
    tallies.ended_peers_reported += accident == ENDED_PEER;
    tallies.silent_losses_reported += accident == RESET && job.failed_sends == 0;
}

static uint64_t name_of(void *owner, int32_t source)
{
    (void)owner;
    return (uint64_t)source;
}

static void begin_rank(int number, void *topology)
{
    struct rank *rank = job.running = &job.ranks[number];
    rank->number = number;
    snprintf(rank->label, sizeof(rank->label), "rank %d", number);
    weft_list_init(&rank->operations);
    rank->engine = weft_engine_create(&(struct weft_engine_setup){.settings = &job.plan.settings,
                                                                  .counters = &rank->counters,
                                                                  .name = (uint64_t)number,
                                                                  .label = rank->label,
                                                                  .name_of = name_of});
    struct weft_lane_setup setup = {.settings = &job.plan.settings,
                                    .counters = &rank->counters,
                                    .name = (uint64_t)number,
                                    .label = rank->label,
                                    .topology = topology,
                                    .introduce = weft_engine_introduce,
                                    .engine = rank->engine};
    struct weft_error error;
    struct weft_lane *lane = weft_ofi_open(&setup, &error);
    REQUIRE(lane != NULL, "the lane does not open: %s", error.text);
    weft_engine_add_lane(rank->engine, lane);
    if (job.plan.settings.helper_thread) {
        weft_engine_rely_on_helper(rank->engine);
    }
    struct weft_address address = {0};
    weft_engine_describe(rank->engine, &address);
    rank->address = weft_address_encode(&address, &rank->address_length);
    rank->context = weft_engine_open_context(rank->engine, 0, rank);
}

static void end_rank(struct rank *rank)
{
    job.running = rank;
    job_trace("ends");
    weft_engine_destroy(rank->engine);
    rank->engine = NULL;
    program_abandon();
    tallies.coalesced_packets += rank->counters.coalesced_packets;
}

static bool progress(struct rank *rank, enum weft_caller caller)
{
    bool worked = weft_engine_progress(rank->engine, caller);
    program_collect();
    rank->empty_turns = worked ? 0 : rank->empty_turns + 1;
    tallies.helper_steps += worked && caller == WEFT_CALLER_HELPER;
    return worked;
}

/* A rank that polls in vain does so ever more slowly, which lets seconds pass quickly. */
static void nap(struct rank *rank)
{
    rank->turn_at =
        job.now + weft_min(UINT64_C(100) << weft_min(rank->empty_turns, 20), LONGEST_NAP);
}

/* The sleep has no timeout of its own, so a wake-up that the lane forgets is a hang. */
static void wait_once(struct rank *rank, enum weft_caller caller)
{
    if (caller == WEFT_CALLER_BLOCKED && chance(30)) {
        progress(rank, chance(50) ? WEFT_CALLER_SPINNING : WEFT_CALLER_POLLING);
        return;
    }
    if (progress(rank, caller)) {
        return;
    }
    struct weft_sleep sleep = {.timeout = NEVER - job.now};
    uint64_t start = job.now;
    if (weft_engine_prepare_sleep(rank->engine, caller, &sleep) == WEFT_SLEEP_READY) {
        rank->sleep = sleep;
        rank->turn_at = start + sleep.timeout;
        rank->empty_turns = 0;
        tallies.sleeps++;
        return;
    }
    /* Without TCP the lane polls for as long as the provider's queue is full. */
    REQUIRE(rank->empty_turns < MOST_EMPTY_TURNS || !job.plan.provider.is_tcp, "it never sleeps");
    nap(rank);
}

static bool is_barrier_complete(const struct rank *rank)
{
    for (int other = 0; other < job.plan.ranks; other++) {
        if (job.ranks[other].engine != NULL && job.ranks[other].barriers < rank->barriers) {
            return false;
        }
    }
    return true;
}

static void begin_step(struct rank *rank, const struct step *step)
{
    rank->step_ends_at = job.now + step->duration;
    rank->barriers += step->kind == BARRIER || step->kind == FREEZE;
    if (step->kind == SEND) {
        program_send(&step->message);
    } else if (step->kind == RECEIVE) {
        program_receive(&step->message);
    } else if (step->kind == FREEZE) {
        tallies.flushes_of_held_packets += weft_engine_is_holding(rank->engine);
        weft_engine_flush(rank->engine);
    } else if (step->kind != WAIT) {
        job_trace("begins step %d, of step_kind %d", rank->next_step, step->kind);
    }
}

static bool is_step_over(struct rank *rank, enum step_kind kind)
{
    switch (kind) {
    case WAIT:
        return weft_list_is_empty(&rank->operations);
    case BARRIER:
    case FREEZE:
        return is_barrier_complete(rank);
    case FINALIZE:
        return weft_engine_drain(rank->engine);
    case EXIT:
        return weft_engine_confirm(rank->engine);
    default:
        return job.now >= rank->step_ends_at;
    }
}

static void continue_step(struct rank *rank, enum step_kind kind)
{
    if (kind == FINALIZE || kind == EXIT) {
        progress(rank, kind == EXIT ? WEFT_CALLER_HELPER : WEFT_CALLER_BLOCKED);
        nap(rank);
    } else if (kind == FREEZE || (kind == COMPUTE && !job.plan.settings.helper_thread)) {
        rank->turn_at = NEVER;
    } else {
        wait_once(rank, kind == COMPUTE ? WEFT_CALLER_HELPER : WEFT_CALLER_BLOCKED);
    }
    if (kind == COMPUTE || kind == IDLE) {
        rank->turn_at = weft_min(rank->turn_at, rank->step_ends_at);
    }
}

static void take_turn(struct rank *rank)
{
    const struct step *step = &rank->steps[rank->next_step];
    job.running = rank;
    rank->sleep.count = 0;
    rank->turn_at = job.now + below(2 * WEFT_MICROSECOND);
    if (!rank->is_in_step) {
        begin_step(rank, step);
    }
    rank->is_in_step = !is_step_over(rank, step->kind);
    if (rank->is_in_step) {
        continue_step(rank, step->kind);
    } else if (step->kind == FINALIZE || step->kind == EXIT) {
        tallies.confirmed_exits += step->kind == EXIT;
        end_rank(rank);
    } else {
        rank->next_step++;
    }
}

static uint64_t next_turn(const struct rank *rank)
{
    enum step_kind kind = rank->steps[rank->next_step].kind;
    uint64_t next = rank->turn_at;
    if (rank->is_in_step && (kind == BARRIER || kind == FREEZE) && is_barrier_complete(rank)) {
        next = job.now;
    }
    for (int index = 0; index < rank->sleep.count; index++) {
        struct endpoint *endpoint = &endpoints[rank->number][rank->sleep.descriptors[index].fd];
        next = weft_min(next, endpoint->is_armed ? network_next_event(endpoint) : NEVER);
    }
    return weft_max(next, rank->stopped_until);
}

static void have_accident(void)
{
    const struct plan *plan = &job.plan;
    job_trace("the accident, if there is one, happens");
    job.accident_has_happened = true;
    if (plan->accident == RESET) {
        network_reset();
    } else if (plan->accident == STOP || plan->accident == SHORTAGE) {
        uint64_t duration = connect_timeout() + below(5 * connect_timeout());
        job.ranks[plan->victim].stopped_until = job.now + duration;
        job.shortage_until = plan->accident == SHORTAGE ? job.now + below(2 * duration) : 0;
    }
}

static bool is_accident_due(void)
{
    if (job.plan.accident == ENDED_PEER) {
        return job.ranks[job.plan.victim].engine == NULL;
    }
    /* A reset needs a connection. It waits a few turns, so that some find theirs empty. */
    return job.plan.accident == RESET ? job.messages_written > job.plan.accident_after && chance(10)
                                      : job.messages_written >= job.plan.accident_after;
}

/* Returns the rank whose turn is next, or NULL once all have ended. */
static struct rank *advance_clock(void)
{
    struct rank *next = NULL;
    uint64_t time = NEVER;
    for (struct rank *rank = job.ranks; rank < job.ranks + job.plan.ranks; rank++) {
        uint64_t turn = rank->engine != NULL ? next_turn(rank) : NEVER;
        if (rank->engine != NULL && turn <= time) {
            next = rank;
            time = turn;
        }
    }
    if (next != NULL) {
        job.running = next;
        REQUIRE(time < LONGEST_JOB, "the job hangs");
        job.now = weft_max(job.now, time);
    }
    return next;
}

/* Returns false if a rank has failed, at which the runtime would end the job. */
static bool run_ranks(void)
{
    for (struct rank *rank = advance_clock(); rank != NULL; rank = advance_clock()) {
        take_turn(rank);
        if (rank->errors != 0) {
            REQUIRE(rank->engine == NULL || weft_engine_has_failed(rank->engine),
                    "an engine logged an error and went on");
            if (rank->engine != NULL) {
                progress(rank, WEFT_CALLER_BLOCKED);
                REQUIRE(weft_list_is_empty(&rank->operations), "an operation outlived a failure");
            }
            return false;
        }
        if (!job.accident_has_happened && is_accident_due()) {
            have_accident();
        }
    }
    return true;
}

void world_run(uint64_t seed, void *topology)
{
    memset(&job, 0, sizeof(job));
    job.random = seed;
    job.now = WEFT_MILLISECOND;
    job.running = job.ranks;
    plan_job();
    const struct plan *plan = &job.plan;
    job_trace("%d ranks, %d rails of %s, helper %d, accident %d, victim %d, dead rail %d",
              plan->ranks, plan->rails, plan->provider.name, plan->settings.helper_thread,
              plan->accident, plan->victim, plan->dead_rail);
    for (int number = 0; number < plan->ranks; number++) {
        begin_rank(number, topology);
    }
    bool has_finished = run_ranks();
    tallies.resets_survived += has_finished && plan->accident == RESET && job.accident_has_happened;
    for (struct rank *rank = job.ranks; rank < job.ranks + plan->ranks; rank++) {
        if (rank->engine != NULL) {
            end_rank(rank);
        }
        watched_free(rank->address);
        REQUIRE(!rank->tried_dead_rail || rank->warnings == 1, "%s did not warn of the dead rail",
                rank->label);
    }
    REQUIRE(allocations.live_bytes == 0 && job.open_objects == 0,
            "%zu bytes and %d objects have leaked", allocations.live_bytes, job.open_objects);
}
