/* Two ranks in one process, each a real driver and engine on a real shm lane, for threads to use as
 * the MPI adapter would.
 *
 * A real sleep always has a timeout, which would hide a lost wake-up. Here the program's threads
 * sleep until they are woken, and fail the test if they never are. */
#ifndef WEFT_TEST_DRIVEN_RANK_H
#define WEFT_TEST_DRIVEN_RANK_H

#include "weft/driver.h"

struct rank {
    int number;
    struct weft_driver driver;
    struct weft_engine *engine;
    struct weft_context *context;
    struct weft_peer *peers[2];
    struct weft_counters counters;
    struct weft_address address;
    /* For a lane that plays a network, and so holds packets back. */
    struct weft_lane_operations unwrapped;
    struct weft_link *held_link;
    struct weft_header held_header;
    size_t held_length;
    char held_bytes[WEFT_MIN_PACKET_LIMIT];
};

/* A message is one number, repeated in each of its words. */
struct request {
    union {
        struct weft_operation operation;
        struct weft_send send;
        struct weft_receive receive;
    };
    struct rank *rank;
    bool is_send;
    uint32_t *words;
    atomic_bool ended;
    void (*then)(struct request *request); /* optional: runs as part of the callback */
};

extern struct rank ranks[2];
extern struct weft_settings rank_settings;

/* With `helper`, the lane plays a network. */
void ranks_start(bool multithreaded, bool helper);
void ranks_stop(void);

void request_send(struct request *request, struct rank *rank, int peer, int32_t tag,
                  uint32_t number, size_t words, bool synchronous);
void request_receive(struct request *request, struct rank *rank, int source, int32_t tag,
                     size_t words);
/* Blocks until it has claimed a message, and starts to receive it. */
void request_claim(struct request *request, struct rank *rank, int source, int32_t tag);
void request_cancel(struct request *request);
/* Waits, checks a receive's bytes and frees the buffer. Returns the message's number. */
uint32_t request_finish(struct request *request);

#endif
