/* The shm lane through weft/lane.h. Where the order of events matters, the parties are lanes of one
 * process that take turns; where the kernel or real concurrency does, they are forked. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "allocation.h"
#include "lane/shm/link.h"
#include "random.h"
#include "unit.h"

enum {
    SENDERS = WEFT_SEGMENT_RINGS + 4,
    PARTIES = 1 + SENDERS,
    BATCH = 16,
    NOBODY = 65534,
    HANG_MILLISECONDS = 60000
};

struct party {
    uint64_t name;
    struct weft_lane *lane;
    struct weft_counters counters;
    struct weft_link *links[PARTIES];
    uint32_t sent[PARTIES];
    uint32_t received[PARTIES];
    uint64_t all_received;
    bool replies;
    struct weft_event transfer_event; /* the latest */
};

/* Shared with forked parties. */
static struct modex {
    struct weft_shm_address addresses[PARTIES];
    struct weft_remote_key remote_key;
    int reader_memory;
    _Atomic enum stage {
        READER_OPEN = 1,
        OFFERED,
        TAKEN,
        GET_DONE
    } stage;
} * modex;

static struct weft_settings settings;
static struct party parties[PARTIES];
static struct party *const reader = &parties[0];
static size_t packet_limit;
static uint64_t clock_skew;

/* Tests skip ahead where the lane would wait for seconds. */
uint64_t weft_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * WEFT_SECOND + (uint64_t)now.tv_nsec + clock_skew;
}

static enum weft_reach try_to_connect(struct party *party, uint64_t name, struct weft_error *error)
{
    struct weft_contact contact = {name, "a peer", &modex->addresses[name],
                                   sizeof(modex->addresses[name]), true};
    return party->lane->operations.connect(party->lane, &contact, &party->links[name], error);
}

static struct weft_link *connect_once(struct party *party, uint64_t name)
{
    struct weft_error error;
    UNIT_REQUIRE(party->links[name] != NULL || try_to_connect(party, name, &error) == WEFT_REACHED,
                 "%s", error.text);
    return party->links[name];
}

/* On a busy machine the descriptor server can take longer than `connect` waits. */
static struct weft_link *link_to(struct party *party, uint64_t name)
{
    struct weft_link *link = connect_once(party, name);
    struct weft_event event;
    bool worked = false;
    while (weft_shm_peer_is_attaching(&weft_channel_of(link)->peer)) {
        UNIT_REQUIRE(weft_shm_attach_step(weft_shm_of(party->lane), &event, &worked) == 0, "%s",
                     (const char *)event.payload);
    }
    return link;
}

static struct weft_link *introduce(void *party, struct weft_lane *lane,
                                   const struct weft_contact *contact)
{
    UNIT_REQUIRE(strcmp(contact->label, "a party") == 0 &&
                     memcmp(contact->address, &modex->addresses[contact->name],
                            contact->address_length) == 0,
                 "a wrong greeting");
    return weft_is_blocked(lane->caller) ? link_to(party, contact->name)
                                         : connect_once(party, contact->name);
}

static void open_modex(void)
{
    if (modex == NULL) {
        modex =
            mmap(NULL, sizeof(*modex), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        weft_settings_set_defaults(&settings);
    }
}

static struct party *open_party(uint64_t name)
{
    open_modex();
    struct party *party = &parties[name];
    struct weft_error error;
    *party = (struct party){.name = name};
    party->lane = weft_shm_open(&(struct weft_lane_setup){.settings = &settings,
                                                          .counters = &party->counters,
                                                          .name = name,
                                                          .local_rank = (int)name,
                                                          .label = "a party",
                                                          .introduce = introduce,
                                                          .engine = party},
                                &error);
    UNIT_REQUIRE(party->lane != NULL, "%s", error.text);
    memcpy(&modex->addresses[name], party->lane->address, sizeof(modex->addresses[name]));
    packet_limit = party->lane->packet_limit;
    if (party == reader) {
        modex->reader_memory = weft_shm_of(party->lane)->server.files.memory;
        atomic_store(&modex->stage, READER_OPEN);
    }
    return party;
}

static void close_party(struct party *party)
{
    party->lane->operations.destroy(party->lane);
}

/* Comes before the reader is opened: the sanitizer can hang in the child of a process with threads.
 */
static pid_t fork_party(uint64_t name, void (*act)(struct party *))
{
    open_modex();
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        struct party *party = open_party(name);
        while (atomic_load(&modex->stage) < READER_OPEN) {
            sched_yield();
        }
        act(party);
        close_party(party);
        _exit(EXIT_SUCCESS);
    }
    return child;
}

