/* No test, probe or nonblocking send waits for a peer, not even for one that it has yet to meet. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    STOPPED_PROCESS
};

static void stop_this_rank(void)
{
    board_add(STOPPED_PROCESS, getpid());
    CHECK(kill(getpid(), SIGSTOP) == 0);
}

static bool is_stopped(long process)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%ld/stat", process);
    FILE *file = fopen(text, "r");
    CHECK(file != NULL && fgets(text, sizeof text, file) != NULL);
    fclose(file);
    return strstr(text, ") T ") != NULL;
}

static void await_stopped_peer(void)
{
    board_await(STOPPED_PROCESS, 1);
    limit_seconds(PATIENCE_SECONDS);
    while (!is_stopped(board_read(STOPPED_PROCESS)))
        sleep_seconds(0.001);
}

static void poll_and_resume_peer(struct operation *operation)
{
    for (int calls = 0, flag = 0; calls < 200; calls++, sleep_seconds(200e-6)) {
        MPI_Test(&operation->request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, job.comm, &flag, MPI_STATUS_IGNORE);
    }
    limit_seconds(0);
    CHECK(is_stopped(board_read(STOPPED_PROCESS)));
    CHECK(kill((pid_t)board_read(STOPPED_PROCESS), SIGCONT) == 0);
    finish(operation);
}

TEST_CASE(polls_return_beside_a_stopped_sender, 2, STARTS_JOB)
{
    board_open();
    if (job.rank == 0) {
        await_stopped_peer();
        struct operation receive = start_receive(100, 1, job.last, 0);
        poll_and_resume_peer(&receive);
    } else if (job.rank == job.last) {
        struct operation send = start_send(100, 1, 0, 0);
        stop_this_rank();
        finish(&send);
    }
}

TEST_CASE(first_send_returns_beside_a_stopped_receiver, 2, STARTS_JOB)
{
    board_open();
    if (job.rank == 0) {
        await_stopped_peer();
        struct operation send = start_send(100, 1, job.last, 0);
        poll_and_resume_peer(&send);
    } else if (job.rank == job.last) {
        stop_this_rank();
        receive_pattern(100, 1, 0, 0);
    }
}
