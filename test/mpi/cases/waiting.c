/* A blocked rank sleeps and is woken; a polling rank never sleeps. The benchmark has the times. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define BLOCKED_SECONDS 0.1

enum blocking_call {
    RECEIVE,
    WAIT,
    WAIT_ANY,
    WAIT_SOME,
    WAIT_ALL,
    PROBE,
    MATCHED_PROBE,
    SYNCHRONOUS_SEND,
    LARGE_SEND,
    BARRIER,
    CALL_COUNT
};

static void wait_by(enum blocking_call call, MPI_Request *request)
{
    int index = 0;
    int done = 0;
    if (call == WAIT)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    else if (call == WAIT_ANY)
        MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE);
    else if (call == WAIT_SOME)
        MPI_Waitsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
    else
        MPI_Waitall(1, request, MPI_STATUSES_IGNORE);
}

static void block_in(enum blocking_call call)
{
    int value = -1;
    MPI_Request request;
    MPI_Message message;
    switch (call) {
    case SYNCHRONOUS_SEND:
        MPI_Ssend(NULL, 0, MPI_BYTE, job.last, 0, job.comm);
        return;
    case LARGE_SEND:
        send_pattern(LARGEST_TYPICAL_SIZE, 1, job.last, 0);
        return;
    case BARRIER:
        MPI_Barrier(job.comm);
        return;
    case MATCHED_PROBE:
        MPI_Mprobe(job.last, 0, job.comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        break;
    case PROBE:
    case RECEIVE:
        if (call == PROBE)
            MPI_Probe(job.last, 0, job.comm, MPI_STATUS_IGNORE);
        MPI_Recv(&value, 1, MPI_INT, job.last, 0, job.comm, MPI_STATUS_IGNORE);
        break;
    default:
        MPI_Irecv(&value, 1, MPI_INT, job.last, 0, job.comm, &request);
        wait_by(call, &request);
    }
    CHECK_EQUAL(value, call);
}

static void release_from(int call)
{
    if (call == SYNCHRONOUS_SEND || call == LARGE_SEND)
        receive_pattern(call == LARGE_SEND ? LARGEST_TYPICAL_SIZE : 0, 1, 0, 0);
    else if (call == BARRIER)
        MPI_Barrier(job.comm);
    else
        MPI_Send(&call, 1, MPI_INT, 0, 0, job.comm);
}

/* CPU time does not grow with the machine's load. A spinning rank would use all of the wait; the
 * default spin time is a third of it. */
TEST_CASE(every_blocking_call_sleeps, 2, WEFT_ONLY)
{
    enum {
        ENTERED
    };
    CHECK_EQUAL(job.size, 2);
    int sleeps_seen = 0;
    board_open();
    for (enum blocking_call call = 0; call < CALL_COUNT; call++) {
        describe_step("blocking call %d", call);
        if (job.rank == 0) {
            unsigned long long sleeps = read_counter("sleeps");
            double started = cpu_seconds();
            board_add(ENTERED, 1);
            block_in(call);
            CHECK_RANGE(100 * (cpu_seconds() - started) / BLOCKED_SECONDS, 0, 50);
            sleeps_seen += read_counter("sleeps") > sleeps;
        } else {
            board_await(ENTERED, call + 1);
            sleep_seconds(BLOCKED_SECONDS);
            release_from(call);
        }
    }
    /* On a busy machine a rank can lose its core for the whole of a wait. */
    CHECK(job.rank != 0 || sleeps_seen >= CALL_COUNT / 2);
}

