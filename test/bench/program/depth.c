/*
 * Matching at depth. The size is the number of 8-byte messages, or of receives, that wait while
 * the others are matched in the worst order for a list. The time per message covers the whole
 * pass: sending, queueing and matching.
 */
#include "bench.h"

#define MESSAGE_BYTES 8
/* Depths are tried in steps of this factor, from about the first, to foresee a slow pass. */
#define DEPTH_STEP 4
#define FIRST_DEPTH 256
/* Shorter passes are too noisy to predict from. */
#define TELLING_PASS_SECONDS 0.01
#define LONGEST_PASS_SECONDS 1.0

enum wildcard {
    EXACT,
    ANY_SOURCE,
    ANY_TAG
};

/*
 * A receive for any tag takes its source's oldest message, so what it must pass over is traffic
 * from another source: as many messages again, which the receiver sends to itself.
 */
static int bystanders(const struct trial *trial)
{
    return trial->kind->variant == ANY_TAG ? (int)trial->size : 0;
}

static void prepare(struct trial *trial)
{
    int messages = (int)trial->size + bystanders(trial);

    buffers_allocate(trial, messages, MESSAGE_BYTES);
    trial->operations = messages;
    trial->requests = buffers_allocate_bytes((size_t)messages * sizeof(MPI_Request));
}

static int wanted_source(const struct trial *trial)
{
    return trial->kind->variant == ANY_SOURCE ? MPI_ANY_SOURCE : trial->peer;
}

static int wanted_tag(const struct trial *trial, int message)
{
    return trial->kind->variant == ANY_TAG ? MPI_ANY_TAG : message;
}

/* The message that is matched at this step: the newest first, where tags can choose. */
static int matched_at(const struct trial *trial, int step)
{
    return trial->kind->variant == ANY_TAG ? step : (int)trial->size - 1 - step;
}

static void send_message(const struct trial *trial, int target, int message)
{
    MPI_Send(send_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, target, message, MPI_COMM_WORLD);
}

/* Signals use a tag above those of all messages. */
static void signal_peer(const struct trial *trial)
{
    MPI_Send(NULL, 0, MPI_BYTE, trial->peer, trial->slots, MPI_COMM_WORLD);
}

static void await_peer(const struct trial *trial)
{
    MPI_Recv(NULL, 0, MPI_BYTE, trial->peer, trial->slots, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_unexpected(const struct trial *trial)
{
    await_peer(trial);
    for (int message = 0; message < (int)trial->size; message++) {
        send_message(trial, trial->peer, message);
    }
    signal_peer(trial);
}

static void receive_unexpected(const struct trial *trial)
{
    int depth = (int)trial->size;

    for (int message = depth; message < trial->slots; message++) {
        MPI_Isend(send_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, trial->rank, message,
                  MPI_COMM_WORLD, &trial->requests[message]);
    }
    signal_peer(trial);
    await_peer(trial);
    for (int step = 0; step < depth; step++) {
        int message = matched_at(trial, step);

        MPI_Recv(receive_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, wanted_source(trial),
                 wanted_tag(trial, message), MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int message = depth; message < trial->slots; message++) {
        MPI_Recv(receive_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, trial->rank, MPI_ANY_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(bystanders(trial), trial->requests + depth, MPI_STATUSES_IGNORE);
}

static void send_to_posted(const struct trial *trial)
{
    await_peer(trial);
    for (int step = 0; step < (int)trial->size; step++) {
        send_message(trial, trial->peer, matched_at(trial, step));
    }
}

static void receive_posted(const struct trial *trial)
{
    int depth = (int)trial->size;

    for (int message = depth; message < trial->slots; message++) {
        MPI_Irecv(receive_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, trial->rank, MPI_ANY_TAG,
                  MPI_COMM_WORLD, &trial->requests[message]);
    }
    for (int message = 0; message < depth; message++) {
        MPI_Irecv(receive_slot(trial, message), MESSAGE_BYTES, MPI_BYTE, wanted_source(trial),
                  wanted_tag(trial, message), MPI_COMM_WORLD, &trial->requests[message]);
    }
    signal_peer(trial);
    MPI_Waitall(depth, trial->requests, MPI_STATUSES_IGNORE);
    for (int message = depth; message < trial->slots; message++) {
        send_message(trial, trial->rank, message);
    }
    MPI_Waitall(bystanders(trial), trial->requests + depth, MPI_STATUSES_IGNORE);
}

static void run_unexpected(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        (trial->rank == 0 ? receive_unexpected : send_unexpected)(trial);
    }
}

static void run_posted(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        (trial->rank == 0 ? receive_posted : send_to_posted)(trial);
    }
}

static void check(struct trial *trial)
{
    for (int message = 0; trial->rank == 0 && message < trial->slots; message++) {
        buffers_expect(trial, message, message < (int)trial->size ? trial->peer : 0, message);
    }
}

/* The quicker of two passes, since the first also pays for growing the MPI's pools. */
static double time_pass(struct trial *trial)
{
    timing_prepare(trial);
    double first = timing_batch(trial, 1);
    double second = timing_batch(trial, 1);
    timing_release(trial);
    return first < second ? first : second;
}

/*
 * Returns the depth asked for, or a smaller one if its pass would take too long. A matcher that
 * walks lists needs seconds for one pass at depth 65,536.
 */
static size_t affordable_depth(struct trial trial)
{
    size_t full_depth = trial.size;
    double previous = 0;
    int steps = 0;

    for (; trial.size >= (size_t)FIRST_DEPTH * DEPTH_STEP; steps++) {
        trial.size /= DEPTH_STEP;
    }
    for (; steps > 0; steps--, trial.size *= DEPTH_STEP) {
        double seconds = time_pass(&trial);
        double predicted = seconds;

        for (int step = 0; previous > 0 && step < steps; step++) {
            predicted *= seconds / previous;
        }
        if (seconds > TELLING_PASS_SECONDS && predicted > LONGEST_PASS_SECONDS) {
            return trial.size;
        }
        previous = seconds;
    }
    return full_depth;
}

/* The cost per message of a matcher that is cut short rises with depth, hence a lower bound. */
static void measure(struct trial *trial)
{
    size_t full_depth = trial->size;

    trial->size = affordable_depth(*trial);
    trial->lower_bound = trial->size < full_depth;
    timing_measure(trial);
    trial->size = full_depth;
}

#define DEPTH_CASE(case_name, run_passes, wildcard)                                                \
    {                                                                                              \
        .name = (case_name), .prepare = prepare, .run = (run_passes), .check = check,              \
        .measure = measure, .variant = (wildcard)                                                  \
    }

const struct bench_case depth_cases[] = {
    DEPTH_CASE("depth-unexpected", run_unexpected, EXACT),
    DEPTH_CASE("depth-unexpected-any-source", run_unexpected, ANY_SOURCE),
    DEPTH_CASE("depth-unexpected-any-tag", run_unexpected, ANY_TAG),
    DEPTH_CASE("depth-posted", run_posted, EXACT),
    DEPTH_CASE("depth-posted-any-source", run_posted, ANY_SOURCE),
    DEPTH_CASE("depth-posted-any-tag", run_posted, ANY_TAG),
    {.name = NULL},
};
