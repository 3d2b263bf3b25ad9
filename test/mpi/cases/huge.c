/* Messages whose length needs more than 32 bits. */
#include "../harness/data.h"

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
