/* Jobs that are meant to end badly. jobs/failures.sh checks how they end. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* The time counts from when every rank has loaded Weft, and so has connected to its launcher.
 * mpirun can deadlock if a rank dies in the middle of that. */
static void *kill_rank_one(void *unused)
{
    enum {
        LOADED
    };
    while (!is_library_loaded("mca_mtl_weft"))
        sleep_seconds(0.001);
    board_add(LOADED, 1);
    if (read_variable("OMPI_COMM_WORLD_RANK") == 1) {
        board_await(LOADED, (long)read_variable("OMPI_COMM_WORLD_SIZE"));
        sleep_seconds(1e-3 * (double)read_variable("KILL_AFTER_MILLISECONDS"));
        kill(getpid(), SIGKILL);
    }
    return unused;
}

/* Rank 1 is killed after $KILL_AFTER_MILLISECONDS, be it in MPI_Init or later. */
static void arrange_death(void)
{
    pthread_t thread;
    board_open();
    CHECK(pthread_create(&thread, NULL, kill_rank_one, NULL) == 0);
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

static void use_up_descriptors(void)
{
    lower_limit(RLIMIT_NOFILE, 200);
    while (dup(STDERR_FILENO) >= 0) {
    }
}

TEST_CASE(no_descriptor_for_a_new_peer, 2, WEFT_ONLY | STARTS_JOB)
{
    if (job.rank == 0)
        use_up_descriptors();
    exchange_typical_sizes(job.comm);
}

/* This one ends well. */
TEST_CASE(no_descriptor_but_every_peer_known, 2, WEFT_ONLY)
{
    exchange_typical_sizes(job.comm);
    MPI_Barrier(job.comm);
    if (job.rank == 0)
        use_up_descriptors();
    for (int round = 0; round < 20; round++)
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
