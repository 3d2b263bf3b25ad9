/* What programs and their surroundings do to a transport without meaning to. */
#include "../harness/process.h"
#include "../harness/transfer.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void ignore_signal(int number)
{
    (void)number;
}

static struct sigaction actions_before[NSIG];
static sigset_t mask_before;

/* Open MPI takes the crash signals unless the program has, and so it is given no chance. */
static void install_handlers(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGFPE};
    for (int i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i],
                  &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = (int)SA_RESETHAND},
                  NULL);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &actions_before[number]);
    pthread_sigmask(SIG_BLOCK, NULL, &mask_before);
}

PREPARED_TEST_CASE(signal_handlers_stay_the_programs, 1, NO_COUNTERS, install_handlers)
{
    exchange_typical_sizes(job.comm);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        describe_step("signal %d", number);
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0)
            continue;
        CHECK(action.sa_handler == actions_before[number].sa_handler);
        CHECK_EQUAL(sigismember(&mask, number), sigismember(&mask_before, number));
    }
}

TEST_CASE(read_only_send_buffer, 1, ANY_MPI)
{
    size_t length = LARGEST_TYPICAL_SIZE;
    char *data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(data != MAP_FAILED);
    fill_pattern(data, length, job.rank);
    CHECK(mprotect(data, length, PROT_READ) == 0);
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct operation receive = start_receive(typical_sizes[i], job.previous, job.previous, 0);
        MPI_Send(data, (int)typical_sizes[i], MPI_BYTE, job.next, 0, job.comm);
        finish(&receive);
    }
    munmap(data, length);
}

/* A copy that rounds a length up to whole words would run into the page behind. */
TEST_CASE(buffers_that_end_at_an_unmapped_page, 1, ANY_MPI)
{
    size_t half = 4 * MIB;
    char *memory = mmap(NULL, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    CHECK(mprotect(memory, half / 2, PROT_READ | PROT_WRITE) == 0);
    CHECK(mprotect(memory + half, half / 2, PROT_READ | PROT_WRITE) == 0);
    for (size_t size = 0; size < half / 2; size += 1 + size / 8 * (size > 100 ? 8 : 0)) {
        char *outgoing = memory + half / 2 - size;
        char *incoming = outgoing + half;
        fill_pattern(outgoing, size, seed_of(job.rank, size));
        MPI_Sendrecv(outgoing, (int)size, MPI_BYTE, job.next, 0, incoming, (int)size, MPI_BYTE,
                     job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        check_pattern(incoming, size, seed_of(job.previous, size));
    }
    munmap(memory, 2 * half);
}

TEST_CASE(timer_that_interrupts_system_calls, 1, ANY_MPI)
{
    struct timeval interval = {.tv_usec = 200};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
    for (int round = 0; round < 10; round++) {
        if (job.rank == round % job.size)
            spin_seconds(0.005); /* Long enough for the others to fall asleep. */
        exchange_typical_sizes(job.comm);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* system() and popen() use posix_spawn. A child's exit() runs every library's destructor. */
static void run_children(void)
{
    pid_t children[2];
    CHECK(posix_spawnp(&children[0], "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    children[1] = fork();
    if (children[1] == 0)
        exit(EXIT_SUCCESS);
    for (int i = 0; i < 2; i++) {
        int status = -1;
        CHECK_EQUAL(waitpid(children[i], &status, 0), children[i]);
        CHECK_EQUAL(status, 0);
    }
}

TEST_CASE(fork_with_transfers_in_flight, 1, ANY_MPI)
{
    enum {
        COUNT = 2 * TYPICAL_SIZE_COUNT
    };
    for (int round = 0; round < 4; round++) {
        struct operation operations[COUNT];
        for (int i = 0; i < COUNT; i += 2) {
            operations[i] = start_receive(typical_sizes[i / 2], job.previous, job.previous, 0);
            operations[i + 1] = start_send(typical_sizes[i / 2], job.rank, job.next, 0);
        }
        if (round % 2 == 1)
            MPI_Barrier(job.comm);
        run_children();
        finish_all(operations, COUNT);
    }
}
