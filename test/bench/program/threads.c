/* Runs another case in several threads of each rank at once, each with a tag and buffers of its
 * own. */
#include "bench.h"

#include <pthread.h>

#define THREADS 2

enum threaded_case {
    LATENCY,
    STREAM
};

struct worker {
    pthread_t thread;
    struct trial trial;
    long iterations;
};

static struct worker workers[THREADS];

static void prepare(struct trial *trial)
{
    int level = 0;

    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE) {
        bench_fail("this case needs --threads", trial->kind->name);
    }
    for (int index = 0; index < THREADS; index++) {
        struct trial *own = &workers[index].trial;

        *own = *trial;
        own->kind = bench_find_case(trial->kind->variant == LATENCY ? "latency" : "stream");
        own->tag = index;
        timing_prepare(own);
    }
    buffers_allocate(trial, 0, 0);
    trial->operations = THREADS * workers[0].trial.operations;
}

static void *work(void *argument)
{
    struct worker *worker = argument;

    worker->trial.kind->run(&worker->trial, worker->iterations);
    return NULL;
}

static void run(struct trial *trial, long iterations)
{
    for (int index = 0; index < THREADS; index++) {
        struct worker *worker = &workers[index];

        worker->iterations = iterations;
        worker->trial.checking = trial->checking;
        if (trial->checking) {
            buffers_fill(&worker->trial);
        }
        if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
            bench_fail("cannot start a thread", trial->kind->name);
        }
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(workers[index].thread, NULL);
    }
}

static void check(struct trial *trial)
{
    for (int index = 0; index < THREADS; index++) {
        struct trial *own = &workers[index].trial;

        own->kind->check(own);
        trial->failed |= own->failed;
    }
}

static void release(struct trial *trial)
{
    (void)trial;
    for (int index = 0; index < THREADS; index++) {
        timing_release(&workers[index].trial);
    }
}

const struct bench_case thread_cases[] = {
    {.name = "threads-latency",
     .prepare = prepare,
     .run = run,
     .check = check,
     .release = release,
     .variant = LATENCY},
    {.name = "threads-stream",
     .prepare = prepare,
     .run = run,
     .check = check,
     .release = release,
     .variant = STREAM},
    {.name = NULL},
};
