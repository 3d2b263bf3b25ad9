/* A case that needs OpenSHMEM's library, and so is a program of its own. */
#include "harness/data.h"
#include "harness/process.h"

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* OpenSHMEM finalizes MPI as it ends, which the harness has done by then. */
static void skip_openshmem_exit(void)
{
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

/* A peer's puts and atomics may need this rank's progress, and nothing wakes it for them. */
TEST_CASE(blocked_rank_never_sleeps, 2, WEFT_ONLY)
{
    static long count;
    shmem_init();
    CHECK(atexit(skip_openshmem_exit) == 0);
    unsigned long long sleeps = read_counter("sleeps");
    if (job.rank == 0) {
        receive_pattern(8, 1, job.last, 0);
        CHECK_EQUAL(read_counter("sleeps"), sleeps);
        CHECK_EQUAL(count, 1);
    } else if (job.rank == job.last) {
        sleep_seconds(0.3);
        CHECK_EQUAL(shmem_long_atomic_fetch_inc(&count, 0), 0);
        send_pattern(8, 1, 0, 0);
    }
}