static void join(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}

static size_t length_of(uint64_t sender, uint32_t number)
{
    uint64_t random = sender << 32 | number;
    return random_below(&random, number % 16 == 15 ? packet_limit + 1 : 70);
}

static bool send_next(struct party *party, uint64_t name)
{
    static char payload[WEFT_QUEUE_PAYLOAD_LIMIT];
    uint32_t number = party->sent[name];
    size_t length = length_of(party->name, number);
    struct weft_header header = {.source = (int32_t)party->name, .tag = (int32_t)number};
    memset(payload, (uint8_t)(number + party->name), length);
    bool sent =
        party->lane->operations.send(link_to(party, name), header, payload, length, WEFT_SEND_NOW);
    party->sent[name] += sent;
    return sent;
}

static void check_packet(struct party *party, const struct weft_event *event)
{
    uint64_t sender = (uint64_t)event->header.source;
    const uint8_t *payload = event->payload;
    UNIT_REQUIRE(sender < PARTIES && event->link == party->links[sender], "from the wrong link");
    uint32_t number = party->received[sender]++;
    UNIT_REQUIRE(event->header.tag == (int32_t)number && event->length == length_of(sender, number),
                 "packet %d came in place of %u", event->header.tag, number);
    UNIT_REQUIRE(event->length == 0 || (payload[0] == (uint8_t)(number + sender) &&
                                        memcmp(payload, payload + 1, event->length - 1) == 0),
                 "packet %u has wrong bytes", number);
    party->all_received++;
}

static bool poll_once(struct party *party)
{
    struct weft_event events[BATCH];
    bool worked = false;
    int count = party->lane->operations.poll(party->lane, events, BATCH, &worked);
    for (int index = 0; index < count; index++) {
        if (events[index].kind == WEFT_EVENT_PACKET) {
            /* First, since a reply must not disturb the events that are still in use. */
            if (party->replies) {
                send_next(party, (uint64_t)events[index].header.source % PARTIES);
            }
            check_packet(party, &events[index]);
        } else {
            party->transfer_event = events[index];
        }
    }
    if (count > 0) {
        party->lane->operations.release(party->lane);
    }
    return worked || count > 0;
}

static void poll_until_quiet(struct party *party)
{
    while (poll_once(party)) {
    }
}

/* With no timeout of its own, so that a lost wake-up is a failure. */
static void sleep_if_ready(struct party *party)
{
    struct weft_sleep sleep = {.timeout = UINT64_MAX};
    if (party->lane->operations.prepare_sleep(party->lane, &sleep) == WEFT_SLEEP_READY) {
        uint64_t milliseconds = weft_min(sleep.timeout / WEFT_MILLISECOND, HANG_MILLISECONDS);
        UNIT_REQUIRE(poll(sleep.descriptors, (nfds_t)sleep.count, (int)milliseconds) != 0 ||
                         milliseconds < HANG_MILLISECONDS,
                     "party %d was never woken", (int)party->name);
    }
}

static struct weft_sleep get_ready_to_sleep(struct party *party, bool wants_room)
{
    struct weft_sleep sleep;
    do {
        sleep = (struct weft_sleep){.timeout = UINT64_MAX};
        UNIT_REQUIRE(!wants_room || !send_next(party, 0), "there was room");
        poll_until_quiet(party);
    } while (party->lane->operations.prepare_sleep(party->lane, &sleep) != WEFT_SLEEP_READY);
    return sleep;
}

