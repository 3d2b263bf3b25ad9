/* Collectives, which Open MPI builds from point-to-point calls with negative tags. */
#include "../harness/layout.h"

#include <stdlib.h>

static const size_t block_sizes[] = {1, 700, 40 * KIB + 1, 300 * KIB};

TEST_CASE(broadcast_from_each_end, 2, ANY_MPI)
{
    for (int i = 0; i < 2 * TYPICAL_SIZE_COUNT; i++) {
        int root = i % 2 ? job.last : 0;
        struct layout data =
            layout_create(i % 3 ? CONTIGUOUS : STRIDED, MPI_BYTE, typical_sizes[i / 2]);
        if (job.rank == root)
            layout_fill(&data, i);
        MPI_Bcast(data.address, data.count, data.type, root, job.comm);
        layout_check(&data, data.size, i);
        layout_destroy(&data);
    }
}

static long *make_terms(int count)
{
    long *terms = allocate(sizeof(long) * (size_t)count);
    for (int i = 0; i < count; i++)
        terms[i] = (long)i * (job.rank + 1);
    return terms;
}

static void check_sums(const long *sums, int count, int ranks)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(sums[i], (long)i * ranks * (ranks + 1) / 2);
}

TEST_CASE(reductions, 2, ANY_MPI)
{
    for (int count = 2; count < 200000; count *= 17) {
        long *terms = make_terms(count);
        long *sums = allocate(sizeof(long) * (size_t)count);
        MPI_Reduce(terms, sums, count, MPI_LONG, MPI_SUM, job.last, job.comm);
        if (job.rank == job.last)
            check_sums(sums, count, job.size);
        MPI_Scan(terms, sums, count, MPI_LONG, MPI_SUM, job.comm);
        check_sums(sums, count, job.rank + 1);
        MPI_Allreduce(MPI_IN_PLACE, terms, count, MPI_LONG, MPI_SUM, job.comm);
        check_sums(terms, count, job.size);
        free(terms);
        free(sums);
    }
}

TEST_CASE(all_to_all, 2, ANY_MPI)
{
    for (int i = 0; i < COUNT_OF(block_sizes); i++) {
        size_t size = block_sizes[i];
        char *outgoing = allocate(size * job.size);
        char *incoming = allocate(size * job.size);
        for (int peer = 0; peer < job.size; peer++)
            fill_pattern(outgoing + size * peer, size, seed_of(job.rank, peer));
        MPI_Alltoall(outgoing, (int)size, MPI_BYTE, incoming, (int)size, MPI_BYTE, job.comm);
        for (int peer = 0; peer < job.size; peer++)
            check_pattern(incoming + size * peer, size, seed_of(peer, job.rank));
        free(outgoing);
        free(incoming);
    }
}

TEST_CASE(gather_and_scatter, 2, ANY_MPI)
{
    for (int i = 0; i < COUNT_OF(block_sizes); i++) {
        int size = (int)block_sizes[i];
        char *own = allocate_pattern(size, job.rank);
        char *returned = allocate(size);
        char *all = allocate(block_sizes[i] * job.size);
        MPI_Gather(own, size, MPI_BYTE, all, size, MPI_BYTE, 0, job.comm);
        MPI_Scatter(all, size, MPI_BYTE, returned, size, MPI_BYTE, 0, job.comm);
        MPI_Allgather(returned, size, MPI_BYTE, all, size, MPI_BYTE, job.comm);
        for (int peer = 0; peer < job.size; peer++)
            check_pattern(all + block_sizes[i] * peer, size, peer);
        free(own);
        free(returned);
        free(all);
    }
}

/* These advance only when Open MPI's progress runs, so a rank that sleeps must not stall them. */
TEST_CASE(non_blocking_while_blocked_in_a_receive, 2, ANY_MPI)
{
    enum {
        COUNT = 50000,
        AT_ONCE = 4
    };
    long *sums[AT_ONCE];
    MPI_Request requests[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) {
        sums[i] = make_terms(COUNT);
        MPI_Iallreduce(MPI_IN_PLACE, sums[i], COUNT, MPI_LONG, MPI_SUM, job.comm, &requests[i]);
    }
    if (job.rank == 0)
        receive_pattern(8, 1, job.last, 0);
    MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
    if (job.rank == job.last)
        send_pattern(8, 1, 0, 0);
    for (int i = 0; i < AT_ONCE; i++) {
        check_sums(sums[i], COUNT, job.size);
        free(sums[i]);
    }
}

/* With coll/adapt these post their next sends and receives from inside completion callbacks. */
TEST_CASE(non_blocking_broadcast_and_reduce, 2, ANY_MPI)
{
    for (int count = 2; count < 200000; count *= 17) {
        long *terms = make_terms(count);
        long *sums = allocate(sizeof(long) * (size_t)count);
        MPI_Request request;
        MPI_Ireduce(terms, sums, count, MPI_LONG, MPI_SUM, 0, job.comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Ibcast(sums, count, MPI_LONG, 0, job.comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_sums(sums, count, job.size);
        free(terms);
        free(sums);
    }
}
