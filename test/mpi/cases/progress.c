/* One progress call does bounded work, and steady traffic starves no receive, peer or lane. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>

enum {
    FLOOD_TAG,
    WANTED_TAG,
    END_TAG
};

/* The messages of all other ranks wait at rank 0, which is outside MPI until they are sent. */
TEST_CASE(one_call_completes_at_most_the_event_count, 2, WEFT_ONLY)
{
    enum {
        POSTED,
        SENT,
        TOTAL = 64
    };
    int values[TOTAL];
    int indices[TOTAL];
    MPI_Request requests[TOTAL];
    exchange_with_all(job.comm, 8);
    board_open();
    if (job.rank != 0) {
        board_await(POSTED, 1);
        for (int i = job.rank - 1, found = 0; i < TOTAL; i += job.last) {
            MPI_Send(&i, 1, MPI_INT, 0, i, job.comm);
            /* Progress sends what is held back, so that no two messages share a packet. */
            MPI_Iprobe(0, 0, job.comm, &found, MPI_STATUS_IGNORE);
            sleep_seconds(0.001);
            board_add(SENT, 1);
        }
        return;
    }
    for (int i = 0; i < TOTAL; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, i, job.comm, &requests[i]);
    board_add(POSTED, 1);
    board_await(SENT, TOTAL);
    for (int left = TOTAL, done = 0; left > 0; left -= done) {
        MPI_Testsome(TOTAL, requests, &done, indices, MPI_STATUSES_IGNORE);
        CHECK_RANGE(done, 0, read_variable("OMPI_MCA_mtl_weft_progress_event_count"));
    }
    for (int i = 0; i < TOTAL; i++)
        CHECK_EQUAL(values[i], i);
}

enum {
    STOP
};

/* Sends to rank 0 without a pause until it has what it wanted. `wanted_at` < 0 sends none such. */
static void flood_until_stopped(long wanted_at)
{
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    long sent = 0;
    for (; board_read(STOP) == 0; sent++) {
        if (sent == wanted_at)
            send_pattern(200 * KIB, 1, 0, WANTED_TAG);
        MPI_Send(&sent, 1, MPI_LONG, 0, FLOOD_TAG, job.comm);
        if (sent % 1024 == 0 && wall_seconds() > deadline)
            FAIL("rank 0 still waits for something else, %ld messages into a flood", sent);
    }
    MPI_Send(&sent, 1, MPI_LONG, 0, END_TAG, job.comm);
}

/* Returns false at the end of the flood. */
static bool receive_from_flood(int flooder, long *received)
{
    long value = -1;
    MPI_Status status;
    MPI_Recv(&value, 1, MPI_LONG, flooder, MPI_ANY_TAG, job.comm, &status);
    CHECK_EQUAL(value, (*received)++);
    return status.MPI_TAG == FLOOD_TAG;
}

static void stop_flood(int flooder, long received)
{
    board_add(STOP, 1);
    while (receive_from_flood(flooder, &received)) {
    }
}

TEST_CASE(blocked_receive_returns_amid_traffic, 2, WEFT_ONLY)
{
    board_open();
    if (job.rank == job.last) {
        flood_until_stopped(5000);
    } else if (job.rank == 0) {
        receive_pattern(200 * KIB, 1, job.last, WANTED_TAG);
        stop_flood(job.last, 0);
    }
}

enum {
    MODEST_COUNT = 3 * (TYPICAL_SIZE_COUNT - 1)
};

static size_t modest_size(int number)
{
    return typical_sizes[number % (TYPICAL_SIZE_COUNT - 1)];
}

/* Takes the flood as fast as it comes, and the others' messages only when they show up. */
static void receive_from_everyone(int flooder)
{
    int *seen = calloc((size_t)job.size, sizeof(int));
    CHECK(seen != NULL);
    long flood_received = 0;
    for (int left = MODEST_COUNT * (job.size - 2); left > 0;) {
        receive_from_flood(flooder, &flood_received);
        int found = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, WANTED_TAG, job.comm, &found, &status);
        if (found) {
            int number = seen[status.MPI_SOURCE]++;
            receive_pattern(modest_size(number), seed_of(status.MPI_SOURCE, number),
                            status.MPI_SOURCE, WANTED_TAG);
            left--;
        }
    }
    stop_flood(flooder, flood_received);
    free(seen);
}

static void send_beside_a_flood(int flooder)
{
    board_open();
    if (job.rank == 0)
        receive_from_everyone(flooder);
    else if (job.rank == flooder)
        flood_until_stopped(-1);
    else
        for (int i = 0; i < MODEST_COUNT; i++)
            send_pattern(modest_size(i), seed_of(job.rank, i), 0, WANTED_TAG);
}

/* On two hosts, rank 1 floods the shm lane and the last rank floods the ofi lane. */
TEST_CASE(flood_from_the_next_rank_starves_nobody, 3, WEFT_ONLY)
{
    send_beside_a_flood(1);
}

TEST_CASE(flood_from_the_last_rank_starves_nobody, 3, WEFT_ONLY)
{
    send_beside_a_flood(job.last);
}
