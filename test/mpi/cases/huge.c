/* Messages of gigabytes: their length needs over 32 bits, and no one call may copy them. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <sys/mman.h>
#include <unistd.h>

#define PERIOD (30 * MIB)
#define PERIOD_COUNT 138
#define HUGE_SIZE (PERIOD * PERIOD_COUNT)

/* The first period and the last two, which span 2^32, are memory of their own. All between are
 * one file mapped over and over: touching 4 GiB of fresh memory would take ten seconds. */
static char *map_huge_buffer(void)
{
    int access = PROT_READ | PROT_WRITE;
    char *memory =
        mmap(NULL, HUGE_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int file = memfd_create("period", 0);
    CHECK(memory != MAP_FAILED && file >= 0 && ftruncate(file, PERIOD) == 0);
    for (size_t index = 1; index < PERIOD_COUNT - 2; index++)
        CHECK(mmap(memory + index * PERIOD, PERIOD, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                   file, 0) != MAP_FAILED);
    close(file);
    return memory;
}

static const size_t distinct_periods[] = {0, 1, PERIOD_COUNT - 2, PERIOD_COUNT - 1};

TEST_CASE(over_4_gib, 2, ANY_MPI)
{
    _Static_assert(HUGE_SIZE > UINT32_MAX, "the message must need 33 bits");
    if (job.rank != 0 && job.rank != job.last)
        return;
    int count = HUGE_SIZE / sizeof(uint64_t);
    char *memory = map_huge_buffer();
    if (job.rank == 0) {
        for (int i = 0; i < COUNT_OF(distinct_periods); i++)
            fill_pattern(memory + distinct_periods[i] * PERIOD, PERIOD, i);
        MPI_Send(memory, count, MPI_UINT64_T, job.last, 0, job.comm);
    } else {
        MPI_Status status;
        MPI_Probe(0, 0, job.comm, &status);
        check_status(&status, 0, 0, HUGE_SIZE);
        MPI_Recv(memory, count, MPI_UINT64_T, 0, 0, job.comm, &status);
        check_status(&status, 0, 0, HUGE_SIZE);
        for (int i = 0; i < COUNT_OF(distinct_periods); i++) {
            describe_step("period %zu", distinct_periods[i]);
            check_pattern(memory + distinct_periods[i] * PERIOD, PERIOD, i);
        }
    }
    munmap(memory, HUGE_SIZE);
}

enum {
    STARTED,
    AWAY_IS_OVER
};

#define NOBODY (-1)
#define LONGEST_TEST_MICROSECONDS 10000

static bool test_and_time(MPI_Request *request, double *longest)
{
    int is_done = 0;
    double started = thread_cpu_seconds();
    MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
    double taken = thread_cpu_seconds() - started;
    *longest = taken > *longest ? taken : *longest;
    return is_done;
}

/* Returns the CPU time of the longest MPI_Test on either rank. The rank that goes away first makes
 * a few calls, so that the two can agree on the transfer. */
static double transfer_by_tests(char *memory, int away_rank, uint64_t seed)
{
    const int count = 3 * KIB * MIB / sizeof(uint64_t);
    double longest = 0;
    MPI_Request request;
    board_open();
    for (int period = 0; period < 2; period++)
        fill_pattern(memory + period * PERIOD, PERIOD, seed_of(job.rank, seed + period));
    if (job.rank == 0) {
        board_await(STARTED, 1);
        MPI_Isend(memory, count, MPI_UINT64_T, 1, 0, job.comm, &request);
    } else {
        MPI_Irecv(memory, count, MPI_UINT64_T, 0, 0, job.comm, &request);
    }
    board_add(STARTED, 1);
    board_await(STARTED, 2);
    if (job.rank == away_rank) {
        for (int calls = 0; calls < 3; calls++, sleep_seconds(0.002))
            test_and_time(&request, &longest);
        board_await(AWAY_IS_OVER, 1);
    } else if (away_rank != NOBODY) {
        for (double end = wall_seconds() + 0.3; wall_seconds() < end;)
            test_and_time(&request, &longest);
        board_add(AWAY_IS_OVER, 1);
    }
    while (!test_and_time(&request, &longest)) {
    }
    for (int period = 0; period < 2; period++)
        check_pattern(memory + period * PERIOD, PERIOD, seed_of(0, seed + period));
    MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE, MPI_MAX, job.comm);
    return longest;
}

/* A virtual machine charges a thread for pauses of its own, so one good transfer is enough. */
static void expect_short_tests(int away_rank)
{
    enum {
        TRIES = 4
    };
    CHECK_EQUAL(job.size, 2);
    char *memory = map_huge_buffer();
    double microseconds = 0;
    int tries = 0;
    do
        microseconds = 1e6 * transfer_by_tests(memory, away_rank, 2 * (uint64_t)tries);
    while (microseconds > LONGEST_TEST_MICROSECONDS && ++tries < TRIES);
    CHECK_RANGE(microseconds, 0, LONGEST_TEST_MICROSECONDS);
    munmap(memory, HUGE_SIZE);
}

TEST_CASE(tests_are_short_with_the_receiver_away, 2, WEFT_ONLY)
{
    expect_short_tests(1);
}

TEST_CASE(tests_are_short_with_the_sender_away, 2, WEFT_ONLY)
{
    expect_short_tests(0);
}

TEST_CASE(tests_are_short_with_both_polling, 2, WEFT_ONLY)
{
    expect_short_tests(NOBODY);
}
