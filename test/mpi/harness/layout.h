/* Buffers that hold the same elements in different datatypes, checked with their gaps. */
#ifndef WEFT_TEST_LAYOUT_H
#define WEFT_TEST_LAYOUT_H

#include "data.h"

enum shape {
    CONTIGUOUS,
    POSITIVE_LOWER_BOUND, /* Contiguous, but starting past the address given. */
    NEGATIVE_LOWER_BOUND,
    AT_BOTTOM, /* Contiguous, at an absolute address from MPI_BOTTOM. */
    STRIDED,   /* Every second block of 8 elements. */
    SPACED,    /* A count of elements, each with a gap behind it. */
    IRREGULAR, /* Blocks of random lengths, last first. */
    IRREGULAR_AT_BOTTOM,
    SHAPE_COUNT
};
extern const char *const shape_names[SHAPE_COUNT];

struct layout {
    void *address; /* The first three arguments of a send or receive. */
    int count;
    MPI_Datatype type;
    bool owns_type;
    size_t size; /* Bytes of data. */
    char *memory;
    size_t span; /* Bytes of memory: data, gaps and guards. */
};

struct layout layout_create(enum shape shape, MPI_Datatype element, size_t elements);
/* MPI is then given an address in the pretended GPU of test/accelerator. */
void layout_move_to_device(struct layout *layout);
void layout_destroy(struct layout *layout);
void layout_fill(const struct layout *layout, uint64_t seed);
/* Checks that just the first `size` bytes of a pattern were written, then wipes them. */
void layout_check(const struct layout *layout, size_t size, uint64_t seed);

/* An int and a long double complex, which at 32 bytes is the longest basic element. */
MPI_Datatype create_structure_with_long_element(void);

#endif
