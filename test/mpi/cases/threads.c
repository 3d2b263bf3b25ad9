/* MPI_THREAD_MULTIPLE. Run these with --threads. */
#include "../harness/layout.h"
#include "../harness/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    THREAD_COUNT = 4
};

struct thread {
    pthread_t id;
    void (*work)(int number);
    int number;
};

static void *start_thread(void *argument)
{
    const struct thread *thread = argument;
    describe_step("thread %d", thread->number);
    thread->work(thread->number);
    return NULL;
}

static void run_threads(void (*work)(int number))
{
    struct thread threads[THREAD_COUNT];
    CHECK_EQUAL(job.thread_level, MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREAD_COUNT; i++) {
        threads[i] = (struct thread){.work = work, .number = i};
        CHECK(pthread_create(&threads[i].id, NULL, start_thread, &threads[i]) == 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i].id, NULL);
}

/* Even threads send to the next rank's odd threads, so each blocking call needs another thread. */
static void send_or_receive(int number)
{
    int tag = number / 2;
    uint64_t random = (uint64_t)tag;
    for (int i = 0; i < 600; i++) {
        size_t size = random_size(&random, 400 * KIB);
        if (number % 2 == 0)
            send_pattern(size, seed_of(tag, i), job.next, tag);
        else
            receive_pattern(size, seed_of(tag, i), i % 2 ? job.previous : MPI_ANY_SOURCE, tag);
    }
}

TEST_CASE(blocking_calls_at_once, 1, ANY_MPI)
{
    run_threads(send_or_receive);
}

static void exchange_with_gaps(int number)
{
    uint64_t random = (uint64_t)number;
    for (int i = 0; i < 100; i++) {
        size_t size = random_size(&random, 400 * KIB);
        struct layout from = layout_create(i % 3 ? STRIDED : CONTIGUOUS, MPI_BYTE, size);
        struct layout to = layout_create(i % 2 ? IRREGULAR : CONTIGUOUS, MPI_BYTE, size);
        layout_fill(&from, seed_of(number, i));
        MPI_Sendrecv(from.address, from.count, from.type, job.next, number, to.address, to.count,
                     to.type, job.previous, number, job.comm, MPI_STATUS_IGNORE);
        layout_check(&to, size, seed_of(number, i));
        layout_destroy(&from);
        layout_destroy(&to);
    }
}

TEST_CASE(datatypes_at_once, 1, ANY_MPI)
{
    run_threads(exchange_with_gaps);
}

enum {
    PROBED_EACH = 300
};
static atomic_int times_received[THREAD_COUNT * PROBED_EACH];

static void send_then_claim_any(int number)
{
    for (int i = 0; i < PROBED_EACH; i++) {
        int tag = number * PROBED_EACH + i;
        struct operation send =
            start_send(typical_sizes[tag % (TYPICAL_SIZE_COUNT - 1)], tag, job.next, tag);
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &message, &status);
        size_t size = typical_sizes[status.MPI_TAG % (TYPICAL_SIZE_COUNT - 1)];
        char *buffer = allocate(size);
        MPI_Mrecv(buffer, (int)size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        check_pattern(buffer, size, status.MPI_TAG);
        times_received[status.MPI_TAG]++;
        free(buffer);
        finish(&send);
    }
}

TEST_CASE(matched_probes_give_each_message_to_one_thread, 1, ANY_MPI)
{
    run_threads(send_then_claim_any);
    for (int tag = 0; tag < COUNT_OF(times_received); tag++)
        CHECK_EQUAL(times_received[tag], 1);
}

