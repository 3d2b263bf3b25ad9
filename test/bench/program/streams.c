/* Cases with many messages in flight. Each reports the time per message in one direction. */
#include "bench.h"

#include <stdlib.h>

#define WINDOW 64
#define HALO_NEIGHBOURS 26
/* A window of large messages is cut to this many bytes, to keep one iteration short. */
#define WINDOW_BYTES (64 * MEBIBYTE)
/* The memory for giving each message of a checked window a slot of its own. */
#define CHECKED_BYTES (4 * MEBIBYTE)

/* How many messages fit in `bytes`, from two up to a whole window. */
static int messages_within(const struct trial *trial, size_t bytes)
{
    if (trial->size * WINDOW <= bytes) {
        return WINDOW;
    }
    return trial->size * 2 > bytes ? 2 : (int)(bytes / trial->size);
}

static void prepare_stream(struct trial *trial)
{
    buffers_allocate(trial, trial->size > CHECKED_BYTES ? 1 : messages_within(trial, CHECKED_BYTES),
                     trial->size);
    trial->operations = messages_within(trial, WINDOW_BYTES);
    trial->requests = buffers_allocate_bytes(2 * sizeof(MPI_Request) * WINDOW);
}

/* As in osu_bw, a timed window uses one buffer for all its messages. */
static int stream_slot(const struct trial *trial, int message)
{
    return trial->checking ? message % trial->slots : 0;
}

static void post_sends(const struct trial *trial, int target, int count, MPI_Request *requests)
{
    for (int message = 0; message < count; message++) {
        MPI_Isend(send_slot(trial, stream_slot(trial, message)), (int)trial->size, MPI_BYTE, target,
                  trial->tag, MPI_COMM_WORLD, &requests[message]);
    }
}

static void post_receives(const struct trial *trial, int count, MPI_Request *requests)
{
    for (int message = 0; message < count; message++) {
        MPI_Irecv(receive_slot(trial, stream_slot(trial, message)), (int)trial->size, MPI_BYTE,
                  trial->peer, trial->tag, MPI_COMM_WORLD, &requests[message]);
    }
}

static void send_window(struct trial *trial, int target, int count)
{
    post_sends(trial, target, count, trial->requests);
    MPI_Waitall(count, trial->requests, MPI_STATUSES_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, target, trial->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run_stream(struct trial *trial, long iterations)
{
    int window = (int)trial->operations;

    for (long iteration = 0; iteration < iterations; iteration++) {
        if (trial->rank == 0) {
            send_window(trial, trial->peer, window);
        } else {
            post_receives(trial, window, trial->requests);
            MPI_Waitall(window, trial->requests, MPI_STATUSES_IGNORE);
            MPI_Send(NULL, 0, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD);
        }
    }
}

static void check_stream(struct trial *trial)
{
    if (trial->rank == 1) {
        buffers_expect_from_peer(trial);
    }
}

static void run_bidirectional(struct trial *trial, long iterations)
{
    int window = (int)trial->operations;

    for (long iteration = 0; iteration < iterations; iteration++) {
        post_receives(trial, window, trial->requests);
        post_sends(trial, trial->peer, window, trial->requests + window);
        MPI_Waitall(2 * window, trial->requests, MPI_STATUSES_IGNORE);
    }
}

static void prepare_halo(struct trial *trial)
{
    buffers_allocate(trial, HALO_NEIGHBOURS, trial->size);
    trial->operations = HALO_NEIGHBOURS;
    trial->requests = buffers_allocate_bytes(2 * sizeof(MPI_Request) * HALO_NEIGHBOURS);
}

static void run_halo(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        for (int face = 0; face < HALO_NEIGHBOURS; face++) {
            MPI_Irecv(receive_slot(trial, face), (int)trial->size, MPI_BYTE, trial->peer, face,
                      MPI_COMM_WORLD, &trial->requests[face]);
        }
        for (int face = 0; face < HALO_NEIGHBOURS; face++) {
            MPI_Isend(send_slot(trial, face), (int)trial->size, MPI_BYTE, trial->peer, face,
                      MPI_COMM_WORLD, &trial->requests[HALO_NEIGHBOURS + face]);
        }
        MPI_Waitall(2 * HALO_NEIGHBOURS, trial->requests, MPI_STATUSES_IGNORE);
    }
}

static void prepare_many_to_one(struct trial *trial)
{
    prepare_stream(trial);
    trial->operations *= trial->ranks - 1;
}

/* Takes messages from any source. Each sender's own order tells which slot a message left. */
static void gather_windows(struct trial *trial)
{
    int *received =
        trial->checking ? buffers_allocate_bytes((size_t)trial->ranks * sizeof(int)) : NULL;

    for (long message = 0; message < trial->operations; message++) {
        MPI_Status status;

        MPI_Recv(trial->receive, (int)trial->size, MPI_BYTE, MPI_ANY_SOURCE, trial->tag,
                 MPI_COMM_WORLD, &status);
        if (received != NULL) {
            buffers_expect(trial, 0, status.MPI_SOURCE,
                           stream_slot(trial, received[status.MPI_SOURCE]++));
        }
    }
    free(received);
    for (int source = 1; source < trial->ranks; source++) {
        MPI_Send(NULL, 0, MPI_BYTE, source, trial->tag, MPI_COMM_WORLD);
    }
}

static void run_many_to_one(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        if (trial->rank == 0) {
            gather_windows(trial);
        } else {
            send_window(trial, 0, (int)trial->operations / (trial->ranks - 1));
        }
    }
}

const struct bench_case stream_cases[] = {
    {.name = "stream", .prepare = prepare_stream, .run = run_stream, .check = check_stream},
    {.name = "bidirectional",
     .prepare = prepare_stream,
     .run = run_bidirectional,
     .check = buffers_expect_from_peer},
    {.name = "halo", .prepare = prepare_halo, .run = run_halo, .check = buffers_expect_from_peer},
    {.name = "many-to-one",
     .prepare = prepare_many_to_one,
     .run = run_many_to_one,
     .any_ranks = true},
    {.name = NULL},
};
