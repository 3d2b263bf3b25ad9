/* Communicators keep their messages apart, however they are made, freed and numbered. */
#include "../harness/data.h"

#include <stdlib.h>

static void exchange_small_and_large(MPI_Comm comm)
{
    exchange_with_all(comm, 24);
    exchange_with_all(comm, 200 * KIB);
}

/* Sends on `count` duplicates at once, with one tag, and receives in the other order. */
static void use_many_at_once(int count)
{
    MPI_Comm *comms = allocate(sizeof(MPI_Comm) * (size_t)count);
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(job.comm, &comms[i]);
        MPI_Send(&i, 1, MPI_INT, job.next, 0, comms[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        int value = -1;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
        MPI_Comm_free(&comms[i]);
    }
    free(comms);
}

TEST_CASE(duplicates_do_not_mix, 1, ANY_MPI)
{
    use_many_at_once(70);
}

/* ob1 numbers communicators in 16 bits, and a few are in use already. */
TEST_CASE(as_many_as_ob1, 1, ANY_MPI)
{
    use_many_at_once(65500);
}

TEST_CASE(reused_id_with_other_ranks, 1, ANY_MPI)
{
    for (int round = 0; round < 30; round++) {
        MPI_Comm comm;
        MPI_Comm_split(job.comm, round % 3 ? 0 : job.rank % 2, round % 2 ? job.rank : -job.rank,
                       &comm);
        exchange_with_all(comm, typical_sizes[round % (TYPICAL_SIZE_COUNT - 1)]);
        MPI_Comm_free(&comm);
    }
}

TEST_CASE(self_and_subsets, 1, ANY_MPI)
{
    exchange_small_and_large(MPI_COMM_SELF);
    MPI_Comm comm;
    MPI_Comm_split_type(job.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    exchange_small_and_large(comm);
    MPI_Comm_free(&comm);
    if (job.rank != 0 && job.rank != job.last)
        return;

    MPI_Group everyone;
    MPI_Group ends;
    MPI_Comm_group(job.comm, &everyone);
    MPI_Group_incl(everyone, job.size > 1 ? 2 : 1, (int[]){job.last, 0}, &ends);
    MPI_Comm_create_group(job.comm, ends, 0, &comm);
    exchange_small_and_large(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&ends);
    MPI_Group_free(&everyone);
}

TEST_CASE(made_without_blocking_amid_traffic, 1, ANY_MPI)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(job.comm, &comm, &request);
    exchange_small_and_large(job.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    exchange_small_and_large(comm);
    MPI_Comm_free(&comm);
}

TEST_CASE(freed_with_transfers_in_flight, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        void *outgoing = allocate_pattern(size, job.rank);
        void *incoming = allocate(size);
        MPI_Comm comm;
        MPI_Request send;
        MPI_Request receive;
        MPI_Comm_dup(job.comm, &comm);
        /* The freed send may hold the last reference, so its completion destroys `comm`. */
        MPI_Issend(outgoing, (int)size, MPI_BYTE, job.next, 0, comm, &send);
        MPI_Request_free(&send);
        MPI_Irecv(incoming, (int)size, MPI_BYTE, job.previous, 0, comm, &receive);
        MPI_Comm_free(&comm);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        check_pattern(incoming, size, job.previous);
        MPI_Barrier(job.comm);
        free(outgoing);
        free(incoming);
    }
}

TEST_CASE(sender_frees_before_the_receive, 1, ANY_MPI)
{
    MPI_Comm comm;
    int value = job.rank;
    MPI_Comm_dup(job.comm, &comm);
    if (job.rank == 0)
        MPI_Send(&value, 1, MPI_INT, job.last, 0, comm);
    if (job.rank != job.last)
        MPI_Comm_free(&comm);
    use_many_at_once(3);
    if (job.rank == job.last) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, 0);
        MPI_Comm_free(&comm);
    }
}

TEST_CASE(intercommunicator_with_unequal_sides, 2, ANY_MPI)
{
    bool is_alone = job.rank == job.last;
    MPI_Comm side;
    MPI_Comm bridge;
    MPI_Comm merged;
    MPI_Comm_split(job.comm, is_alone, job.rank, &side);
    MPI_Intercomm_create(side, 0, job.comm, is_alone ? 0 : job.last, 1, &bridge);
    exchange_small_and_large(bridge);
    int one = 1;
    int others = 0;
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, bridge);
    CHECK_EQUAL(others, is_alone ? job.last : 1);
    MPI_Intercomm_merge(bridge, !is_alone, &merged);
    exchange_small_and_large(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&side);
}
