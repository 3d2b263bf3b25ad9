/* Message buffers, and the patterns that show whether the right bytes reached the right place. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES ((size_t)4096)

void *buffers_allocate_bytes(size_t bytes)
{
    size_t rounded = (bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    void *memory = aligned_alloc(PAGE_BYTES, rounded);

    if (memory == NULL) {
        bench_fail("out of memory", "choose a smaller size");
    }
    return memset(memory, 0, rounded);
}

void buffers_allocate(struct trial *trial, int slots, size_t slot_bytes)
{
    trial->slots = slots;
    trial->slot_bytes = slot_bytes;
    trial->send = buffers_allocate_bytes((size_t)slots * slot_bytes);
    trial->receive = buffers_allocate_bytes((size_t)slots * slot_bytes);
}

void buffers_free(struct trial *trial)
{
    free(trial->send);
    free(trial->receive);
    free(trial->requests);
    trial->send = NULL;
    trial->receive = NULL;
    trial->requests = NULL;
}

/* No byte is zero, so that even a one-byte message differs from a cleared buffer. */
static uint64_t pattern_word(int rank, int slot, size_t index)
{
    uint64_t word = (((uint64_t)rank << 52) + ((uint64_t)slot << 28) + index) * 0x9e3779b97f4a7c15U;

    return (word ^ (word >> 32)) | 0x0101010101010101U;
}

void buffers_fill(struct trial *trial)
{
    size_t words = trial->slot_bytes / sizeof(uint64_t);

    for (int slot = 0; slot < trial->slots; slot++) {
        unsigned char *bytes = send_slot(trial, slot);
        uint64_t last = pattern_word(trial->rank, slot, words);

        for (size_t index = 0; index < words; index++) {
            uint64_t word = pattern_word(trial->rank, slot, index);

            memcpy(bytes + index * sizeof(word), &word, sizeof(word));
        }
        memcpy(bytes + words * sizeof(last), &last, trial->slot_bytes % sizeof(last));
    }
    memset(trial->receive, 0, (size_t)trial->slots * trial->slot_bytes);
}

void buffers_expect_range(struct trial *trial, int slot, int source, int source_slot, size_t offset,
                          size_t length)
{
    const unsigned char *bytes = receive_slot(trial, slot);
    size_t index = offset / sizeof(uint64_t);
    size_t end = (offset + length) / sizeof(uint64_t);
    uint64_t last = pattern_word(source, source_slot, end);
    bool wrong = memcmp(bytes + end * sizeof(last), &last, length % sizeof(last)) != 0;

    for (; index < end && !wrong; index++) {
        uint64_t word = pattern_word(source, source_slot, index);

        wrong = memcmp(bytes + index * sizeof(word), &word, sizeof(word)) != 0;
    }
    trial->failed |= wrong;
}

void buffers_expect(struct trial *trial, int slot, int source, int source_slot)
{
    buffers_expect_range(trial, slot, source, source_slot, 0, trial->slot_bytes);
}

void buffers_expect_from_peer(struct trial *trial)
{
    for (int slot = 0; slot < trial->slots; slot++) {
        buffers_expect(trial, slot, trial->peer, slot);
    }
}
