/* Started sends reach their receiver, however many there are, while the sender is outside MPI. */
#include "../harness/layout.h"
#include "../harness/process.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECEIVER_IS_AWAY,
    STARTED,
    ARRIVED
};

/* The receiver stays away until all are started, so that no call of the sender's drains them. */
static void send_and_leave(int count, size_t size, enum shape send_shape, enum shape receive_shape)
{
    describe_step("%d sends of %zu bytes", count, size);
    board_open();
    if (job.rank == 0) {
        struct layout layouts[2];
        MPI_Request *sends = allocate(sizeof(MPI_Request) * (size_t)count);
        for (int i = 0; i < 2; i++) {
            layouts[i] = layout_create(send_shape, MPI_BYTE, size);
            layout_fill(&layouts[i], i);
        }
        board_await(RECEIVER_IS_AWAY, 1);
        for (int i = 0; i < count; i++) {
            const struct layout *from = &layouts[i % 2];
            MPI_Isend(from->address, from->count, from->type, job.last, i, job.comm, &sends[i]);
        }
        board_add(STARTED, 1);
        board_await(ARRIVED, 1);
        MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
        for (int i = 0; i < 2; i++)
            layout_destroy(&layouts[i]);
        free(sends);
    } else if (job.rank == job.last) {
        struct layout into = layout_create(receive_shape, MPI_BYTE, size);
        board_add(RECEIVER_IS_AWAY, 1);
        board_await(STARTED, 1);
        for (int i = 0; i < count; i++) {
            MPI_Status status;
            MPI_Recv(into.address, into.count, into.type, 0, MPI_ANY_TAG, job.comm, &status);
            CHECK_EQUAL(status.MPI_TAG, i);
            layout_check(&into, size, i % 2);
        }
        board_add(ARRIVED, 1);
        layout_destroy(&into);
    }
}

static void send_batches_and_leave(enum shape send_shape, enum shape receive_shape)
{
    static const struct {
        int count;
        size_t size;
    } batches[] = {{1, 300000},  {5, 90001},    {50, 7001},      {20000, 8},
                   {3000, 1001}, {200, 200001}, {3, 4 * MIB + 1}};
    for (int i = 0; i < COUNT_OF(batches); i++)
        send_and_leave(batches[i].count, batches[i].size, send_shape, receive_shape);
}

static int count_helper_threads(void)
{
    glob_t threads;
    int count = 0;
    CHECK(glob("/proc/self/task/*/comm", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(threads.gl_pathv[i], "r");
        CHECK(file != NULL && fgets(name, sizeof name, file) != NULL);
        fclose(file);
        count += strcmp(name, "weft-helper\n") == 0;
    }
    globfree(&threads);
    return count;
}

/* It comes first, since the other cases leave backlogs. */
TEST_CASE(no_backlog_needs_no_helper_on_one_host, 2, WEFT_ONLY)
{
    for (int round = 0; round < 2000; round++) {
        size_t size = (size_t)round % KIB;
        if (job.rank == 0)
            send_pattern(size, round, job.next, 0);
        receive_pattern(size, round, job.previous, 0);
        if (job.rank != 0)
            send_pattern(size, round, job.next, 0);
        int sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, job.comm);
        CHECK_EQUAL(sum, job.size);
    }
    CHECK_EQUAL(count_helper_threads(), 0);
}

TEST_CASE(contiguous_sends_arrive, 2, WEFT_ONLY)
{
    send_batches_and_leave(CONTIGUOUS, CONTIGUOUS);
}

TEST_CASE(contiguous_sends_arrive_in_scattered_receives, 2, WEFT_ONLY)
{
    send_batches_and_leave(CONTIGUOUS, IRREGULAR);
}

TEST_CASE(strided_sends_arrive, 2, WEFT_ONLY)
{
    send_batches_and_leave(STRIDED, CONTIGUOUS);
}

TEST_CASE(irregular_sends_arrive, 2, WEFT_ONLY)
{
    send_batches_and_leave(IRREGULAR, IRREGULAR);
}
