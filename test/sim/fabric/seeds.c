/* Runs the usual seeds; or FIRST COUNT; or one SEED, printing all that happens. */
#include <hwloc.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"

enum {
    USUAL_SEEDS = 1000,
    SECONDS_FOR_A_SEED = 60
};

static bool is_tracing;

/* A quarantine that holds one job's memory is enough, and spares most of the page faults. */
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "quarantine_size_mb=32";
}

static __attribute__((format(printf, 1, 0))) void print_line(const char *format, va_list arguments)
{
    fprintf(stderr, "%12" PRIu64 " ns  rank %d  ", job.now, job.running->number);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void job_trace(const char *format, ...)
{
    if (is_tracing) {
        va_list arguments;
        va_start(arguments, format);
        print_line(format, arguments);
        va_end(arguments);
    }
}

void job_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

static bool report_tally(const char *name, uint64_t count)
{
    printf("%10" PRIu64 " %s\n", count, name);
    return count > 0;
}

static int run_seeds(uint64_t first, uint64_t count, volatile uint64_t *current)
{
    /* A made-up machine, so that the real one does not affect the order of the rails. */
    hwloc_topology_t topology = NULL;
    hwloc_topology_init(&topology);
    hwloc_topology_set_synthetic(topology, "pu:1");
    hwloc_topology_load(topology);
    for (*current = first; *current < first + count; ++*current) {
        alarm(SECONDS_FOR_A_SEED);
        world_run(*current, topology);
    }
    hwloc_topology_destroy(topology);
    bool saw_everything = true;
#define REPORT_TALLY(name) saw_everything &= report_tally(#name, tallies.name);
    TALLIES(REPORT_TALLY)
    if (!saw_everything && count >= USUAL_SEEDS) {
        puts("one of those never happened");
        return EXIT_FAILURE;
    }
    printf("%" PRIu64 " seeds passed\n", count);
    return EXIT_SUCCESS;
}

/* The seeds run in a child, so that the seed can be named however the child dies. */
int main(int argument_count, char **arguments)
{
    uint64_t first = argument_count > 1 ? strtoull(arguments[1], NULL, 0) : 1;
    uint64_t count = argument_count > 2 ? strtoull(arguments[2], NULL, 0) : USUAL_SEEDS;
    if (argument_count == 2) {
        is_tracing = true;
        return run_seeds(first, 1, &(uint64_t){0});
    }
    uint64_t *current =
        mmap(NULL, sizeof(*current), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = current == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        return run_seeds(first, count, current);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        perror("cannot run a child process");
        return EXIT_FAILURE;
    }
    if (status != 0 && *current < first + count) {
        printf("seed %" PRIu64 " failed; replay it with: %s %" PRIu64 "\n", *current, arguments[0],
               *current);
    }
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
