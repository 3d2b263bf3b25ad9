/*
 * MPI Sessions, which Open MPI has from 5.0: a program that never calls MPI_Init, and so cannot
 * be a case of the harness. `sessions COUNT` opens and closes COUNT of them in turn.
 */
#include "harness/data.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#if OMPI_MAJOR_VERSION >= 5

/* When a session's connection to the launcher closes, PMIx 5.0 can take the rank for lost and leave
 * it out of the next session's fence, under any PML. So those connections stay open until exit. */
__attribute__((visibility("default"))) int shutdown(int fd, int how)
{
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libpmix") != NULL)
        return dup(fd) >= 0 ? 0 : -1;
    return (int)syscall(SYS_shutdown, fd, how);
}

static MPI_Comm create_from_set(MPI_Session session, const char *set, const char *tag)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* Odd ranks make one more communicator first, so the ranks number the shared ones differently. */
static void use_communicators(MPI_Session session)
{
    MPI_Comm own = job.rank % 2 ? create_from_set(session, "mpi://SELF", "own") : MPI_COMM_NULL;
    MPI_Comm second = create_from_set(session, "mpi://WORLD", "second");
    MPI_Comm duplicate;
    MPI_Comm_dup(second, &duplicate);
    exchange_typical_sizes(second);
    exchange_typical_sizes(duplicate);
    MPI_Comm_free(&duplicate);
    MPI_Comm_free(&second);
    if (own != MPI_COMM_NULL) {
        exchange_with_all(own, 100);
        MPI_Comm_free(&own);
    }
}

static void join_halves(void)
{
    MPI_Group everyone;
    MPI_Group halves[2];
    MPI_Comm bridge;
    MPI_Comm_group(job.comm, &everyone);
    for (int half = 0; half < 2; half++)
        MPI_Group_range_incl(everyone, 1, (int[][3]){{half, job.size - 1, 2}}, &halves[half]);
    MPI_Intercomm_create_from_groups(halves[job.rank % 2], 0, halves[1 - job.rank % 2], 0, "halves",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &bridge);
    exchange_with_all(bridge, 100);
    exchange_with_all(bridge, LARGEST_TYPICAL_SIZE);
    MPI_Comm_free(&bridge);
    MPI_Group_free(&halves[0]);
    MPI_Group_free(&halves[1]);
    MPI_Group_free(&everyone);
}

static void *exchange_repeatedly(void *comm)
{
    for (int round = 0; round < 2000; round++)
        exchange_with_all(*(MPI_Comm *)comm, 24);
    return NULL;
}

/* The session that is already open did not ask for threads. */
static void use_threads_in_second_session(void)
{
    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Comm ours = create_from_set(session, "mpi://WORLD", "ours");
    MPI_Comm theirs = create_from_set(session, "mpi://WORLD", "theirs");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, exchange_repeatedly, &theirs) == 0);
    exchange_repeatedly(&ours);
    pthread_join(thread, NULL);
    MPI_Comm_free(&theirs);
    MPI_Comm_free(&ours);
    MPI_Session_finalize(&session);
}

static void check_carrier(void)
{
    unsigned long long sent = 0;
    try_read_counter("self_messages_sent", &sent);
    CHECK(sent > 0);
    close_counters();
}

static void run_session(bool is_last)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    job.comm = create_from_set(session, "mpi://WORLD", "first");
    MPI_Comm_rank(job.comm, &job.rank);
    MPI_Comm_size(job.comm, &job.size);
    if (is_last)
        open_counters();
    use_communicators(session);
    if (job.size > 1)
        join_halves();
    if (is_last) {
        use_threads_in_second_session();
        check_carrier();
    }

    /* No barrier stands between this send and the end of the session. */
    if (job.rank == 0)
        send_pattern(100, 1, job.size - 1, 0);
    if (job.rank == job.size - 1)
        receive_pattern(100, 1, 0, 0);
    MPI_Comm_free(&job.comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = (int)strtol(argv[1], NULL, 10);
    job.uses_weft = true;
    job.running_case = "sessions";
    for (int number = 1; number <= count; number++) {
        describe_step("session %d", number);
        run_session(number == count);
    }
    return EXIT_SUCCESS;
}

#else

int main(void)
{
    FAIL("this Open MPI has no Sessions");
}

#endif
