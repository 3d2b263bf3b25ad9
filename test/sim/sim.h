/* A simulated job: real engines for several ranks in one thread, with a clock, a network and an
 * allocator that all follow one seed.
 *
 *   world.c    makes and ends the job, and moves time
 *   lane.c     with packets.c and transfers.c, the network; holds the engine to weft/lane.h
 *   model.c    says, with plain lists, which message each receive must get
 *   calls.c    makes each engine call, and compares every result with the model */
#ifndef WEFT_SIM_H
#define WEFT_SIM_H

#include "unit/allocation.h"
#include "unit/random.h"
#include "weft/engine.h"

enum {
    SIM_MOST_RANKS = 18,
    SIM_CONTEXTS = 3,
    SIM_LONGEST_MESSAGE = 1 << 18
};

/* The same for every rank's lane of one kind. */
struct sim_lane_traits {
    size_t packet_limit;
    size_t fragment_size;
    size_t eager_limit;
    size_t buffered_limit;
    size_t least_zero_copy;
    size_t least_cut;
    size_t window;
    size_t room;    /* packets on their way to one peer before sends are refused */
    uint64_t delay; /* the longest that a packet or a transfer takes */
    uint64_t refuse_send_percent;
    uint64_t refuse_transfer_percent;
    uint64_t fail_get_percent;
    uint64_t hold_percent;  /* of packets that may be held: they wait for a flush */
    uint64_t stage_percent; /* of packets: they leave only when their sender next polls */
    bool is_network;
    bool reports_offer_taken;
};

struct sim_plan {
    uint64_t seed;
    int ranks;
    int ranks_per_host; /* ranks of one host use the first lane, and others the second */
    bool helper;
    struct weft_settings settings;
    struct sim_lane_traits traits[WEFT_LANE_KINDS];
};

/* One send. It lasts as long as the job. */
struct sim_message {
    struct weft_list link;  /* waiting to leave, on its way, unexpected or claimed */
    struct weft_list every; /* in sim.messages */
    int sender;
    int receiver;
    int context;
    int32_t tag;
    size_t length;
    const char *content;
    bool synchronous;
    bool matched;
    bool received;        /* or dropped with its context */
    uint64_t last_packet; /* the number on its link of the last one with its bytes; 0 for none */
    uint64_t send_handle;
    uint64_t receive_handle;
    struct weft_message *claimed;
};

/* One receive as the model sees it. */
struct sim_posting {
    struct weft_list link;
    int context;
    int32_t source;
    int32_t tag;
    struct sim_message *message; /* NULL until matched */
};

struct sim_rank {
    int number;
    struct weft_engine *engine;
    struct weft_counters counters;
    struct weft_context *contexts[SIM_CONTEXTS]; /* NULL until first used */
    struct sim_lane *lanes[WEFT_LANE_KINDS];     /* NULL once the engine has destroyed one */
    struct weft_list postings;
    struct weft_list unexpected;
    struct weft_list claimed;
    struct weft_list operations; /* started and not ended */
    uint64_t messages_arrived_from[SIM_MOST_RANKS];
    uint64_t receives_ended;
    uint64_t events;    /* in the present progress call */
    uint64_t broken_at; /* when its lanes report a break; 0 for never */
    bool was_lied_to;
    bool failure_noticed;
    uint64_t asleep_until;
    bool is_away; /* from MPI, so that only its helper thread runs */
    uint64_t open_blocking_sends;
    size_t bytes_to_self;
};

/* How often rare things happened, over all seeds. A run that missed one proves too little. */
#define SIM_TALLIES(ENTRY)                                                                         \
    ENTRY(messages)                                                                                \
    ENTRY(unexpected)                                                                              \
    ENTRY(early)                                                                                   \
    ENTRY(to_self)                                                                                 \
    ENTRY(streams)                                                                                 \
    ENTRY(truncations)                                                                             \
    ENTRY(cancels)                                                                                 \
    ENTRY(claims)                                                                                  \
    ENTRY(refused_sends)                                                                           \
    ENTRY(zero_copies)                                                                             \
    ENTRY(gets)                                                                                    \
    ENTRY(failed_gets)                                                                             \
    ENTRY(deferrals)                                                                               \
    ENTRY(cuts)                                                                                    \
    ENTRY(prefetches)                                                                              \
    ENTRY(declined)                                                                                \
    ENTRY(rts_grants)                                                                              \
    ENTRY(helper_steps)                                                                            \
    ENTRY(credit_stalls)                                                                           \
    ENTRY(overdrafts)                                                                              \
    ENTRY(sleeps)                                                                                  \
    ENTRY(failed_operations)

struct sim_tallies {
#define SIM_TALLY_FIELD(name) uint64_t name;
    SIM_TALLIES(SIM_TALLY_FIELD)
};

