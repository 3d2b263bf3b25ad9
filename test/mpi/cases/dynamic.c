/* Jobs that meet at run time: spawn, connect and accept, and disconnect. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdio.h>
#include <stdlib.h>

static void use_and_disconnect(MPI_Comm *bridge, bool is_high)
{
    exchange_typical_sizes(*bridge);
    MPI_Comm merged;
    MPI_Intercomm_merge(*bridge, is_high, &merged);
    exchange_with_all(merged, 3001);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(bridge);
}

static void spawn_and_disconnect(int count)
{
    char *arguments[] = {"--ob1", "dynamic.child_of_spawn", NULL};
    const char *host = getenv("SPAWN_HOST");
    MPI_Info placement;
    MPI_Info_create(&placement);
    if (host != NULL)
        MPI_Info_set(placement, "host", host);
    MPI_Comm children;
    MPI_Comm_spawn(job.program, &arguments[job.uses_weft], count, placement, 0, job.comm, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&placement);
    use_and_disconnect(&children, false);
    /* Open MPI 4.1's launcher can lose a child that starts just as another ends, under ob1 too. */
    sleep_seconds(0.3);
}

TEST_CASE(spawn_two_children, 1, ANY_MPI)
{
    spawn_and_disconnect(2);
    exchange_with_all(job.comm, 3001);
}

/* These children come after the first have disconnected, and may reuse their numbers. */
TEST_CASE(spawn_again, 1, ANY_MPI)
{
    spawn_and_disconnect(1);
    exchange_with_all(job.comm, 3001);
}

/* Weft notices that a peer has ended only as it polls, a second or two later. */
TEST_CASE(ended_children_leave_no_descriptors, 1, WEFT_ONLY)
{
    enum {
        SPAWN_COUNT = 12
    };
    long after_first = 0;
    for (int i = 0; i < SPAWN_COUNT; i++) {
        spawn_and_disconnect(1);
        if (i == 0)
            after_first = count_descriptors();
    }
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    while (count_descriptors() > after_first && wall_seconds() < deadline)
        for (int polls = 0, found = 0; polls < 1000; polls++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, job.comm, &found, MPI_STATUS_IGNORE);
    CHECK_RANGE(count_descriptors(), 0, after_first);
}

TEST_CASE(child_of_spawn, 1, ANY_MPI)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    use_and_disconnect(&parent, true);
}

TEST_CASE(connect_and_accept, 2, ANY_MPI)
{
    char port[MPI_MAX_PORT_NAME] = "";
    bool is_server = job.rank < job.size / 2;
    MPI_Comm side;
    MPI_Comm bridge;
    MPI_Comm_split(job.comm, is_server, job.rank, &side);
    if (job.rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, job.comm);
    (is_server ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, side, &bridge);
    use_and_disconnect(&bridge, is_server);
    if (job.rank == 0)
        MPI_Close_port(port);
    MPI_Comm_free(&side);
    exchange_with_all(job.comm, 3001);
}

/* This case and the next run in separate jobs, which pass the port's name in a file. */
TEST_CASE(separate_server, 1, ANY_MPI)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (job.rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        FILE *file = fopen("port", "w");
        CHECK(file != NULL && fputs(port, file) >= 0 && fclose(file) == 0);
    }
    MPI_Comm bridge;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, job.comm, &bridge);
    use_and_disconnect(&bridge, true);
    if (job.rank == 0)
        MPI_Close_port(port);
}

TEST_CASE(separate_client, 1, ANY_MPI)
{
    char port[MPI_MAX_PORT_NAME] = "";
    FILE *file = fopen("port", "r");
    CHECK(file != NULL && fgets(port, sizeof port, file) != NULL && fclose(file) == 0);
    MPI_Comm bridge;
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, job.comm, &bridge);
    use_and_disconnect(&bridge, false);
}
