/* What a receiver has not asked for waits at its sender, and holds up nothing that comes later. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_BUDGET (32 * MIB)
#define BEYOND_BUDGET (16 * MIB)

enum {
    DATA_TAG,
    LAST_TAG
};

enum {
    STEPS,
    IS_OVER
};

/* Between hosts ob1 takes in the first 64 KiB of every message, so it has no such bound. */
static void check_gain_beyond(long before_kib, size_t overdraft)
{
    const char *name = "OMPI_MCA_mtl_weft_unexpected_budget";
    size_t budget = getenv(name) != NULL ? read_variable(name) : DEFAULT_BUDGET;
    long gain_kib = peak_resident_kib() - before_kib;
    printf("rank %d gained %ld KiB\n", job.rank, gain_kib);
    if (job.uses_weft && gain_kib > 0)
        CHECK_RANGE(gain_kib, 0, (budget + BEYOND_BUDGET + overdraft) / KIB);
}

static void check_gain(long before_kib)
{
    check_gain_beyond(before_kib, 0);
}

/* Nothing in these collectives makes a rank that only sends wait for the others. */
static void loop_with_a_straggler(int straggler, bool is_reduction)
{
    enum {
        ROUNDS = 1200,
        SIZE = 128 * KIB
    };
    char *data = allocate(SIZE);
    char *result = is_reduction ? allocate(SIZE) : data;
    board_open();
    long before = restart_peak_kib();
    if (job.rank == straggler)
        board_await_standstill(STEPS, (long)job.last * (ROUNDS + 1), NULL);
    board_add(STEPS, 1);
    for (int round = 0; round < ROUNDS; round++) {
        if (job.rank == (is_reduction ? round % job.size : 0))
            fill_pattern(data, SIZE, round);
        else
            memset(data, 0, SIZE);
        if (is_reduction)
            MPI_Reduce(data, result, SIZE / sizeof(long), MPI_LONG, MPI_BOR, 0, job.comm);
        else
            MPI_Bcast(data, SIZE, MPI_BYTE, 0, job.comm);
        if (job.rank == 0 || !is_reduction)
            check_pattern(result, SIZE, round);
        board_add(STEPS, 1);
    }
    check_gain(before);
    if (is_reduction)
        free(result);
    free(data);
}

TEST_CASE(reductions_with_a_straggler, 3, ANY_MPI)
{
    loop_with_a_straggler(1, true);
    loop_with_a_straggler(job.last, true);
}

TEST_CASE(broadcasts_with_a_straggler, 3, ANY_MPI)
{
    loop_with_a_straggler(1, false);
}

/* Rank 0 starts sends far past the budget. The last rank receives them only after `pass`. */
static void pass_open_sends(void (*pass)(void))
{
    enum {
        COUNT = 4200,
        LARGEST = 200 * KIB
    };
    static const int sizes[] = {8, 1000, 4000, 16 * KIB, 60000, LARGEST};
    char *data = allocate_pattern(LARGEST + COUNT, 1);
    char *incoming = allocate(LARGEST);
    MPI_Request *sends = allocate(sizeof(MPI_Request) * COUNT);
    long before = restart_peak_kib();
    MPI_Barrier(job.comm);
    for (int i = 0; i < COUNT && job.rank == 0; i++)
        MPI_Isend(data + i, sizes[i % COUNT_OF(sizes)], MPI_BYTE, job.last, DATA_TAG, job.comm,
                  &sends[i]);
    pass();
    if (job.rank == 0) {
        int are_complete = 0;
        MPI_Testall(COUNT, sends, &are_complete, MPI_STATUSES_IGNORE);
        CHECK(!are_complete);
        send_pattern(0, 0, job.last, LAST_TAG);
        MPI_Waitall(COUNT, sends, MPI_STATUSES_IGNORE);
    } else if (job.rank == job.last) {
        receive_pattern(0, 0, 0, LAST_TAG);
        for (int i = 0; i < COUNT; i++) {
            MPI_Status status;
            int size = sizes[i % COUNT_OF(sizes)];
            MPI_Recv(incoming, LARGEST, MPI_BYTE, 0, DATA_TAG, job.comm, &status);
            check_status(&status, 0, DATA_TAG, size);
            CHECK(memcmp(incoming, data + i, size) == 0);
        }
    }
    /* The sends that ob1 would buffer may all come by overdraft, if `pass` takes long enough. */
    size_t overdraft = 0;
    for (int i = 0; i < COUNT; i++) {
        size_t size = sizes[i % COUNT_OF(sizes)];
        overdraft += size <= 64 * KIB ? size : 0;
    }
    check_gain_beyond(before, overdraft);
    free(sends);
    free(incoming);
    free(data);
}

static void block_in_barrier(void)
{
    MPI_Barrier(job.comm);
}

static void poll_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(job.comm, &request);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static void probe_for_a_later_message(void)
{
    if (job.rank == 0) {
        send_pattern(8, 2, job.last, LAST_TAG);
    } else if (job.rank == job.last) {
        for (int found = 0; !found;)
            MPI_Iprobe(0, LAST_TAG, job.comm, &found, MPI_STATUS_IGNORE);
        receive_pattern(8, 2, 0, LAST_TAG);
    }
}

static void make_communicator(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(job.comm, &comm);
    MPI_Comm_free(&comm);
}

