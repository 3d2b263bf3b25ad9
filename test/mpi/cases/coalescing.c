/* Which messages between hosts share a libfabric send, as the counters of one rail show it. */
#include "../harness/data.h"

#include <stdlib.h>

/* Returns the libfabric sends that had been made when the last MPI_Isend returned. */
static unsigned long long send_burst(int count, size_t size)
{
    unsigned long long sends = 0;
    if (job.rank == 0) {
        struct operation *burst = allocate(sizeof *burst * (size_t)count);
        unsigned long long before = read_counter("rail_messages_sent");
        for (int i = 0; i < count; i++)
            burst[i] = start_send(size, seed_of(0, i), job.last, 0);
        sends = read_counter("rail_messages_sent") - before;
        finish_all(burst, count);
        receive_pattern(0, 0, job.last, 0);
        free(burst);
    } else if (job.rank == job.last) {
        for (int i = 0; i < count; i++)
            receive_pattern(size, seed_of(0, i), 0, 0);
        send_pattern(0, 0, 0, 0);
    }
    return sends;
}

TEST_CASE(a_burst_shares_sends, 2, WEFT_ONLY)
{
    send_burst(1, 8);
    CHECK_RANGE(send_burst(1000, 8), 0, 250);
}

TEST_CASE(pairs_are_not_held_and_a_later_burst_still_is, 2, WEFT_ONLY)
{
    int prompt_pairs = 0;
    for (int round = 0; round < 40; round++)
        prompt_pairs += send_burst(2, 8) >= 2;
    if (job.rank == 0)
        CHECK_RANGE(prompt_pairs, 30, 40);
    CHECK_RANGE(send_burst(1000, 8), 0, 250);
}
