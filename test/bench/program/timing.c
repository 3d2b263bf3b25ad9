/* Turns a case's iteration into samples of about the same length, whatever the peer's speed. */
#include "bench.h"

#include <time.h>

/* A batch grows by at most this factor, since a short one predicts a long one badly. */
#define GROWTH_LIMIT 32
/* When single iterations overrun the samples' total time by this factor, take fewer samples. */
#define OVERRUN_LIMIT 3

double timing_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void timing_compute_until(double deadline)
{
    while (timing_now() < deadline) {
    }
}

double timing_maximum(double value)
{
    double maximum = 0;

    MPI_Allreduce(&value, &maximum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return maximum;
}

double timing_batch(struct trial *trial, long iterations)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = timing_now();
    trial->kind->run(trial, iterations);
    return timing_maximum(timing_now() - start);
}

void timing_prepare(struct trial *trial)
{
    trial->operations = 1;
    trial->kind->prepare(trial);
}

void timing_release(struct trial *trial)
{
    if (trial->kind->release != NULL) {
        trial->kind->release(trial);
    }
    buffers_free(trial);
}

/* Runs one iteration and checks its data. Returns its time, as a first estimate. */
static double run_checked(struct trial *trial)
{
    buffers_fill(trial);
    trial->checking = true;
    double seconds = timing_batch(trial, 1);
    trial->checking = false;
    if (trial->kind->check != NULL) {
        trial->kind->check(trial);
    }
    return seconds;
}

/*
 * Sizes each batch from the one before. Batches that were still growing, or came out short, are
 * the warm-up. All ranks see the same times, so they agree on every count.
 */
static void take_samples(struct trial *trial, double iteration_seconds)
{
    double remaining = OVERRUN_LIMIT * trial->samples * trial->sample_seconds;
    double crossing_before = crossing_measure(trial->rank);
    long iterations = 1;

    for (int taken = 0; taken < trial->samples && remaining > 0;) {
        long wanted = (long)(trial->sample_seconds / iteration_seconds) + 1;
        bool growing = wanted > iterations * GROWTH_LIMIT;

        iterations = growing ? iterations * GROWTH_LIMIT : wanted;
        double seconds = timing_batch(trial, iterations);
        double crossing_after = crossing_measure(trial->rank);

        iteration_seconds = seconds / (double)iterations;
        if (!growing && seconds >= trial->sample_seconds / 2) {
            report_sample(trial, "time",
                          iteration_seconds * MICROSECONDS / (double)trial->operations,
                          crossing_before, crossing_after);
            remaining -= seconds;
            taken++;
        }
        crossing_before = crossing_after;
    }
}

void timing_measure(struct trial *trial)
{
    timing_prepare(trial);
    double first_seconds = run_checked(trial);
    take_samples(trial, first_seconds);
    /* A transport may change path once a pair is busy, so check again unless that is slow. */
    if (first_seconds < trial->sample_seconds) {
        run_checked(trial);
    }
    timing_release(trial);
}
