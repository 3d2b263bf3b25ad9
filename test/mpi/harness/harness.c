/* main() of the MPI test programs: selects and runs the cases, then checks the lanes used. */
#include "harness.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct test_case *first_case;
static struct test_case **last_link = &first_case;

static bool has_found_case;
static bool is_spawned; /* Then the parent reports, and chooses the cases. */

static struct {
    const char *lanes;
    char **globs;
} options = {.globs = (char *[]){NULL}};

void harness_register(struct test_case *test)
{
    const char *file = basename(test->path);
    snprintf(test->file, sizeof test->file, "%.*s", (int)strcspn(file, "."), file);
    snprintf(test->name, sizeof test->name, "%s.%s", test->file, test->function);
    *last_link = test;
    last_link = &test->next;
}

static void check_lanes(void)
{
    static const char *const lanes[] = {"self", "shm", "ofi"};
    unsigned long long total = 0;
    job.running_case = "the check of the lanes used";
    open_counters();
    /* Even when the runner's patterns leave no case, each lane has a message to its name. */
    MPI_Sendrecv(NULL, 0, MPI_INT, job.next, 0, NULL, 0, MPI_INT, job.previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT_OF(lanes); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s_messages_sent", lanes[i]);
        unsigned long long sent = 0;
        try_read_counter(name, &sent);
        MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
        total += sent;
        if (options.lanes == NULL)
            continue;
        bool is_expected = strstr(options.lanes, lanes[i]) != NULL;
        if (is_expected ? sent == 0 : sent > 0 && strcmp(lanes[i], "self") != 0)
            FAIL("lane %s sent %llu messages; expected lanes: %s", lanes[i], sent, options.lanes);
    }
    if (job.uses_weft != (total > 0))
        FAIL("Weft sent %llu messages", total);
}

static bool matches(const char *glob, const struct test_case *test)
{
    return fnmatch(glob, test->name, 0) == 0 || strcmp(glob, test->file) == 0;
}

static bool matches_command_line(const struct test_case *test)
{
    bool has_wanted = false;
    bool is_wanted = false;
    for (char **glob = options.globs; *glob != NULL; glob++) {
        if (**glob != '-') {
            has_wanted = true;
            is_wanted |= matches(*glob, test);
        } else if (matches(*glob + 1, test)) {
            return false;
        }
    }
    return is_wanted || !has_wanted;
}

/* The runner narrows a job to the cases that its user named, as globs between spaces. */
static bool matches_environment(const struct test_case *test)
{
    const char *globs = getenv("WEFT_TEST_CASES");
    if (globs == NULL || is_spawned)
        return true;
    char glob[128];
    for (int length = 0; sscanf(globs, "%127s%n", glob, &length) == 1; globs += length)
        if (matches(glob, test))
            return true;
    return false;
}

static void announce(const char *event, const struct test_case *test)
{
    if (job.rank == 0 && !is_spawned) {
        printf("case-%s: %s\n", event, test->name);
        fflush(stdout);
    }
}

static void run_case(const struct test_case *test)
{
    job.running_case = test->name;
    announce("started", test);
    if (!(test->flags & NO_COUNTERS))
        open_counters();
    double started = MPI_Wtime();
    job.comm = MPI_COMM_WORLD;
    if (!(test->flags & STARTS_JOB))
        MPI_Comm_dup(MPI_COMM_WORLD, &job.comm);
    test->run();
    forget_step();

    MPI_Barrier(MPI_COMM_WORLD);
    int has_stray_message = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &has_stray_message, MPI_STATUS_IGNORE);
    CHECK(!has_stray_message);
    if (job.comm != MPI_COMM_WORLD)
        MPI_Comm_free(&job.comm);
    MPI_Barrier(MPI_COMM_WORLD);
    announce("passed", test);
    if (job.rank == 0 && !is_spawned)
        printf("case-seconds: %.2f %s\n", MPI_Wtime() - started, test->name);
}

static bool is_selected(const struct test_case *test)
{
    return matches_command_line(test) && (job.uses_weft || !(test->flags & WEFT_ONLY));
}

/* Returns the next case to run from `test` on that is in the given part of the job. */
static const struct test_case *find_case(const struct test_case *test, unsigned part)
{
    for (; test != NULL; test = test->next) {
        if ((test->flags & (STARTS_JOB | ENDS_JOB)) != part || job.size < test->min_ranks ||
            !is_selected(test))
            continue;
        has_found_case = true;
        if (matches_environment(test))
            break;
    }
    return test;
}

static const struct test_case *find_only_case(unsigned part)
{
    const struct test_case *test = find_case(first_case, part);
    CHECK(test == NULL || find_case(test->next, part) == NULL);
    return test;
}

/* The runner fails a case that every job leaves out. */
static void announce_cases_left_out(void)
{
    for (const struct test_case *test = first_case; test != NULL; test = test->next)
        if (job.size < test->min_ranks && is_selected(test))
            announce("left-out", test);
}

static void run_cases(void)
{
    announce_cases_left_out();
    const struct test_case *test = find_only_case(STARTS_JOB);
    if (test != NULL)
        run_case(test);
    for (test = find_case(first_case, 0); test != NULL; test = find_case(test->next, 0))
        run_case(test);
}

static void finalize_after(const struct test_case *test)
{
    job.running_case = test->name;
    announce("started", test);
    job.comm = MPI_COMM_WORLD;
    test->run();
    MPI_Finalize();
    announce("passed", test);
}

static void parse_options(char **argument)
{
    job.program = *argument++;
    job.uses_weft = true;
    for (; *argument != NULL && strncmp(*argument, "--", 2) == 0; argument++) {
        if (strcmp(*argument, "--ob1") == 0)
            job.uses_weft = false;
        else if (strcmp(*argument, "--threads") == 0)
            job.thread_level = MPI_THREAD_MULTIPLE;
        else if (strcmp(*argument, "--lanes") == 0 && argument[1] != NULL)
            options.lanes = *++argument;
        else
            FAIL("unknown option %s; harness.h lists them", *argument);
    }
    options.globs = argument;
}

int main(int argc, char **argv)
{
    parse_options(argv);
    for (const struct test_case *test = first_case; test != NULL; test = test->next)
        if (test->before_init != NULL && is_selected(test))
            test->before_init();

    int provided = 0;
    MPI_Init_thread(&argc, &argv, job.thread_level, &provided);
    CHECK(provided >= job.thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    job.next = (job.rank + 1) % job.size;
    job.previous = (job.rank + job.size - 1) % job.size;
    job.last = job.size - 1;

    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    is_spawned = parent != MPI_COMM_NULL;

    run_cases();
    const struct test_case *ending = find_only_case(ENDS_JOB);
    if (!has_found_case)
        FAIL("the command line selects no case that this job can run");
    check_lanes();
    close_counters();

    if (ending != NULL)
        finalize_after(ending);
    else
        MPI_Finalize();
    return EXIT_SUCCESS;
}
