/*
 * A random legal program, made from $PROGRAM_SEED, that jobs/differential.sh runs under ob1 and
 * under Weft. It checks its data, and writes what each act cost to the file `costs`, as lines of
 *
 *     memory|calls VALUE WHAT
 *
 * Every rank draws the same numbers. No act relies on buffering, and all of the program's own
 * memory is touched before the first.
 */
#include "../harness/data.h"
#include "../harness/process.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VOLUME (96 * MIB) /* What an act sends to one rank: three times the budget. */
#define LARGEST_EXCHANGE (32 * MIB)
#define SHIFTS 4099
#define MOST_MESSAGES 12000
#define MOST_RANKS 8
#define ATTACHED_SIZE (VOLUME + MOST_MESSAGES * (size_t)MPI_BSEND_OVERHEAD)

enum {
    DATA_TAG,
    UNUSED_TAG
};

enum {
    STEPS,
    FINISHED,
    TURNS
};

enum mode {
    BLOCKING,
    NONBLOCKING,
    BUFFERED,
    MODE_COUNT
};

struct act {
    enum mode mode;
    int size, count;
    int first; /* The root, the receiver of all, or the head of the pipeline. */
    int late;
    int variant;
};

/* A message is a stretch of `source`, which is the same on all ranks. */
static char *source, *incoming, *attached;
static MPI_Request requests[MOST_MESSAGES];
static int request_count;

static const char *message(int sender, int number)
{
    return source + sizeof(long) * (((size_t)sender * 1009 + (size_t)number) % SHIFTS);
}

static void check_message(const char *data, int size, int sender, int number)
{
    if (memcmp(data, message(sender, number), (size_t)size) != 0)
        FAIL("message %d from rank %d is wrong", number, sender);
}

static void send_next(const struct act *act, int number, int destination)
{
    const char *data = message(job.rank, number);
    if (act->mode == BLOCKING)
        MPI_Send(data, act->size, MPI_BYTE, destination, DATA_TAG, job.comm);
    else if (act->mode == BUFFERED)
        MPI_Bsend(data, act->size, MPI_BYTE, destination, DATA_TAG, job.comm);
    else
        MPI_Isend(data, act->size, MPI_BYTE, destination, DATA_TAG, job.comm,
                  &requests[request_count++]);
    board_add(STEPS, 1);
}

static void receive_next(const struct act *act, int number, int sender)
{
    MPI_Status status;
    MPI_Recv(incoming, act->size, MPI_BYTE, sender, DATA_TAG, job.comm, &status);
    check_status(&status, sender, DATA_TAG, (size_t)act->size);
    check_message(incoming, act->size, sender, number);
    board_add(STEPS, 1);
}

static void be_late_if(bool is_late, void (*poll)(void))
{
    if (is_late)
        board_await_standstill(STEPS, LONG_MAX, poll);
    board_add(STEPS, 1);
}

static void run_collective(const struct act *act, int round)
{
    bool is_root = job.rank == act->first;
    if (act->variant % 3 == 0) {
        MPI_Reduce(message(0, round), incoming, act->size, MPI_BYTE, MPI_BOR, act->first, job.comm);
        if (is_root)
            check_message(incoming, act->size, 0, round);
    } else if (act->variant % 3 == 1) {
        if (is_root)
            memcpy(incoming, message(0, round), (size_t)act->size);
        MPI_Bcast(incoming, act->size, MPI_BYTE, act->first, job.comm);
        check_message(incoming, act->size, 0, round);
    } else {
        MPI_Gather(message(job.rank, round), act->size, MPI_BYTE, incoming, act->size, MPI_BYTE,
                   act->first, job.comm);
        for (int rank = 0; rank < job.size && is_root; rank++)
            check_message(incoming + (size_t)rank * (size_t)act->size, act->size, rank, round);
    }
}

static void play_collectives(const struct act *act)
{
    be_late_if(job.rank == act->late, NULL);
    for (int round = 0; round < act->count; round++) {
        run_collective(act, round);
        board_add(STEPS, 1);
    }
}

static void play_pipeline(const struct act *act)
{
    be_late_if(job.rank == act->late, NULL);
    for (int number = 0; number < act->count; number++) {
        if (job.rank != act->first)
            receive_next(act, number, job.previous);
        if (job.next != act->first)
            send_next(act, number, job.next);
    }
}

