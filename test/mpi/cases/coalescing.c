/* Which messages between hosts share a libfabric send, as the counters of one rail show it. */
#include "../harness/data.h"

#include <stdlib.h>

/* Returns the libfabric sends that had been made when the last MPI_Isend returned. */
static unsigned long long send_burst(int count, size_t size)
{
    unsigned long long sends = 0;
    if (job.rank == 0) {
        struct operation *burst = allocate(sizeof *burst * (size_t)count);
        unsigned long long before = read_counter("rail_messages_sent");
        for (int i = 0; i < count; i++)
            burst[i] = start_send(size, seed_of(0, i), job.last, 0);
        sends = read_counter("rail_messages_sent") - before;
        finish_all(burst, count);
        receive_pattern(0, 0, job.last, 0);
        free(burst);
    } else if (job.rank == job.last) {
        for (int i = 0; i < count; i++)
            receive_pattern(size, seed_of(0, i), 0, 0);
        send_pattern(0, 0, 0, 0);
    }
    return sends;
}

TEST_CASE(a_burst_shares_sends, 2, WEFT_ONLY)
{
    send_burst(1, 8);
    CHECK_RANGE(send_burst(1000, 8), 0, 250);
}

TEST_CASE(pairs_are_not_held_and_a_later_burst_still_is, 2, WEFT_ONLY)
{
    int prompt_pairs = 0;
    for (int round = 0; round < 40; round++)
        prompt_pairs += send_burst(2, 8) >= 2;
    if (job.rank == 0)
        CHECK_RANGE(prompt_pairs, 30, 40);
    CHECK_RANGE(send_burst(1000, 8), 0, 250);
}

enum test_call {
    TEST,
    TEST_ALL,
    TEST_ANY,
    TEST_SOME,
    TEST_CALLS
};

static bool test_by(enum test_call call, MPI_Request *request)
{
    int done = 0;
    int index = 0;
    if (call == TEST)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    else if (call == TEST_ALL)
        MPI_Testall(1, request, &done, MPI_STATUSES_IGNORE);
    else if (call == TEST_ANY)
        MPI_Testany(1, request, &index, &done, MPI_STATUS_IGNORE);
    else
        MPI_Testsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
    return done > 0;
}

/* Returns whether one test of a burst's first send found it complete and made a libfabric send. */
static bool test_after_burst(enum test_call call)
{
    enum {
        COUNT = 50
    };
    bool has_flushed = false;
    if (job.rank == 0) {
        struct operation burst[COUNT];
        for (int i = 0; i < COUNT; i++)
            burst[i] = start_send(8, i, job.last, 0);
        unsigned long long before = read_counter("rail_messages_sent");
        has_flushed =
            test_by(call, &burst[0].request) && read_counter("rail_messages_sent") > before;
        finish_all(burst, COUNT);
        receive_pattern(0, 0, job.last, 0);
    } else if (job.rank == job.last) {
        for (int i = 0; i < COUNT; i++)
            receive_pattern(8, i, 0, 0);
        send_pattern(0, 0, 0, 0);
    }
    return has_flushed;
}

/* Now and then the deadline comes first and leaves nothing to flush. */
TEST_CASE(test_of_a_complete_send_flushes, 2, WEFT_ONLY)
{
    enum {
        ROUNDS = 40
    };
    for (enum test_call call = 0; call < TEST_CALLS; call++) {
        describe_step("test call %d", call);
        int flushes = 0;
        for (int round = 0; round < ROUNDS; round++)
            flushes += test_after_burst(call);
        if (job.rank == 0)
            CHECK_RANGE(flushes, ROUNDS / 2, ROUNDS);
    }
}
