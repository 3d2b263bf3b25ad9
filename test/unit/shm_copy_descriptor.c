/* The descriptor of a two-ended copy, under ThreadSanitizer. The sender learns of each copy through
 * a relaxed word, so all the ordering that the test relies on is the descriptor's own. */
#include <pthread.h>
#include <sched.h>

#include "lane/shm/segment/copy_descriptor.h"
#include "unit.h"

enum {
    COPIES = 3000,
    ENTRIES = 200,
    MOST_CHUNKS = 6,
    FAILING_EVERY = 7
};

static struct weft_copy_descriptor descriptor;
static _Atomic uint32_t invitation;
static atomic_bool finished;
/* Not atomic, like a user's buffer. Each chunk is written with its copy's generation. */
static uint32_t chunks[MOST_CHUNKS];
static uint32_t copies_of_chunk[MOST_CHUNKS];

static bool should_fail(uint32_t generation, int chunk)
{
    return generation % FAILING_EVERY == 0 && chunk == (int)(generation % MOST_CHUNKS);
}

static bool copy_one(uint32_t generation, bool from_front)
{
    int chunk = weft_copy_descriptor_claim(&descriptor, generation, from_front);
    if (chunk >= 0) {
        chunks[chunk] = generation;
        copies_of_chunk[chunk]++;
        weft_copy_descriptor_finish(&descriptor, !should_fail(generation, chunk));
    }
    return chunk >= 0;
}

static void *copy_as_sender(void *argument)
{
    while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
        uint32_t generation = atomic_load_explicit(&invitation, memory_order_relaxed);
        UNIT_REQUIRE(!copy_one(generation - 1, false), "a late claim won");
        if (!copy_one(generation, false)) {
            sched_yield();
        }
    }
    return argument;
}

static void copy_together(int count, bool receiver_copies)
{
    for (int chunk = 0; chunk < count; chunk++) {
        copies_of_chunk[chunk] = 0;
    }
    uint32_t generation = weft_copy_descriptor_begin(&descriptor, (uint16_t)count);
    atomic_store_explicit(&invitation, generation, memory_order_relaxed);
    while (weft_copy_descriptor_check(&descriptor) == WEFT_COPY_UNFINISHED) {
        if (!receiver_copies || !copy_one(generation, true)) {
            sched_yield();
        }
    }
    bool failed = false;
    for (int chunk = 0; chunk < count; chunk++) {
        UNIT_REQUIRE(chunks[chunk] == generation && copies_of_chunk[chunk] == 1,
                     "chunk %d of copy %u was not copied exactly once", chunk, generation);
        failed |= should_fail(generation, chunk);
    }
    UNIT_REQUIRE(weft_copy_descriptor_check(&descriptor) ==
                     (failed ? WEFT_COPY_FAILED : WEFT_COPY_DONE),
                 "copy %u has the wrong status", generation);
}

START_TEST(each_chunk_is_copied_once_whoever_claims_it)
{
    pthread_t sender;
    ck_assert_int_eq(pthread_create(&sender, NULL, copy_as_sender, NULL), 0);
    for (int copy = 0; copy < COPIES; copy++) {
        copy_together(1 + copy % MOST_CHUNKS, copy % 25 != 0);
    }
    atomic_store(&finished, true);
    pthread_join(sender, NULL);
}
END_TEST

START_TEST(a_copy_ends_on_chunks_done_and_a_late_sender_gets_none)
{
    uint32_t old = weft_copy_descriptor_begin(&descriptor, 2);
    ck_assert_int_eq(weft_copy_descriptor_claim(&descriptor, old, true), 0);
    ck_assert_int_eq(weft_copy_descriptor_claim(&descriptor, old, false), 1);
    ck_assert_int_eq(weft_copy_descriptor_claim(&descriptor, old, true), -1);
    ck_assert_int_eq(weft_copy_descriptor_finish(&descriptor, true), WEFT_COPY_UNFINISHED);
    ck_assert_int_eq(weft_copy_descriptor_finish(&descriptor, true), WEFT_COPY_DONE);
    uint32_t generation = weft_copy_descriptor_begin(&descriptor, WEFT_COPY_CHUNK_LIMIT);
    ck_assert_int_eq(weft_copy_descriptor_claim(&descriptor, old, false), -1);
    while (weft_copy_descriptor_claim(&descriptor, generation, false) >= 0) {
        UNIT_REQUIRE(weft_copy_descriptor_check(&descriptor) == WEFT_COPY_UNFINISHED,
                     "it ended early");
        weft_copy_descriptor_finish(&descriptor, false);
    }
    ck_assert_int_eq(weft_copy_descriptor_check(&descriptor), WEFT_COPY_FAILED);
}
END_TEST

/* Not atomic, like a sender's buffer. Its owner writes it whenever the sender is locked out. */
static uint32_t offered_to_generation;
static _Atomic uint32_t last_entered;

static void *enter_as_sender(void *argument)
{
    while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
        uint32_t generation = atomic_load_explicit(&invitation, memory_order_acquire);
        if (generation != 0 && weft_copy_descriptor_enter(&descriptor, generation)) {
            atomic_store_explicit(&last_entered, generation, memory_order_relaxed);
            sched_yield();
            UNIT_REQUIRE(offered_to_generation == generation, "an active sender was locked out");
            weft_copy_descriptor_leave(&descriptor);
        }
        sched_yield();
    }
    return argument;
}

START_TEST(locking_out_waits_for_the_sender_and_keeps_it_out)
{
    pthread_t sender;
    ck_assert_int_eq(pthread_create(&sender, NULL, enter_as_sender, NULL), 0);
    for (int copy = 0; copy < ENTRIES; copy++) {
        uint32_t generation = weft_copy_descriptor_begin(&descriptor, 1);
        offered_to_generation = generation;
        UNIT_REQUIRE(copy == 0 || !weft_copy_descriptor_enter(&descriptor, generation - 1),
                     "a late sender got in");
        atomic_store_explicit(&invitation, generation, memory_order_release);
        while (atomic_load_explicit(&last_entered, memory_order_relaxed) != generation ||
               !weft_copy_descriptor_lock_out(&descriptor)) {
            sched_yield();
        }
        offered_to_generation = 0;
        UNIT_REQUIRE(!weft_copy_descriptor_enter(&descriptor, generation),
                     "a locked-out sender got in");
    }
    atomic_store(&finished, true);
    pthread_join(sender, NULL);
}
END_TEST

UNIT_SUITE("shm copy descriptor", each_chunk_is_copied_once_whoever_claims_it,
           a_copy_ends_on_chunks_done_and_a_late_sender_gets_none,
           locking_out_waits_for_the_sender_and_keeps_it_out)
