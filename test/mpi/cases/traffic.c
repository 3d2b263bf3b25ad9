/* Seeded random traffic among all ranks. Every rank derives the same plan from the seed. */
#include "../harness/layout.h"
#include "../harness/process.h"

#include <stdlib.h>

enum {
    TAG_COUNT = 4,
    MESSAGES_PER_RANK = 60
};

struct message {
    int source, destination, tag;
    size_t size;
    uint64_t seed;
    enum shape send_shape, receive_shape;
    bool is_synchronous;
};

struct pending {
    struct layout data;
    uint64_t seed;
    bool is_receive;
};

struct round {
    struct message *plan;
    int message_count;
    struct pending *pending;
    MPI_Request *requests;
    int started;
};

static enum shape random_shape(uint64_t *random)
{
    return random_below(random, 4) > 0 ? CONTIGUOUS : (enum shape)random_below(random, SHAPE_COUNT);
}

/* A third of the messages go to one rank, so that senders contend for it. */
static struct message plan_message(uint64_t *random, int busy_rank)
{
    struct message message = {.source = (int)random_below(random, job.size)};
    message.destination = random_below(random, 3) ? (int)random_below(random, job.size) : busy_rank;
    message.tag = (int)random_below(random, TAG_COUNT);
    message.size = random_size(random, 400 * KIB);
    message.seed = random_next(random);
    message.send_shape = random_shape(random);
    message.receive_shape = random_shape(random);
    message.is_synchronous = random_below(random, 8) == 0;
    return message;
}

static void start(struct round *round, const struct message *message, bool is_receive, bool any_tag)
{
    struct layout data = layout_create(is_receive ? message->receive_shape : message->send_shape,
                                       MPI_BYTE, message->size);
    MPI_Request *request = &round->requests[round->started];
    round->pending[round->started++] = (struct pending){data, message->seed, is_receive};
    if (is_receive) {
        MPI_Irecv(data.address, data.count, data.type, message->source,
                  any_tag ? MPI_ANY_TAG : message->tag, job.comm, request);
    } else {
        layout_fill(&data, message->seed);
        (message->is_synchronous ? MPI_Issend : MPI_Isend)(data.address, data.count, data.type,
                                                           message->destination, message->tag,
                                                           job.comm, request);
    }
}

/* Receives follow the plan's order, so MPI's ordering rule decides what each must get. */
static void start_all(struct round *round, uint64_t own_random)
{
    int next[2] = {0, 0};
    while (next[0] < round->message_count || next[1] < round->message_count) {
        int is_receive = (int)random_below(&own_random, 2);
        for (size_t run = random_size(&own_random, round->message_count / 2);
             run > 0 && next[is_receive] < round->message_count; run--) {
            const struct message *message = &round->plan[next[is_receive]++];
            if (job.rank == (is_receive ? message->destination : message->source))
                start(round, message, is_receive, random_below(&own_random, 3) == 0);
        }
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &found, MPI_STATUS_IGNORE);
    }
}

static void run_round(uint64_t seed)
{
    describe_step("seed %llu", (unsigned long long)seed);
    size_t count = (size_t)MESSAGES_PER_RANK * job.size;
    struct round round = {.plan = allocate(sizeof(struct message) * count),
                          .message_count = (int)count,
                          .pending = allocate(sizeof(struct pending) * 2 * count),
                          .requests = allocate(sizeof(MPI_Request) * 2 * count)};
    uint64_t random = seed;
    for (size_t i = 0; i < count; i++)
        round.plan[i] = plan_message(&random, (int)(seed % job.size));
    start_all(&round, seed_of(job.rank + 1, seed));

    for (int left = round.started; left > 0; left--) {
        int index = 0;
        MPI_Waitany(round.started, round.requests, &index, MPI_STATUS_IGNORE);
        struct pending *done = &round.pending[index];
        if (done->is_receive)
            layout_check(&done->data, done->data.size, done->seed);
        layout_destroy(&done->data);
    }
    free(round.plan);
    free(round.pending);
    free(round.requests);
}

TEST_CASE(random_messages, 1, ANY_MPI)
{
    for (uint64_t seed = 1; seed <= 15; seed++)
        run_round(seed);
}

/* The pools reach their size in the first half; a leak goes on growing in the second. */
TEST_CASE(soak_keeps_memory_and_descriptors_flat, 1, ANY_MPI)
{
    enum {
        SEEDS = 50,
        LAPS = 8,
        MAX_GROWTH_KIB = 3 * KIB
    };
    long memory = 0;
    long descriptors = 0;
    for (int lap = 0; lap < LAPS; lap++) {
        if (lap == LAPS / 2) {
            memory = settled_resident_kib();
            descriptors = count_descriptors();
        }
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            run_round(seed);
            MPI_Comm previous = job.comm;
            MPI_Comm_dup(previous, &job.comm);
            MPI_Comm_free(&previous);
        }
    }
    CHECK_RANGE(settled_resident_kib(), 0, memory + MAX_GROWTH_KIB);
    CHECK_RANGE(count_descriptors(), 0, descriptors);
}
