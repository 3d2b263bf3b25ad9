/* Correct programs that Valgrind reports if it misses a write, or takes old bytes for new ones. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>

static void *allocate_undefined(size_t size)
{
    void *buffer = malloc(size);
    CHECK(buffer != NULL);
    return buffer;
}

static void receive_into_fresh_memory(size_t size, uint64_t seed, int source)
{
    void *buffer = allocate_undefined(size);
    MPI_Recv(buffer, (int)size, MPI_BYTE, source, 0, job.comm, MPI_STATUS_IGNORE);
    check_pattern(buffer, size, seed);
    free(buffer);
}

/* A receiver that dawdles leaves most of the copying to its sender, where Valgrind cannot see it.
 */
static void receive_lazily_into_fresh_memory(size_t size, uint64_t seed, int source)
{
    MPI_Request request;
    void *buffer = allocate_undefined(size);
    MPI_Irecv(buffer, (int)size, MPI_BYTE, source, 0, job.comm, &request);
    for (int is_done = 0; !is_done; sleep_seconds(0.002))
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    check_pattern(buffer, size, seed);
    free(buffer);
}

/* Several of each size, since Weft tries each of its ways to copy. */
TEST_CASE(received_bytes_are_defined, 2, ANY_MPI)
{
    enum {
        REPEATS = 12
    };
    static const size_t sizes[] = {8, 100, 3001, 20 * KIB, 150 * KIB, 400 * KIB, MIB, 4 * MIB};
    for (int i = 0; i < REPEATS * COUNT_OF(sizes); i++) {
        size_t size = sizes[i / REPEATS];
        if (job.rank == 0)
            send_pattern(size, i, job.last, 0);
        else if (job.rank == job.last && i % 2 == 0)
            receive_into_fresh_memory(size, i, 0);
        else if (job.rank == job.last)
            receive_lazily_into_fresh_memory(size, i, 0);
    }
}

/* jobs/memcheck.sh looks for this name in the stacks. */
__attribute__((noinline)) static void send_padded(unsigned char *padded, size_t size, int value)
{
    padded[0] = (unsigned char)value;
    CHECK_EQUAL(MPI_Send(padded, (int)size, MPI_BYTE, job.last, 0, job.comm), MPI_SUCCESS);
}

/* Rank 0 defines only the first byte of what it sends. The answers may use the same memory. */
TEST_CASE(padding_does_not_taint_the_answer, 2, ANY_MPI)
{
    static const size_t sizes[] = {8, 16, 40, 200, 3001, 70 * KIB};
    for (int i = 0; i < 50 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i / 50];
        unsigned char *padded = allocate_undefined(size);
        if (job.rank == 0) {
            send_padded(padded, size, i);
            receive_into_fresh_memory(size, i, job.last);
        } else if (job.rank == job.last) {
            MPI_Recv(padded, (int)size, MPI_BYTE, 0, 0, job.comm, MPI_STATUS_IGNORE);
            CHECK_EQUAL(padded[0], (unsigned char)i);
            send_pattern(size, i, 0, 0);
        }
        free(padded);
    }
}
