/* Which receive gets which message: order, wildcards, tags and deep queues. */
#include "../harness/data.h"

#include <limits.h>
#include <stdlib.h>

/* The four kinds of receive, by what they leave open. */
enum {
    OPEN_SOURCE = 1,
    OPEN_TAG = 2,
    KIND_COUNT = 4
};

static int source_for(int kind)
{
    return kind & OPEN_SOURCE ? MPI_ANY_SOURCE : job.previous;
}

static int tag_for(int kind, int tag)
{
    return kind & OPEN_TAG ? MPI_ANY_TAG : tag;
}

TEST_CASE(small_message_never_overtakes_large, 1, ANY_MPI)
{
    enum {
        COUNT = 2 * TYPICAL_SIZE_COUNT
    };
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        struct operation sends[COUNT];
        for (int i = COUNT - 1; i >= 0; i--)
            sends[i] = start_send(typical_sizes[i % TYPICAL_SIZE_COUNT], i, job.next, 9);
        for (int i = COUNT - 1; i >= 0; i--)
            receive_pattern(typical_sizes[i % TYPICAL_SIZE_COUNT], i, source_for(kind),
                            tag_for(kind, 9));
        finish_all(sends, COUNT);
    }
}

TEST_CASE(earliest_receive_wins_whatever_its_wildcards, 1, ANY_MPI)
{
    for (int kinds = 0; kinds < KIND_COUNT * KIND_COUNT * KIND_COUNT; kinds++) {
        describe_step("kinds of receive %d, in base 4", kinds);
        struct operation operations[6];
        for (int i = 0, rest = kinds; i < 3; i++, rest /= KIND_COUNT)
            operations[i] = start_receive(16, i, source_for(rest), tag_for(rest, 4));
        MPI_Barrier(job.comm);
        for (int i = 0; i < 3; i++)
            operations[3 + i] = start_send(16, i, job.next, 4);
        finish_all(operations, 6);
    }
}

TEST_CASE(any_tag_takes_the_oldest_that_is_left, 1, ANY_MPI)
{
    enum {
        COUNT = 9
    };
    struct operation sends[COUNT];
    for (int tag = 0; tag < COUNT; tag++)
        sends[tag] = start_send(40, tag, job.next, tag);
    for (int tag = COUNT - 1; tag >= 0; tag -= 2)
        receive_pattern(40, tag, source_for(tag / 2), tag);
    for (int tag = 1; tag < COUNT; tag += 2)
        receive_pattern(40, tag, source_for(tag / 2), MPI_ANY_TAG);
    finish_all(sends, COUNT);
}

TEST_CASE(any_source_keeps_each_senders_order, 2, ANY_MPI)
{
    enum {
        EACH = 3 * TYPICAL_SIZE_COUNT
    };
    if (job.rank != 0) {
        for (int i = 0; i < EACH; i++)
            send_pattern(typical_sizes[i % TYPICAL_SIZE_COUNT], seed_of(job.rank, i), 0, i);
        return;
    }
    int *seen = calloc((size_t)job.size, sizeof(int));
    CHECK(seen != NULL);
    char *buffer = allocate(LARGEST_TYPICAL_SIZE);
    for (int left = EACH * job.last; left > 0; left--) {
        MPI_Status status;
        MPI_Recv(buffer, LARGEST_TYPICAL_SIZE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm,
                 &status);
        CHECK_RANGE(status.MPI_SOURCE, 1, job.last);
        int number = seen[status.MPI_SOURCE]++;
        size_t size = typical_sizes[number % TYPICAL_SIZE_COUNT];
        check_status(&status, MPI_ANY_SOURCE, number, size);
        check_pattern(buffer, size, seed_of(status.MPI_SOURCE, number));
    }
    free(buffer);
    free(seen);
}

TEST_CASE(wildcards_leave_collectives_alone, 1, ANY_MPI)
{
    struct operation receive = start_receive(8, job.previous, MPI_ANY_SOURCE, MPI_ANY_TAG);
    int sum = 1;
    MPI_Request collective;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, job.comm, &collective);
    MPI_Wait(&collective, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, job.size);
    MPI_Barrier(job.comm);
    send_pattern(8, job.rank, job.next, 6);
    CHECK_EQUAL(finish(&receive).MPI_TAG, 6);

    /* The same when the collective's messages are already waiting. */
    if (job.rank == 0)
        MPI_Ibcast(&sum, 1, MPI_INT, 0, job.comm, &collective);
    struct operation send = start_send(8, job.rank, job.next, 7);
    receive_pattern(8, job.previous, MPI_ANY_SOURCE, MPI_ANY_TAG);
    if (job.rank != 0)
        MPI_Ibcast(&sum, 1, MPI_INT, 0, job.comm, &collective);
    MPI_Wait(&collective, MPI_STATUS_IGNORE);
    finish(&send);
}

TEST_CASE(every_bit_of_a_tag_counts, 1, ANY_MPI)
{
    int *upper_bound = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &upper_bound, &found);
    CHECK(found && *upper_bound == INT_MAX);
    struct operation sends[32];
    for (int bit = 0; bit < 32; bit++)
        sends[bit] = start_send(12, bit, job.next, (int)(INT_MAX & ~(1U << bit)));
    for (int bit = 31; bit >= 0; bit--)
        receive_pattern(12, bit, job.previous, (int)(INT_MAX & ~(1U << bit)));
    finish_all(sends, 32);
}

enum {
    DEPTH = 3000,
    TAG_STRIDE = 65536
};

TEST_CASE(deep_unexpected_queue_newest_first, 1, ANY_MPI)
{
    struct operation *sends = allocate(sizeof *sends * DEPTH);
    for (int i = 0; i < DEPTH; i++)
        sends[i] = start_send(8, i, job.next, i * TAG_STRIDE);
    for (int i = DEPTH - 1; i >= 0; i--)
        receive_pattern(8, i, source_for(i), i * TAG_STRIDE);
    finish_all(sends, DEPTH);
    free(sends);
}

TEST_CASE(deep_posted_queue_newest_first, 1, ANY_MPI)
{
    struct operation *receives = allocate(sizeof *receives * DEPTH);
    for (int i = 0; i < DEPTH; i++)
        receives[i] = start_receive(8, i, source_for(i), i * TAG_STRIDE);
    MPI_Barrier(job.comm);
    for (int i = DEPTH - 1; i >= 0; i--)
        send_pattern(8, i, job.next, i * TAG_STRIDE);
    finish_all(receives, DEPTH);
    free(receives);
}
