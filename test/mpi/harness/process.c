/* Clocks, resource use from /proc, and the board. */
#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define BOARD_SIZE (4 * KIB)
#define RANKS_PRESENT_SLOT (BOARD_SIZE / sizeof(long) - 1)

static atomic_long *board;

size_t read_variable(const char *name)
{
    const char *text = getenv(name);
    if (text == NULL)
        FAIL("this case needs %s in its environment", name);
    return strtoul(text, NULL, 10);
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double wall_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double cpu_seconds(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

double thread_cpu_seconds(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_seconds(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0)
        CHECK(errno == EINTR);
}

void spin_seconds(double seconds)
{
    double end = wall_seconds() + seconds;
    while (wall_seconds() < end) {
    }
}

static long read_status_field(const char *name)
{
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    char line[256];
    do
        CHECK(fgets(line, sizeof line, status) != NULL);
    while (strncmp(line, name, strlen(name)) != 0);
    fclose(status);
    return strtol(line + strlen(name), NULL, 10);
}

long resident_kib(void)
{
    return read_status_field("VmRSS:");
}

long settled_resident_kib(void)
{
    malloc_trim(0);
    return resident_kib();
}

long peak_resident_kib(void)
{
    return read_status_field("VmHWM:");
}

long restart_peak_kib(void)
{
    long resident = settled_resident_kib();
    int file = open("/proc/self/clear_refs", O_WRONLY);
    CHECK(file >= 0 && write(file, "5", 1) == 1);
    close(file);
    return resident;
}

long data_segment_kib(void)
{
    return read_status_field("VmData:");
}

long count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory != NULL);
    long count = 0;
    while (readdir(directory) != NULL)
        count++;
    closedir(directory);
    return count;
}

long count_process_sleeps(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_nvcsw;
}

double thread_queued_seconds(void)
{
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    char line[128];
    CHECK(file != NULL && fgets(line, sizeof line, file) != NULL);
    fclose(file);
    return 1e-9 * strtod(line + strcspn(line, " "), NULL);
}

bool is_library_loaded(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    char line[4096];
    bool found = false;
    while (!found && fgets(line, sizeof line, maps) != NULL)
        found = strstr(line, name) != NULL;
    fclose(maps);
    return found;
}

static void fail_for_time(int number)
{
    (void)number;
    FAIL("a call has not returned within the case's time limit");
}

void limit_seconds(unsigned seconds)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fail_for_time}, NULL) == 0);
    alarm(seconds);
}

void board_open(void)
{
    static int number;
    char path[256];
    snprintf(path, sizeof path, "board-%s-%d", getenv("PMIX_NAMESPACE"), number++);
    if (board != NULL)
        munmap(board, BOARD_SIZE);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, BOARD_SIZE) == 0);
    board = mmap(NULL, BOARD_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(board != MAP_FAILED);
    close(file);
    if (++board[RANKS_PRESENT_SLOT] == job.size)
        unlink(path);
}

void board_add(int slot, long amount)
{
    board[slot] += amount;
}

long board_read(int slot)
{
    return board[slot];
}

void board_await(int slot, long value)
{
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    while (board[slot] < value) {
        if (wall_seconds() > deadline)
            FAIL("board slot %d stayed at %ld, short of %ld, while this rank was outside MPI", slot,
                 board_read(slot), value);
        sleep_seconds(200e-6);
    }
}

/* It counts its own looks rather than time, so that a pause of the whole machine is no standstill.
 * A mere trickle of steps would go on for minutes, hence the limit on all looks. */
void board_await_standstill(int slot, long goal, void (*poll)(void))
{
    enum {
        STILL_LOOKS = 200,
        MOST_LOOKS = 2000
    };
    board_await(slot, 1);
    long seen = 0;
    for (int looks = 0, still = 0; seen < goal && still < STILL_LOOKS && looks < MOST_LOOKS;
         looks++) {
        if (poll != NULL)
            poll();
        sleep_seconds(0.001);
        long steps = board[slot];
        still = steps == seen ? still + 1 : 0;
        seen = steps;
    }
}
