/* main() of the MPI test programs: selects and runs the cases, then checks the lanes used. */
#include "harness.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job job;

static struct test_case *first_case;
static struct test_case **last_link = &first_case;
static const char *running_case = "start-up";
static _Thread_local char step[200];
static bool has_tool_interface;

static struct {
    const char *lanes;
    int thread_level;
    char **globs;
} options = {.globs = (char *[]){NULL}, .thread_level = MPI_THREAD_SINGLE};

void harness_register(struct test_case *test)
{
    const char *file = basename(test->path);
    snprintf(test->file, sizeof test->file, "%.*s", (int)strcspn(file, "."), file);
    snprintf(test->name, sizeof test->name, "%s.%s", test->file, test->function);
    *last_link = test;
    last_link = &test->next;
}

void harness_fail(const char *file, int line, const char *format, ...)
{
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: rank %d, %s%s%s: %s\n", file, line, job.rank, running_case,
            step[0] ? ", " : "", step, message);
    _exit(EXIT_FAILURE);
}

void harness_check_equal(const char *file, int line, const char *text, long long value,
                         long long expected)
{
    if (value != expected)
        harness_fail(file, line, "%s is %lld, not %lld", text, value, expected);
}

void harness_check_range(const char *file, int line, const char *text, long long value,
                         long long low, long long high)
{
    if (value < low || value > high)
        harness_fail(file, line, "%s is %lld, not from %lld to %lld", text, value, low, high);
}

void describe_step(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step, sizeof step, format, arguments);
    va_end(arguments);
}

/* MPI_T loads every installed component, so it starts only when first needed. */
static void start_tool_interface(void)
{
    int provided = 0;
    if (!has_tool_interface)
        MPI_T_init_thread(options.thread_level, &provided);
    has_tool_interface = true;
}

static bool try_read_counter(const char *name, unsigned long long *value)
{
    static const int classes[] = {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_SIZE,
                                  MPI_T_PVAR_CLASS_LEVEL, MPI_T_PVAR_CLASS_HIGHWATERMARK};
    start_tool_interface();
    char full_name[128];
    snprintf(full_name, sizeof full_name, "mtl_weft_%s", name);
    int index = -1;
    for (int i = 0; MPI_T_pvar_get_index(full_name, classes[i], &index) != MPI_SUCCESS; i++)
        if (i + 1 == COUNT_OF(classes))
            return false;

    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count = 0;
    MPI_T_pvar_session_create(&session);
    bool found = MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS &&
                 MPI_T_pvar_read(session, handle, value) == MPI_SUCCESS;
    MPI_T_pvar_session_free(&session);
    return found;
}

unsigned long long read_counter(const char *name)
{
    unsigned long long value = 0;
    if (!try_read_counter(name, &value))
        FAIL("there is no counter mtl_weft_%s: is Weft carrying this job?", name);
    return value;
}

static void check_lanes(void)
{
    static const char *const lanes[] = {"self", "shm", "ofi"};
    unsigned long long total = 0;
    running_case = "the check of the lanes used";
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
    if (globs == NULL)
        return true;
    char glob[128];
    for (int length = 0; sscanf(globs, "%127s%n", glob, &length) == 1; globs += length)
        if (matches(glob, test))
            return true;
    return false;
}

static void announce(const char *event)
{
    if (job.rank == 0) {
        printf("case-%s: %s\n", event, running_case);
        fflush(stdout);
    }
}

static void run_case(const struct test_case *test)
{
    running_case = test->name;
    announce("started");
    double started = MPI_Wtime();
    MPI_Comm_dup(MPI_COMM_WORLD, &job.comm);
    test->run();
    step[0] = '\0';

    MPI_Barrier(MPI_COMM_WORLD);
    int has_stray_message = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &has_stray_message, MPI_STATUS_IGNORE);
    CHECK(!has_stray_message);
    MPI_Comm_free(&job.comm);
    MPI_Barrier(MPI_COMM_WORLD);
    announce("passed");
    if (job.rank == 0)
        printf("case-seconds: %.2f %s\n", MPI_Wtime() - started, test->name);
}

static bool is_selected(const struct test_case *test)
{
    return matches_command_line(test) && (job.uses_weft || !(test->flags & WEFT_ONLY));
}

/* Runs the selected cases, but for the one that ends the job, which it returns. */
static const struct test_case *run_cases(void)
{
    const struct test_case *ending = NULL;
    bool has_case = false;
    for (const struct test_case *test = first_case; test != NULL; test = test->next) {
        if (job.size < test->min_ranks || !is_selected(test))
            continue;
        has_case = true;
        if (!matches_environment(test))
            continue;
        if (test->flags & ENDS_JOB) {
            CHECK(ending == NULL);
            ending = test;
        } else {
            run_case(test);
        }
    }
    if (!has_case)
        FAIL("the command line selects no case that this job can run");
    return ending;
}

static void finalize_after(const struct test_case *test)
{
    running_case = test->name;
    announce("started");
    job.comm = MPI_COMM_WORLD;
    test->run();
    MPI_Finalize();
    announce("passed");
}

static void parse_options(char **argument)
{
    job.program = *argument++;
    job.uses_weft = true;
    for (; *argument != NULL && strncmp(*argument, "--", 2) == 0; argument++) {
        if (strcmp(*argument, "--ob1") == 0)
            job.uses_weft = false;
        else if (strcmp(*argument, "--threads") == 0)
            options.thread_level = MPI_THREAD_MULTIPLE;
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
    MPI_Init_thread(&argc, &argv, options.thread_level, &provided);
    CHECK(provided >= options.thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    job.next = (job.rank + 1) % job.size;
    job.previous = (job.rank + job.size - 1) % job.size;
    job.last = job.size - 1;

    /* Even when the runner's patterns leave no case, each lane has a message to its name. */
    MPI_Sendrecv_replace(&provided, 1, MPI_INT, job.next, 0, job.previous, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    const struct test_case *ending = run_cases();
    check_lanes();
    MPI_T_finalize();

    if (ending != NULL)
        finalize_after(ending);
    else
        MPI_Finalize();
    return EXIT_SUCCESS;
}
