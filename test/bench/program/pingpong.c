/* Cases with one message in flight from a rank. Each ping-pong reports half a round trip. */
#include "bench.h"

#include <string.h>

#define BLOCK_BYTES ((size_t)64)
#define COLD_BYTES (256 * MEBIBYTE)

static void prepare(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
    trial->operations = 2;
}

/* Inlined into each case, so that no timed loop makes an indirect call. */
static inline void bounce(struct trial *trial, long iterations, void (*send)(struct trial *),
                          void (*receive)(struct trial *))
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        if (trial->rank == 0) {
            send(trial);
            receive(trial);
        } else {
            receive(trial);
            send(trial);
        }
    }
}

static void send_plain(struct trial *trial)
{
    MPI_Send(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD);
}

static void receive_plain(struct trial *trial)
{
    MPI_Recv(trial->receive, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
}

static void run_latency(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_plain, receive_plain);
}

static void write_message(struct trial *trial)
{
    if (!trial->checking) {
        memset(trial->send, trial->send[0] % 255 + 1, trial->size);
    }
}

/* No byte is zero, so this reads them all, as fast as the machine can. */
static void read_message(struct trial *trial, const unsigned char *message)
{
    trial->failed |= memchr(message, 0, trial->size) != NULL;
}

static void write_and_send(struct trial *trial)
{
    write_message(trial);
    send_plain(trial);
}

static void receive_and_read(struct trial *trial)
{
    receive_plain(trial);
    read_message(trial, trial->receive);
}

static void run_used(struct trial *trial, long iterations)
{
    bounce(trial, iterations, write_and_send, receive_and_read);
}

static void prepare_exchange(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
}

static void run_exchange(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        write_message(trial);
        MPI_Sendrecv(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag,
                     trial->receive, (int)trial->size, MPI_BYTE, trial->peer, trial->tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        read_message(trial, trial->receive);
    }
}

/* Kept for the whole job, because faulting it in takes longer than a point's samples. */
static unsigned char *cold_memory;
static size_t cold_offset;

static void prepare_cold(struct trial *trial)
{
    if (trial->size > COLD_BYTES / 2) {
        bench_fail("the size is too large for this case", trial->kind->name);
    }
    if (cold_memory == NULL) {
        cold_memory = memset(buffers_allocate_bytes(COLD_BYTES), 1, COLD_BYTES);
    }
    prepare(trial);
}

/* Returns the buffer that has been left alone the longest. It starts on a block boundary. */
static unsigned char *next_cold_buffer(const struct trial *trial)
{
    size_t start = cold_offset + trial->size <= COLD_BYTES ? cold_offset : 0;

    cold_offset = start + (trial->size / BLOCK_BYTES + 1) * BLOCK_BYTES;
    return cold_memory + start;
}

static void send_cold(struct trial *trial)
{
    MPI_Send(trial->checking ? trial->send : next_cold_buffer(trial), (int)trial->size, MPI_BYTE,
             trial->peer, trial->tag, MPI_COMM_WORLD);
}

static void receive_cold(struct trial *trial)
{
    unsigned char *message = trial->checking ? trial->receive : next_cold_buffer(trial);

    MPI_Recv(message, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    read_message(trial, message);
}

static void run_cold(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_cold, receive_cold);
}

static void prepare_polled(struct trial *trial)
{
    prepare(trial);
    trial->requests = buffers_allocate_bytes(sizeof(MPI_Request));
}

static void poll_until_complete(MPI_Request *request)
{
    for (int complete = 0; !complete;) {
        MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    }
}

static void send_polled(struct trial *trial)
{
    MPI_Isend(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD,
              trial->requests);
    poll_until_complete(trial->requests);
}

static void receive_polled(struct trial *trial)
{
    MPI_Irecv(trial->receive, (int)trial->size, MPI_BYTE, MPI_ANY_SOURCE, trial->tag,
              MPI_COMM_WORLD, trial->requests);
    poll_until_complete(trial->requests);
}

static void run_polled(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_polled, receive_polled);
}

static void send_synchronous(struct trial *trial)
{
    MPI_Ssend(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD);
}

static void run_synchronous(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_synchronous, receive_plain);
}

