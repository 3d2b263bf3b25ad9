/* The ranks, requests and endless sleeps of driven_rank.h. */
#include "driven_rank.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "weft/copy.h"

enum {
    HANG_SECONDS = 30
};

struct rank ranks[2];
struct weft_settings rank_settings;

static _Thread_local bool is_program_thread;

/* The linker's --wrap sends the driver's calls to these. */
int real_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
               const sigset_t *mask) __asm__("__real_ppoll");
int endless_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask) __asm__("__wrap_ppoll");
int real_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                   const struct timespec *until) __asm__("__real_pthread_cond_timedwait");
int endless_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                      const struct timespec *until) __asm__("__wrap_pthread_cond_timedwait");

int endless_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask)
{
    if (!is_program_thread) {
        return real_ppoll(descriptors, count, timeout, mask);
    }
    int ready = real_ppoll(descriptors, count, &(struct timespec){HANG_SECONDS, 0}, mask);
    UNIT_REQUIRE(ready != 0, "the watcher was never woken");
    return ready;
}

int endless_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                      const struct timespec *until)
{
    struct timespec later = {until->tv_sec + HANG_SECONDS, 0};
    UNIT_REQUIRE(real_timedwait(condition, mutex, &later) == 0, "a sleeper was never woken");
    return 0;
}

/* A lane that holds one packet back */

static struct rank *rank_of(const struct weft_lane *lane)
{
    return &ranks[lane->address == ranks[1].address.lanes[WEFT_LANE_SHM].bytes];
}

static void flush_held(struct weft_lane *lane)
{
    struct rank *rank = rank_of(lane);
    lane->holding =
        lane->holding && !rank->unwrapped.send(rank->held_link, rank->held_header, rank->held_bytes,
                                               rank->held_length, WEFT_SEND_NOW);
}

static enum weft_write_result write_after_held(struct weft_link *link, struct weft_header header,
                                               struct weft_payload *payload,
                                               enum weft_urgency urgency)
{
    flush_held(link->lane);
    return link->lane->holding
               ? WEFT_WRITE_NO_ROOM
               : rank_of(link->lane)->unwrapped.write(link, header, payload, urgency);
}

static bool send_or_hold(struct weft_link *link, struct weft_header header, const void *payload,
                         size_t length, enum weft_urgency urgency)
{
    struct rank *rank = rank_of(link->lane);
    flush_held(link->lane);
    if (link->lane->holding) {
        return false;
    }
    if (urgency == WEFT_SEND_NOW || length > sizeof(rank->held_bytes)) {
        return rank->unwrapped.send(link, header, payload, length, urgency);
    }
    weft_copy(rank->held_bytes, payload, length);
    rank->held_link = link;
    rank->held_header = header;
    rank->held_length = length;
    link->lane->holding = true;
    return true;
}

/* Ranks */

static struct weft_peer *meet(struct rank *rank, uint64_t name)
{
    struct weft_listing listing = {.name = name, .is_local = true};
    void *address = weft_address_encode(&ranks[name].address, &listing.address_length);
    listing.address = address;
    struct weft_peer *peer = weft_driver_peer(&rank->driver, &listing);
    free(address);
    return peer;
}

static uint64_t name_of(void *owner, int32_t source)
{
    (void)owner;
    return (uint64_t)source;
}

static void no_others(void)
{
}

static bool always(void)
{
    return true;
}

static void open_rank(struct rank *rank, bool as_network)
{
    struct weft_error error;
    rank->engine = weft_engine_create(&(struct weft_engine_setup){.settings = &rank_settings,
                                                                  .counters = &rank->counters,
                                                                  .name = (uint64_t)rank->number,
                                                                  .label = "a rank",
                                                                  .name_of = name_of});
    struct weft_lane *lane =
        weft_shm_open(&(struct weft_lane_setup){.settings = &rank_settings,
                                                .counters = &rank->counters,
                                                .name = (uint64_t)rank->number,
                                                .label = "a rank",
                                                .local_rank = rank->number,
                                                .introduce = weft_engine_introduce,
                                                .engine = rank->engine},
                      &error);
    UNIT_REQUIRE(lane != NULL, "%s", error.text);
    if (as_network) {
        rank->unwrapped = lane->operations;
        lane->is_network = true;
        lane->operations.send = send_or_hold;
        lane->operations.write = write_after_held;
        lane->operations.flush = flush_held;
    }
    weft_engine_add_lane(rank->engine, lane);
    weft_engine_describe(rank->engine, &rank->address);
    rank->context = weft_engine_open_context(rank->engine, 0, NULL);
}