static bool is_woken(struct weft_sleep sleep)
{
    return poll(sleep.descriptors, (nfds_t)sleep.count, 0) > 0;
}

static bool is_on_a_ring(const struct party *party)
{
    return weft_channel_of(party->links[0])->ring >= 0;
}

static void send_many(struct party *party, int count)
{
    for (; count > 0; count--) {
        UNIT_REQUIRE(send_next(party, 0), "no room");
    }
}

static void fall_silent(struct party *party)
{
    for (int sweep = 0; sweep < 3; sweep++) {
        clock_skew += 10 * WEFT_SECOND;
        get_ready_to_sleep(party, false);
    }
}

START_TEST(order_holds_from_the_inbox_to_a_ring_and_back)
{
    open_party(0);
    struct party *sender = open_party(1);
    for (int round = 0; round < 40; round++) {
        send_many(sender, 70);
        ck_assert(is_on_a_ring(sender));
        fall_silent(sender);
        ck_assert(!is_on_a_ring(sender));
        /* The reader lags, so it meets several moves at once. */
        if (round % 3 == 0) {
            poll_until_quiet(reader);
        }
    }
    poll_until_quiet(reader);
    ck_assert_uint_eq(reader->received[1], sender->sent[0]);
    ck_assert_uint_eq(atomic_load(&weft_shm_of(reader->lane)->segment->rings_taken), 0);
    close_party(sender);
    close_party(reader);
}
END_TEST

static void send_until_on_a_ring(struct party *party, uint64_t name)
{
    while (weft_channel_of(link_to(party, name))->ring < 0) {
        UNIT_REQUIRE(send_next(party, name), "no room");
    }
}

/* The reader is still at the start of the first ring when the reply slot names the start of the
 * second. */
START_TEST(a_reply_slot_waits_for_the_ring_that_it_belongs_to)
{
    open_party(0);
    open_party(1);
    for (uint64_t name = 0; name < 2; name++) {
        struct party *sender = &parties[name];
        send_until_on_a_ring(sender, 1 - name);
        fall_silent(sender);
        send_until_on_a_ring(sender, 1 - name);
        ck_assert(send_next(sender, 1 - name));
        poll_until_quiet(&parties[1 - name]);
        ck_assert_uint_eq(parties[1 - name].received[name], sender->sent[1 - name]);
    }
}
END_TEST

static void take_random_step(uint64_t *random, uint64_t count)
{
    struct party *party = &parties[random_below(random, count)];
    uint64_t peer = (party->name + 1 + random_below(random, count - 1)) % count;
    uint64_t choice = random_below(random, 100);
    if (choice < 30) {
        for (uint64_t burst = choice < 3 ? 20 : 1; burst > 0; burst--) {
            send_next(party, peer);
        }
    } else if (choice < 97) {
        party->replies = choice < 50;
        poll_once(party);
        party->replies = false;
    } else {
        /* It gives up its idle rings, whatever is still in them or in its own. */
        clock_skew += 10 * WEFT_SECOND;
        weft_shm_sweep(weft_shm_of(party->lane));
    }
}

/* Replies travel in the reply slot, while rings are left, taken again and taken by others. */
START_TEST(order_holds_among_parties_that_all_talk_and_pause)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t random = seed;
        uint64_t count = 2 + seed % 3;
        for (uint64_t name = 0; name < count; name++) {
            open_party(name);
        }
        for (int step = 0; step < 10000; step++) {
            take_random_step(&random, count);
        }
        for (uint64_t name = 0; name < count; name++) {
            poll_until_quiet(&parties[name]);
        }
        for (uint64_t pair = 0; pair < count * count; pair++) {
            ck_assert_uint_eq(parties[pair / count].received[pair % count],
                              parties[pair % count].sent[pair / count]);
        }
        for (uint64_t name = 0; name < count; name++) {
            close_party(&parties[name]);
        }
    }
}
END_TEST

