/* What the libFuzzer targets share. */
#ifndef WEFT_FUZZ_H
#define WEFT_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "weft/copy.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#define FUZZ_REQUIRE(condition)                                                                    \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The rest of the input. Past its end it reads as zeros. */
struct fuzz_input {
    const uint8_t *bytes;
    size_t length;
};

static inline void fuzz_take(struct fuzz_input *input, void *destination, size_t length)
{
    size_t taken = weft_min(length, input->length);
    memset(destination, 0, length);
    weft_copy(destination, input->bytes, taken);
    input->bytes += taken;
    input->length -= taken;
}

static inline uint8_t fuzz_byte(struct fuzz_input *input)
{
    uint8_t byte = 0;
    fuzz_take(input, &byte, 1);
    return byte;
}

/* Mostly one of the small numbers that handles and lengths are; but any can be had. */
static inline uint64_t fuzz_number(struct fuzz_input *input)
{
    uint64_t number = fuzz_byte(input);
    if (number < UINT8_MAX) {
        return number < 192 ? number % 3 : (number - 192) * 8;
    }
    fuzz_take(input, &number, sizeof(number));
    return number;
}

/* Reads every byte, so that the sanitizer checks the range. */
static inline void fuzz_touch(const void *bytes, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        (void)((const volatile char *)bytes)[index];
    }
}

#endif
