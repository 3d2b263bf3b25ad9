/* The board of a two-ended copy, under ThreadSanitizer. The helper learns of each copy through a
 * relaxed word, so all the ordering that the test relies on is the board's own. */
#include <pthread.h>
#include <sched.h>

#include "lane/shm/board.h"
#include "unit.h"

enum {
    COPIES = 3000,
    VISITS = 200,
    MOST_CHUNKS = 6,
    FAILING_EVERY = 7
};

static struct weft_board board;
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
    int chunk = weft_board_claim(&board, generation, from_front);
    if (chunk >= 0) {
        chunks[chunk] = generation;
        copies_of_chunk[chunk]++;
        weft_board_finish(&board, !should_fail(generation, chunk));
    }
    return chunk >= 0;
}

static void *help(void *argument)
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

static void copy_together(int count, bool owner_copies)
{
    for (int chunk = 0; chunk < count; chunk++) {
        copies_of_chunk[chunk] = 0;
    }
    uint32_t generation = weft_board_open(&board, (uint16_t)count);
    atomic_store_explicit(&invitation, generation, memory_order_relaxed);
    while (weft_board_check(&board) == WEFT_BOARD_UNFINISHED) {
        if (!owner_copies || !copy_one(generation, true)) {
            sched_yield();
        }
    }
    bool failed = false;
    for (int chunk = 0; chunk < count; chunk++) {
        UNIT_REQUIRE(chunks[chunk] == generation && copies_of_chunk[chunk] == 1,
                     "chunk %d of copy %u was not copied exactly once", chunk, generation);
        failed |= should_fail(generation, chunk);
    }
    UNIT_REQUIRE(weft_board_check(&board) == (failed ? WEFT_BOARD_FAILED : WEFT_BOARD_COPIED),
                 "copy %u has the wrong verdict", generation);
}

START_TEST(each_chunk_is_copied_once_whoever_claims_it)
{
    pthread_t helper;
    ck_assert_int_eq(pthread_create(&helper, NULL, help, NULL), 0);
    for (int copy = 0; copy < COPIES; copy++) {
        copy_together(1 + copy % MOST_CHUNKS, copy % 25 != 0);
    }
    atomic_store(&finished, true);
    pthread_join(helper, NULL);
}
END_TEST

START_TEST(a_copy_ends_on_chunks_done_and_a_late_helper_gets_none)
{
    uint32_t old = weft_board_open(&board, 2);
    ck_assert_int_eq(weft_board_claim(&board, old, true), 0);
    ck_assert_int_eq(weft_board_claim(&board, old, false), 1);
    ck_assert_int_eq(weft_board_claim(&board, old, true), -1);
    ck_assert_int_eq(weft_board_finish(&board, true), WEFT_BOARD_UNFINISHED);
    ck_assert_int_eq(weft_board_finish(&board, true), WEFT_BOARD_COPIED);
    uint32_t generation = weft_board_open(&board, WEFT_BOARD_CHUNK_LIMIT);
    ck_assert_int_eq(weft_board_claim(&board, old, false), -1);
    while (weft_board_claim(&board, generation, false) >= 0) {
        UNIT_REQUIRE(weft_board_check(&board) == WEFT_BOARD_UNFINISHED, "it ended early");
        weft_board_finish(&board, false);
    }
    ck_assert_int_eq(weft_board_check(&board), WEFT_BOARD_FAILED);
}
END_TEST

/* Not atomic, like a sender's buffer. Its owner writes it whenever the door is shut. */
static uint32_t lent_to_generation;
static _Atomic uint32_t last_visited;

static void *visit(void *argument)
{
    while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
        uint32_t generation = atomic_load_explicit(&invitation, memory_order_acquire);
        if (generation != 0 && weft_board_enter(&board, generation)) {
            atomic_store_explicit(&last_visited, generation, memory_order_relaxed);
            sched_yield();
            UNIT_REQUIRE(lent_to_generation == generation, "the door was shut on the helper");
            weft_board_leave(&board);
        }
        sched_yield();
    }
    return argument;
}

START_TEST(a_shut_door_waits_for_the_helper_and_keeps_it_out)
{
    pthread_t helper;
    ck_assert_int_eq(pthread_create(&helper, NULL, visit, NULL), 0);
    for (int copy = 0; copy < VISITS; copy++) {
        uint32_t generation = weft_board_open(&board, 1);
        lent_to_generation = generation;
        UNIT_REQUIRE(copy == 0 || !weft_board_enter(&board, generation - 1),
                     "a late helper got in");
        atomic_store_explicit(&invitation, generation, memory_order_release);
        while (atomic_load_explicit(&last_visited, memory_order_relaxed) != generation ||
               !weft_board_shut(&board)) {
            sched_yield();
        }
        lent_to_generation = 0;
        UNIT_REQUIRE(!weft_board_enter(&board, generation), "a shut door opened");
    }
    atomic_store(&finished, true);
    pthread_join(helper, NULL);
}
END_TEST

UNIT_SUITE("shm board", each_chunk_is_copied_once_whoever_claims_it,
           a_copy_ends_on_chunks_done_and_a_late_helper_gets_none,
           a_shut_door_waits_for_the_helper_and_keeps_it_out)
