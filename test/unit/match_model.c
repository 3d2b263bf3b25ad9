/* The matcher against a model that keeps one list for each side and searches it from the start. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "allocation.h"
#include "random.h"
#include "unit.h"
#include "weft/match.h"

enum {
    SEEDS = 150,
    PHASES = 12,
    MOST_OPERATIONS_IN_A_PHASE = 700,
    MOST_ENTRIES = PHASES * MOST_OPERATIONS_IN_A_PHASE
};

struct trial {
    uint64_t seed;
    uint64_t random;
    uint64_t sources;
    uint64_t tags;
    uint64_t stride;
    uint64_t wildcard_percent;
    struct weft_matcher matcher;
    size_t receive_count;
    size_t message_count;
    struct weft_match_receive *receives[MOST_ENTRIES];
    struct weft_match_message *messages[MOST_ENTRIES];
};

#define REQUIRE(trial, condition)                                                                  \
    UNIT_REQUIRE(condition, "seed %" PRIu64 ": %s", (trial)->seed, #condition)

static bool model_accepts(struct weft_match_receive receive, int32_t source, int32_t tag)
{
    return (receive.source == WEFT_ANY_SOURCE || receive.source == source) &&
           (receive.tag == WEFT_ANY_TAG ? tag >= 0 : receive.tag == tag);
}

/* Entries are freed as they leave, so that the sanitizer sees any pointer left behind. */
static void forget(void *list, size_t *count, size_t position)
{
    void **entries = list;
    free(entries[position]);
    memmove(&entries[position], &entries[position + 1], (--*count - position) * sizeof(void *));
}

static struct weft_match_receive random_envelope(struct trial *trial, uint64_t wildcard_percent)
{
    struct weft_match_receive envelope = {
        .source = (int32_t)random_below(&trial->random, trial->sources),
        .tag = (int32_t)(random_below(&trial->random, trial->tags) * trial->stride & INT32_MAX)};
    if (random_percent(&trial->random, 15)) {
        envelope.tag = -2 - envelope.tag / 2;
    }
    if (random_percent(&trial->random, wildcard_percent)) {
        envelope.source = WEFT_ANY_SOURCE;
    }
    if (random_percent(&trial->random, wildcard_percent)) {
        envelope.tag = WEFT_ANY_TAG;
    }
    return envelope;
}

static void add_receive(struct trial *trial)
{
    struct weft_match_receive *receive = test_allocate(sizeof(*receive));
    struct weft_match_receive envelope = random_envelope(trial, trial->wildcard_percent);
    memset(receive, 0xa5, sizeof(*receive));
    receive->source = envelope.source;
    receive->tag = envelope.tag;
    trial->receives[trial->receive_count++] = receive;
    weft_match_add_receive(&trial->matcher, receive);
}

static void add_message(struct trial *trial)
{
    struct weft_match_message *message = test_allocate(sizeof(*message));
    struct weft_match_receive envelope = random_envelope(trial, 0);
    memset(message, 0xa5, sizeof(*message));
    message->source = envelope.source;
    message->tag = envelope.tag;
    trial->messages[trial->message_count++] = message;
    weft_match_add_message(&trial->matcher, message);
}

static void take_receive(struct trial *trial)
{
    struct weft_match_receive envelope = random_envelope(trial, 0);
    struct weft_match_receive *taken =
        weft_match_take_receive(&trial->matcher, envelope.source, envelope.tag);
    for (size_t position = 0; position < trial->receive_count; position++) {
        if (model_accepts(*trial->receives[position], envelope.source, envelope.tag)) {
            REQUIRE(trial, taken == trial->receives[position]);
            forget(trial->receives, &trial->receive_count, position);
            return;
        }
    }
    REQUIRE(trial, taken == NULL);
}

static void cancel_receive(struct trial *trial)
{
    if (trial->receive_count > 0) {
        size_t position = random_below(&trial->random, trial->receive_count);
        weft_match_remove_receive(&trial->matcher, trial->receives[position]);
        forget(trial->receives, &trial->receive_count, position);
    }
}

static void look_for_message(struct trial *trial, bool take)
{
    struct weft_match_receive wanted = random_envelope(trial, trial->wildcard_percent);
    struct weft_match_message *found = (take ? weft_match_take_message : weft_match_find_message)(
        &trial->matcher, wanted.source, wanted.tag);
    for (size_t position = 0; position < trial->message_count; position++) {
        struct weft_match_message *message = trial->messages[position];
        if (model_accepts(wanted, message->source, message->tag)) {
            REQUIRE(trial, found == message);
            if (take) {
                forget(trial->messages, &trial->message_count, position);
            }
            return;
        }
    }
    REQUIRE(trial, found == NULL);
}

/* Queues fill in some phases and empty in others, so indexes are built, outgrown and dropped. */
static void run_phase(struct trial *trial)
{
    static const uint64_t percents[] = {0, 5, 30, 70};
    uint64_t add_percent = 10 + random_below(&trial->random, 80);
    trial->wildcard_percent = RANDOM_CHOICE(&trial->random, percents);
    allocation_refuse(random_percent(&trial->random, 15));
    for (uint64_t left = random_below(&trial->random, MOST_OPERATIONS_IN_A_PHASE); left > 0;
         left--) {
        bool aside = random_percent(&trial->random, 20);
        if (random_percent(&trial->random, add_percent)) {
            add_receive(trial);
            add_message(trial);
        } else {
            (aside ? cancel_receive : take_receive)(trial);
            look_for_message(trial, !aside);
        }
    }
    allocation_refuse(false);
}

static void free_receive(struct weft_match_receive *receive, void *trial)
{
    ((struct trial *)trial)->receive_count--;
    free(receive);
}

static void free_message(struct weft_match_message *message, void *trial)
{
    ((struct trial *)trial)->message_count--;
    free(message);
}

START_TEST(random_operations_agree_with_one_list)
{
    static const uint64_t variety[] = {1, 2, 5, 40, 300};
    static const uint64_t strides[] = {1, 1, 128, 65536, 0x7654321};
    static struct trial trial;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        trial.seed = trial.random = seed;
        trial.sources = RANDOM_CHOICE(&trial.random, variety);
        trial.tags = RANDOM_CHOICE(&trial.random, variety);
        trial.stride = RANDOM_CHOICE(&trial.random, strides);
        weft_match_init(&trial.matcher);
        for (int phase = 0; phase < PHASES; phase++) {
            run_phase(&trial);
        }
        weft_match_visit_receives(&trial.matcher, free_receive, &trial);
        weft_match_visit_messages(&trial.matcher, free_message, &trial);
        weft_match_destroy(&trial.matcher);
        REQUIRE(&trial, trial.receive_count == 0 && trial.message_count == 0);
        REQUIRE(&trial, allocations.live_bytes == 0);
    }
    ck_assert_uint_gt(allocations.refusals, 0);
    ck_assert_uint_gt(allocations.attempts - allocations.refusals, SEEDS);
}
END_TEST

UNIT_SUITE("match model", random_operations_agree_with_one_list)
