/* A job of real engines on real ofi lanes, in one thread. One seed decides its network, its program
 * and its accident. Each rank has a host to itself, with one interface on each rail's subnet.
 *
 * The lane is a black box: the simulation sees only what it asks of libfabric and the C library,
 * and what the engine tells its user. */
#ifndef WEFT_TEST_FABRIC_JOB_H
#define WEFT_TEST_FABRIC_JOB_H

#include "unit/random.h"
#include "weft/engine.h"

#define NEVER UINT64_MAX
#define LONGEST_MESSAGE (3 * WEFT_MIB)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : job_fail(__VA_ARGS__))

enum {
    MOST_RANKS = 4,
    MOST_RAILS = 3,
    MOST_STEPS = 1024
};

enum accident {
    NO_ACCIDENT,
    DEAD_RAIL,   /* one rail never carries anything */
    UNREACHABLE, /* no rail carries anything to or from the victim any more */
    RESET,       /* one connection breaks, and loses what it held */
    STOP,        /* the victim makes no call for longer than connect_timeout */
    SHORTAGE,    /* the same, while no rank can open a socket */
    ENDED_PEER,  /* the others send to the victim after it has ended */
    ACCIDENTS
};

struct personality {
    const char *name;
    bool is_tcp;       /* otherwise it reorders messages and completions */
    bool keeps_tagged; /* a tagged message with no receive does not hold up those behind it */
    size_t longest_message;
    size_t queue_size; /* of sends, and of receives */
};

struct plan {
    int ranks;
    int rails;
    struct personality provider;
    uint64_t megabits[MOST_RAILS]; /* in a second */
    uint64_t delays[MOST_RAILS];
    size_t connection_room; /* unread bytes from which further sends wait at their sender */
    uint64_t refusal_percent;
    bool has_bbr;
    struct weft_settings settings;
    enum accident accident;
    uint64_t accident_after; /* so many libfabric messages */
    int victim;
    int dead_rail;
};

struct message {
    int from;
    int to;
    int tag;
    size_t length;
    size_t offset; /* of its bytes in a fixed random text */
    bool synchronous;
    bool blocking;
};

enum step_kind {
    SEND,
    RECEIVE,
    WAIT,    /* for all open operations */
    COMPUTE, /* only the helper runs, if there is one */
    IDLE,    /* blocked for a fixed time */
    BARRIER, /* outside Weft, among the ranks that have not ended */
    FREEZE,  /* a flush, and then a barrier with no call at all */
    FINALIZE,
    EXIT
};

struct step {
    enum step_kind kind;
    struct message message;
    uint64_t duration;
};

struct rank {
    int number;
    char label[WEFT_LABEL_SIZE];
    struct weft_engine *engine; /* NULL once it has ended */
    struct weft_context *context;
    struct weft_counters counters;
    void *address;
    size_t address_length;
    struct weft_list operations;

    struct step steps[MOST_STEPS];
    int step_count;
    int next_step;
    bool is_in_step;
    uint64_t step_ends_at;
    int barriers;

    uint64_t turn_at;
    uint64_t stopped_until;
    struct weft_sleep sleep; /* it has descriptors only while the rank sleeps */
    uint64_t empty_turns;
    int errors;
    int warnings;
    bool tried_dead_rail;
};

#define TALLIES(ENTRY)                                                                             \
    ENTRY(messages_checked)                                                                        \
    ENTRY(sleeps)                                                                                  \
    ENTRY(helper_steps)                                                                            \
    ENTRY(coalesced_packets)                                                                       \
    ENTRY(flushes_of_held_packets)                                                                 \
    ENTRY(sends_from_two_buffers)                                                                  \
    ENTRY(tagged_messages_on_later_rails)                                                          \
    ENTRY(overtakings)                                                                             \
    ENTRY(full_queues)                                                                             \
    ENTRY(paced_retries)                                                                           \
    ENTRY(rails_left_out)                                                                          \
    ENTRY(unreachable_peers_reported)                                                              \
    ENTRY(ended_peers_reported)                                                                    \
    ENTRY(silent_losses_reported)                                                                  \
    ENTRY(resets_survived)                                                                         \
    ENTRY(stopped_peers_warned_of)                                                                 \
    ENTRY(liveness_checks_answered)                                                                \
    ENTRY(liveness_checks_without_a_socket)                                                        \
    ENTRY(confirmed_exits)

struct job {
    struct plan plan;
    uint64_t random;
    uint64_t now;
    struct rank ranks[MOST_RANKS];
    struct rank *running;
    uint64_t messages_written;
    bool accident_has_happened;
    uint64_t shortage_until;
    int failed_sends; /* that the provider has reported */
    int open_objects; /* libfabric's, and sockets */
};

#define DECLARE_TALLY(name) uint64_t name;
struct tallies {
    TALLIES(DECLARE_TALLY)
};

extern struct job job;
extern struct tallies tallies;

static inline uint64_t below(uint64_t limit)
{
    return random_below(&job.random, limit);
}

static inline bool chance(uint64_t percent)
{
    return random_percent(&job.random, percent);
}

/* seeds.c */
void job_trace(const char *format, ...) WEFT_PRINTF(1);
_Noreturn void job_fail(const char *format, ...) WEFT_PRINTF(1);

/* plan.c. Fills in the plan and every rank's steps. */
void plan_job(void);

/* program.c. These act for the running rank. */
void program_send(const struct message *message);
void program_receive(const struct message *message);
/* Checks and frees the operations that have ended. */
void program_collect(void);
/* Frees those that a destroyed engine has left open. */
void program_abandon(void);

/* world.c */
void world_run(uint64_t seed, void *topology);
void world_judge_log(const char *text);

#endif
