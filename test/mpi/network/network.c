/* Jobs whose network the shell tests beside this file shape, cut and mend. A job and its test tell
 * each other how far they are by creating files in the working directory. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdio.h>
#include <unistd.h>

enum {
    QUEUED_SENDS = 200,
    STREAM_WINDOW = 8
};

static void announce(const char *step)
{
    FILE *file = fopen(step, "w");
    CHECK(file != NULL);
    CHECK(fclose(file) == 0);
}

/* Keeps making MPI calls meanwhile. */
static void await(const char *step)
{
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    while (access(step, F_OK) != 0) {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &found, MPI_STATUS_IGNORE);
        CHECK(wall_seconds() < deadline);
        sleep_seconds(0.001);
    }
}

TEST_CASE(exchange, 2, STARTS_JOB)
{
    exchange_typical_sizes(job.comm);
}

/* $COUNT messages of $SIZE bytes from the first rank to the last. */
TEST_CASE(stream, 2, STARTS_JOB)
{
    size_t size = read_variable("SIZE");
    size_t count = read_variable("COUNT");
    struct operation window[STREAM_WINDOW];
    for (size_t number = 0; number < count + STREAM_WINDOW; number++) {
        struct operation *slot = &window[number % STREAM_WINDOW];
        if (number >= STREAM_WINDOW)
            finish(slot);
        if (number < count)
            *slot = job.rank == 0 ? start_send(size, number, job.last, 0)
                                  : start_receive(size, number, 0, 0);
    }
}

/* Each is an RTS, the receiver's request for the data, and one chunk. */
TEST_CASE(long_messages_take_few_writes, 2, STARTS_JOB)
{
    const size_t size = 900 * KIB;
    const unsigned rounds = 50;
    unsigned long long before = 0;
    for (unsigned round = 0; round < 2 * rounds; round++) {
        if (round == rounds)
            before = read_counter("rail_messages_sent");
        if (job.rank == 0)
            send_pattern(size, round, job.last, 0);
        receive_pattern(size, round, job.previous, 0);
        if (job.rank != 0)
            send_pattern(size, round, 0, 0);
    }
    CHECK(read_counter("rail_messages_sent") - before <= 5ULL * rounds);
}

/* The test refuses connections to the last rank from before "sending" until after "others". */
TEST_CASE(refused_at_first, 2, STARTS_JOB)
{
    if (job.rank == job.last) {
        for (int number = 0; number < QUEUED_SENDS; number++)
            receive_pattern(number * 37, number, 0, MPI_ANY_TAG);
        return;
    }
    static struct operation sends[QUEUED_SENDS];
    if (job.rank == 0) {
        announce("sending");
        for (int number = 0; number < QUEUED_SENDS; number++)
            sends[number] = start_send(number * 37, number, job.last, number);
    }
    if (job.size == 3 && job.rank == 0) {
        send_pattern(MIB, 1, 1, 0);
        receive_pattern(MIB, 2, 1, 0);
    } else if (job.size == 3) {
        receive_pattern(MIB, 1, 0, 0);
        send_pattern(MIB, 2, 0, 0);
    }
    if (job.rank == 0) {
        announce("others");
        /* Every one of these calls could be an attempt to connect. */
        int found = 0;
        while (access("lifted", F_OK) != 0)
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &found, MPI_STATUS_IGNORE);
        finish_all(sends, QUEUED_SENDS);
    }
}

TEST_CASE(never_reached, 2, STARTS_JOB)
{
    int value = 0;
    if (job.rank == 0) {
        MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
        int result = MPI_Ssend(&value, 1, MPI_INT, 1, 0, job.comm);
        FAIL("MPI_Ssend returned %s", result == MPI_SUCCESS ? "success" : "an error");
    }
    MPI_Recv(&value, 1, MPI_INT, 0, 0, job.comm, MPI_STATUS_IGNORE);
}

/* Rank 1 stays out of MPI for longer than a connect_timeout of 1 and its grace, and rank 2 does so
 * once its connection stands. */
TEST_CASE(peers_compute, 3, STARTS_JOB)
{
    if (job.rank == 0) {
        struct operation first = start_send(MIB, 1, 1, 0);
        send_pattern(8, 2, 2, 0);
        send_pattern(MIB, 3, 2, 0);
        finish(&first);
        return;
    }
    if (job.rank == 2)
        receive_pattern(8, 2, 0, 0);
    sleep_seconds(3);
    receive_pattern(MIB, job.rank == 1 ? 1 : 3, 0, 0);
}

/* Rank 0 looks so seldom that its senders ask again and again how much has arrived. */
TEST_CASE(receiver_lags_behind, 3, STARTS_JOB)
{
    enum {
        COUNT = 200
    };
    const size_t size = 150 * KIB;
    if (job.rank != 0) {
        for (int number = 0; number < COUNT; number++)
            send_pattern(size, number, 0, 0);
    }
    for (int number = 0; number < COUNT && job.rank == 0; number++) {
        for (int sender = 1; sender < job.size; sender++) {
            struct operation receive = start_receive(size, number, sender, 0);
            for (int done = 0; !done; sleep_seconds(0.008))
                MPI_Request_get_status(receive.request, &done, MPI_STATUS_IGNORE);
            finish(&receive);
        }
    }
    MPI_Barrier(job.comm);
}

/* With no helper, rank 1 is as good as stopped, for longer than open operations are waited for. */
TEST_CASE(sender_ends_long_before_its_receiver_looks, 2, ENDS_JOB)
{
    enum {
        COUNT = 28
    };
    exchange_with_all(job.comm, 8);
    if (job.rank == 1)
        sleep_seconds(11.5);
    for (int number = 0; number < COUNT; number++)
        (job.rank == 0 ? send_pattern : receive_pattern)(8 * KIB, number, job.next, 0);
}

/* The first $SENDERS ranks each send $SIZE bytes while the network is cut, and nothing follows. */
TEST_CASE(cut_in_the_middle, 2, STARTS_JOB)
{
    size_t size = read_variable("SIZE");
    int senders = (int)read_variable("SENDERS");
    exchange_with_all(job.comm, 4 * MIB);
    MPI_Barrier(job.comm);
    if (job.rank == 1) {
        /* Time for TCP to acknowledge the barrier, so that the cut meets only what follows. */
        sleep_seconds(0.05);
        announce("connected");
    }
    await("cut");
    struct operation operations[2];
    int count = 0;
    if (job.rank < senders) {
        operations[count++] = start_send(size, 1, job.next, 0);
        announce("sent");
    }
    if (job.previous < senders)
        operations[count++] = start_receive(size, 1, job.previous, 0);
    finish_all(operations, count);
    MPI_Barrier(job.comm);
    FAIL("the message was not lost");
}

/* A wildcard receive stands open from "listening" until the strangers have "left". */
TEST_CASE(among_strangers, 2, ANY_MPI)
{
    if (job.rank == 0) {
        await("checked");
        send_pattern(MIB, 1, 1, 0);
        return;
    }
    struct operation receive = start_receive(MIB, 1, MPI_ANY_SOURCE, MPI_ANY_TAG);
    announce("listening");
    await("left");
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    while (read_counter("rejected_packets") < read_variable("FRAMES")) {
        CHECK(wall_seconds() < deadline);
        sleep_seconds(0.001);
    }
    int done = 0;
    MPI_Test(&receive.request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    check_untouched(receive.buffer, MIB);
    announce("checked");
    finish(&receive);
}