struct sim_world {
    struct sim_plan plan;
    uint64_t random;
    uint64_t now;
    bool tracing;
    uint64_t logged; /* messages that the engines have written */
    char last_log[4096];
    uint64_t failures;            /* of engines */
    uint64_t offers;              /* so far; it numbers their remote keys */
    uint64_t open_buffered_sends; /* which must end even if no receive is ever posted */
    uint64_t envelopes_on_their_way;
    struct weft_list messages;
    struct sim_rank ranks[SIM_MOST_RANKS];
    struct sim_tallies tallies;
};

extern struct sim_world sim;

/* world.c */

_Noreturn void sim_fail(const char *file, int line, const char *format, ...) WEFT_PRINTF(3);
void sim_trace(const char *format, ...) WEFT_PRINTF(1);
#define SIM_REQUIRE(condition, ...)                                                                \
    ((condition) ? (void)0 : sim_fail(__FILE__, __LINE__, __VA_ARGS__))

bool sim_chance(uint64_t percent);

/* A prompt and faultless network, with the default settings. */
struct sim_plan sim_plain_plan(int ranks);
void sim_begin(const struct sim_plan *plan);
/* Lets every rank wait, and sleep, as a blocked one does. After each wait it calls `turn`, until
 * that returns true for all of them in one round. */
void sim_wait(const char *goal, bool (*turn)(struct sim_rank *rank));
/* Drains and destroys every engine, and requires that none keeps any memory. */
void sim_end(void);
/* NULL once the engine has failed. */
struct weft_peer *sim_peer(struct sim_rank *rank, int number);
uint64_t sim_name(int number);
int sim_number(uint64_t name);
int sim_host(int number);
enum weft_lane_kind sim_lane_between(int first, int second);
uint32_t sim_context_id(int context);
bool sim_has_failed(const struct sim_rank *rank);
/* If the engine has failed: requires a cause and one message, and breaks the other ranks. */
void sim_notice_failure(struct sim_rank *failed);

/* lane.c and packets.c */

struct weft_lane *sim_lane_open(struct sim_rank *rank, enum weft_lane_kind kind);
/* Whether a rank that slept on its lanes would be woken by now. */
bool sim_lane_wakes(const struct sim_rank *rank);
/* Whether the message's packets will arrive even if its sender never calls again. */
bool sim_lane_has_settled(const struct sim_message *message);
/* Makes `sender` send a packet that its engine never made, and that the model does not hear of. */
void sim_lane_forge(int sender, int receiver, struct weft_header header, const void *payload,
                    size_t length);
/* Makes the network empty, and frees what was in it. */
void sim_lane_reset(void);

/* model.c */

void sim_model_reset(void);
struct sim_message *sim_model_send(struct sim_message message);
/* A message to its own sender arrives within the call that sends it. */
void sim_model_loop_back(struct sim_message *message);
/* The lane reports each packet as it is given and as it is delivered. */
void sim_model_packet_left(int sender, int receiver, uint64_t number, struct weft_header header,
                           const void *payload, size_t length);
void sim_model_packet_arrived(int sender, int receiver, struct weft_header header);
void sim_model_post(struct sim_rank *rank, struct sim_posting *posting);
struct sim_message *sim_model_find(struct sim_rank *rank, const struct sim_posting *wanted);
/* Drops the context's messages, unless an operation still depends on the context. */
bool sim_model_close(struct sim_rank *rank, int context);
/* Compares the engine's counters with the model's queues, and its memory with the bound. */
void sim_model_check_queues(const struct sim_rank *rank);
bool sim_model_has_matched_everything(void);
/* Whether the receives of all that this rank has sent to others have ended. */
bool sim_model_has_delivered(int sender);

/* calls.c. Each runs the checks for all that ends meanwhile. */

enum sim_send_mode {
    SIM_NONBLOCKING,
    SIM_BLOCKING,
    SIM_SYNCHRONOUS
};

struct sim_call {
    int peer; /* a rank, or WEFT_ANY_SOURCE */
    int context;
    int32_t tag;
    size_t length;
    bool streamed;
    enum sim_send_mode mode;
};

void sim_send(struct sim_rank *rank, struct sim_call call);
void sim_receive(struct sim_rank *rank, struct sim_call call);
bool sim_probe(struct sim_rank *rank, struct sim_call call, bool claim);
/* Receives the rank's oldest claimed message. */
void sim_receive_claimed(struct sim_rank *rank, struct sim_call call);
/* Tries to cancel this share of the rank's open receives, matched or not. */
void sim_cancel(struct sim_rank *rank, uint64_t percent);
/* Does nothing if a correct program could not close it now. */
void sim_close_context(struct sim_rank *rank, int context);
bool sim_progress(struct sim_rank *rank, enum weft_caller caller);

#endif
