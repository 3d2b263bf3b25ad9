/* Contiguous messages of every size at which a protocol or a packet boundary might change. */
#include "../harness/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void transfer_both_ways(size_t size)
{
    transfer_around_ring((struct transfer){.elements = size, .arrival = EXPECTED});
    transfer_around_ring((struct transfer){.elements = size, .arrival = UNEXPECTED});
}

/* Sends many sizes at once, so that they share packets and wrap rings at every offset. */
static void transfer_batch(size_t first, size_t stride, int count)
{
    struct operation *sends = allocate(sizeof *sends * (size_t)count);
    struct operation *receives = allocate(sizeof *receives * (size_t)count);
    for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
        describe_step("%d sizes from %zu, arrival %d", count, first, arrival);
        for (int i = 0; i < count && arrival == UNEXPECTED; i++)
            sends[i] = start_send(first + stride * i, seed_of(job.rank, i), job.next, i);
        if (arrival == UNEXPECTED)
            MPI_Probe(job.previous, count - 1, job.comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            receives[i] =
                start_receive(first + stride * i, seed_of(job.previous, i), job.previous, i);
        MPI_Barrier(job.comm);
        for (int i = 0; i < count && arrival == EXPECTED; i++)
            sends[i] = start_send(first + stride * i, seed_of(job.rank, i), job.next, i);
        finish_all(sends, count);
        finish_all(receives, count);
    }
    free(sends);
    free(receives);
}

TEST_CASE(every_size_to_2_kib, 1, ANY_MPI)
{
    transfer_batch(0, 1, 2049);
}

TEST_CASE(around_each_power_of_two, 1, ANY_MPI)
{
    for (size_t power = 1; power <= 4 * MIB; power *= 2)
        for (size_t size = power - 1; size <= power + 1; size++)
            transfer_both_ways(size);
}

/* A limit is often a power of two less a header. */
TEST_CASE(just_under_each_power_of_two, 1, ANY_MPI)
{
    for (size_t power = 4 * KIB; power <= 64 * KIB; power *= 2)
        transfer_batch(power - 130, 1, 130);
}

TEST_CASE(between_powers_of_two, 1, ANY_MPI)
{
    for (size_t size = 3 * KIB; size <= 6 * MIB; size *= 2)
        transfer_both_ways(size + 1);
}

/* TCP's frames and chunks end at multiples of 122 KiB less a header, or of 1 MiB. */
TEST_CASE(around_the_ends_of_frames_and_chunks, 1, ANY_MPI)
{
    const size_t ends[] = {139 * KIB + 300, 366 * KIB, 1146 * KIB};
    for (int i = 0; i < COUNT_OF(ends); i++)
        for (size_t size = ends[i] - 256; size <= ends[i] + 64; size += 32)
            transfer_both_ways(size);
}

TEST_CASE(shorter_than_the_buffer, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++)
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
            for (enum shape shape = CONTIGUOUS; shape <= STRIDED; shape += STRIDED)
                transfer_around_ring((struct transfer){.elements = typical_sizes[i],
                                                       .spare_elements = 300 * KIB,
                                                       .arrival = arrival,
                                                       .receive_shape = shape});
}

TEST_CASE(blocking_ping_pong, 2, ANY_MPI)
{
    for (size_t size = 0; size <= 3 * MIB; size += size / 2 + 1) {
        describe_step("%zu bytes", size);
        if (job.rank == 0) {
            send_pattern(size, size, job.last, 1);
            receive_pattern(size, size + 1, job.last, 2);
        } else if (job.rank == job.last) {
            receive_pattern(size, size, 0, 1);
            send_pattern(size, size + 1, 0, 2);
        }
    }
}

TEST_CASE(unaligned_buffers, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        for (size_t offset = 1; offset < 16; offset += 6) {
            size_t size = typical_sizes[i];
            char *outgoing = allocate(size + 16);
            char *incoming = allocate(size + 16);
            fill_pattern(outgoing + offset, size, seed_of(job.rank, offset));
            MPI_Sendrecv(outgoing + offset, (int)size, MPI_BYTE, job.next, 0,
                         incoming + 16 - offset, (int)size, MPI_BYTE, job.previous, 0, job.comm,
                         MPI_STATUS_IGNORE);
            check_untouched(incoming, 16 - offset);
            check_pattern(incoming + 16 - offset, size, seed_of(job.previous, offset));
            check_untouched(incoming + 16 - offset + size, offset);
            free(outgoing);
            free(incoming);
        }
    }
}

TEST_CASE(empty_with_null_buffers, 1, ANY_MPI)
{
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_INT, job.next, 3, NULL, 0, MPI_INT, job.previous, 3, job.comm,
                 &status);
    check_status(&status, job.previous, 3, 0);
}

TEST_CASE(many_large_in_flight, 1, ANY_MPI)
{
    transfer_batch(130 * KIB, 101, 150);
}

enum {
    BURST = 100
};

static size_t size_in_burst(int index)
{
    return 1 + (size_t)index * 37 * 1001 % (290 * KIB);
}

/* The receiver starts late, so that the sockets fill and sends are still reading their buffers. */
TEST_CASE(buffers_of_a_burst_are_free_once_their_sends_end, 2, ANY_MPI)
{
    MPI_Barrier(job.comm);
    if (job.rank == job.last) {
        usleep(10000);
        for (int i = 0; i < BURST; i++)
            receive_pattern(size_in_burst(i), seed_of(0, i), 0, i);
    }
    if (job.rank != 0)
        return;
    char *buffers[BURST];
    MPI_Request requests[BURST];
    for (int i = 0; i < BURST; i++)
        buffers[i] = allocate_pattern(size_in_burst(i), seed_of(0, i));
    for (int i = 0; i < BURST; i++)
        MPI_Isend(buffers[i], (int)size_in_burst(i), MPI_BYTE, job.last, i, job.comm, &requests[i]);
    for (int left = BURST, i = 0; left > 0; left--) {
        MPI_Waitany(BURST, requests, &i, MPI_STATUS_IGNORE);
        memset(buffers[i], 0, size_in_burst(i));
    }
    for (int i = 0; i < BURST; i++)
        free(buffers[i]);
}
