/* Random jobs, one for each seed.
 *
 *     seeds                  the usual run
 *     seeds FIRST COUNT      other seeds
 *     seeds SEED             one seed, with every call and packet printed */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim.h"

enum {
    USUAL_SEEDS = 5000,
    MOST_STEPS = 500,
    LONGEST_BACKLOG = 3 * WEFT_FIRST_RTS_CREDIT,
    SECONDS_FOR_A_SEED = 60
};

/* What the ranks of one job tend to do. */
static struct habits {
    size_t longest;
    uint64_t tags;
    uint64_t send_weight;
    uint64_t receive_weight;
    uint64_t progress_weight;
    uint64_t wildcard_percent;
    uint64_t stream_percent;
    uint64_t synchronous_percent;
    bool blocks; /* one receive at a time, and progress only while it is open */
    bool floods; /* nearly all goes from rank 1 to rank 0, and is just small enough to be eager */
} habits;

static uint64_t below(uint64_t limit)
{
    return random_below(&sim.random, limit);
}

#define ONE_OF(...) RANDOM_CHOICE(&sim.random, ((const uint64_t[]){__VA_ARGS__}))

/* Braces would leave the order of the random draws to the compiler. */
static struct sim_lane_traits random_traits(bool is_network, bool large)
{
    struct sim_lane_traits traits = {.is_network = is_network};
    traits.packet_limit = large ? ONE_OF(8000, 16384, 65536) : ONE_OF(256, 257, 1000, 4096);
    traits.fragment_size = weft_max(WEFT_MIN_PACKET_LIMIT, traits.packet_limit / ONE_OF(1, 1, 2));
    traits.eager_limit = large ? ONE_OF(30000, 65536, 100000) : ONE_OF(1, 200, 256, 1500, 5000);
    traits.buffered_limit = traits.eager_limit / ONE_OF(1, 4, 16);
    traits.least_zero_copy = ONE_OF(0, 1, traits.packet_limit / 2);
    traits.least_cut = traits.least_zero_copy != 0 ? ONE_OF(1, traits.packet_limit / 5) : 0;
    traits.window = ONE_OF(1, 2, 8) * WEFT_FIRST_CREDIT;
    traits.room = ONE_OF(1, 3, 16, 1000);
    traits.delay = ONE_OF(0, 3, 50) * WEFT_MICROSECOND;
    traits.refuse_send_percent = ONE_OF(0, 0, 10, 60);
    traits.refuse_transfer_percent = ONE_OF(0, 0, 30, 100);
    traits.fail_get_percent = ONE_OF(0, 0, 30);
    traits.reports_offer_taken = sim_chance(50);
    if (is_network) {
        traits.hold_percent = ONE_OF(0, 50, 100);
        traits.stage_percent = ONE_OF(0, 30, 100);
    }
    return traits;
}

static struct sim_plan random_plan(uint64_t seed)
{
    sim.random = seed;
    struct sim_plan plan = sim_plain_plan(2 + (int)below(4));
    bool large = sim_chance(30);
    plan.seed = seed;
    plan.ranks_per_host = sim_chance(20) ? plan.ranks : 1 + (int)below((uint64_t)plan.ranks);
    plan.helper = sim_chance(50);
    plan.settings.progress_event_count = ONE_OF(1, 2, 5, 100);
    plan.settings.unexpected_budget = ONE_OF(0, 0, 200000, WEFT_MIB, 32 * WEFT_MIB);
    plan.settings.coalesce_deadline = ONE_OF(0, 500, 500);
    plan.settings.shm_eager_limit = ONE_OF(4096, 20000);
    plan.traits[WEFT_LANE_SHM] = random_traits(false, large);
    plan.traits[WEFT_LANE_OFI] = random_traits(true, large);
    habits.longest = large ? 150000 : ONE_OF(300, 6000, 6000, 20000);
    habits.floods = large && sim_chance(70);
    if (habits.floods) {
        plan.settings.unexpected_budget = ONE_OF(0, 200000, WEFT_MIB);
    }
    habits.tags = ONE_OF(1, 3, 20);
    habits.send_weight = ONE_OF(10, 30);
    habits.receive_weight = habits.floods ? ONE_OF(0, 3, 15) : ONE_OF(3, 20, 40);
    habits.progress_weight = ONE_OF(5, 40, 80);
    habits.wildcard_percent = ONE_OF(0, 20, 70);
    habits.stream_percent = ONE_OF(0, 30);
    habits.synchronous_percent = ONE_OF(0, 10, 40);
    habits.blocks = sim_chance(15);
    if (habits.blocks) {
        habits.wildcard_percent = 90;
    }
    return plan;
}