START_TEST(a_full_queue_refuses_and_its_reader_wakes_the_writer)
{
    open_party(0);
    struct party *sender = open_party(1);
    for (int round = 0; round < 3; round++) {
        while (send_next(sender, 0)) {
        }
        struct weft_sleep sleep = get_ready_to_sleep(sender, true);
        ck_assert(!is_woken(sleep));
        poll_until_quiet(reader);
        ck_assert_uint_eq(reader->received[1], sender->sent[0]);
        ck_assert(is_woken(sleep));
    }
}
END_TEST

static void fill_the_inbox(struct party *sender)
{
    while (weft_segment_take_ring(weft_shm_of(reader->lane)->segment) >= 0) {
    }
    while (sender->lane->operations.send(link_to(sender, 0), (struct weft_header){0}, NULL, 0,
                                         WEFT_SEND_NOW)) {
    }
}

/* The reader has never heard of this writer, and so has no doorbell of its to ring. */
START_TEST(a_first_packet_that_finds_the_inbox_full_is_not_forgotten)
{
    open_party(0);
    fill_the_inbox(open_party(1));
    struct weft_sleep sleep = get_ready_to_sleep(open_party(2), true);
    struct weft_event event;
    bool worked = false;
    reader->lane->operations.poll(reader->lane, &event, 1, &worked); /* the greeting */
    while (reader->lane->operations.poll(reader->lane, &event, 1, &worked) > 0) {
        reader->lane->operations.release(reader->lane);
    }
    ck_assert(is_woken(sleep) || sleep.timeout <= WEFT_MILLISECOND);
}
END_TEST

/* Space is given back for the first writer's packets before the second has been heard of. */
START_TEST(a_writer_behind_others_in_a_full_inbox_is_woken)
{
    open_party(0);
    struct party *first = open_party(1);
    struct party *second = open_party(2);
    while (weft_segment_take_ring(weft_shm_of(reader->lane)->segment) >= 0) {
    }
    send_many(first, WEFT_QUEUE_SLOTS / 4);
    while (send_next(second, 0)) {
    }
    struct weft_sleep sleep = get_ready_to_sleep(second, true);
    poll_until_quiet(reader);
    ck_assert(is_woken(sleep));
}
END_TEST

START_TEST(a_ring_that_cannot_be_announced_takes_no_reply_slot)
{
    open_party(0);
    struct party *filler = open_party(2);
    struct party *sender = open_party(1);
    struct weft_segment *segment = weft_shm_of(reader->lane)->segment;
    send_many(sender, 7);
    atomic_store(&segment->rings_taken, UINT32_MAX >> 1);
    /* With its greeting, it leaves one slot for the packet after which the sender asks. */
    for (int count = 0; count < WEFT_QUEUE_SLOTS - 10; count++) {
        ck_assert(filler->lane->operations.send(link_to(filler, 0), (struct weft_header){0}, NULL,
                                                0, WEFT_SEND_NOW));
    }
    atomic_store(&segment->rings_taken, 0);
    send_many(sender, 1);
    ck_assert(!is_on_a_ring(sender));
    ck_assert_uint_eq(atomic_load(&segment->rings_taken), 0);
    ck_assert_uint_eq(atomic_load(&segment->reply_slots_taken), 0);
}
END_TEST

static void send_and_stop(struct party *party)
{
    send_many(party, 1);
    raise(SIGSTOP);
    while (party->all_received == 0) {
        poll_once(party);
    }
}

START_TEST(a_poll_reads_from_a_stopped_new_peer_and_can_answer_once_it_runs)
{
    pid_t child = fork_party(1, send_and_stop);
    open_party(0)->lane->caller = WEFT_CALLER_POLLING;
    ck_assert_int_eq(waitpid(child, NULL, WUNTRACED), child);
    for (int turn = 0; turn < 3; turn++, clock_skew += WEFT_SECOND) {
        poll_until_quiet(reader);
    }
    ck_assert_uint_eq(reader->received[1], 1);
    ck_assert(!reader->lane->operations.has_left(reader->links[1]));
    ck_assert(!reader->lane->operations.send(reader->links[1], (struct weft_header){0}, NULL, 0,
                                             WEFT_SEND_NOW));
    kill(child, SIGCONT);
    ck_assert(send_next(reader, 1));
    join(child);
}
END_TEST