static void receive_probed(struct trial *trial)
{
    MPI_Message message;

    MPI_Mprobe(trial->peer, trial->tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(trial->receive, (int)trial->size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
}

static void run_matched_probe(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_plain, receive_probed);
}

/* Learns the length from the probe, as a program does that receives serialised objects. */
static void receive_unknown_length(struct trial *trial)
{
    MPI_Message message;
    MPI_Status status;
    int length = 0;

    MPI_Mprobe(MPI_ANY_SOURCE, trial->tag, MPI_COMM_WORLD, &message, &status);
    MPI_Get_count(&status, MPI_BYTE, &length);
    if (length != (int)trial->size) {
        bench_fail("a probe gave the wrong length", trial->kind->name);
    }
    MPI_Mrecv(trial->receive, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
}

static void run_probed(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_plain, receive_unknown_length);
}

static void prepare_persistent(struct trial *trial)
{
    prepare(trial);
    trial->requests = buffers_allocate_bytes(2 * sizeof(MPI_Request));
    MPI_Send_init(trial->send, (int)trial->size, MPI_BYTE, trial->peer, trial->tag, MPI_COMM_WORLD,
                  &trial->requests[0]);
    MPI_Recv_init(trial->receive, (int)trial->size, MPI_BYTE, trial->peer, trial->tag,
                  MPI_COMM_WORLD, &trial->requests[1]);
}

static void send_persistent(struct trial *trial)
{
    MPI_Start(&trial->requests[0]);
    MPI_Wait(&trial->requests[0], MPI_STATUS_IGNORE);
}

static void receive_persistent(struct trial *trial)
{
    MPI_Start(&trial->requests[1]);
    MPI_Wait(&trial->requests[1], MPI_STATUS_IGNORE);
}

static void run_persistent(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_persistent, receive_persistent);
}

static void release_persistent(struct trial *trial)
{
    MPI_Request_free(&trial->requests[0]);
    MPI_Request_free(&trial->requests[1]);
}

/* The size is the payload, rounded down to whole blocks; the buffers are twice as long. */
static void prepare_strided(struct trial *trial)
{
    size_t blocks = trial->size / BLOCK_BYTES;

    buffers_allocate(trial, 1, blocks * 2 * BLOCK_BYTES);
    trial->operations = 2;
    MPI_Type_vector((int)blocks, BLOCK_BYTES, 2 * BLOCK_BYTES, MPI_BYTE, &trial->datatype);
    MPI_Type_commit(&trial->datatype);
}

static void send_strided(struct trial *trial)
{
    MPI_Send(trial->send, 1, trial->datatype, trial->peer, trial->tag, MPI_COMM_WORLD);
}

static void receive_strided(struct trial *trial)
{
    MPI_Recv(trial->receive, 1, trial->datatype, trial->peer, trial->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
}

static void run_strided(struct trial *trial, long iterations)
{
    bounce(trial, iterations, send_strided, receive_strided);
}

static void check_strided(struct trial *trial)
{
    static const unsigned char untouched[BLOCK_BYTES];

    for (size_t offset = 0; offset < trial->slot_bytes; offset += 2 * BLOCK_BYTES) {
        buffers_expect_range(trial, 0, trial->peer, 0, offset, BLOCK_BYTES);
        trial->failed |= memcmp(trial->receive + offset + BLOCK_BYTES, untouched, BLOCK_BYTES) != 0;
    }
}

static void release_strided(struct trial *trial)
{
    MPI_Type_free(&trial->datatype);
}

static void prepare_self(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
    trial->peer = trial->rank;
}

static void run_self(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Request request;

        MPI_Irecv(trial->receive, (int)trial->size, MPI_BYTE, trial->rank, trial->tag,
                  MPI_COMM_WORLD, &request);
        send_plain(trial);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

const struct bench_case pingpong_cases[] = {
    {.name = "latency", .prepare = prepare, .run = run_latency, .check = buffers_expect_from_peer},
    {.name = "used", .prepare = prepare, .run = run_used, .check = buffers_expect_from_peer},
    {.name = "exchange",
     .prepare = prepare_exchange,
     .run = run_exchange,
     .check = buffers_expect_from_peer},
    {.name = "cold", .prepare = prepare_cold, .run = run_cold, .check = buffers_expect_from_peer},
    {.name = "polled",
     .prepare = prepare_polled,
     .run = run_polled,
     .check = buffers_expect_from_peer},
    {.name = "probed", .prepare = prepare, .run = run_probed, .check = buffers_expect_from_peer},
    {.name = "synchronous",
     .prepare = prepare,
     .run = run_synchronous,
     .check = buffers_expect_from_peer},
    {.name = "matched-probe",
     .prepare = prepare,
     .run = run_matched_probe,
     .check = buffers_expect_from_peer},
    {.name = "persistent",
     .prepare = prepare_persistent,
     .run = run_persistent,
     .check = buffers_expect_from_peer,
     .release = release_persistent},
    {.name = "strided",
     .prepare = prepare_strided,
     .run = run_strided,
     .check = check_strided,
     .release = release_strided},
    {.name = "self", .prepare = prepare_self, .run = run_self, .check = buffers_expect_from_peer},
    {.name = NULL},
};