/* All others share the messages between them. */
static void send_to_first(const struct act *act)
{
    for (int number = 0; number < act->count / job.last && job.rank != act->first; number++)
        send_next(act, number, act->first);
}

static void receive_from_others(const struct act *act)
{
    for (int number = 0; number < act->count / job.last && job.rank == act->first; number++)
        for (int sender = 0; sender < job.size; sender++)
            if (sender != job.rank)
                receive_next(act, number, sender);
}

static void probe_in_vain(void)
{
    for (int calls = 0, found = 0; calls < 100; calls++)
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, job.comm, &found, MPI_STATUS_IGNORE);
}

static void play_poller(const struct act *act)
{
    be_late_if(job.rank == act->first, probe_in_vain);
    send_to_first(act);
    receive_from_others(act);
}

/* The receiver takes one message of each sender in turn, so it is blocked on the late one. */
static void play_late_sender(const struct act *act)
{
    be_late_if(job.rank == act->late, NULL);
    send_to_first(act);
    receive_from_others(act);
}

static void play_backlog(const struct act *act)
{
    send_to_first(act);
    MPI_Request barrier;
    MPI_Ibarrier(job.comm, &barrier);
    for (int is_done = act->variant % 2; !is_done;)
        MPI_Test(&barrier, &is_done, MPI_STATUS_IGNORE);
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    receive_from_others(act);
}

static const struct kind {
    const char *name;
    void (*play)(const struct act *act);
} kinds[] = {{"collectives", play_collectives},
             {"pipeline", play_pipeline},
             {"poller", play_poller},
             {"late sender", play_late_sender},
             {"backlog", play_backlog}};

static int draw_between(uint64_t *random, size_t least, size_t most)
{
    return (int)(least + random_below(random, most - least + 1));
}

static struct act draw_act(uint64_t *random, const struct kind *kind, size_t least, size_t most)
{
    struct act act = {.size = draw_between(random, least, most)};
    act.count = VOLUME / act.size < MOST_MESSAGES ? VOLUME / act.size : MOST_MESSAGES;
    act.mode = draw_between(random, kind->play == play_backlog ? NONBLOCKING : BLOCKING, BUFFERED);
    if (kind->play == play_collectives)
        act.mode = BLOCKING;
    act.first = draw_between(random, 0, job.last);
    act.late = (act.first + draw_between(random, 1, job.last)) % job.size;
    act.variant = draw_between(random, 0, 5);
    return act;
}

static void play(const struct kind *kind, const struct act *act, long before_kib, FILE *costs)
{
    static const char *const mode_names[MODE_COUNT] = {"blocking", "nonblocking", "buffered"};
    char what[160];
    snprintf(what, sizeof what, "%s %d (%d of %d bytes, %s, first rank %d, late rank %d)",
             kind->name, act->variant, act->count, act->size, mode_names[act->mode], act->first,
             act->late);
    describe_step("%s", what);
    int attached_size = ATTACHED_SIZE;
    MPI_Buffer_attach(attached, attached_size);
    board_open();
    request_count = 0;
    MPI_Barrier(job.comm);
    kind->play(act);
    MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
    MPI_Buffer_detach(&attached, &attached_size);
    MPI_Barrier(job.comm);

    long gains[MOST_RANKS];
    long gain = peak_resident_kib() - before_kib;
    MPI_Gather(&gain, 1, MPI_LONG, gains, 1, MPI_LONG, 0, job.comm);
    for (int rank = 0; rank < job.size && job.rank == 0; rank++)
        fprintf(costs, "memory %ld KiB on rank %d after %s\n", gains[rank], rank, what);
}

/* The two take turns. So neither counts calls while the other has lost its core, and no call goes
 * on for longer because the other's happens to feed it. */
static int test_lazily(int count)
{
    int calls = 0;
    int is_done = 0;
    for (long turn = job.rank != 0; board_read(FINISHED) < 2; turn += 2) {
        board_await(TURNS, turn);
        sleep_seconds(400e-6);
        if (is_done) {
            int found = 0;
            MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, job.comm, &found, MPI_STATUS_IGNORE);
        } else {
            calls++;
            MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE);
            board_add(FINISHED, is_done);
        }
        board_add(TURNS, 1);
    }
    return calls;
}