START_TEST(a_packet_rings_the_doorbell_of_a_sleeper_only)
{
    open_party(0);
    struct party *sender = open_party(1);
    for (int round = 0; round < 40; round++) {
        struct weft_sleep sleep = get_ready_to_sleep(reader, false);
        ck_assert(!is_woken(sleep));
        send_many(sender, 1);
        ck_assert(is_woken(sleep));
        uint64_t rings = 0;
        send_many(sender, 2);
        ck_assert_int_eq(read(sleep.descriptors[0].fd, &rings, sizeof(rings)), sizeof(rings));
        ck_assert_uint_eq(rings, 1);
    }
}
END_TEST

START_TEST(every_sender_gets_a_turn_while_all_flood)
{
    open_party(0);
    for (uint64_t name = 1; name < PARTIES; name++) {
        send_many(open_party(name), 20);
    }
    ck_assert(is_on_a_ring(&parties[1]) && !is_on_a_ring(&parties[SENDERS]));
    for (int round = 0; round < 100 * PARTIES; round++) {
        for (int turn = 0; turn < SENDERS; turn++) {
            send_next(&parties[1 + (round + turn) % SENDERS], 0);
        }
        poll_once(reader);
    }
    for (uint64_t name = 1; name < PARTIES; name++) {
        ck_assert_uint_gt(reader->received[name], reader->all_received / SENDERS / 8);
    }
}
END_TEST

enum {
    PACKETS_FROM_EACH = 3000
};

static void send_with_pauses(struct party *party)
{
    uint64_t random = party->name;
    while (party->sent[0] < PACKETS_FROM_EACH) {
        if (!send_next(party, 0)) {
            sleep_if_ready(party);
        } else if (random_below(&random, 200) == 0) {
            fall_silent(party);
        }
    }
}

START_TEST(more_busy_processes_than_rings_lose_no_packet_and_no_wake_up)
{
    pid_t children[PARTIES];
    for (uint64_t name = 1; name < PARTIES; name++) {
        children[name] = fork_party(name, send_with_pauses);
    }
    open_party(0);
    while (reader->all_received < (uint64_t)SENDERS * PACKETS_FROM_EACH) {
        if (!poll_once(reader)) {
            sleep_if_ready(reader);
        }
    }
    for (uint64_t name = 1; name < PARTIES; name++) {
        join(children[name]);
    }
}
END_TEST

/* Transfers */

enum {
    TRANSFER_LENGTH = 3 * 1024 * 1024 + 5
};

