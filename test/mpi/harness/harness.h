/*
 * The frame of the MPI test programs: named cases, checks, and proof of which lane was used.
 *
 *     PROGRAM [--ob1 | --lanes LANE,...] [--threads] [GLOB...] [-GLOB...]
 *
 * runs, in order, each case that matches a GLOB (all by default) and no -GLOB, and that the job
 * has enough ranks for; it tells the runner of those that need more. A case is named FILE.FUNCTION,
 * and FILE alone matches all in that file. The job fails unless Weft sent messages: on all of the
 * lanes given and on no other but self.
 * With --ob1 it fails if Weft sent any. A failed check ends the job.
 */
#ifndef WEFT_TEST_HARNESS_H
#define WEFT_TEST_HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* The running case's view of the job. */
struct job {
    MPI_Comm comm; /* A duplicate of MPI_COMM_WORLD, fresh for each case. */
    int rank, size;
    int next, previous; /* Neighbours in a ring; both are this rank in a job of one. */
    int last;           /* The highest rank: on another host than rank 0, if there is one. */
    bool uses_weft;
    const char *program; /* This executable, for spawning. */
    int thread_level;
    const char *running_case;
};
extern struct job job;

enum case_flags {
    ANY_MPI = 0,
    WEFT_ONLY = 1,   /* ob1 gets it wrong, or it is a promise that MPI does not make. */
    ENDS_JOB = 2,    /* Runs last, with MPI_Finalize right behind it. At most one in a job. */
    STARTS_JOB = 4,  /* Runs before any message has been sent. At most one in a job. */
    NO_COUNTERS = 8, /* Runs before MPI_T has loaded every installed component, if listed early. */
};

struct test_case {
    const char *path, *function;
    void (*before_init)(void);
    void (*run)(void);
    int min_ranks;
    unsigned flags;
    char file[32], name[128];
    struct test_case *next;
};

void harness_register(struct test_case *test);

/* Defines a case, which every rank runs. `prepare` is called before MPI_Init. */
#define PREPARED_TEST_CASE(case_name, ranks, case_flags, prepare)                                  \
    static void case_name(void);                                                                   \
    __attribute__((constructor)) static void register_##case_name(void)                            \
    {                                                                                              \
        static struct test_case test = {.path = __FILE__,                                          \
                                        .function = #case_name,                                    \
                                        .before_init = (prepare),                                  \
                                        .run = (case_name),                                        \
                                        .min_ranks = (ranks),                                      \
                                        .flags = (case_flags)};                                    \
        harness_register(&test);                                                                   \
    }                                                                                              \
    static void case_name(void)
#define TEST_CASE(name, min_ranks, flags) PREPARED_TEST_CASE(name, min_ranks, flags, NULL)

_Noreturn void harness_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void harness_check_equal(const char *file, int line, const char *text, long long value,
                         long long expected);
void harness_check_range(const char *file, int line, const char *text, long long value,
                         long long low, long long high);

#define FAIL(...) harness_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))
#define CHECK_RANGE(value, low, high)                                                              \
    harness_check_range(__FILE__, __LINE__, #value, (long long)(value), (long long)(low),          \
                        (long long)(high))
#define CHECK_EQUAL(value, expected)                                                               \
    harness_check_equal(__FILE__, __LINE__, #value, (long long)(value), (long long)(expected))

/* Says what the calling thread is doing, for the message of a check that fails later. */
void describe_step(const char *format, ...) __attribute__((format(printf, 1, 2)));
void forget_step(void);

/* This rank's MPI_T variable mtl_weft_NAME, or the first rail's. Fails the case if there is none.
 */
unsigned long long read_counter(const char *name);
bool try_read_counter(const char *name, unsigned long long *value);
/* The harness calls these. Counters count from the opening. */
void open_counters(void);
void close_counters(void);

#endif
