/* Each kind of malformed packet ends the job with one message, and is never taken for data. */
#include <string.h>

#include "sim.h"
#include "unit/unit.h"

enum {
    LENGTH = 1000,
    /* The first that an engine gives out, for a send as for a receive. */
    HANDLE = 1,
    PARTNER = 1,
    BYSTANDER = 2
};

struct forgery {
    const char *fault;
    int sender;
    struct weft_header header;
    size_t length;
    struct weft_rts start; /* its first field is also a CTS's length */
    bool follows_open_start;
};

#define START_LENGTH sizeof(struct weft_rts)
#define CTS_LENGTH sizeof(struct weft_cts)
#define HEADER(packet_kind, ...) .header = {.kind = WEFT_PACKET_##packet_kind, __VA_ARGS__}

static const struct forgery forgeries[] = {
    {"no kind", PARTNER, .header = {0}},
    {"a negative source", PARTNER, HEADER(EAGER, .source = -1)},
    {"a wildcard tag", PARTNER, HEADER(EAGER, .tag = WEFT_ANY_TAG)},
    {"EAGER inside a message", PARTNER, HEADER(EAGER, .tag = 0), .follows_open_start = true},
    {"FIRST inside a message", PARTNER, HEADER(FIRST, .tag = 0), START_LENGTH,
     .follows_open_start = true},
    {"a short FIRST", PARTNER, HEADER(FIRST, .tag = 0), .length = START_LENGTH - 1},
    {"more pushed than sent", PARTNER, HEADER(FIRST, .tag = 0), START_LENGTH,
     .start = {.length = 1, .pushed = 2, .handle = 1}},
    {"more bytes than pushed", PARTNER, HEADER(FIRST, .tag = 0), .length = START_LENGTH + 1},
    {"a rendezvous with no handle", PARTNER, HEADER(FIRST, .tag = 0), START_LENGTH,
     .start = {.length = 1}},
    {"a huge push", PARTNER, HEADER(FIRST, .tag = 0), START_LENGTH,
     .start = {.length = UINT64_MAX, .pushed = UINT64_MAX}},
    {"a short RTS", PARTNER, HEADER(RTS, .tag = 0), WEFT_RTS_LENGTH - 1, .start = {.handle = 1}},
    {"an RTS with bytes", PARTNER, HEADER(RTS, .tag = 0), WEFT_RTS_LENGTH + 1,
     .start = {.length = LENGTH, .handle = 1}},
    {"an RTS with no handle", PARTNER, HEADER(RTS, .tag = 0), .length = WEFT_RTS_LENGTH},
    {"a huge deferred message", PARTNER, HEADER(DEFERRED, .tag = 0), WEFT_RTS_LENGTH,
     .start = {.length = UINT64_MAX, .handle = 1}},
    {"CUT of nothing", PARTNER, HEADER(CUT, .tag = 0), WEFT_RTS_LENGTH, .start = {.handle = 1}},
    {"CUT of another length", PARTNER, HEADER(CUT, .tag = 0), WEFT_RTS_LENGTH,
     .start = {.length = LENGTH + 1, .handle = 1}, .follows_open_start = true},
    {"MORE of nothing", PARTNER, HEADER(MORE, .tag = 0), .length = 1},
    {"too much MORE", PARTNER, HEADER(MORE, .tag = 0), LENGTH + 1, .follows_open_start = true},
    {"DATA for no receive", PARTNER, HEADER(DATA, .handle = HANDLE + 1), .length = 1},
    {"DATA from another peer", BYSTANDER, HEADER(DATA, .handle = HANDLE), .length = LENGTH},
    {"too much DATA", PARTNER, HEADER(DATA, .handle = HANDLE), .length = LENGTH + 1},
    {"a short CTS", PARTNER, HEADER(CTS, .handle = HANDLE), .length = CTS_LENGTH - 1},
    {"CTS from another peer", BYSTANDER, HEADER(CTS, .handle = HANDLE), .length = CTS_LENGTH},
    {"CTS of too much", PARTNER, HEADER(CTS, .handle = HANDLE), CTS_LENGTH,
     .start = {.length = LENGTH + 1}},
};

/* Leaves rank 0 with a send that waits for CTS and a receive that waits for DATA. */
static void begin_two_rendezvous(void)
{
    struct sim_plan plan = sim_plain_plan(3);
    plan.traits[WEFT_LANE_SHM].eager_limit = LENGTH / 2;
    plan.traits[WEFT_LANE_SHM].refuse_transfer_percent = 100;
    sim_begin(&plan);
    sim_send(&sim.ranks[0], (struct sim_call){.peer = PARTNER, .length = LENGTH});
    sim_send(&sim.ranks[PARTNER], (struct sim_call){.peer = 0, .length = LENGTH});
    sim_receive(&sim.ranks[0], (struct sim_call){.peer = PARTNER, .length = LENGTH});
    sim_progress(&sim.ranks[0], WEFT_CALLER_POLLING);
}

static void forge(const struct forgery *forgery)
{
    char payload[LENGTH + 1] = {0};
    if (forgery->follows_open_start) {
        sim_lane_forge(PARTNER, 0, (struct weft_header){.kind = WEFT_PACKET_FIRST},
                       &(struct weft_rts){.length = LENGTH, .pushed = LENGTH}, START_LENGTH);
        sim_progress(&sim.ranks[0], WEFT_CALLER_POLLING);
    }
    ck_assert(!sim_has_failed(&sim.ranks[0]));
    memcpy(payload, &forgery->start, sizeof(forgery->start));
    sim_lane_forge(forgery->sender, 0, forgery->header, payload, forgery->length);
    sim_progress(&sim.ranks[0], WEFT_CALLER_POLLING);
}

START_TEST(a_malformed_packet_fails_the_engine_and_names_its_sender)
{
    for (size_t index = 0; index < WEFT_COUNT_OF(forgeries); index++) {
        const struct forgery *forgery = &forgeries[index];
        begin_two_rendezvous();
        forge(forgery);
        const char *blame = forgery->sender == PARTNER ? "rank 1 sent a malformed packet"
                                                       : "rank 2 sent a malformed packet";
        ck_assert_msg(sim.logged == 1 && strstr(sim.last_log, blame) != NULL &&
                          sim.ranks[0].receives_ended == 0 &&
                          weft_list_is_empty(&sim.ranks[0].operations),
                      "%s went unnoticed", forgery->fault);
        sim_end();
    }
}
END_TEST

UNIT_SUITE("malformed packets", a_malformed_packet_fails_the_engine_and_names_its_sender)
