/* Untidy ends of a job, one to a job. jobs/endings.sh checks what they leave. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_SIZE (4 * MIB)

static void leave_file(const char *name)
{
    int file = creat(name, 0600);
    CHECK(file >= 0 && close(file) == 0);
}

/* The launcher ends the receiver too, but pauses before it resorts to SIGKILL. */
static void send_and_end(int count, bool aborts)
{
    enum {
        LISTENING
    };
    board_open();
    if (job.rank == 0) {
        signal(SIGTERM, SIG_IGN);
        board_add(LISTENING, 1);
        for (int i = 0; i < count; i++)
            receive_pattern(40, i, job.last, 0);
        leave_file("arrived");
        _exit(EXIT_FAILURE);
    }
    board_await(LISTENING, 1);
    for (int i = 0; i < count; i++)
        send_pattern(40, i, 0, 0);
    CHECK(!job.uses_weft || read_counter("ofi_messages_sent") >= (unsigned)count);
    leave_file("sent");
    if (aborts)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

TEST_CASE(first_send_then_abort, 2, STARTS_JOB)
{
    send_and_end(1, true);
}

TEST_CASE(first_send_then_exit, 2, STARTS_JOB)
{
    send_and_end(1, false);
}

TEST_CASE(burst_then_abort, 2, ANY_MPI)
{
    send_and_end(100, true);
}

TEST_CASE(burst_then_exit, 2, ANY_MPI)
{
    send_and_end(100, false);
}

/* The time limit runs on through MPI_Finalize, which takes a fraction of a second. */
static void abandon_sends(int destination)
{
    static char data[LARGE_SIZE];
    MPI_Request requests[4];
    limit_seconds(6);
    if (destination == MPI_PROC_NULL)
        return;
    for (int i = 0; i < COUNT_OF(requests); i += 2) {
        MPI_Isend(data, LARGE_SIZE, MPI_BYTE, destination, 0, job.comm, &requests[i]);
        MPI_Issend(data, 8, MPI_BYTE, destination, 0, job.comm, &requests[i + 1]);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

TEST_CASE(unreceived_one_way, 2, ENDS_JOB)
{
    abandon_sends(job.rank == 0 ? job.last : MPI_PROC_NULL);
}

TEST_CASE(unreceived_both_ways, 2, ENDS_JOB)
{
    abandon_sends(job.next);
}

TEST_CASE(unreceived_to_self, 1, ENDS_JOB)
{
    abandon_sends(job.rank);
}

/* The hint is far from where the kernel puts other mappings, so that none fills the hole. The first
 * half stays: Weft copies a message's beginning itself, and would crash there as ob1 does. */
static void *map_half_a_buffer(void)
{
    void *hint = (void *)((uintptr_t)1 << 37);
    char *address =
        mmap(hint, LARGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(address != MAP_FAILED && munmap(address + LARGE_SIZE / 2, LARGE_SIZE / 2) == 0);
    return address;
}

static void transfer_with_a_bad_buffer(int bad_rank)
{
    void *good = allocate(LARGE_SIZE);
    void *buffer = job.rank == bad_rank ? map_half_a_buffer() : good;
    limit_seconds(PATIENCE_SECONDS);
    if (job.rank == 0)
        MPI_Send(buffer, LARGE_SIZE, MPI_BYTE, job.last, 0, job.comm);
    else if (job.rank == job.last)
        MPI_Recv(buffer, LARGE_SIZE, MPI_BYTE, 0, 0, job.comm, MPI_STATUS_IGNORE);
    free(good);
}

TEST_CASE(unmapped_send_buffer, 2, WEFT_ONLY)
{
    transfer_with_a_bad_buffer(0);
}

TEST_CASE(unmapped_receive_buffer, 2, WEFT_ONLY)
{
    transfer_with_a_bad_buffer(job.last);
}
