/* Data moves while a rank computes: here, while it stays out of MPI until the data has arrived. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGE_SIZE (4 * MIB)

enum {
    ARRIVED,
    POSTED
};

static void send_and_stay_away(int count, size_t size, bool is_blocking)
{
    struct operation *sends = allocate(sizeof *sends * (size_t)count);
    board_open();
    if (job.rank == 0) {
        for (int i = 0; i < count; i++) {
            if (is_blocking)
                send_pattern(size, i, job.last, 0);
            else
                sends[i] = start_send(size, i, job.last, 0);
        }
        board_await(ARRIVED, 1);
        finish_all(sends, is_blocking ? 0 : count);
    } else if (job.rank == job.last) {
        for (int i = 0; i < count; i++)
            receive_pattern(size, i, 0, 0);
        board_add(ARRIVED, 1);
    }
    free(sends);
}

TEST_CASE(large_send_as_the_first_message, 2, WEFT_ONLY | STARTS_JOB)
{
    send_and_stay_away(1, LARGE_SIZE, false);
}

TEST_CASE(small_blocking_sends, 2, WEFT_ONLY)
{
    send_and_stay_away(40, 8, true);
}

TEST_CASE(small_sends, 2, WEFT_ONLY)
{
    send_and_stay_away(40, 8, false);
}

TEST_CASE(one_send_of_each_size, 2, WEFT_ONLY)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        describe_step("%zu bytes", typical_sizes[i]);
        send_and_stay_away(1, typical_sizes[i], false);
    }
}

/* What a finished send promises holds without a helper thread too: nothing is left to push. */
TEST_CASE(finished_sends_need_no_further_call, 2, WEFT_ONLY)
{
    send_and_stay_away(2000, 100, true);
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        describe_step("%zu bytes", typical_sizes[i]);
        send_and_stay_away(10, typical_sizes[i], true);
    }
}

/* Between hosts only: on one host no thread stands in for the receiver. */
TEST_CASE(posted_receive_fills_between_hosts, 2, WEFT_ONLY)
{
    board_open();
    if (job.rank == 0) {
        board_await(POSTED, 1);
        send_pattern(LARGE_SIZE, 1, job.last, 0);
    } else if (job.rank == job.last) {
        void *expected = allocate_pattern(LARGE_SIZE, 1);
        struct operation receive = start_receive(LARGE_SIZE, 1, 0, 0);
        board_add(POSTED, 1);
        double deadline = wall_seconds() + PATIENCE_SECONDS;
        while (memcmp(receive.buffer, expected, LARGE_SIZE) != 0) {
            CHECK(wall_seconds() < deadline);
            sleep_seconds(0.001);
        }
        finish(&receive);
        free(expected);
    }
}

/* Returns the blocked signals of the thread with this status file, or 0 if it is not Weft's. */
static unsigned long long mask_of_weft_thread(const char *path, int *threads_found)
{
    char status[4096] = "";
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fread(status, 1, sizeof status - 1, file) > 0);
    fclose(file);
    const char *mask = strstr(status, "SigBlk:");
    CHECK(mask != NULL);
    if (strstr(status, "Name:\tweft-helper") == NULL)
        return 0;
    ++*threads_found;
    return strtoull(mask + strlen("SigBlk:"), NULL, 16);
}

TEST_CASE(helper_between_hosts_takes_no_signals, 2, WEFT_ONLY)
{
    glob_t threads;
    int found = 0;
    unsigned long long mask = 0;
    CHECK(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        mask |= mask_of_weft_thread(threads.gl_pathv[i], &found);
    globfree(&threads);
    CHECK_EQUAL(found, 1);
    for (int number = 1; number <= SIGSYS; number++)
        CHECK(number == SIGKILL || number == SIGSTOP || (mask >> (number - 1) & 1));
}