void ranks_start(bool multithreaded, bool helper)
{
    for (int number = 0; number < 2; number++) {
        ranks[number] = (struct rank){.number = number};
        open_rank(&ranks[number], helper);
    }
    for (struct rank *rank = ranks; rank < ranks + 2; rank++) {
        struct weft_error error;
        struct weft_driver_setup setup = {.engine = rank->engine,
                                          .settings = &rank_settings,
                                          .counters = &rank->counters,
                                          .multithreaded = multithreaded,
                                          .progress_others = no_others,
                                          .others_allow_sleep = always};
        UNIT_REQUIRE(weft_driver_start(&rank->driver, &setup, &error) &&
                         (!helper || weft_driver_serve_network(&rank->driver, &error)),
                     "%s", error.text);
        for (uint64_t name = 0; name < 2; name++) {
            rank->peers[name] = meet(rank, name);
        }
    }
}

void ranks_stop(void)
{
    for (struct rank *rank = ranks; rank < ranks + 2; rank++) {
        weft_driver_stop(&rank->driver);
        ck_assert(!weft_engine_has_failed(rank->engine));
        ck_assert_uint_eq(rank->counters.posted_receives + rank->counters.unexpected_messages, 0);
    }
    weft_engine_destroy(ranks[0].engine);
    weft_engine_destroy(ranks[1].engine);
}

/* Requests */

static void complete(struct weft_operation *operation)
{
    struct request *request = WEFT_CONTAINER(operation, struct request, operation);
    UNIT_REQUIRE(is_program_thread, "a callback ran on the helper thread");
    if (request->then != NULL) {
        request->then(request);
    }
    UNIT_REQUIRE(!atomic_exchange(&request->ended, true), "an operation ended twice");
}

static struct weft_buffer begin(struct request *request, struct rank *rank, size_t words)
{
    is_program_thread = true;
    request->rank = rank;
    request->words = calloc(words, sizeof(uint32_t));
    request->operation.complete = complete;
    atomic_store(&request->ended, false);
    return (struct weft_buffer){(char *)request->words, words * sizeof(uint32_t), NULL};
}

static void leave(struct request *request, bool ended)
{
    weft_driver_leave(&request->rank->driver);
    if (ended) {
        complete(&request->operation);
    }
}

void request_send(struct request *request, struct rank *rank, int peer, int32_t tag,
                  uint32_t number, size_t words, bool synchronous)
{
    request->send =
        (struct weft_send){.envelope = {0, rank->number, tag}, .synchronous = synchronous};
    request->send.buffer = begin(request, rank, words);
    request->is_send = true;
    for (size_t index = 0; index < words; index++) {
        request->words[index] = number;
    }
    weft_driver_enter(&rank->driver);
    leave(request, weft_engine_send(rank->engine, rank->peers[peer], &request->send));
}

void request_receive(struct request *request, struct rank *rank, int source, int32_t tag,
                     size_t words)
{
    request->receive = (struct weft_receive){.match = {.source = source, .tag = tag}};
    request->receive.buffer = begin(request, rank, words);
    request->is_send = false;
    weft_driver_enter(&rank->driver);
    leave(request, weft_engine_receive(rank->engine, rank->context, &request->receive));
}

struct claim {
    struct rank *rank;
    struct weft_probe_result found;
    struct weft_message *message;
};

static bool has_claimed(void *argument)
{
    struct claim *claim = argument;
    if (claim->message == NULL) {
        weft_driver_enter(&claim->rank->driver);
        weft_engine_probe(claim->rank->engine, claim->rank->context, claim->found.source,
                          claim->found.tag, &claim->found, &claim->message);
        weft_driver_leave_unchanged(&claim->rank->driver);
    }
    return claim->message != NULL;
}

void request_claim(struct request *request, struct rank *rank, int source, int32_t tag)
{
    struct claim claim = {.rank = rank, .found = {.source = source, .tag = tag}};
    is_program_thread = true;
    weft_driver_wait(&rank->driver, WEFT_AWAIT_OURS, has_claimed, &claim);
    request->receive = (struct weft_receive){0};
    request->receive.buffer = begin(request, rank, claim.found.length / sizeof(uint32_t));
    request->is_send = false;
    weft_driver_enter(&rank->driver);
    leave(request, weft_engine_receive_claimed(rank->engine, claim.message, &request->receive));
}

/* It ends inside the lock, so that a thread which waits for it is woken after that. */
void request_cancel(struct request *request)
{
    struct rank *rank = request->rank;
    weft_driver_enter(&rank->driver);
    if (weft_engine_cancel(rank->engine, &request->receive)) {
        atomic_store(&request->ended, true);
    }
    weft_driver_leave(&rank->driver);
}

static bool has_ended(void *request)
{
    return atomic_load(&((struct request *)request)->ended);
}

uint32_t request_finish(struct request *request)
{
    is_program_thread = true;
    weft_driver_wait(&request->rank->driver, WEFT_AWAIT_OURS, has_ended, request);
    uint32_t *words = request->words;
    uint32_t number = words[0];
    if (request->operation.outcome != WEFT_CANCELLED) {
        UNIT_REQUIRE(request->operation.outcome == WEFT_SUCCEEDED, "an operation failed");
        UNIT_REQUIRE(request->is_send ||
                         memcmp(words, words + 1, request->receive.length - sizeof(*words)) == 0,
                     "message %u has wrong bytes", number);
    }
    free(words);
    return number;
}
