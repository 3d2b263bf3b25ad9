/* The engine's packet decoder. The input is a script: a correct program and a correct lane make
 * their calls, while two peers send any packets at all. No packet may make the engine touch memory
 * that is not its own, and every operation must end exactly once. */
#include "fuzz.h"
#include "weft/engine.h"

enum {
    PEERS = 2,
    CONTEXTS = 2,
    EAGER_LIMIT = 100,
    MOST_TRANSFERS = 8
};

struct operation {
    union {
        struct weft_operation common;
        struct weft_send send;
        struct weft_receive receive;
    };
    struct weft_stream stream;
    size_t streamed;
    size_t length;
    char bytes[];
};

struct errand {
    struct weft_transfer *transfer; /* NULL when free */
    struct weft_link *link;
    bool is_offer;
};

static struct job {
    struct weft_engine *engine;
    struct weft_counters counters;
    struct weft_lane lane;
    struct weft_link links[PEERS];
    struct errand errands[MOST_TRANSFERS];
    const struct weft_event *event; /* for the next poll */
    bool refusing;
    size_t open_operations;
} job;

/* The engine's one message for each malformed packet would drown the fuzzer's own. */
void ignore_log(const char *format, ...) __asm__("__wrap_weft_log");

void ignore_log(const char *format, ...)
{
    (void)format;
}

/* The lane */

static enum weft_reach connect_peer(struct weft_lane *lane, const struct weft_contact *contact,
                                    struct weft_link **link, struct weft_error *error)
{
    (void)error;
    *link = &job.links[contact->name];
    (*link)->lane = lane;
    return WEFT_REACHED;
}

static bool send_packet(struct weft_link *link, struct weft_header header, const void *payload,
                        size_t length, enum weft_urgency urgency)
{
    (void)header, (void)urgency;
    FUZZ_REQUIRE(length <= link->lane->packet_limit);
    fuzz_touch(payload, length);
    return !job.refusing;
}

static enum weft_write_result write_packet(struct weft_link *link, struct weft_header header,
                                           struct weft_payload *payload, enum weft_urgency urgency)
{
    (void)link, (void)header, (void)urgency;
    char packet[WEFT_MIN_PACKET_LIMIT];
    if (!weft_payload_fit(payload, sizeof(packet))) {
        return WEFT_WRITE_TOO_LONG;
    }
    if (job.refusing) {
        return WEFT_WRITE_NO_ROOM;
    }
    weft_payload_copy(payload, packet);
    return WEFT_WRITE_COPIED;
}

static struct errand *errand_for(const struct weft_transfer *transfer)
{
    for (size_t index = 0; index < MOST_TRANSFERS; index++) {
        if (job.errands[index].transfer == transfer) {
            return &job.errands[index];
        }
    }
    return NULL;
}

static bool begin_errand(struct errand begun)
{
    struct errand *errand = errand_for(NULL);
    FUZZ_REQUIRE(begun.transfer->length > 0 && errand_for(begun.transfer) == NULL);
    if (errand == NULL || job.refusing) {
        return false;
    }
    *errand = begun;
    return true;
}

static bool offer(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key *remote_key)
{
    remote_key->key = 1;
    return begin_errand((struct errand){transfer, link, true});
}

static void withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    struct errand *errand = errand_for(transfer);
    FUZZ_REQUIRE(errand != NULL && errand->is_offer && errand->link == link);
    errand->transfer = NULL;
}

static bool get(struct weft_link *link, struct weft_transfer *transfer,
                struct weft_remote_key remote_key)
{
    (void)remote_key;
    return begin_errand((struct errand){transfer, link, false});
}

static int poll_lane(struct weft_lane *lane, struct weft_event *events, int capacity, bool *worked)
{
    (void)lane, (void)capacity;
    if (job.event == NULL) {
        return 0;
    }
    events[0] = *job.event;
    *worked = true;
    return 1;
}

static void do_nothing(struct weft_lane *lane)
{
    (void)lane;
}

/* The program */

static void pack(struct weft_stream *stream, void *destination, size_t length)
{
    struct operation *operation = WEFT_CONTAINER(stream, struct operation, stream);
    memcpy(destination, operation->bytes + operation->streamed, length);
    operation->streamed += length;
}

static void unpack(struct weft_stream *stream, const void *source, size_t length)
{
    struct operation *operation = WEFT_CONTAINER(stream, struct operation, stream);
    memcpy(operation->bytes + operation->streamed, source, length);
    operation->streamed += length;
}

static struct operation *begin_operation(struct fuzz_input *input, struct weft_buffer *buffer)
{
    size_t length = 2 * (size_t)fuzz_byte(input);
    struct operation *operation = calloc(1, sizeof(*operation) + length);
    FUZZ_REQUIRE(operation != NULL);
    operation->length = length;
    operation->stream = (struct weft_stream){pack, unpack};
    *buffer = fuzz_byte(input) % 4 == 1 ? (struct weft_buffer){NULL, length, &operation->stream}
                                        : (struct weft_buffer){operation->bytes, length, NULL};
    job.open_operations++;
    return operation;
}

static void end_operation(struct weft_operation *operation)
{
    job.open_operations--;
    free(operation);
}

static void start_send(struct fuzz_input *input)
{
    struct weft_buffer buffer;
    struct weft_send *send = &begin_operation(input, &buffer)->send;
    uint8_t choice = fuzz_byte(input);
    send->buffer = buffer;
    send->synchronous = choice / PEERS % 2 != 0;
    if (weft_engine_send(job.engine, weft_engine_find_peer(job.engine, choice % PEERS), send)) {
        end_operation(&send->operation);
    }
}

