/* The shm queues, with threads in place of processes. On one mapping ThreadSanitizer
 * checks every payload access against the C11 orderings, so a barrier that only a weaker processor
 * needs is missed here too. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "lane/shm/segment/segment.h"
#include "random.h"
#include "unit.h"

enum {
    MOST_WRITERS = 3,
    PACKETS = 4000
};

static struct weft_segment *map_segment(void)
{
    struct weft_segment_files files;
    struct weft_error error;
    ck_assert_msg(weft_segment_create(&files, &error), "%s", error.text);
    struct weft_segment *segment = weft_segment_map(files.memory, &error);
    ck_assert_msg(segment != NULL, "%s", error.text);
    return segment;
}

/* Queues */

struct writer {
    struct weft_queue *queue;
    bool shared;
    uint64_t name;
    uint32_t first;
    uint32_t count;
};

static size_t length_of(uint64_t name, uint32_t number)
{
    static const size_t limits[] = {WEFT_QUEUE_INLINE + 2, WEFT_QUEUE_INLINE + 2, 300, 5000};
    uint64_t random = name << 32 | number;
    /* Some stretches run out of slots and others out of data. */
    size_t limit = limits[number / 700 % WEFT_COUNT_OF(limits)];
    return number % 997 == 0 ? WEFT_QUEUE_PAYLOAD_LIMIT : random_below(&random, limit);
}

static void fill_and_publish(const struct weft_reservation *reservation, uint64_t name,
                             uint32_t number)
{
    size_t length = length_of(name, number);
    memset(reservation->payload, (uint8_t)(number + name), length);
    weft_queue_publish(reservation, 0, name, (struct weft_header){.handle = number}, length);
}

static void *write_packets(void *argument)
{
    const struct writer *task = argument;
    struct weft_queue_writer writer;
    weft_queue_writer_init(&writer, task->queue);
    for (uint32_t number = task->first; number < task->first + task->count; number++) {
        size_t reserved =
            weft_min(length_of(task->name, number) + number % 3, WEFT_QUEUE_PAYLOAD_LIMIT);
        struct weft_reservation reservation;
        while (!(task->shared ? weft_queue_reserve_shared
                              : weft_queue_reserve_alone)(&writer, reserved, &reservation)) {
            sched_yield();
        }
        fill_and_publish(&reservation, task->name, number);
    }
    return NULL;
}

static void check_packet(const struct weft_slot *slot, const uint8_t *payload,
                         uint32_t *next_numbers)
{
    UNIT_REQUIRE(slot->sender < MOST_WRITERS, "a packet from nobody");
    uint32_t number = next_numbers[slot->sender]++;
    size_t length = length_of(slot->sender, number);
    UNIT_REQUIRE(slot->header.handle == number && slot->length == length,
                 "packet %u is out of order", number);
    UNIT_REQUIRE(length == 0 || (payload[0] == (uint8_t)(number + slot->sender) &&
                                 memcmp(payload, payload + 1, length - 1) == 0),
                 "packet %u has wrong bytes", number);
}

static void take_packet(struct weft_queue_reader *reader, const struct weft_slot *slot,
                        uint32_t *next_numbers)
{
    check_packet(slot, weft_queue_take(reader, slot), next_numbers);
    if (weft_queue_release_is_due(reader)) {
        weft_queue_release(reader);
    }
}

static void read_packet(struct weft_queue_reader *reader, uint32_t *next_numbers)
{
    const struct weft_slot *slot = NULL;
    while ((slot = weft_queue_peek(reader)) == NULL) {
        sched_yield();
    }
    take_packet(reader, slot, next_numbers);
}

static void pass_packets(struct weft_queue *queue, int writer_count)
{
    /* Both counters overflow on the way. */
    const struct weft_position start = {UINT32_MAX - 3 * WEFT_QUEUE_SLOTS,
                                        (uint32_t)(0 - 2 * WEFT_QUEUE_DATA)};
    atomic_store(&queue->head, start);
    atomic_store(&queue->tail, start);
    struct weft_queue_reader reader;
    weft_queue_reader_init(&reader, queue);
    struct writer tasks[MOST_WRITERS];
    pthread_t threads[MOST_WRITERS];
    for (int index = 0; index < writer_count; index++) {
        tasks[index] = (struct writer){queue, writer_count > 1, (uint64_t)index, 0, PACKETS};
        ck_assert_int_eq(pthread_create(&threads[index], NULL, write_packets, &tasks[index]), 0);
    }
    uint32_t next_numbers[MOST_WRITERS] = {0};
    for (int packet = 0; packet < writer_count * PACKETS; packet++) {
        read_packet(&reader, next_numbers);
    }
    for (int index = 0; index < writer_count; index++) {
        pthread_join(threads[index], NULL);
    }
    ck_assert_ptr_null(weft_queue_peek(&reader));
}

START_TEST(a_ring_carries_packets_whole_and_in_order)
{
    pass_packets(&map_segment()->rings[0], 1);
}
END_TEST

START_TEST(an_inbox_keeps_each_writers_order)
{
    pass_packets(&map_segment()->inbox, MOST_WRITERS);
}
END_TEST