static size_t random_length(void)
{
    const struct sim_lane_traits *traits = &sim.plan.traits[ONE_OF(WEFT_LANE_SHM, WEFT_LANE_OFI)];
    if (habits.floods && sim_chance(70)) {
        size_t limit = sim.plan.traits[sim_lane_between(0, 1)].eager_limit;
        return limit - below(limit / 2);
    }
    if (sim_chance(30)) {
        size_t threshold =
            ONE_OF(0, traits->packet_limit, traits->fragment_size, traits->eager_limit, 4096);
        return weft_max(threshold + below(3), 1) - 1;
    }
    return below(habits.longest >> ONE_OF(0, 0, 3, 6));
}

static struct sim_call random_call(void)
{
    struct sim_call call = {.mode = sim_chance(30) ? SIM_BLOCKING : SIM_NONBLOCKING};
    call.peer = (int)below((uint64_t)sim.plan.ranks);
    call.context = sim_chance(80) ? 0 : (int)below(SIM_CONTEXTS);
    call.tag = (int32_t)below(habits.tags);
    if (sim_chance(10)) {
        call.tag = sim_chance(50) ? -2 - call.tag : INT32_MAX - call.tag;
    }
    call.length = random_length();
    call.streamed = sim_chance(habits.stream_percent);
    if (sim_chance(habits.synchronous_percent)) {
        call.mode = SIM_SYNCHRONOUS;
    }
    return call;
}

/* Half of them aim at the newest unexpected message, with a buffer that fits it. */
static struct sim_call random_receive(const struct sim_rank *rank)
{
    struct sim_call call = random_call();
    if (!weft_list_is_empty(&rank->unexpected) && sim_chance(50)) {
        const struct sim_message *message =
            WEFT_CONTAINER(rank->unexpected.previous, struct sim_message, link);
        call.peer = message->sender;
        call.context = message->context;
        call.tag = message->tag;
        call.length = sim_chance(80) ? message->length : below(message->length);
    } else if (sim_chance(50)) {
        call.length = habits.longest;
    }
    if (sim_chance(habits.wildcard_percent)) {
        call.peer = WEFT_ANY_SOURCE;
    }
    if (sim_chance(habits.wildcard_percent)) {
        call.tag = WEFT_ANY_TAG;
    }
    return call;
}

static void do_something_rare(struct sim_rank *rank)
{
    uint64_t choice = below(10);
    if (choice < 4) {
        sim_probe(rank, random_receive(rank), choice < 2);
    } else if (choice < 6 && !weft_list_is_empty(&rank->claimed)) {
        sim_receive_claimed(rank, random_call());
    } else if (choice < 8) {
        sim_cancel(rank, 15);
    } else if (choice < 9) {
        sim_close_context(rank, (int)below(SIM_CONTEXTS));
    } else {
        weft_engine_flush(rank->engine);
    }
}

static void receive_or_wait(struct sim_rank *rank)
{
    if (!weft_list_is_empty(&rank->postings)) {
        sim_progress(rank, WEFT_CALLER_SPINNING);
    } else if (sim_chance(30)) {
        sim_receive(rank, random_receive(rank));
    }
}

static void take_random_step(void)
{
    const uint64_t rare_weight = 10;
    struct sim_rank *rank = &sim.ranks[below((uint64_t)sim.plan.ranks)];
    uint64_t choice =
        below(habits.send_weight + habits.receive_weight + habits.progress_weight + rare_weight);
    if (choice < habits.send_weight) {
        struct sim_call call = random_call();
        if (habits.floods && sim_chance(80)) {
            rank = &sim.ranks[1];
            call.peer = 0;
        }
        sim_send(rank, call);
    } else if (habits.blocks && choice % 8 != 0) {
        receive_or_wait(rank);
    } else if ((choice -= habits.send_weight) < habits.receive_weight) {
        sim_receive(rank, random_receive(rank));
    } else if (choice - habits.receive_weight < habits.progress_weight) {
        sim_progress(rank, (enum weft_caller)below(WEFT_CALLER_HELPER + 1));
    } else {
        do_something_rare(rank);
    }
    sim_model_check_queues(rank);
    sim.now += below(sim_chance(2) ? WEFT_MILLISECOND : 4 * WEFT_MICROSECOND);
}

static void plan_accident(uint64_t steps)
{
    if (sim_chance(12)) {
        allocations.refuse_from = allocations.attempts + below(steps / 3);
        allocations.refuse_until = sim_chance(50) ? UINT64_MAX : allocations.refuse_from + 1;
    } else if (sim_chance(8)) {
        struct sim_rank *rank = &sim.ranks[below((uint64_t)sim.plan.ranks)];
        rank->broken_at = sim.now + below(steps * 3 * WEFT_MICROSECOND);
    }
}

static bool has_delivered_everything(struct sim_rank *rank)
{
    sim_model_check_queues(rank);
    return (sim.envelopes_on_their_way == 0 && sim.open_buffered_sends == 0) || sim.failures > 0;
}