static void start_receive(struct fuzz_input *input, bool by_claim)
{
    uint8_t choice = fuzz_byte(input);
    struct weft_context *context = weft_engine_open_context(job.engine, choice % CONTEXTS, NULL);
    int32_t source = choice / 4 % 4 - 1;
    int32_t tag = choice / 16 % 4 - 1;
    struct weft_probe_result result;
    struct weft_message *message = NULL;
    if (by_claim && !weft_engine_probe(job.engine, context, source, tag, &result, &message)) {
        return;
    }
    struct weft_buffer buffer;
    struct weft_receive *receive = &begin_operation(input, &buffer)->receive;
    receive->buffer = buffer;
    receive->match.source = source;
    receive->match.tag = tag;
    if (by_claim ? weft_engine_receive_claimed(job.engine, message, receive)
                 : weft_engine_receive(job.engine, context, receive)) {
        end_operation(&receive->operation);
    }
}

/* The script */

static void handle(const struct weft_event *event)
{
    job.event = event;
    weft_engine_progress(job.engine, WEFT_CALLER_HELPER);
    job.event = NULL;
    for (struct weft_operation *ended; (ended = weft_engine_next_completed(job.engine));) {
        end_operation(ended);
    }
}

/* The payload opens with some 64-bit numbers, as those of FIRST and CTS do. */
static void deliver_packet(struct fuzz_input *input)
{
    uint8_t choice = fuzz_byte(input);
    struct weft_event event = {.kind = WEFT_EVENT_PACKET, .link = &job.links[choice % PEERS]};
    event.header.kind = choice / PEERS % (WEFT_PACKET_CUT + 2);
    event.header.context = (uint32_t)fuzz_number(input);
    event.header.credit = (uint32_t)fuzz_number(input);
    event.header.source = (int32_t)fuzz_number(input);
    event.header.tag = (int32_t)fuzz_number(input);
    event.length = (uint32_t)(fuzz_number(input) % 512);
    if (choice < 224) {
        event.length = event.header.kind >= WEFT_PACKET_RTS ? WEFT_RTS_LENGTH : event.length;
        event.length += event.header.kind == WEFT_PACKET_FIRST ? sizeof(struct weft_rts) : 0;
        event.length += event.header.kind == WEFT_PACKET_CTS ? sizeof(struct weft_cts) : 0;
    }
    char *payload = calloc(1, event.length + 1);
    FUZZ_REQUIRE(payload != NULL);
    for (size_t offset = 0;
         offset + sizeof(uint64_t) <= weft_min(event.length, sizeof(struct weft_rts));
         offset += sizeof(uint64_t)) {
        uint64_t number = fuzz_number(input);
        memcpy(payload + 1 + offset, &number, sizeof(number));
    }
    event.payload = payload + 1;
    handle(&event);
    free(payload);
}

static void end_transfer(struct fuzz_input *input)
{
    uint8_t choice = fuzz_byte(input);
    struct errand *errand = &job.errands[choice % MOST_TRANSFERS];
    struct weft_transfer *transfer = errand->transfer;
    if (transfer == NULL || (errand->is_offer && !job.lane.reports_offer_taken)) {
        return;
    }
    enum weft_event_kind ending = choice < 128 ? WEFT_EVENT_GET_DONE : WEFT_EVENT_GET_FAILED;
    fuzz_touch(transfer->base, transfer->length);
    errand->transfer = NULL;
    handle(&(struct weft_event){.kind = errand->is_offer ? WEFT_EVENT_OFFER_TAKEN : ending,
                                .link = errand->link,
                                .cookie = transfer->cookie});
}

static void begin_job(uint8_t choice)
{
    static const struct weft_settings settings = {.progress_event_count = 1,
                                                  .unexpected_budget = WEFT_MIB};
    job = (struct job){.lane = {.operations = {.connect = connect_peer,
                                               .send = send_packet,
                                               .write = write_packet,
                                               .offer = offer,
                                               .withdraw = withdraw,
                                               .get = get,
                                               .poll = poll_lane,
                                               .release = do_nothing,
                                               .destroy = do_nothing},
                                .kind = WEFT_LANE_SHM,
                                .reports_offer_taken = choice % 2 != 0,
                                .packet_limit = WEFT_MIN_PACKET_LIMIT,
                                .eager_limit = EAGER_LIMIT,
                                .buffered_limit = EAGER_LIMIT / 2,
                                .window = WEFT_MIB}};
    job.engine = weft_engine_create(&(struct weft_engine_setup){
        .settings = &settings, .counters = &job.counters, .name = PEERS, .label = ""});
    weft_engine_add_lane(job.engine, &job.lane);
    for (uint64_t name = 0; name < PEERS; name++) {
        struct weft_contact contact = {.name = name, .label = ""};
        FUZZ_REQUIRE(weft_engine_introduce(job.engine, &job.lane, &contact) != NULL);
    }
}

static void take_step(struct fuzz_input *input)
{
    uint8_t choice = fuzz_byte(input) % 8;
    if (choice < 3) {
        deliver_packet(input);
    } else if (choice == 3) {
        start_send(input);
    } else if (choice < 6) {
        start_receive(input, choice == 5);
    } else if (choice == 6) {
        end_transfer(input);
    } else {
        job.refusing = !job.refusing;
        handle(NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct fuzz_input input = {bytes, length};
    begin_job(fuzz_byte(&input));
    while (input.length > 0 && !weft_engine_has_failed(job.engine)) {
        take_step(&input);
    }
    handle(&(struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = ""});
    FUZZ_REQUIRE(job.open_operations == 0);
    weft_engine_destroy(job.engine);
    return 0;
}
