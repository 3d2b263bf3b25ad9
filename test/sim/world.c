/* The life of a simulated job, its clock and its scheduler. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

enum {
    /* So many rounds in which nothing moves, while the clock runs ever faster, are a hang. */
    MOST_IDLE_ROUNDS = 1000,
    JOB = 7
};

struct sim_world sim;

/* A quarantine that holds one job's memory is enough, and spares most of the page faults. */
const char *sanitizer_options(void) __asm__("__asan_default_options");

const char *sanitizer_options(void)
{
    return "quarantine_size_mb=32";
}

uint64_t weft_clock_now(void)
{
    return sim.now;
}

/* The linker's --wrap sends the engine's calls of weft_log here. */
void record_log(const char *format, ...) __asm__("__wrap_weft_log") WEFT_PRINTF(1);

void record_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sim.last_log, sizeof(sim.last_log), format, arguments);
    va_end(arguments);
    sim.logged++;
    sim_trace("logged: %s", sim.last_log);
}

static WEFT_PRINTF(1) void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void sim_trace(const char *format, ...)
{
    if (sim.tracing) {
        char text[sizeof(sim.last_log)];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        print_line("%12" PRIu64 " ns  %s", sim.now, text);
    }
}

void sim_fail(const char *file, int line, const char *format, ...)
{
    char text[2 * sizeof(sim.last_log)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    print_line("%s:%d: %s", file, line, text);
    _Exit(EXIT_FAILURE);
}

bool sim_chance(uint64_t percent)
{
    return percent > 0 && random_percent(&sim.random, percent);
}

uint64_t sim_name(int number)
{
    return (uint64_t)JOB << 32 | (uint32_t)number;
}

int sim_number(uint64_t name)
{
    SIM_REQUIRE(name >> 32 == JOB, "a name from another job");
    return (int)(uint32_t)name;
}

int sim_host(int number)
{
    return number / sim.plan.ranks_per_host;
}

enum weft_lane_kind sim_lane_between(int first, int second)
{
    if (first == second) {
        return WEFT_LANE_SELF;
    }
    return sim_host(first) == sim_host(second) ? WEFT_LANE_SHM : WEFT_LANE_OFI;
}

uint32_t sim_context_id(int context)
{
    static const uint32_t ids[SIM_CONTEXTS] = {0, 1, 300};
    return ids[context];
}

bool sim_has_failed(const struct sim_rank *rank)
{
    return weft_engine_has_failed(rank->engine);
}

/* Its address is made up from the name, so that a job can have any number of idle peers. */
struct weft_peer *sim_peer(struct sim_rank *rank, int number)
{
    struct weft_peer *peer = weft_engine_find_peer(rank->engine, sim_name(number));
    if (peer != NULL) {
        return peer;
    }
    int host = sim_host(number);
    struct weft_address address = {
        .lanes = {
            [WEFT_LANE_SHM] = {&host, sizeof(host)}, [WEFT_LANE_OFI] = {&host, sizeof(host)}}};
    snprintf(address.label, sizeof(address.label), "rank %d", number);
    struct weft_listing listing = {.name = sim_name(number), .problem = "out of memory."};
    void *bytes = weft_address_encode(&address, &listing.address_length);
    listing.address = bytes;
    peer = weft_engine_peer(rank->engine, &listing);
    watched_free(bytes);
    return peer;
}

static uint64_t name_of(void *owner, int32_t source)
{
    SIM_REQUIRE(owner == &sim, "a source was looked up in a context that is not open");
    return sim_name(source);
}

struct sim_plan sim_plain_plan(int ranks)
{
    struct sim_plan plan = {.seed = 1, .ranks = ranks, .ranks_per_host = ranks};
    weft_settings_set_defaults(&plan.settings);
    plan.traits[WEFT_LANE_SHM] = (struct sim_lane_traits){.packet_limit = 16 * WEFT_KIB,
                                                          .fragment_size = 16 * WEFT_KIB,
                                                          .eager_limit = 64 * WEFT_KIB,
                                                          .buffered_limit = 8 * WEFT_KIB,
                                                          .window = 2 * WEFT_MIB,
                                                          .room = 1024};
    plan.traits[WEFT_LANE_OFI] = plan.traits[WEFT_LANE_SHM];
    plan.traits[WEFT_LANE_OFI].is_network = true;
    plan.traits[WEFT_LANE_OFI].reports_offer_taken = true;
    return plan;
}

static void begin_rank(struct sim_rank *rank, int number)
{
    *rank = (struct sim_rank){.number = number};
    weft_list_init(&rank->postings);
    weft_list_init(&rank->unexpected);
    weft_list_init(&rank->claimed);
    weft_list_init(&rank->operations);
    char label[WEFT_LABEL_SIZE];
    snprintf(label, sizeof(label), "rank %d", number);
    rank->engine = weft_engine_create(&(struct weft_engine_setup){.settings = &sim.plan.settings,
                                                                  .counters = &rank->counters,
                                                                  .name = sim_name(number),
                                                                  .label = label,
                                                                  .name_of = name_of});
    /* The order of adding must not decide which lane is preferred. A job on one host may have no
     * network at all. */
    bool has_network = sim.plan.ranks_per_host < sim.plan.ranks || sim.plan.helper;
    if (has_network && number % 2 != 0) {
        weft_engine_add_lane(rank->engine, sim_lane_open(rank, WEFT_LANE_OFI));
    }
    weft_engine_add_lane(rank->engine, sim_lane_open(rank, WEFT_LANE_SHM));
    if (has_network && number % 2 == 0) {
        weft_engine_add_lane(rank->engine, sim_lane_open(rank, WEFT_LANE_OFI));
    }
    if (sim.plan.helper) {
        weft_engine_rely_on_helper(rank->engine);
    }
}

void sim_begin(const struct sim_plan *plan)
{
    sim.plan = *plan;
    sim.random = ~plan->seed;
    sim.now = WEFT_SECOND;
    sim.logged = 0;
    sim.failures = 0;
    sim.offers = 0;
    sim.open_buffered_sends = 0;
    allocations = (struct allocation_watch){0};
    sim_lane_reset();
    sim_model_reset();
    for (int number = 0; number < plan->ranks; number++) {
        begin_rank(&sim.ranks[number], number);
    }
}

void sim_notice_failure(struct sim_rank *failed)
{
    if (failed->failure_noticed || !sim_has_failed(failed)) {
        return;
    }
    SIM_REQUIRE(allocations.refusals > 0 || failed->broken_at != 0 || failed->was_lied_to,
                "an engine failed for no reason: %s", sim.last_log);
    failed->failure_noticed = true;
    SIM_REQUIRE(sim.logged == ++sim.failures, "a failure was not logged exactly once");
    /* The runtime, or the network, tells the others sooner or later. */
    for (int number = 0; number < sim.plan.ranks; number++) {
        if (sim.ranks[number].broken_at == 0) {
            sim.ranks[number].broken_at = sim.now + random_below(&sim.random, WEFT_MILLISECOND);
        }
    }
}

static enum weft_caller caller_for(const struct sim_rank *rank)
{
    if (rank->is_away && rank->open_blocking_sends == 0) {
        return WEFT_CALLER_HELPER;
    }
    return sim_chance(50) ? WEFT_CALLER_SPINNING : WEFT_CALLER_BLOCKED;
}

/* As the driver waits. The timeout is endless, so a wake-up that the engine forgets is a hang. */
static bool wait_once(struct sim_rank *rank)
{
    if (sim.now < rank->asleep_until && !sim_lane_wakes(rank)) {
        return false;
    }
    rank->asleep_until = 0;
    enum weft_caller caller = caller_for(rank);
    if (caller == WEFT_CALLER_HELPER && !sim.plan.helper &&
        !weft_engine_has_unfinished_sends(rank->engine)) {
        return false;
    }
    if (sim_progress(rank, caller)) {
        sim.tallies.helper_steps += caller == WEFT_CALLER_HELPER;
        return true;
    }
    struct weft_sleep sleep = {.timeout = UINT64_MAX - sim.now};
    if (caller != WEFT_CALLER_SPINNING &&
        weft_engine_prepare_sleep(rank->engine, caller, &sleep) == WEFT_SLEEP_READY) {
        rank->asleep_until = sim.now + sleep.timeout;
        sim.tallies.sleeps++;
    }
    return false;
}

static _Noreturn void report_hang(const char *goal)
{
    for (int number = 0; number < sim.plan.ranks; number++) {
        if (sim.ranks[number].engine != NULL && !sim_has_failed(&sim.ranks[number])) {
            weft_engine_report_stall(sim.ranks[number].engine, sim.now / WEFT_SECOND);
            print_line("%s", sim.last_log);
        }
    }
    sim_fail(__FILE__, __LINE__, "the job hangs before %s", goal);
}

void sim_wait(const char *goal, bool (*turn)(struct sim_rank *rank))
{
    uint64_t step = WEFT_MICROSECOND;
    for (int idle_rounds = 0; idle_rounds < MOST_IDLE_ROUNDS;) {
        bool done = true;
        bool moved = false;
        for (int number = 0; number < sim.plan.ranks; number++) {
            struct sim_rank *rank = &sim.ranks[number];
            if (rank->engine != NULL) {
                moved |= wait_once(rank);
                done &= turn(rank);
            }
        }
        if (done) {
            return;
        }
        idle_rounds = moved ? 0 : idle_rounds + 1;
        step = moved ? WEFT_MICROSECOND : weft_min(4 * step, WEFT_SECOND);
        sim.now += step;
    }
    report_hang(goal);
}

static void end_rank(struct sim_rank *rank)
{
    sim.tallies.credit_stalls += rank->counters.credit_stalls;
    sim.tallies.overdrafts += rank->counters.overdrafts;
    weft_engine_destroy(rank->engine);
    rank->engine = NULL;
    SIM_REQUIRE(rank->lanes[WEFT_LANE_SHM] == NULL && rank->lanes[WEFT_LANE_OFI] == NULL,
                "a lane outlived its engine");
}

/* A rank leaves once it has drained and every buffered send has ended, as it would after
 * a barrier. The others must finish without it. */
static bool finalize(struct sim_rank *rank)
{
    if (!weft_list_is_empty(&rank->operations)) {
        return false;
    }
    rank->asleep_until = 0;
    if (!weft_engine_drain(rank->engine) ||
        (sim.envelopes_on_their_way + sim.open_buffered_sends > 0 && sim.failures == 0)) {
        return false;
    }
    end_rank(rank);
    return true;
}

void sim_end(void)
{
    sim_wait("every rank has finalized", finalize);
    SIM_REQUIRE(allocations.live_bytes == 0, "the engines leaked %zu bytes",
                allocations.live_bytes);
    SIM_REQUIRE(sim.logged == sim.failures, "an engine logged: %s", sim.last_log);
}