/* Rings changing hands */

enum {
    TURNS = 40,
    PACKETS_IN_A_TURN = 50
};

static struct weft_segment *shared_segment;

static void *write_in_turns(void *argument)
{
    struct writer *task = argument;
    for (task->first = 0; task->first < TURNS * PACKETS_IN_A_TURN; task->first += task->count) {
        while (weft_segment_take_ring(shared_segment) < 0) {
            sched_yield();
        }
        write_packets(task);
    }
    return NULL;
}

START_TEST(the_last_free_ring_has_one_writer_at_a_time)
{
    shared_segment = map_segment();
    for (int ring = 0; ring < WEFT_SEGMENT_RINGS; ring++) {
        ck_assert_int_eq(weft_segment_take_ring(shared_segment), ring);
    }
    ck_assert_int_eq(weft_segment_take_ring(shared_segment), -1);
    struct writer tasks[MOST_WRITERS];
    pthread_t threads[MOST_WRITERS];
    for (int index = 0; index < MOST_WRITERS; index++) {
        tasks[index] = (struct writer){&shared_segment->rings[3], false, (uint64_t)index, 0,
                                       PACKETS_IN_A_TURN};
        ck_assert_int_eq(pthread_create(&threads[index], NULL, write_in_turns, &tasks[index]), 0);
    }
    uint32_t next_numbers[MOST_WRITERS] = {0};
    for (int turn = 0; turn < MOST_WRITERS * TURNS; turn++) {
        struct weft_queue_reader reader;
        weft_queue_reader_init(&reader, &shared_segment->rings[3]);
        weft_segment_return_ring(shared_segment, 3);
        for (int packet = 0; packet < PACKETS_IN_A_TURN; packet++) {
            read_packet(&reader, next_numbers);
        }
        weft_queue_release(&reader);
    }
    for (int index = 0; index < MOST_WRITERS; index++) {
        pthread_join(threads[index], NULL);
    }
}
END_TEST

/* Two rings and the reply slot between them */

struct partner {
    int number; /* also of the ring that it writes */
    struct weft_reply_slot_end reply_slot;
    struct weft_queue_writer writer;
    struct weft_queue_reader reader;
    uint32_t sent;
    uint32_t received[MOST_WRITERS];
    uint32_t reply_slots_passed;
};

static bool send_to_partner(struct partner *self)
{
    struct weft_reservation reservation;
    uint64_t name = (uint64_t)self->number;
    size_t length = length_of(name, self->sent);
    if (weft_reply_slot_reserve(&self->reply_slot, &self->writer, self->number, &reservation)) {
        self->reply_slots_passed++;
    } else if (!weft_queue_reserve_alone(&self->writer, length, &reservation)) {
        return false;
    }
    fill_and_publish(&reservation, name, self->sent++);
    return true;
}

static bool receive_from_partner(struct partner *self)
{
    const struct weft_slot *slot = weft_queue_peek(&self->reader);
    if (weft_reply_slot_is_next(&self->reply_slot, &self->reader, 1 - self->number)) {
        slot = self->reply_slot.theirs;
        check_packet(slot, (const uint8_t *)weft_reply_slot_take(&self->reply_slot),
                     self->received);
        weft_reply_slot_release(&self->reply_slot);
    } else if (slot != NULL) {
        take_packet(&self->reader, slot, self->received);
    }
    return slot != NULL;
}

/* In some stretches it only answers, and in others it runs ahead in bursts. */
static void *talk(void *argument)
{
    struct partner *self = argument;
    const uint32_t *received = &self->received[1 - self->number];
    while (self->sent < PACKETS || *received < PACKETS) {
        uint32_t lead = self->sent / 100 % 2 == 0 ? 1 : 20;
        bool sent = self->sent < weft_min(*received + lead, PACKETS) && send_to_partner(self);
        if (!receive_from_partner(self) && !sent) {
            sched_yield();
        }
    }
    return NULL;
}

START_TEST(the_reply_slot_keeps_its_place_among_a_rings_packets)
{
    struct weft_segment *segment = map_segment();
    static struct partner partners[2] = {{.number = 0}, {.number = 1}};
    for (int number = 0; number < 2; number++) {
        weft_queue_writer_init(&partners[number].writer, &segment->rings[number]);
        weft_queue_reader_init(&partners[1 - number].reader, &segment->rings[number]);
    }
    weft_reply_slot_open(&partners[0].reply_slot, &segment->reply_slots[0]);
    weft_reply_slot_join(&partners[1].reply_slot, &segment->reply_slots[0]);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, talk, &partners[1]), 0);
    talk(&partners[0]);
    pthread_join(thread, NULL);
    ck_assert_uint_gt(partners[1].reply_slots_passed, PACKETS / 100);
}
END_TEST

UNIT_SUITE("shm queue", a_ring_carries_packets_whole_and_in_order,
           an_inbox_keeps_each_writers_order, the_last_free_ring_has_one_writer_at_a_time,
           the_reply_slot_keeps_its_place_among_a_rings_packets)
