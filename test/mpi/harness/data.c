/* Seeded patterns, and the sends and receives that carry and check them. */
#include "data.h"

#include <stdlib.h>
#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)
#define GUARD_SIZE 32

const size_t typical_sizes[TYPICAL_SIZE_COUNT] = {
    0, 7, 250, 3001, 20 * KIB + 3, 150 * KIB + 5, LARGEST_TYPICAL_SIZE};

size_t random_size(uint64_t *state, size_t limit)
{
    size_t bits = 64 - (size_t)__builtin_clzll(limit | 1);
    size_t scaled_limit = limit >> random_below(state, bits);
    return random_below(state, scaled_limit + 1);
}

uint64_t seed_of(int rank, uint64_t number)
{
    return ((uint64_t)rank << 40) + number;
}

void *allocate(size_t size)
{
    void *buffer = malloc(size + 1);
    CHECK(buffer != NULL);
    return memset(buffer, UNTOUCHED, size);
}

void *allocate_pattern(size_t size, uint64_t seed)
{
    void *buffer = allocate(size);
    fill_pattern(buffer, size, seed);
    return buffer;
}

void fill_pattern(void *buffer, size_t size, uint64_t seed)
{
    unsigned char *bytes = buffer;
    uint64_t word = random_next(&seed);
    size_t offset = 0;
    for (; offset + sizeof word <= size; offset += sizeof word, word += GOLDEN_RATIO)
        memcpy(bytes + offset, &word, sizeof word);
    memcpy(bytes + offset, &word, size - offset);
}

void check_pattern(const void *buffer, size_t size, uint64_t seed)
{
    const unsigned char *bytes = buffer;
    uint64_t word = random_next(&seed);
    size_t offset = 0;
    for (; offset + sizeof word <= size; offset += sizeof word, word += GOLDEN_RATIO)
        if (memcmp(bytes + offset, &word, sizeof word) != 0)
            FAIL("wrong data at byte %zu of %zu", offset, size);
    if (memcmp(bytes + offset, &word, size - offset) != 0)
        FAIL("wrong data at byte %zu of %zu", offset, size);
}

void check_untouched(const void *buffer, size_t size)
{
    const unsigned char *bytes = buffer;
    for (size_t offset = 0; offset < size; offset++)
        if (bytes[offset] != UNTOUCHED)
            FAIL("byte %zu of %zu that nothing should write has changed", offset, size);
}

void check_status(const MPI_Status *status, int source, int tag, size_t size)
{
    MPI_Count bytes = 0;
    int is_cancelled = 0;
    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    MPI_Test_cancelled(status, &is_cancelled);
    if (source != MPI_ANY_SOURCE)
        CHECK_EQUAL(status->MPI_SOURCE, source);
    if (tag != MPI_ANY_TAG)
        CHECK_EQUAL(status->MPI_TAG, tag);
    CHECK_EQUAL(bytes, size);
    CHECK(!is_cancelled);
}

void send_pattern(size_t size, uint64_t seed, int destination, int tag)
{
    void *buffer = allocate_pattern(size, seed);
    MPI_Send(buffer, (int)size, MPI_BYTE, destination, tag, job.comm);
    /* A transport that still needs the buffer now sends the wrong data. */
    explicit_bzero(buffer, size);
    free(buffer);
}

static void check_received(const char *buffer, size_t size, uint64_t seed)
{
    check_pattern(buffer, size, seed);
    check_untouched(buffer + size, GUARD_SIZE);
}

void receive_pattern(size_t size, uint64_t seed, int source, int tag)
{
    MPI_Status status;
    char *buffer = allocate(size + GUARD_SIZE);
    MPI_Recv(buffer, (int)size + GUARD_SIZE, MPI_BYTE, source, tag, job.comm, &status);
    check_status(&status, source, tag, size);
    check_received(buffer, size, seed);
    free(buffer);
}

struct operation start_send(size_t size, uint64_t seed, int destination, int tag)
{
    struct operation send = {.buffer = allocate_pattern(size, seed), .size = size, .seed = seed};
    MPI_Isend(send.buffer, (int)size, MPI_BYTE, destination, tag, job.comm, &send.request);
    return send;
}

struct operation start_receive(size_t size, uint64_t seed, int source, int tag)
{
    struct operation receive = {
        .buffer = allocate(size + GUARD_SIZE), .size = size, .seed = seed, .is_receive = true};
    MPI_Irecv(receive.buffer, (int)size, MPI_BYTE, source, tag, job.comm, &receive.request);
    return receive;
}

MPI_Status finish(struct operation *operation)
{
    MPI_Status status;
    bool is_pending = operation->request != MPI_REQUEST_NULL;
    MPI_Wait(&operation->request, &status);
    if (operation->is_receive) {
        if (is_pending)
            check_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, operation->size);
        check_received(operation->buffer, operation->size, operation->seed);
    }
    explicit_bzero(operation->buffer, operation->size);
    free(operation->buffer);
    return status;
}

void finish_all(struct operation *operations, int count)
{
    for (int i = 0; i < count; i++)
        finish(&operations[i]);
}

void exchange_with_all(MPI_Comm comm, size_t size)
{
    enum {
        TAG = 77
    };
    int is_inter = 0;
    int rank = 0;
    int peers = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &rank);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);

    char *outgoing = allocate(size * (size_t)peers);
    MPI_Request *requests = allocate(sizeof(MPI_Request) * (size_t)peers);
    for (int peer = 0; peer < peers; peer++) {
        char *data = outgoing + size * (size_t)peer;
        fill_pattern(data, size, seed_of(rank, peer));
        MPI_Isend(data, (int)size, MPI_BYTE, peer, TAG, comm, &requests[peer]);
    }
    char *incoming = allocate(size + GUARD_SIZE);
    for (int peer = 0; peer < peers; peer++) {
        MPI_Status status;
        MPI_Recv(incoming, (int)size, MPI_BYTE, peer, TAG, comm, &status);
        check_status(&status, peer, TAG, size);
        check_received(incoming, size, seed_of(peer, rank));
    }
    MPI_Waitall(peers, requests, MPI_STATUSES_IGNORE);
    free(incoming);
    free(requests);
    free(outgoing);
}

void exchange_typical_sizes(MPI_Comm comm)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++)
        exchange_with_all(comm, typical_sizes[i]);
}