static char *filled_buffer(void)
{
    uint64_t *words = test_allocate(TRANSFER_LENGTH + sizeof(*words));
    for (size_t index = 0; index <= TRANSFER_LENGTH / sizeof(*words); index++) {
        words[index] = index * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (char *)words;
}

static void wait_for_stage(enum stage stage, struct party *polling)
{
    while (atomic_load(&modex->stage) < stage) {
        if (polling == NULL || !poll_once(polling)) {
            sched_yield();
        }
    }
}

static void offer_and_wait(struct party *party, bool copies)
{
    struct weft_transfer transfer = {filled_buffer(), TRANSFER_LENGTH, 1, NULL};
    ck_assert(party->lane->operations.offer(link_to(party, 0), &transfer, &modex->remote_key));
    atomic_store(&modex->stage, OFFERED);
    while (copies && party->transfer_event.kind != WEFT_EVENT_OFFER_TAKEN) {
        poll_once(party);
    }
    atomic_store(&modex->stage, TAKEN);
    wait_for_stage(GET_DONE, NULL);
    ck_assert_uint_eq(party->counters.cross_process_bytes > 0, copies);
    free(transfer.base);
}

static void offer_and_copy(struct party *party)
{
    offer_and_wait(party, true);
}

static void offer_and_compute(struct party *party)
{
    offer_and_wait(party, false);
}

static enum weft_event_kind await_transfer(struct party *party)
{
    party->transfer_event.kind = WEFT_EVENT_PACKET;
    while (party->transfer_event.kind == WEFT_EVENT_PACKET) {
        poll_once(party);
    }
    return party->transfer_event.kind;
}

static void get_from_a_child(bool sender_copies)
{
    pid_t child = fork_party(1, sender_copies ? offer_and_copy : offer_and_compute);
    open_party(0);
    wait_for_stage(sender_copies ? OFFERED : TAKEN, NULL);
    char *expected = filled_buffer();
    struct weft_transfer transfer = {test_allocate(TRANSFER_LENGTH), TRANSFER_LENGTH - 1, 77, NULL};
    struct weft_sleep sleep = get_ready_to_sleep(reader, false);
    ck_assert(reader->lane->operations.get(link_to(reader, 1), &transfer, modex->remote_key));
    if (sender_copies) {
        ck_assert_int_eq(poll(sleep.descriptors, (nfds_t)sleep.count, HANG_MILLISECONDS), 1);
        wait_for_stage(TAKEN, NULL);
    }
    ck_assert_int_eq(await_transfer(reader), WEFT_EVENT_GET_DONE);
    ck_assert_uint_eq(reader->transfer_event.cookie, transfer.cookie);
    ck_assert_uint_eq(reader->counters.cross_process_bytes, sender_copies ? 0 : transfer.length);
    ck_assert(memcmp(transfer.base, expected, transfer.length) == 0);
    ck_assert(transfer.base[transfer.length] == 0 && expected[transfer.length] != 0);
    atomic_store(&modex->stage, GET_DONE);
    join(child);
    free(transfer.base);
    free(expected);
}

START_TEST(the_receiver_copies_alone_while_the_sender_computes)
{
    get_from_a_child(false);
}
END_TEST

START_TEST(the_sender_copies_alone_while_the_receiver_sleeps)
{
    get_from_a_child(true);
}
END_TEST

START_TEST(memory_that_cannot_be_copied_fails_that_get_alone)
{
    open_party(0);
    struct party *sender = open_party(1);
    char *source = mmap(NULL, WEFT_MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct weft_transfer offered = {source, WEFT_MIB, 1, NULL};
    struct weft_transfer wanted = {test_allocate(WEFT_MIB), WEFT_MIB, 2, NULL};
    struct weft_remote_key remote_key;
    ck_assert(sender->lane->operations.offer(link_to(sender, 0), &offered, &remote_key));
    for (int readable = 0; readable < 2; readable++) {
        mprotect(source + WEFT_MIB / 2, WEFT_MIB / 4, readable ? PROT_READ : PROT_NONE);
        ck_assert(reader->lane->operations.get(link_to(reader, 1), &wanted, remote_key));
        ck_assert_int_eq(await_transfer(reader),
                         readable ? WEFT_EVENT_GET_DONE : WEFT_EVENT_GET_FAILED);
    }
    free(wanted.base);
}
END_TEST

/* As after a failure, when the program gets its buffers back and may reuse them. */
START_TEST(an_offer_of_a_closed_lane_is_not_taken_for_data)
{
    open_party(0);
    struct party *sender = open_party(1);
    struct weft_transfer offered = {test_allocate(WEFT_MIB), WEFT_MIB, 1, NULL};
    struct weft_transfer wanted = {test_allocate(WEFT_MIB), WEFT_MIB, 2, NULL};
    struct weft_remote_key remote_key;
    ck_assert(sender->lane->operations.offer(link_to(sender, 0), &offered, &remote_key));
    ck_assert(reader->lane->operations.get(link_to(reader, 1), &wanted, remote_key));
    close_party(sender);
    ck_assert_int_eq(await_transfer(reader), WEFT_EVENT_BROKEN);
    free(offered.base);
    free(wanted.base);
}
END_TEST

/* Several transfers at once, with the test in the engines' place. */

enum {
    AT_ONCE = 3,
    LONGEST_MOVE = 700 * 1024,
    SCRIBBLE = 0x5c
};

static struct move {
    struct weft_transfer offered;
    struct weft_transfer wanted;
    const char *content;
    bool offer_stands;
    bool get_is_open;
} moves[AT_ONCE];

static void begin_move(uint64_t index, const char *content, uint64_t *random)
{
    static char destinations[AT_ONCE][LONGEST_MOVE];
    size_t length = 1 + random_below(random, LONGEST_MOVE >> random_below(random, 3));
    struct move *move = &moves[index];
    struct weft_remote_key remote_key;
    char *source = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *move = (struct move){{source, length, index, NULL},
                          {destinations[index], length, index, NULL},
                          content + random_below(random, WEFT_MIB),
                          true,
                          true};
    memcpy(move->offered.base, move->content, length);
    bool relays = random_percent(random, 60);
    /* A tuner that has not begun starts with the last one's winner. */
    struct weft_shm_link *link = weft_shm_link_of(reader->links[1]);
    memset(link->bulk.chooser.tuners, 0, sizeof(link->bulk.chooser.tuners));
    link->bulk.chooser.group.winner = !relays;
    ck_assert(parties[1].lane->operations.offer(parties[1].links[0], &move->offered, &remote_key) &&
              reader->lane->operations.get(reader->links[1], &move->wanted, remote_key));
}

/* The receiver scribbles on its buffer as soon as it has it back. The sender's becomes unreadable
 * when either end is done, since a program may free it on the receiver's word alone. */
static void poll_for_moves(struct party *party, bool may_fail)
{
    party->transfer_event.kind = WEFT_EVENT_PACKET;
    poll_once(party);
    enum weft_event_kind kind = party->transfer_event.kind;
    struct move *move = &moves[party->transfer_event.cookie];
    if (kind == WEFT_EVENT_OFFER_TAKEN) {
        UNIT_REQUIRE(move->offer_stands, "an offer ended twice");
        move->offer_stands = false;
    } else if (kind != WEFT_EVENT_PACKET) {
        UNIT_REQUIRE(move->get_is_open, "a get ended twice");
        UNIT_REQUIRE(kind == WEFT_EVENT_GET_DONE
                         ? memcmp(move->wanted.base, move->content, move->wanted.length) == 0
                         : may_fail && move->offer_stands,
                     "a get has wrong bytes, or failed when it must not");
        move->get_is_open = false;
        memset(move->wanted.base, SCRIBBLE, move->wanted.length);
    }
    if (kind == WEFT_EVENT_OFFER_TAKEN || kind == WEFT_EVENT_GET_DONE) {
        mprotect(move->offered.base, move->offered.length, PROT_NONE);
    }
}

static bool has_open_get(void)
{
    return moves[0].get_is_open || moves[1].get_is_open || moves[2].get_is_open;
}

/* One end at a time runs for a while, so each finds the other silent at any point. */
static void run_moves(uint64_t *random, bool refuses)
{
    for (int turn = 0; has_open_get(); turn++) {
        UNIT_REQUIRE(turn < 100000, "a get never ends");
        struct party *party = &parties[random_below(random, 2)];
        if (refuses && random_percent(random, 15)) {
            /* There is no such process, so the kernel refuses the next copy. */
            weft_channel_of(party->links[1 - party->name])->peer.process = 0;
        }
        uint64_t polls = 1 + random_below(random, random_percent(random, 30) ? 60 : 12);
        for (; polls > 0; polls--) {
            clock_skew += random_percent(random, 10) ? WEFT_MILLISECOND : 0;
            poll_for_moves(party, refuses);
        }
    }
    /* The receiver's answer is slow to come, and the sender still has its invitations. What it
     * relayed last is still in the queue when the next gets have the same descriptors. */
    for (int polls = 0; polls < 10; polls++) {
        poll_for_moves(&parties[1], refuses);
    }
}

static void end_move(struct move *move)
{
    const char *bytes = move->wanted.base;
    UNIT_REQUIRE(bytes[0] == SCRIBBLE && memcmp(bytes, bytes + 1, move->wanted.length - 1) == 0,
                 "a buffer was written after its get had ended");
    if (move->offer_stands) {
        parties[1].lane->operations.withdraw(parties[1].links[0], &move->offered);
    }
    munmap(move->offered.base, move->offered.length);
}

START_TEST(relays_and_shared_copies_survive_silence_and_refusal_at_any_point)
{
    open_party(0);
    open_party(1);
    char *content = filled_buffer();
    for (uint64_t seed = 1; seed <= 300; seed++) {
        uint64_t random = seed;
        for (uint64_t name = 0; name < 2; name++) {
            struct weft_shm_link *link = weft_shm_link_of(link_to(&parties[name], 1 - name));
            link->bulk.path.can_read = link->bulk.path.can_write = true;
            link->channel.peer.process = getpid();
        }
        for (uint64_t index = 0; index < AT_ONCE; index++) {
            begin_move(index, content, &random);
        }
        run_moves(&random, seed % 3 == 0);
        for (size_t index = 0; index < AT_ONCE; index++) {
            end_move(&moves[index]);
        }
    }
    ck_assert(parties[0].counters.cross_process_bytes > 0 &&
              parties[1].counters.cross_process_bytes > 0);
    free(content);
}
END_TEST

/* Access */

static void request_without_the_secret(struct party *party)
{
    (void)party;
    for (size_t word = 0; word < WEFT_COUNT_OF(modex->addresses[0].secret); word++) {
        struct weft_shm_address address = modex->addresses[0];
        struct weft_segment_files files;
        struct weft_error error;
        pid_t process = 0;
        int client = -1;
        address.secret[word] ^= 1;
        ck_assert_int_eq(weft_descriptors_request(&address, &client, &error), WEFT_ATTACH_PENDING);
        ck_assert_int_eq(weft_descriptors_receive(client, HANG_MILLISECONDS * WEFT_MILLISECOND,
                                                  &files, &process, &error),
                         WEFT_ATTACH_FAILED);
        ck_assert_ptr_nonnull(strstr(error.text, strerror(EACCES)));
        close(client);
    }
}

START_TEST(a_client_without_the_secret_is_refused)
{
    pid_t child = fork_party(1, request_without_the_secret);
    open_party(0);
    join(child);
    send_many(open_party(2), 1);
    poll_until_quiet(reader);
    ck_assert_uint_eq(reader->all_received, 1);
}
END_TEST

/* Only root can become another user; anyone else checks the mode that keeps one out. */
static void request_as_another_user(struct party *party)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", getppid(), modex->reader_memory);
    struct stat status;
    ck_assert(stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0);
    if (geteuid() == 0 && setuid(NOBODY) == 0) {
        ck_assert(open(path, O_RDONLY) < 0 && errno == EACCES);
        request_without_the_secret(party);
    }
}

START_TEST(another_user_cannot_open_a_segment)
{
    pid_t child = fork_party(1, request_as_another_user);
    open_party(0);
    join(child);
}
END_TEST

UNIT_SUITE("shm lane", order_holds_from_the_inbox_to_a_ring_and_back,
           a_full_queue_refuses_and_its_reader_wakes_the_writer,
           a_first_packet_that_finds_the_inbox_full_is_not_forgotten,
           a_writer_behind_others_in_a_full_inbox_is_woken,
           a_ring_that_cannot_be_announced_takes_no_reply_slot,
           a_poll_reads_from_a_stopped_new_peer_and_can_answer_once_it_runs,
           an_offer_of_a_closed_lane_is_not_taken_for_data,
           order_holds_among_parties_that_all_talk_and_pause,
           a_reply_slot_waits_for_the_ring_that_it_belongs_to,
           a_packet_rings_the_doorbell_of_a_sleeper_only, every_sender_gets_a_turn_while_all_flood,
           more_busy_processes_than_rings_lose_no_packet_and_no_wake_up,
           the_receiver_copies_alone_while_the_sender_computes,
           the_sender_copies_alone_while_the_receiver_sleeps,
           memory_that_cannot_be_copied_fails_that_get_alone,
           relays_and_shared_copies_survive_silence_and_refusal_at_any_point,
           a_client_without_the_secret_is_refused, another_user_cannot_open_a_segment)
