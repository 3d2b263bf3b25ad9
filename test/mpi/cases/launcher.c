/* A rank that waits for the launcher makes no progress call, yet its open sends must arrive. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>

enum {
    RESULT_COUNT = 1500,
    RESULT_SIZE = 1000
};

/* The worker is in MPI_Comm_disconnect before its parent asks for anything. */
static void collect_from_worker(char *worker_case)
{
    char *arguments[] = {"--ob1", worker_case, NULL};
    const char *host = getenv("SPAWN_HOST");
    MPI_Info placement;
    MPI_Info_create(&placement);
    if (host != NULL)
        MPI_Info_set(placement, "host", host);
    MPI_Comm worker;
    MPI_Comm_spawn(job.program, &arguments[job.uses_weft], 1, placement, 0, job.comm, &worker,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&placement);
    exchange_with_all(worker, 8);
    sleep_seconds(0.1);
    limit_seconds(PATIENCE_SECONDS);
    for (int i = 0; i < RESULT_COUNT && job.rank == 0; i++) {
        char result[RESULT_SIZE];
        MPI_Recv(result, RESULT_SIZE, MPI_BYTE, 0, 0, worker, MPI_STATUS_IGNORE);
        check_pattern(result, RESULT_SIZE, i);
    }
    limit_seconds(0);
    MPI_Comm_disconnect(&worker);
}

static void send_results_and_disconnect(bool is_buffered)
{
    static char results[RESULT_COUNT][RESULT_SIZE];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    exchange_with_all(parent, 8);
    for (int i = 0; i < RESULT_COUNT; i++) {
        fill_pattern(results[i], RESULT_SIZE, i);
        if (is_buffered) {
            MPI_Bsend(results[i], RESULT_SIZE, MPI_BYTE, 0, 0, parent);
        } else {
            MPI_Request request;
            MPI_Isend(results[i], RESULT_SIZE, MPI_BYTE, 0, 0, parent, &request);
            MPI_Request_free(&request);
        }
    }
    MPI_Comm_disconnect(&parent);
}

TEST_CASE(worker_buffers_sends_and_disconnects, 1, ANY_MPI)
{
    collect_from_worker("launcher.child_that_buffers");
}

TEST_CASE(child_that_buffers, 1, ANY_MPI)
{
    int size = RESULT_COUNT * (RESULT_SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)size);
    MPI_Buffer_attach(attached, size);
    send_results_and_disconnect(true);
    MPI_Buffer_detach(&attached, &size);
    free(attached);
}

TEST_CASE(worker_frees_sends_and_disconnects, 1, ANY_MPI)
{
    collect_from_worker("launcher.child_that_frees");
}

TEST_CASE(child_that_frees, 1, ANY_MPI)
{
    send_results_and_disconnect(false);
}

#if OMPI_MAJOR_VERSION >= 5

TEST_CASE(open_sends_precede_a_communicator_from_a_group, 2, ANY_MPI)
{
    enum {
        COUNT = 6,
        SIZE = 190000,
        STARTED = 0
    };
    struct operation sends[COUNT];
    board_open();
    limit_seconds(PATIENCE_SECONDS);
    for (int i = 0; i < COUNT && job.rank == 0; i++)
        sends[i] = start_send(SIZE, i, job.last, 0);
    board_add(STARTED, 1);
    board_await(STARTED, job.size);
    for (int i = 0; i < COUNT && job.rank == job.last; i++)
        receive_pattern(SIZE, i, 0, 0);
    MPI_Group group;
    MPI_Comm comm;
    MPI_Comm_group(job.comm, &group);
    MPI_Comm_create_from_group(group, "behind sends", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    limit_seconds(0);
    finish_all(sends, job.rank == 0 ? COUNT : 0);
    exchange_with_all(comm, 100);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

#endif