static bool receive_what_is_left(struct sim_rank *rank)
{
    while (!weft_list_is_empty(&rank->claimed)) {
        sim_receive_claimed(rank, random_call());
    }
    while (!weft_list_is_empty(&rank->unexpected) && !sim_has_failed(rank)) {
        sim_receive(rank, random_receive(rank));
        sim_cancel(rank, 100);
    }
    if (sim.failures > 0) {
        return sim_has_failed(rank);
    }
    if (sim.envelopes_on_their_way == 0) {
        sim_cancel(rank, 100);
    }
    return sim_model_has_matched_everything();
}

/* More sends than there is credit of either kind for. */
static void start_backlog(void)
{
    for (uint64_t count = below(LONGEST_BACKLOG); count > 0; count--) {
        struct sim_call call = random_call();
        call.peer = 0;
        call.length = weft_min(call.length, 3000);
        call.mode = call.mode == SIM_BLOCKING ? SIM_NONBLOCKING : call.mode;
        sim_send(&sim.ranks[1], call);
    }
}

/* Every rank polls, and the clock stays short of any pause between overdrafts. */
static void require_envelopes_to_pass(void)
{
    uint64_t before = sim.now;
    for (int idle_rounds = 0; sim.envelopes_on_their_way != 0 && sim.failures == 0; idle_rounds++) {
        SIM_REQUIRE(idle_rounds < 100, "an envelope has been held up since %" PRIu64, before);
        for (int number = 0; number < sim.plan.ranks; number++) {
            if (sim_progress(&sim.ranks[number], WEFT_CALLER_POLLING)) {
                idle_rounds = 0;
                before = sim.now;
            }
            sim.ranks[number].asleep_until = 0;
            sim_model_check_queues(&sim.ranks[number]);
        }
        sim.now += 10 * WEFT_MICROSECOND;
    }
}

static bool receive_from_the_absent(struct sim_rank *rank)
{
    if (!rank->is_away) {
        receive_what_is_left(rank);
    }
    return sim.failures > 0 || sim_model_has_delivered(1);
}

/* Rank 1 makes no call, and has a helper thread whenever the driver would give it one. */
static void require_delivery_with_an_absent_sender(void)
{
    sim.ranks[1].is_away = true;
    sim_wait("the sends of an absent rank are received", receive_from_the_absent);
    sim.ranks[1].is_away = false;
    sim.ranks[1].asleep_until = 0;
}

static void run_seed(uint64_t seed)
{
    struct sim_plan plan = random_plan(seed);
    sim_begin(&plan);
    uint64_t steps = below(MOST_STEPS);
    plan_accident(steps);
    for (; steps > 0; steps--) {
        take_random_step();
    }
    if (sim_chance(3)) {
        start_backlog();
    }
    if (sim_chance(30)) {
        require_envelopes_to_pass();
    }
    if (sim_chance(50)) {
        sim_wait("every buffered send has ended, with no new receive", has_delivered_everything);
    }
    if (sim_chance(30) && (plan.helper || plan.ranks_per_host == plan.ranks)) {
        require_delivery_with_an_absent_sender();
    }
    sim_wait("every message is matched", receive_what_is_left);
    sim_end();
}

static bool report_tally(const char *name, uint64_t count)
{
    printf("%10" PRIu64 " %s\n", count, name);
    return count > 0;
}

static int run_seeds(uint64_t first, uint64_t count, volatile uint64_t *current)
{
    for (*current = first; *current < first + count; ++*current) {
        alarm(SECONDS_FOR_A_SEED);
        run_seed(*current);
    }
    bool saw_everything = true;
#define REPORT_TALLY(name) saw_everything &= report_tally(#name, sim.tallies.name);
    SIM_TALLIES(REPORT_TALLY)
    SIM_REQUIRE(saw_everything || count < USUAL_SEEDS, "one of those never happened");
    printf("%" PRIu64 " seeds passed\n", count);
    return EXIT_SUCCESS;
}

/* The seeds run in a child, so that the seed can be named however the child dies. */
int main(int argument_count, char **arguments)
{
    uint64_t first = argument_count > 1 ? strtoull(arguments[1], NULL, 0) : 1;
    uint64_t count = argument_count > 2 ? strtoull(arguments[2], NULL, 0) : USUAL_SEEDS;
    uint64_t seed = 0;
    if (argument_count == 2) {
        sim.tracing = true;
        return run_seeds(first, 1, &seed);
    }
    uint64_t *current =
        mmap(NULL, sizeof(*current), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = current == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        return run_seeds(first, count, current);
    }
    int status = 0;
    SIM_REQUIRE(child > 0 && waitpid(child, &status, 0) == child, "cannot run a child process");
    if (status != 0 && *current < first + count) {
        printf("seed %" PRIu64 " failed; replay it with: %s %" PRIu64 "\n", *current, arguments[0],
               *current);
    }
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
