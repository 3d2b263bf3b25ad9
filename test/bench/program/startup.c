/* The cost of starting a job: MPI_Init, then a first all-to-all that connects every pair. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_FILE "/proc/self/smaps_rollup"

static double init_seconds;

void startup_initialize_mpi(int thread_level)
{
    double start = timing_now();
    int provided = 0;

    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    init_seconds = timing_now() - start;
}

/* "Rss:" counts shared pages in full; "Pss:" divides them among the processes that share them. */
static double memory_mebibytes(const char *field)
{
    FILE *file = fopen(MEMORY_FILE, "r");
    char line[256];

    while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            (void)fclose(file);
            return strtod(line + strlen(field), NULL) / 1024;
        }
    }
    bench_fail("cannot read the memory in use", MEMORY_FILE);
}

static void report_mean(const struct trial *trial, const char *metric, double value)
{
    double sum = 0;

    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    report_value(trial, metric, sum / trial->ranks);
}

static void measure(struct trial *trial)
{
    double resident_after_init = memory_mebibytes("Rss:");

    buffers_allocate(trial, trial->ranks, trial->size);
    buffers_fill(trial);
    double start = timing_now();
    bench_find_case("alltoall")->run(trial, 1);
    double end = timing_maximum(timing_now());
    bench_find_case("alltoall")->check(trial);

    /* From the last rank's entry, so that ranks leaving MPI_Init apart are not counted twice. */
    report_value(trial, "first all-to-all", (end - timing_maximum(start)) * MILLISECONDS);
    report_mean(trial, "MPI_Init", init_seconds * MILLISECONDS);
    report_mean(trial, "resident after MPI_Init", resident_after_init);
    report_mean(trial, "resident", memory_mebibytes("Rss:"));
    report_mean(trial, "proportional", memory_mebibytes("Pss:"));
    buffers_free(trial);
}

const struct bench_case startup_cases[] = {
    {.name = "startup", .measure = measure, .any_ranks = true, .fresh_job = true},
    {.name = NULL},
};
