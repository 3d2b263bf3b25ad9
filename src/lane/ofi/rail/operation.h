/* What is posted to a rail: a buffer, which holds one frame, or a chunk of bulk data. */
#ifndef WEFT_OFI_OPERATION_H
#define WEFT_OFI_OPERATION_H

#include <stdalign.h>

#include "lane/ofi/rail/failure.h"
#include "lane/ofi/rail/rail.h"

enum weft_ofi_operation_kind {
    WEFT_OFI_RECEIVE_FRAME,
    WEFT_OFI_SEND_RECORDS,
    WEFT_OFI_SEND_CONTROL,
    WEFT_OFI_SEND_CHUNK,
    WEFT_OFI_RECEIVE_CHUNK
};

/* The start of a buffer or a chunk. A completion gives back the address of `context`. */
struct weft_ofi_operation {
    struct fi_context2 context;
    enum weft_ofi_operation_kind kind;
    struct weft_list entry;
    struct weft_ofi_path *path;
};

/* The end of a frame, which is sent from where it lies in the program's buffer. */
struct weft_ofi_zero_copy {
    const void *bytes;
    size_t length; /* 0 if the frame has no such part */
    void *owner;
};

struct weft_ofi_buffer {
    struct weft_ofi_operation operation;
    struct weft_ofi_rail *rail; /* that it is posted to for receiving, or NULL */
    size_t length;              /* of the frame, with its zero-copy part */
    struct weft_ofi_zero_copy zero_copy;
    struct fid_mr *registrations[WEFT_MAX_RAILS];
    alignas(WEFT_CACHE_LINE) char bytes[];
};

struct weft_ofi_chunk {
    struct weft_ofi_operation operation;
    struct weft_ofi_transfer *transfer; /* NULL in a sample */
    char *base;
    size_t length;
    uint64_t tag;
    struct fid_mr *registration;
};

static inline struct weft_ofi_buffer *weft_ofi_buffer_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_ofi_buffer, operation.entry);
}

static inline struct weft_ofi_chunk *weft_ofi_chunk_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_ofi_chunk, operation.entry);
}

/* When these two return NULL or false, they have recorded the failure. */
struct weft_ofi_buffer *weft_ofi_buffer_create(size_t capacity, struct weft_ofi_failure *failure);
bool weft_ofi_buffer_register(struct weft_ofi_buffer *buffer, size_t capacity,
                              struct weft_ofi_rail *rail, struct weft_ofi_failure *failure);

/* Each takes the operation off its list. */
void weft_ofi_buffer_destroy(struct weft_ofi_buffer *buffer);
void weft_ofi_chunk_destroy(struct weft_ofi_chunk *chunk);
void weft_ofi_operations_destroy(struct weft_list *operations);

#endif
