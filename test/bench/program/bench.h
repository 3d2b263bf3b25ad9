/*
 * The benchmark program: what its cases share.
 *
 * It is a plain MPI program, so that the same source runs on every peer. Rank 0 prints one JSON
 * record a line for the driver: the samples of a case, then a record that closes the case.
 */
#ifndef WEFT_BENCH_H
#define WEFT_BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEBIBYTE ((size_t)1 << 20)
#define MICROSECONDS 1e6
#define MILLISECONDS 1e3

/* One case at one size. */
struct trial {
    const struct bench_case *kind;
    size_t size; /* bytes, or what the case says instead: a depth, a delay */
    int rank;
    int ranks;
    int peer; /* the other rank in a case for two */
    int tag;

    double sample_seconds;
    int samples;

    long operations; /* messages or calls in one iteration: what its time is divided by */
    bool checking;   /* this iteration's data will be checked, so give each message its own slot */
    bool lower_bound;
    bool failed;

    unsigned char *send;
    unsigned char *receive;
    size_t slot_bytes;
    int slots;

    MPI_Request *requests;
    MPI_Datatype datatype;
    int count; /* of `datatype` in a message */
    MPI_Win window;
};

/* A case that repeats an iteration sets the first four functions; any other sets `measure`. */
struct bench_case {
    const char *name;
    void (*prepare)(struct trial *trial); /* allocates buffers and sets `operations` */
    void (*run)(struct trial *trial, long iterations);
    void (*check)(struct trial *trial);   /* follows a `checking` iteration, unless `run` checks */
    void (*release)(struct trial *trial); /* optional: frees the MPI objects of `prepare` */
    void (*measure)(struct trial *trial);
    int variant;    /* tells apart cases that share their functions */
    bool any_ranks; /* otherwise it needs exactly two */
    bool fresh_job; /* it must see the job's first message */
};

/* Each list ends with an entry that has no name. */
extern const struct bench_case pingpong_cases[];
extern const struct bench_case stream_cases[];
extern const struct bench_case datatype_cases[];
extern const struct bench_case depth_cases[];
extern const struct bench_case collective_cases[];
extern const struct bench_case one_sided_cases[];
extern const struct bench_case waiting_cases[];
extern const struct bench_case thread_cases[];
extern const struct bench_case startup_cases[];

/* Ends the job with a message. */
_Noreturn void bench_fail(const char *problem, const char *subject);

/* Returns the case with this name, or ends the job. */
const struct bench_case *bench_find_case(const char *name);

/* buffers.c */

/* Returns zeroed, page-aligned memory that is already resident, or ends the job. */
void *buffers_allocate_bytes(size_t bytes);
void buffers_allocate(struct trial *trial, int slots, size_t slot_bytes);
void buffers_free(struct trial *trial);
/* Gives each send slot a pattern of its own, and clears the receive slots. */
void buffers_fill(struct trial *trial);
/* Fails the trial unless these bytes came from that slot. `offset` is a multiple of 8. */
void buffers_expect_range(struct trial *trial, int slot, int source, int source_slot, size_t offset,
                          size_t length);
void buffers_expect(struct trial *trial, int slot, int source, int source_slot);
/* Expects in every slot what the peer holds in the same one. */
void buffers_expect_from_peer(struct trial *trial);

static inline unsigned char *send_slot(const struct trial *trial, int slot)
{
    return trial->send + (size_t)slot * trial->slot_bytes;
}

static inline unsigned char *receive_slot(const struct trial *trial, int slot)
{
    return trial->receive + (size_t)slot * trial->slot_bytes;
}

/* timing.c */

/* Seconds on a clock that all test hosts share, read without entering MPI. */
double timing_now(void);
/* Keeps the core busy, outside MPI, until that clock reads `deadline`. */
void timing_compute_until(double deadline);
/* Collective: the largest of the ranks' values. */
double timing_maximum(double value);
/* Collective: the seconds that the slowest rank took for this many iterations. */
double timing_batch(struct trial *trial, long iterations);
void timing_prepare(struct trial *trial);
void timing_release(struct trial *trial);
/* Collective: prepares, checks, samples and releases a case that repeats an iteration. */
void timing_measure(struct trial *trial);

/* crossing.c */

void crossing_open(const char *path);
/* Collective: nanoseconds for a cache line to reach the other core, or 0 if no file is open. */
double crossing_measure(int rank);

/* counters.c */

enum lane {
    LANE_SELF,
    LANE_SHM,
    LANE_OFI,
    LANE_COUNT
};

/* Ends the job unless Weft's performance variables exist. Later calls do nothing. */
void counters_open(void);
/* Collective: the messages that all ranks sent on each lane since the last call. */
void counters_collect(unsigned long long sent[LANE_COUNT]);

/* report.c: only rank 0's arguments matter. */

/* A sample with the crossing times that were measured before and after it. */
void report_sample(const struct trial *trial, const char *metric, double value,
                   double crossing_before, double crossing_after);
void report_value(const struct trial *trial, const char *metric, double value);
void report_end(const struct trial *trial, bool data_correct,
                const unsigned long long sent[LANE_COUNT]);

/* startup.c */

/* Calls MPI_Init_thread, and notes its cost for the startup case. */
void startup_initialize_mpi(int thread_level);

#endif
