/* Test data: seeded patterns in which every byte depends on its place, and checks of them. */
#ifndef WEFT_TEST_DATA_H
#define WEFT_TEST_DATA_H

#include "../../unit/random.h"
#include "harness.h"

/* Fresh memory is filled with this, so that a byte written by mistake shows. */
#define UNTOUCHED 0xEE

/* One size for each protocol that Weft or ob1 might choose, none of them round. */
#define TYPICAL_SIZE_COUNT 7
extern const size_t typical_sizes[TYPICAL_SIZE_COUNT];
#define LARGEST_TYPICAL_SIZE (MIB + 77)

/* A size up to `limit`, with every order of magnitude as likely. */
size_t random_size(uint64_t *state, size_t limit);

/* The seed of the `number`th message from `rank`. */
uint64_t seed_of(int rank, uint64_t number);

/* These two never return NULL; free() what they return. */
void *allocate(size_t size);
void *allocate_pattern(size_t size, uint64_t seed);

void fill_pattern(void *buffer, size_t size, uint64_t seed);
void check_pattern(const void *buffer, size_t size, uint64_t seed);
void check_untouched(const void *buffer, size_t size);
void check_status(const MPI_Status *status, int source, int tag, size_t size);

/* A blocking send of a pattern on job.comm, and the receive that checks all of it. */
void send_pattern(size_t size, uint64_t seed, int destination, int tag);
void receive_pattern(size_t size, uint64_t seed, int source, int tag);

/* The same without blocking. `finish` waits, checks a receive's data and frees the buffer. */
struct operation {
    MPI_Request request;
    void *buffer;
    size_t size;
    uint64_t seed;
    bool is_receive;
};
struct operation start_send(size_t size, uint64_t seed, int destination, int tag);
struct operation start_receive(size_t size, uint64_t seed, int source, int tag);
MPI_Status finish(struct operation *operation);
void finish_all(struct operation *operations, int count);

/* Every rank of `comm`, which may be an intercommunicator, swaps a pattern with every peer. */
void exchange_with_all(MPI_Comm comm, size_t size);
void exchange_typical_sizes(MPI_Comm comm);

#endif