static void cancel_then_receive(int number)
{
    for (int i = 0; i < 500; i++) {
        struct operation receive = start_receive(64, i, job.previous, number);
        struct operation send = start_send(64, i, job.next, number);
        MPI_Status status;
        int is_cancelled = 0;
        MPI_Cancel(&receive.request);
        MPI_Wait(&receive.request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        if (is_cancelled)
            MPI_Irecv(receive.buffer, 64, MPI_BYTE, job.previous, number, job.comm,
                      &receive.request);
        finish(&receive);
        finish(&send);
    }
}

TEST_CASE(cancels_at_once, 1, WEFT_ONLY)
{
    run_threads(cancel_then_receive);
}

static MPI_Comm parents[THREAD_COUNT];

static void create_use_and_free(int number)
{
    for (int i = 0; i < 15; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(parents[number], &comm);
        exchange_with_all(comm, typical_sizes[(number + i) % (TYPICAL_SIZE_COUNT - 1)]);
        MPI_Comm_free(&comm);
    }
}

TEST_CASE(communicators_made_at_once, 1, ANY_MPI)
{
    for (int i = 0; i < THREAD_COUNT; i++)
        MPI_Comm_dup(job.comm, &parents[i]);
    run_threads(create_use_and_free);
    for (int i = 0; i < THREAD_COUNT; i++)
        MPI_Comm_free(&parents[i]);
}

static void sleep_or_wake_the_others(int number)
{
    for (int round = 0; round < 3; round++) {
        if (number == 0) {
            sleep_seconds(0.01);
            for (int tag = 1; tag < THREAD_COUNT; tag++)
                send_pattern(typical_sizes[2 * round + 1], tag, job.rank, tag);
            continue;
        }
        if (number == 1)
            MPI_Probe(job.rank, number, job.comm, MPI_STATUS_IGNORE);
        struct operation receive =
            start_receive(typical_sizes[2 * round + 1], number, job.rank, number);
        finish(&receive);
    }
}

TEST_CASE(send_to_self_wakes_sleeping_threads, 1, ANY_MPI)
{
    run_threads(sleep_or_wake_the_others);
}

/* One thread completes a send while its owner waits for it or frees it: pml cm's race. */
static void complete_and_free_sends(int number)
{
    enum {
        WINDOW = 8,
        ROUNDS = 400
    };
    static const int values[WINDOW] = {0, 1, 2, 3, 4, 5, 6, 7};
    MPI_Request persistent;
    MPI_Ssend_init(&values[0], 1, MPI_INT, job.next, number, job.comm, &persistent);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request sends[WINDOW];
        MPI_Start(&persistent);
        for (int i = 1; i < WINDOW; i++)
            MPI_Issend(&values[i], 1, MPI_INT, job.next, number, job.comm, &sends[i]);
        for (int i = 0; i < WINDOW; i++) {
            int value = -1;
            MPI_Recv(&value, 1, MPI_INT, job.previous, number, job.comm, MPI_STATUS_IGNORE);
            CHECK_EQUAL(value, i);
            if (i % 2 == 1)
                MPI_Request_free(&sends[i]);
        }
        MPI_Waitall(WINDOW - 1, &sends[1], MPI_STATUSES_IGNORE);
        MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&persistent);
}

TEST_CASE(send_completion_racing_with_wait_and_free, 1, WEFT_ONLY)
{
    run_threads(complete_and_free_sends);
}

static MPI_Comm doomed;

static void *receive_on_doomed(void *is_matched)
{
    int value = -1;
    MPI_Message message;
    if (*(int *)is_matched) {
        MPI_Mprobe(0, 0, doomed, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, doomed, MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(value, 0);
    return NULL;
}

/* ob1 allows it too, but only Weft can say when the other thread has blocked. */
TEST_CASE(communicator_freed_under_a_blocked_call, 2, WEFT_ONLY)
{
    for (int is_matched = 0; is_matched < 2; is_matched++) {
        pthread_t thread;
        MPI_Comm_dup(job.comm, &doomed);
        MPI_Comm comm = doomed;
        if (job.rank == job.last) {
            unsigned long long sleeps = read_counter("sleeps");
            CHECK(pthread_create(&thread, NULL, receive_on_doomed, &is_matched) == 0);
            while (read_counter("sleeps") == sleeps)
                sleep_seconds(0.001);
            MPI_Comm_free(&comm);
            MPI_Barrier(job.comm);
            pthread_join(thread, NULL);
        } else {
            MPI_Barrier(job.comm);
            if (job.rank == 0)
                MPI_Send(&job.rank, 1, MPI_INT, job.last, 0, comm);
            MPI_Comm_free(&comm);
        }
    }
}

static atomic_int component_calls;

/* Stands for a component with no lock of its own, as Open MPI's file I/O is. */
static int progress_of_a_component(void)
{
    static atomic_int threads_inside;
    CHECK_EQUAL(++threads_inside, 1);
    sleep_seconds(0.001);
    threads_inside--;
    component_calls++;
    return 0;
}

static void block_until_the_component_has_run(int number)
{
    if (number != 0) {
        receive_pattern(8, 1, job.rank, number);
        return;
    }
    while (component_calls < 50)
        sleep_seconds(0.001);
    for (int tag = 1; tag < THREAD_COUNT; tag++)
        send_pattern(8, 1, job.rank, tag);
}

TEST_CASE(blocked_threads_enter_other_components_one_at_a_time, 1, WEFT_ONLY)
{
    typedef int registration(int (*callback)(void));
    registration *enrol = (registration *)dlsym(RTLD_DEFAULT, "opal_progress_register");
    registration *dismiss = (registration *)dlsym(RTLD_DEFAULT, "opal_progress_unregister");
    CHECK(enrol != NULL && dismiss != NULL);
    enrol(progress_of_a_component);
    run_threads(block_until_the_component_has_run);
    dismiss(progress_of_a_component);
}