TEST_CASE(polling_never_sleeps, 2, WEFT_ONLY)
{
    int value = 0;
    MPI_Request request;
    MPI_Message message;
    MPI_Irecv(&value, 1, MPI_INT, job.previous, 0, job.comm, &request);
    unsigned long long sleeps = read_counter("sleeps");
    for (double end = wall_seconds() + BLOCKED_SECONDS; wall_seconds() < end;) {
        int flag = 0;
        int index = 0;
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
        MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
        MPI_Testsome(1, &request, &flag, &index, MPI_STATUSES_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, job.comm, &flag, MPI_STATUS_IGNORE);
        MPI_Improbe(MPI_ANY_SOURCE, 1, job.comm, &flag, &message, MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(read_counter("sleeps"), sleeps);
    MPI_Barrier(job.comm);
    MPI_Send(&job.rank, 1, MPI_INT, job.next, 0, job.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, job.previous);
}

/* With a spin time of 1 ms, messages of each protocol arrive around the moment at which their
 * receiver falls asleep. */
TEST_CASE(arrivals_at_seeded_times_wake_the_sleeper, 2, ANY_MPI)
{
    enum {
        ROUNDS = 1000,
        LONGEST_DELAY_NANOSECONDS = 2500000
    };
    if (job.rank != 0 && job.rank != job.last)
        return;
    int peer = job.last - job.rank;
    uint64_t random = 1;
    for (int round = 0; round < ROUNDS; round++) {
        describe_step("round %d", round);
        size_t size = random_size(&random, 300 * KIB);
        double delay = 1e-9 * (double)random_size(&random, LONGEST_DELAY_NANOSECONDS);
        bool is_sender = (random_below(&random, 2) == 0) == (job.rank == 0);
        if ((random_below(&random, 4) > 0) == is_sender)
            spin_seconds(delay);
        (is_sender ? send_pattern : receive_pattern)(size, round, peer, 0);
    }
}

/* Rank 0 blocks until the last rank has slept for so long, and returns how long that took. */
static double wait_for_a_sleeper(double seconds)
{
    double started = wall_seconds();
    if (job.rank == 0) {
        send_pattern(8, 1, job.last, 0);
        receive_pattern(8, 2, job.last, 0);
    } else if (job.rank == job.last) {
        receive_pattern(8, 1, 0, 0);
        sleep_seconds(seconds);
        send_pattern(8, 2, 0, 0);
    }
    return wall_seconds() - started;
}

/* A rank that has lately lost a time slice to another task is right to sleep early, and so is one
 * whose peer is held up. Such waits are not judged, which on a busy machine may leave none. */
TEST_CASE(by_default_a_short_wait_stays_awake, 2, WEFT_ONLY)
{
    enum {
        ROUNDS = 80,
        CALM_ROUNDS = 12,
        MOST_NEEDLESS_SLEEPS = 12
    };
    const double seconds = 0.01;
    const double time_slice = 0.0005;
    int needless_sleeps = 0;
    for (int round = 0, calm = 0; round < ROUNDS; round++) {
        double queued = thread_queued_seconds();
        unsigned long long sleeps = read_counter("sleeps");
        bool is_short = wait_for_a_sleeper(seconds) < 2 * seconds;
        calm = thread_queued_seconds() - queued < time_slice ? calm + 1 : 0;
        needless_sleeps += is_short && calm > CALM_ROUNDS && read_counter("sleeps") > sleeps;
    }
    if (job.rank == 0)
        CHECK_RANGE(needless_sleeps, 0, MOST_NEEDLESS_SLEEPS);
}

/* A virtual machine charges a process for pauses of its own, so one good wait is enough. */
TEST_CASE(by_default_a_long_wait_takes_three_percent_of_a_core, 2, WEFT_ONLY)
{
    enum {
        TRIES = 3,
        MOST_PER_THOUSAND = 30
    };
    double per_thousand = 0;
    int tries = 0;
    do {
        double started = cpu_seconds();
        double waited = wait_for_a_sleeper(1.5);
        per_thousand = 1000 * (cpu_seconds() - started) / waited;
        MPI_Bcast(&per_thousand, 1, MPI_DOUBLE, 0, job.comm);
    } while (per_thousand > MOST_PER_THOUSAND && ++tries < TRIES);
    CHECK_RANGE(per_thousand, 0, MOST_PER_THOUSAND);
}

TEST_CASE(idle_process_costs_nothing, 2, WEFT_ONLY)
{
    exchange_with_all(job.comm, LARGEST_TYPICAL_SIZE);
    sleep_seconds(BLOCKED_SECONDS);
    long wakings = count_process_sleeps();
    double started = cpu_seconds();
    sleep_seconds(3 * BLOCKED_SECONDS);
    CHECK_RANGE(count_process_sleeps() - wakings, 0, 20);
    CHECK_RANGE(100 * (cpu_seconds() - started) / (3 * BLOCKED_SECONDS), 0, 10);
}

/* After 100 ms a nap lasts 20 ms, so a rank that merely timed out would be prompt one time in ten,
 * and its score would sink. One that is woken is prompt half of the time even on a busy machine. */
TEST_CASE(sleeper_is_woken_rather_than_timed_out, 2, WEFT_ONLY)
{
    enum {
        REWARD = 3,
        SCORE_TO_PASS = 15,
        MAX_TRIES = 300,
        PROMPT_MILLISECONDS = 2
    };
    uint64_t random = 1;
    for (int tries = 0, score = 0; score < SCORE_TO_PASS; tries++) {
        CHECK(tries < MAX_TRIES);
        double sent = 0;
        if (job.rank == job.last) {
            sleep_seconds(BLOCKED_SECONDS + 1e-3 * (double)random_below(&random, 20));
            sent = wall_seconds();
        }
        MPI_Bcast(&sent, 1, MPI_DOUBLE, job.last, job.comm);
        score += wall_seconds() - sent < 1e-3 * PROMPT_MILLISECONDS ? REWARD : -1;
        MPI_Bcast(&score, 1, MPI_INT, 0, job.comm);
    }
}

static void *compute_until_told(void *stop)
{
    while (!atomic_load((atomic_bool *)stop)) {
    }
    return NULL;
}

/* The answers come well within the spin time, but each yield would cost a whole time slice. */
static void expect_sleeps_between_quick_answers(void)
{
    enum {
        SLEEPS = 100,
        MAX_ROUNDS = 1000
    };
    unsigned long long goal = read_counter("sleeps") + SLEEPS;
    for (int round = 0, more = 1; more; round++) {
        CHECK(round < MAX_ROUNDS);
        more = read_counter("sleeps") < goal;
        MPI_Send(&more, 1, MPI_INT, job.last, 0, job.comm);
        MPI_Recv(NULL, 0, MPI_BYTE, job.last, 0, job.comm, MPI_STATUS_IGNORE);
    }
}

TEST_CASE(rank_beside_a_busy_task_sleeps_rather_than_yields, 2, WEFT_ONLY)
{
    for (int more = job.rank == job.last; more;) {
        MPI_Recv(&more, 1, MPI_INT, 0, 0, job.comm, MPI_STATUS_IGNORE);
        sleep_seconds(100e-6);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, job.comm);
    }
    if (job.rank != 0)
        return;
    cpu_set_t allowed;
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    CHECK_EQUAL(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
    CHECK_EQUAL(sched_setaffinity(0, sizeof(one_core), &one_core), 0);
    atomic_bool stop = false;
    pthread_t busy;
    CHECK_EQUAL(pthread_create(&busy, NULL, compute_until_told, &stop), 0);
    expect_sleeps_between_quick_answers();
    stop = true;
    pthread_join(busy, NULL);
    CHECK_EQUAL(sched_setaffinity(0, sizeof(allowed), &allowed), 0);
}
