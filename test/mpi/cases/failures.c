/* Jobs that are meant to end badly. jobs/failures.sh checks how they end. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Rank 1 is killed after $KILL_AFTER_MILLISECONDS, be it in MPI_Init or later. */
static void arrange_death(void)
{
    if (read_variable("OMPI_COMM_WORLD_RANK") != 1)
        return;
    long milliseconds = (long)read_variable("KILL_AFTER_MILLISECONDS");
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000000}};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, NULL) == 0);
}

PREPARED_TEST_CASE(traffic_until_killed, 2, ANY_MPI, arrange_death)
{
    for (int round = 0;; round++)
        exchange_with_all(job.comm, typical_sizes[round % TYPICAL_SIZE_COUNT]);
}

static void lower_limit(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

TEST_CASE(no_descriptor_left, 2, WEFT_ONLY | STARTS_JOB)
{
    if (job.rank == 0) {
        lower_limit(RLIMIT_NOFILE, 200);
        while (dup(STDERR_FILENO) >= 0) {
        }
    }
    exchange_typical_sizes(job.comm);
}

TEST_CASE(no_memory_left, 2, WEFT_ONLY)
{
    static char data[KIB];
    if (job.rank == 0) {
        lower_limit(RLIMIT_DATA, (rlim_t)(data_segment_kib() + 16 * KIB) * KIB);
        MPI_Recv(NULL, 0, MPI_BYTE, job.last, 1, job.comm, MPI_STATUS_IGNORE);
        FAIL("a message that was never sent has arrived");
    }
    for (;;)
        MPI_Send(data, sizeof data, MPI_BYTE, 0, 0, job.comm);
}
