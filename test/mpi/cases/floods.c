/* Credit holds a flood's memory down, yet every program that relies on buffering finishes. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>

enum {
    FLOOD_TAG,
    OTHER_TAG,
    HEARTBEAT_TAG
};

static void send_many(int count, size_t size, int destination)
{
    for (int i = 0; i < count; i++)
        send_pattern(size, i, destination, FLOOD_TAG);
}

static void receive_many(int count, size_t size, int source)
{
    for (int i = 0; i < count; i++)
        receive_pattern(size, i, source, FLOOD_TAG);
}

/* It comes first, since the other cases raise the peak that it reads. */
TEST_CASE(polling_receiver_gains_little_memory, 2, WEFT_ONLY)
{
    enum {
        COUNT = 300000,
        POLLING_SECONDS = 3,
        MAX_GAIN_KIB = 128 * KIB
    };
    long before = resident_kib();
    if (job.rank == job.last) {
        send_many(COUNT, KIB, 0);
    } else if (job.rank == 0) {
        int found = 0;
        for (double end = wall_seconds() + POLLING_SECONDS; wall_seconds() < end;)
            MPI_Iprobe(job.last, OTHER_TAG, job.comm, &found, MPI_STATUS_IGNORE);
        receive_many(COUNT, KIB, job.last);
    }
    CHECK_RANGE(peak_resident_kib(), 0, before + MAX_GAIN_KIB);
}

/* ob1 buffers messages of this size on one host and between hosts. The total is past the budget. */
TEST_CASE(head_to_head_blocking_sends, 1, ANY_MPI)
{
    enum {
        COUNT = 20000,
        SIZE = 4000
    };
    send_many(COUNT, job.size > 1 ? SIZE : 900, job.next);
    receive_many(COUNT, job.size > 1 ? SIZE : 900, job.previous);
}

/* Between hosts ob1 buffers up to 64 KiB. */
TEST_CASE(head_to_head_at_the_network_eager_limit, 2, ANY_MPI)
{
    enum {
        COUNT = 1000,
        SIZE = 65000
    };
    send_many(COUNT, SIZE, job.next);
    receive_many(COUNT, SIZE, job.previous);
}

TEST_CASE(million_messages_last_first, 2, WEFT_ONLY)
{
    enum {
        COUNT = 1000000
    };
    for (int i = 0; i < COUNT && job.rank == job.last; i++)
        MPI_Send(&i, 1, MPI_INT, 0, i, job.comm);
    for (int i = COUNT - 1, value = -1; i >= 0 && job.rank == 0; i--) {
        MPI_Recv(&value, 1, MPI_INT, job.last, i, job.comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
    }
}

/* A receiver that keeps matching something is never blocked for long, but needs overdrafts too. */
TEST_CASE(million_messages_behind_a_heartbeat, 2, ANY_MPI)
{
    enum {
        COUNT = 1000000,
        BEAT = 1000
    };
    if (job.rank == job.last) {
        for (int i = 1; i <= COUNT; i++) {
            MPI_Send(&i, 1, MPI_INT, 0, FLOOD_TAG, job.comm);
            if (i % BEAT == 0)
                MPI_Send(&i, 1, MPI_INT, 0, HEARTBEAT_TAG, MPI_COMM_WORLD);
        }
    } else if (job.rank == 0) {
        for (int i = BEAT, value = -1; i <= COUNT; i += BEAT) {
            MPI_Recv(&value, 1, MPI_INT, job.last, HEARTBEAT_TAG, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            CHECK_EQUAL(value, i);
        }
        for (int i = 1, value = -1; i <= COUNT; i++) {
            MPI_Recv(&value, 1, MPI_INT, job.last, FLOOD_TAG, job.comm, MPI_STATUS_IGNORE);
            CHECK_EQUAL(value, i);
        }
    }
}

TEST_CASE(polling_for_the_last_message_finishes, 2, ANY_MPI)
{
    enum {
        COUNT = 40000
    };
    if (job.rank == job.last) {
        send_many(COUNT, KIB, 0);
        send_pattern(8, 1, 0, OTHER_TAG);
    } else if (job.rank == 0) {
        struct operation last = start_receive(8, 1, job.last, OTHER_TAG);
        for (int is_done = 0; !is_done;)
            MPI_Test(&last.request, &is_done, MPI_STATUS_IGNORE);
        finish(&last);
        receive_many(COUNT, KIB, job.last);
    }
}

/* The sends complete only in part before the receiver starts, so most wait in a backlog. */
TEST_CASE(backlog_of_sends_keeps_its_order, 1, ANY_MPI)
{
    enum {
        COUNT = 20000
    };
    struct operation *sends = allocate(sizeof *sends * COUNT);
    uint64_t random = 1;
    for (int i = 0; i < COUNT; i++)
        sends[i] = start_send(random_size(&random, 40 * KIB), i, job.next, FLOOD_TAG);
    for (int i = 0; i < COUNT; i++)
        receive_pattern(sends[i].size, i, job.previous, MPI_ANY_TAG);
    finish_all(sends, COUNT);
    free(sends);
}
