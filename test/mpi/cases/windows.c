/* One-sided communication, which Open MPI carries beside Weft or on top of it. */
#include "../harness/data.h"

#include <stdlib.h>
#include <string.h>

#define DATA_SIZE (100 * KIB)

struct exposed {
    long counter;
    char data[DATA_SIZE];
};

struct window {
    MPI_Win handle;
    struct exposed *local;
    MPI_Aint next_base, first_base; /* Where the next rank's and rank 0's memory start. */
};

static void put_to_next(const struct window *window, const void *data)
{
    MPI_Put(data, DATA_SIZE, MPI_BYTE, job.next,
            window->next_base + (MPI_Aint)offsetof(struct exposed, data), DATA_SIZE, MPI_BYTE,
            window->handle);
}

static void put_between_fences(const struct window *window)
{
    void *data = allocate_pattern(DATA_SIZE, seed_of(job.rank, 1));
    window->local->counter = 0;
    MPI_Win_fence(0, window->handle);
    put_to_next(window, data);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
    check_pattern(window->local->data, DATA_SIZE, seed_of(job.previous, 1));
    free(data);
}

static MPI_Group group_of(int rank)
{
    MPI_Group everyone;
    MPI_Group one;
    MPI_Comm_group(job.comm, &everyone);
    MPI_Group_incl(everyone, 1, &rank, &one);
    MPI_Group_free(&everyone);
    return one;
}

static void put_between_post_and_wait(const struct window *window)
{
    void *data = allocate_pattern(DATA_SIZE, seed_of(job.rank, 2));
    MPI_Group origin = group_of(job.previous);
    MPI_Group target = group_of(job.next);
    MPI_Win_post(origin, 0, window->handle);
    MPI_Win_start(target, 0, window->handle);
    put_to_next(window, data);
    MPI_Win_complete(window->handle);
    MPI_Win_wait(window->handle);
    check_pattern(window->local->data, DATA_SIZE, seed_of(job.previous, 2));
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    free(data);
}

/* The target is blocked in a receive all the while, and must still serve the others. */
static void count_under_locks(const struct window *window)
{
    enum {
        EACH = 30
    };
    long one = 1;
    long seen = -1;
    MPI_Barrier(job.comm);
    for (int i = 0; i < EACH && job.rank != 0; i++) {
        long before = seen;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->handle);
        MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, window->first_base, MPI_SUM, window->handle);
        MPI_Win_unlock(0, window->handle);
        CHECK(seen > before);
    }
    if (job.rank != 0)
        send_pattern(8, job.rank, 0, 0);
    for (int peer = 1; peer < job.size && job.rank == 0; peer++)
        receive_pattern(8, peer, peer, 0);
    MPI_Barrier(job.comm);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->handle);
    MPI_Get(&seen, 1, MPI_LONG, 0, window->first_base, 1, MPI_LONG, window->handle);
    MPI_Win_unlock(0, window->handle);
    CHECK_EQUAL(seen, EACH * job.last);
    MPI_Barrier(job.comm);
}

static void use_window(const struct window *window)
{
    put_between_fences(window);
    put_between_post_and_wait(window);
    count_under_locks(window);
}

TEST_CASE(created, 2, ANY_MPI)
{
    struct window window = {.local = allocate(sizeof(struct exposed))};
    MPI_Win_create(window.local, sizeof(struct exposed), 1, MPI_INFO_NULL, job.comm,
                   &window.handle);
    use_window(&window);
    MPI_Win_free(&window.handle);
    free(window.local);
}

TEST_CASE(allocated, 2, ANY_MPI)
{
    struct window window = {0};
    MPI_Win_allocate(sizeof(struct exposed), 1, MPI_INFO_NULL, job.comm, &window.local,
                     &window.handle);
    use_window(&window);
    MPI_Win_free(&window.handle);
}

TEST_CASE(attached, 2, ANY_MPI)
{
    struct window window = {.local = allocate(sizeof(struct exposed))};
    MPI_Win_create_dynamic(MPI_INFO_NULL, job.comm, &window.handle);
    MPI_Win_attach(window.handle, window.local, sizeof(struct exposed));
    MPI_Get_address(window.local, &window.first_base);
    MPI_Sendrecv(&window.first_base, 1, MPI_AINT, job.previous, 0, &window.next_base, 1, MPI_AINT,
                 job.next, 0, job.comm, MPI_STATUS_IGNORE);
    MPI_Bcast(&window.first_base, 1, MPI_AINT, 0, job.comm);
    use_window(&window);
    MPI_Win_detach(window.handle, window.local);
    MPI_Win_free(&window.handle);
    free(window.local);
}

TEST_CASE(shared_on_each_host, 2, ANY_MPI)
{
    MPI_Comm host;
    MPI_Win window;
    char *memory = NULL;
    int rank = 0;
    int unit = 0;
    MPI_Aint size = 0;
    MPI_Comm_split_type(job.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank);
    MPI_Win_allocate_shared(DATA_SIZE, 1, MPI_INFO_NULL, host, &memory, &window);
    fill_pattern(memory, DATA_SIZE, rank);
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, 0, &size, &unit, &memory);
    check_pattern(memory, DATA_SIZE, 0);
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
}
