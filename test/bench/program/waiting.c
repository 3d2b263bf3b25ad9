/* What happens while one rank waits for another that computes: CPU use, wake-up and overlap. */
#include "bench.h"

#include <stdlib.h>
#include <time.h>

#define COMPUTE_SECONDS 0.4
#define BURST_MESSAGES 40
#define LATE_BYTES 8
#define FEWEST_LATE_TRIPS 3
#define MOST_WAITS 101

static double processor_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static int compare_doubles(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;

    return (difference > 0) - (difference < 0);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof(values[0]), compare_doubles);
    return values[count / 2];
}

/* How many waits of this length fill a sample: an odd number, up to MOST_WAITS. */
static size_t waits_in_sample(const struct trial *trial, double delay)
{
    if (delay * MOST_WAITS > trial->sample_seconds) {
        return (size_t)(trial->sample_seconds / delay) | 1;
    }
    return MOST_WAITS;
}

/* Rank 1 answers each request after the delay. Returns, on rank 0, how late the answer was seen. */
static double wait_once(struct trial *trial, double delay)
{
    double sent = 0;

    if (trial->rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, trial->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        timing_compute_until(timing_now() + delay);
        sent = timing_now();
        MPI_Send(&sent, 1, MPI_DOUBLE, 0, trial->tag, MPI_COMM_WORLD);
        return 0;
    }
    double asked = timing_now();
    MPI_Send(NULL, 0, MPI_BYTE, 1, trial->tag, MPI_COMM_WORLD);
    MPI_Recv(&sent, 1, MPI_DOUBLE, 1, trial->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double seen = timing_now();
    trial->failed |= sent < asked || sent > seen;
    return seen - sent;
}

/* The size is the length of the wait in microseconds. */
static void measure_blocked(struct trial *trial)
{
    double delay = (double)trial->size / MICROSECONDS;
    double wake_ups[MOST_WAITS];
    size_t waits = waits_in_sample(trial, delay);

    wait_once(trial, 0);
    for (int sample = 0; sample < trial->samples; sample++) {
        double crossing_before = crossing_measure(trial->rank);
        double start = timing_now();
        double start_used = processor_seconds();

        for (size_t wait = 0; wait < waits; wait++) {
            wake_ups[wait] = wait_once(trial, delay);
        }
        double share = (processor_seconds() - start_used) / (timing_now() - start);
        report_value(trial, "cpu", 100 * share);
        report_sample(trial, "wake-up", median(wake_ups, waits) * MICROSECONDS, crossing_before,
                      crossing_measure(trial->rank));
    }
}

/* Rank 0 computes while rank 1 waits. Returns, on rank 0, the time of the round trip after that. */
static double late_round_trip(struct trial *trial, double delay)
{
    buffers_fill(trial);
    if (trial->rank == 0) {
        timing_compute_until(timing_now() + delay);
    }
    double start = timing_now();
    if (trial->rank == 0) {
        MPI_Send(trial->send, LATE_BYTES, MPI_BYTE, 1, trial->tag, MPI_COMM_WORLD);
    }
    MPI_Recv(trial->receive, LATE_BYTES, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    if (trial->rank == 1) {
        MPI_Send(trial->send, LATE_BYTES, MPI_BYTE, 0, trial->tag, MPI_COMM_WORLD);
    }
    double seconds = timing_now() - start;
    buffers_expect_from_peer(trial);
    return seconds;
}

/* The size is the length of the wait in microseconds. */
static void measure_late(struct trial *trial)
{
    double delay = (double)trial->size / MICROSECONDS;
    double times[MOST_WAITS];
    size_t trips = waits_in_sample(trial, delay);

    if (trips < FEWEST_LATE_TRIPS) {
        trips = FEWEST_LATE_TRIPS;
    }
    buffers_allocate(trial, 1, LATE_BYTES);
    late_round_trip(trial, 0);
    for (int sample = 0; sample < trial->samples; sample++) {
        double crossing_before = crossing_measure(trial->rank);

        for (size_t trip = 0; trip < trips; trip++) {
            times[trip] = late_round_trip(trial, delay);
        }
        double crossing_after = crossing_measure(trial->rank);
        report_sample(trial, "time", median(times, trips) * MICROSECONDS, crossing_before,
                      crossing_after);
    }
    buffers_free(trial);
}

/* The variant is the number of messages that rank 1 starts before it computes. */
static void measure_send_overlap(struct trial *trial)
{
    int messages = trial->kind->variant;

    buffers_allocate(trial, messages, trial->size);
    buffers_fill(trial);
    trial->requests = buffers_allocate_bytes((size_t)messages * sizeof(MPI_Request));
    if (!trial->kind->fresh_job) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    double start = timing_now();
    for (int message = 0; message < messages; message++) {
        if (trial->rank == 0) {
            MPI_Irecv(receive_slot(trial, message), (int)trial->size, MPI_BYTE, trial->peer,
                      trial->tag, MPI_COMM_WORLD, &trial->requests[message]);
        } else {
            MPI_Isend(send_slot(trial, message), (int)trial->size, MPI_BYTE, trial->peer,
                      trial->tag, MPI_COMM_WORLD, &trial->requests[message]);
        }
    }
    if (trial->rank == 1) {
        timing_compute_until(start + COMPUTE_SECONDS);
    }
    MPI_Waitall(messages, trial->requests, MPI_STATUSES_IGNORE);
    double arrived = timing_now();
    report_value(trial, "arrival", (arrived - timing_maximum(start)) * MILLISECONDS);
    if (trial->rank == 0) {
        buffers_expect_from_peer(trial);
    }
    buffers_free(trial);
}

/* A program may not watch a buffer fill, so time the wait that is left after computing. */
static void measure_receive_overlap(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
    buffers_fill(trial);
    MPI_Barrier(MPI_COMM_WORLD);
    if (trial->rank == 0) {
        MPI_Request request;

        MPI_Irecv(trial->receive, (int)trial->size, MPI_BYTE, trial->peer, trial->tag,
                  MPI_COMM_WORLD, &request);
        timing_compute_until(timing_now() + COMPUTE_SECONDS);
        double start = timing_now();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        report_value(trial, "wait left", (timing_now() - start) * MICROSECONDS);
        buffers_expect_from_peer(trial);
    } else {
        /* Otherwise the envelope could be taken in while the receiver is still in MPI. */
        timing_compute_until(timing_now() + COMPUTE_SECONDS / 10);
        MPI_Send(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD);
    }
    buffers_free(trial);
}

const struct bench_case waiting_cases[] = {
    {.name = "blocked", .measure = measure_blocked},
    {.name = "late", .measure = measure_late},
    {.name = "overlap-burst", .measure = measure_send_overlap, .variant = BURST_MESSAGES},
    {.name = "overlap-send", .measure = measure_send_overlap, .variant = 1},
    {.name = "overlap-first-burst",
     .measure = measure_send_overlap,
     .variant = BURST_MESSAGES,
     .fresh_job = true},
    {.name = "overlap-first-send",
     .measure = measure_send_overlap,
     .variant = 1,
     .fresh_job = true},
    {.name = "overlap-receive", .measure = measure_receive_overlap},
    {.name = NULL},
};