/* Returns the tests that the first rank or the last needed, whichever is more. */
static int exchange_lazily(int count, int size, int round)
{
    int calls = 0;
    board_open();
    if (job.rank == 0 || job.rank == job.last) {
        int peer = job.last - job.rank;
        for (int i = 0; i < count; i++)
            MPI_Irecv(incoming + (size_t)i * (size_t)size, size, MPI_BYTE, peer, DATA_TAG, job.comm,
                      &requests[i]);
        board_add(STEPS, 1);
        board_await(STEPS, job.rank == 0 ? 2 : 3);
        for (int i = 0; i < count; i++)
            MPI_Isend(message(job.rank, round + i), size, MPI_BYTE, peer, DATA_TAG, job.comm,
                      &requests[count + i]);
        board_add(STEPS, 1);
        board_await(STEPS, 4);
        calls = test_lazily(2 * count);
        for (int i = 0; i < count; i++)
            check_message(incoming + (size_t)i * (size_t)size, size, peer, round + i);
    }
    board_await(FINISHED, 2);
    MPI_Allreduce(MPI_IN_PLACE, &calls, 1, MPI_INT, MPI_MAX, job.comm);
    return calls;
}

static void count_lazy_calls(int count, int size, FILE *costs)
{
    enum {
        ROUNDS = 4
    };
    describe_step("a lazy exchange of %d times %d bytes", count, size);
    int fewest = INT_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int calls = exchange_lazily(count, size, round);
        fewest = calls < fewest ? calls : fewest;
    }
    if (job.rank == 0)
        fprintf(costs, "calls %d for an exchange of %d times %d bytes\n", fewest, count, size);
}

/* A peak hides all lower ones after it, and ob1's are highest for the sizes that it buffers. So
 * the sizes fall from act to act. */
static void play_acts(uint64_t *random, FILE *costs)
{
    static const size_t bands[][2] = {{256 * KIB, 4 * MIB},  {128 * KIB, 256 * KIB},
                                      {64 * KIB, 128 * KIB}, {4 * KIB, 64 * KIB},
                                      {512, 4 * KIB},        {8, 512}};
    int kind = draw_between(random, 0, COUNT_OF(kinds) - 1);
    int stride = draw_between(random, 1, COUNT_OF(kinds) - 1);
    long before_kib = restart_peak_kib();
    for (int band = 0; band < COUNT_OF(bands); band++, kind = (kind + stride) % COUNT_OF(kinds)) {
        struct act act = draw_act(random, &kinds[kind], bands[band][0], bands[band][1]);
        play(&kinds[kind], &act, before_kib, costs);
    }
}

static void count_lazy_exchanges(uint64_t *random, FILE *costs)
{
    count_lazy_calls(1, draw_between(random, LARGEST_EXCHANGE / 2, LARGEST_EXCHANGE), costs);
    static const size_t bands[][2] = {{256 * KIB, 4 * MIB}, {4 * KIB, 256 * KIB}, {8, 4 * KIB}};
    for (int band = 0; band < COUNT_OF(bands); band++) {
        int size = draw_between(random, bands[band][0], bands[band][1]);
        size_t room = LARGEST_EXCHANGE / (size_t)size;
        count_lazy_calls(draw_between(random, 2, room < 200 ? room : 200), size, costs);
    }
}

TEST_CASE(random_program, 3, ANY_MPI)
{
    CHECK(job.size <= MOST_RANKS);
    uint64_t random = read_variable("PROGRAM_SEED");
    source = allocate_pattern(LARGEST_EXCHANGE + SHIFTS * sizeof(long), random);
    incoming = allocate(LARGEST_EXCHANGE);
    attached = allocate(ATTACHED_SIZE);
    FILE *costs = job.rank == 0 ? fopen("costs", "w") : NULL;
    CHECK(job.rank != 0 || costs != NULL);
    play_acts(&random, costs);
    count_lazy_exchanges(&random, costs);
    CHECK(costs == NULL || fclose(costs) == 0);
    free(attached);
    free(incoming);
    free(source);
}
