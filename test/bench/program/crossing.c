/*
 * Measures how long a cache line takes to cross between the cores of ranks 0 and 1.
 *
 * A virtual machine's cores move between sharing a cache and not, which changes shared-memory
 * latency threefold. The line lives in a file mapping, so that two test hosts can share it.
 */
#include "bench.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define BATCHES 4
#define ROUND_TRIPS 50

/* Counts the turns taken. Rank 0 takes the even ones and rank 1 the odd ones. */
static _Atomic uint64_t *shared_turn;
static uint64_t round_trips_done;

void crossing_open(const char *path)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (descriptor < 0 || ftruncate(descriptor, sizeof(*shared_turn)) != 0) {
        bench_fail("cannot create the crossing file", path);
    }
    void *page =
        mmap(NULL, sizeof(*shared_turn), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED) {
        bench_fail("cannot map the crossing file", path);
    }
    close(descriptor);
    shared_turn = page;
}

static void take_turn(int rank, bool drive_mpi)
{
    uint64_t turn = 2 * round_trips_done++ + (uint64_t)rank;

    while (atomic_load_explicit(shared_turn, memory_order_acquire) != turn) {
        if (drive_mpi) {
            int found = 0;

            MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
        }
    }
    atomic_store_explicit(shared_turn, turn + 1, memory_order_release);
}

double crossing_measure(int rank)
{
    double quickest = 0;

    if (shared_turn == NULL || rank > 1) {
        return 0;
    }
    /* The other rank may still be in a call that needs this one to make progress. */
    take_turn(rank, true);
    take_turn(rank, true);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = timing_now();

        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            take_turn(rank, false);
        }
        double seconds = timing_now() - start;
        if (batch == 0 || seconds < quickest) {
            quickest = seconds;
        }
    }
    return quickest / (2 * ROUND_TRIPS) * 1e9;
}
