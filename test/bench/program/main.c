/* The benchmark program's command line: runs each CASE:SIZE in turn, all in one MPI job. */
#include "bench.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "[--sample-us N] [--samples N] [--crossing FILE] [--weft] [--threads] CASE:SIZE..."

struct options {
    int sample_microseconds;
    int samples;
    const char *crossing_path;
    bool weft;
    int thread_level;
};

void bench_fail(const char *problem, const char *subject)
{
    (void)fprintf(stderr, "weft-bench: %s: %s\n", problem, subject);
    /* The launcher ends the other ranks, and this works before MPI_Init too. */
    _Exit(EXIT_FAILURE);
}

const struct bench_case *bench_find_case(const char *name)
{
    static const struct bench_case *const lists[] = {
        pingpong_cases,  stream_cases,  datatype_cases, depth_cases,   collective_cases,
        one_sided_cases, waiting_cases, thread_cases,   startup_cases,
    };

    for (size_t list = 0; list < sizeof(lists) / sizeof(lists[0]); list++) {
        for (const struct bench_case *kind = lists[list]; kind->name != NULL; kind++) {
            if (strcmp(kind->name, name) == 0) {
                return kind;
            }
        }
    }
    bench_fail("no such case", name);
}

static int parse_number(const char *text, int least)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);

    if (end == text || *end != '\0' || number < least || number > INT_MAX) {
        bench_fail("not a whole number in range", text);
    }
    return (int)number;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"sample-us", required_argument, NULL, 'u'}, {"samples", required_argument, NULL, 'n'},
        {"crossing", required_argument, NULL, 'c'},  {"weft", no_argument, NULL, 'w'},
        {"threads", no_argument, NULL, 't'},         {NULL, 0, NULL, 0},
    };
    struct options options = {
        .sample_microseconds = 10000, .samples = 3, .thread_level = MPI_THREAD_SINGLE};

    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'u':
            options.sample_microseconds = parse_number(optarg, 1);
            break;
        case 'n':
            options.samples = parse_number(optarg, 1);
            break;
        case 'c':
            options.crossing_path = optarg;
            break;
        case 'w':
            options.weft = true;
            break;
        case 't':
            options.thread_level = MPI_THREAD_MULTIPLE;
            break;
        default:
            bench_fail("usage", USAGE);
        }
    }
    if (optind == argc) {
        bench_fail("usage", USAGE);
    }
    return options;
}

static struct trial parse_trial(const struct options *options, const char *argument)
{
    struct trial trial = {.sample_seconds = options->sample_microseconds / MICROSECONDS,
                          .samples = options->samples};
    char name[64];
    int size_offset = 0;

    if (sscanf(argument, "%63[^:]:%n", name, &size_offset) != 1 || size_offset == 0) {
        bench_fail("expected CASE:SIZE", argument);
    }
    trial.kind = bench_find_case(name);
    trial.size = (size_t)parse_number(argument + size_offset, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &trial.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &trial.ranks);
    trial.peer = trial.rank ^ 1;
    if (trial.ranks < 2 || (trial.ranks > 2 && !trial.kind->any_ranks)) {
        bench_fail("wrong number of ranks for this case; try 2", name);
    }
    return trial;
}

static void run_trial(const struct options *options, struct trial *trial)
{
    unsigned long long sent[LANE_COUNT] = {0};

    /* Opening MPI_T takes time and memory, which a fresh job's figures must not include. */
    if (options->weft && !trial->kind->fresh_job) {
        counters_open();
    }
    if (trial->kind->measure != NULL) {
        trial->kind->measure(trial);
    } else {
        timing_measure(trial);
    }
    if (options->weft) {
        counters_open();
    }
    bool data_correct = timing_maximum(trial->failed) == 0;
    if (options->weft) {
        counters_collect(sent);
    }
    report_end(trial, data_correct, sent);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    int first_trial = optind;

    startup_initialize_mpi(options.thread_level);
    if (options.crossing_path != NULL) {
        crossing_open(options.crossing_path);
    }
    for (int argument = first_trial; argument < argc; argument++) {
        struct trial trial = parse_trial(&options, argv[argument]);

        run_trial(&options, &trial);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