static void use_window(void)
{
    int *cell = NULL;
    MPI_Win window;
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, job.comm, &cell, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&job.rank, 1, MPI_INT, job.previous, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK_EQUAL(*cell, job.next);
    MPI_Win_free(&window);
}

TEST_CASE(barrier_passes_open_sends, 2, ANY_MPI)
{
    pass_open_sends(block_in_barrier);
}

TEST_CASE(polled_barrier_passes_open_sends, 2, ANY_MPI)
{
    pass_open_sends(poll_barrier);
}

TEST_CASE(probe_passes_open_sends, 2, ANY_MPI)
{
    pass_open_sends(probe_for_a_later_message);
}

TEST_CASE(new_communicator_passes_open_sends, 2, ANY_MPI)
{
    pass_open_sends(make_communicator);
}

TEST_CASE(window_passes_open_sends, 2, ANY_MPI)
{
    pass_open_sends(use_window);
}

/* Its job has a small budget, so that slow growth shows within seconds. */
TEST_CASE(slow_consumer_levels_off, 2, ANY_MPI)
{
    enum {
        SLOW_RECEIVES = 2000,
        MOST_SENDS = 200000
    };
    char data[KIB];
    board_open();
    long before = restart_peak_kib();
    if (job.rank == 0) {
        for (int i = 0; i < MOST_SENDS && !board_read(IS_OVER); i++)
            send_pattern(KIB, i, job.last, DATA_TAG);
        send_pattern(0, 0, job.last, LAST_TAG);
    }
    for (int i = 0; job.rank == job.last; i++) {
        MPI_Status status;
        MPI_Recv(data, KIB, MPI_BYTE, 0, MPI_ANY_TAG, job.comm, &status);
        if (status.MPI_TAG == LAST_TAG)
            break;
        check_pattern(data, KIB, i);
        if (i < SLOW_RECEIVES)
            sleep_seconds(0.001);
        else
            board_add(IS_OVER, 1);
    }
    check_gain(before);
}

enum {
    SMALL_SIZE = 4000, /* ob1 buffers this much, on one host too. */
    FLOOD_COUNT = 12000
};

static void flood_by_wait(int destination)
{
    for (int i = 0; i < FLOOD_COUNT; i++) {
        struct operation send = start_send(SMALL_SIZE, i, destination, DATA_TAG);
        finish(&send);
    }
}

static void flood_by_test(int destination)
{
    for (int i = 0; i < FLOOD_COUNT; i++) {
        struct operation send = start_send(SMALL_SIZE, i, destination, DATA_TAG);
        for (int is_done = 0; !is_done;)
            MPI_Test(&send.request, &is_done, MPI_STATUS_IGNORE);
        finish(&send);
    }
}

/* Detaching waits until every message has left the buffer. */
static void flood_by_buffer(int destination)
{
    char data[SMALL_SIZE];
    int size = FLOOD_COUNT * (SMALL_SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)size);
    MPI_Buffer_attach(attached, size);
    for (int i = 0; i < FLOOD_COUNT; i++) {
        fill_pattern(data, SMALL_SIZE, i);
        MPI_Bsend(data, SMALL_SIZE, MPI_BYTE, destination, DATA_TAG, job.comm);
    }
    MPI_Buffer_detach(&attached, &size);
    free(attached);
}

/* Every rank of a ring sends past the budget before it receives. */
static void flood_ring(int ranks, void (*flood)(int destination))
{
    const int ring[] = {0, job.last, 1};
    for (int place = 0; place < ranks; place++) {
        if (job.rank != ring[place])
            continue;
        flood(ring[(place + 1) % ranks]);
        for (int i = 0; i < FLOOD_COUNT; i++)
            receive_pattern(SMALL_SIZE, i, ring[(place + ranks - 1) % ranks], DATA_TAG);
    }
}

TEST_CASE(small_sends_and_waits_head_to_head, 2, ANY_MPI)
{
    flood_ring(2, flood_by_wait);
}

TEST_CASE(small_sends_and_tests_head_to_head, 2, ANY_MPI)
{
    flood_ring(2, flood_by_test);
}

TEST_CASE(small_buffered_sends_head_to_head, 2, ANY_MPI)
{
    flood_ring(2, flood_by_buffer);
}

TEST_CASE(small_sends_and_waits_in_a_ring, 3, ANY_MPI)
{
    flood_ring(3, flood_by_wait);
}

TEST_CASE(small_sends_and_tests_in_a_ring, 3, ANY_MPI)
{
    flood_ring(3, flood_by_test);
}

TEST_CASE(small_buffered_sends_in_a_ring, 3, ANY_MPI)
{
    flood_ring(3, flood_by_buffer);
}

TEST_CASE(small_send_passes_open_sends_on_one_host, 2, ANY_MPI)
{
    enum {
        COUNT = 12,
        SIZE = 100000
    };
    board_open();
    if (job.rank == 0) {
        struct operation sends[COUNT];
        board_await(STEPS, 1);
        for (int i = 0; i < COUNT; i++)
            sends[i] = start_send(SIZE, i, job.last, DATA_TAG);
        send_pattern(8, 1, job.last, LAST_TAG);
        board_add(IS_OVER, 1);
        finish_all(sends, COUNT);
    } else if (job.rank == job.last) {
        board_add(STEPS, 1);
        board_await(IS_OVER, 1);
        receive_pattern(8, 1, 0, LAST_TAG);
        for (int i = 0; i < COUNT; i++)
            receive_pattern(SIZE, i, 0, DATA_TAG);
    }
}
