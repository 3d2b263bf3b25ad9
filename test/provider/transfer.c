/* Sends, receives and their completions: checked, refused, delayed and reordered. */
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

#include "strict.h"
#include "unit/random.h"

enum {
    REFUSE_PERCENT = 20,
    DELAY_PERCENT = 30,
    STRAY_ERROR_PERCENT = 1,
    TAG_BITS = 48,
    JUNK = 0xdb
};

struct operation {
    struct weft_list entry;
    uint64_t flags; /* FI_SEND or FI_RECV, and FI_MSG or FI_TAGGED */
    void *buffer;
    size_t length;
    struct strict_region *region;
    fi_addr_t address;
    uint64_t tag;
    struct fi_context2 *context;
    int error;
};

static bool chance(struct strict_endpoint *endpoint, uint64_t percent)
{
    return random_percent(&endpoint->domain->random, percent);
}

static struct operation *operation_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct operation, entry);
}

static void move_to(struct weft_list *list, struct operation *operation)
{
    weft_list_remove(&operation->entry);
    weft_list_append(list, &operation->entry);
}

static int *open_count(struct strict_endpoint *endpoint, const struct operation *operation)
{
    return operation->flags & FI_SEND ? &endpoint->open_sends : &endpoint->open_receives;
}

/* Starting */

static void check(const struct strict_endpoint *endpoint, const struct operation *operation)
{
    const struct strict_region *region = operation->region;
    const char *buffer = operation->buffer;
    STRICT_REQUIRE(operation->context != NULL, "an operation has no fi_context2");
    STRICT_REQUIRE(operation->length <= endpoint->max_message, "a message is over max_msg_size");
    STRICT_REQUIRE(operation->tag >> TAG_BITS == 0, "a tag is wider than 48 bits");
    STRICT_REQUIRE(region != NULL && region->face.mem_desc == region, "a buffer has no descriptor");
    STRICT_REQUIRE(region->enabled && region->endpoint == &endpoint->face.fid,
                   "a registration is not enabled on this endpoint");
    STRICT_REQUIRE(buffer >= region->base &&
                       buffer + operation->length <= region->base + region->length,
                   "a buffer lies outside its registration");
    STRICT_REQUIRE(region->access & operation->flags & (FI_SEND | FI_RECV),
                   "a registration lacks this access");
}

static ssize_t post(struct fid_ep *real, struct operation *operation)
{
    switch (operation->flags) {
    case FI_SEND | FI_MSG:
        return fi_send(real, operation->buffer, operation->length, NULL, operation->address,
                       operation);
    case FI_SEND | FI_TAGGED:
        return fi_tsend(real, operation->buffer, operation->length, NULL, operation->address,
                        operation->tag, operation);
    case FI_RECV | FI_MSG:
        return fi_recv(real, operation->buffer, operation->length, NULL, operation->address,
                       operation);
    default:
        return fi_trecv(real, operation->buffer, operation->length, NULL, operation->address,
                        operation->tag, 0, operation);
    }
}

static void try_to_post(struct strict_endpoint *endpoint, struct operation *operation)
{
    ssize_t result = post(endpoint->real, operation);
    if (result != -FI_EAGAIN) {
        operation->error = (int)-result;
        move_to(result == 0 ? &endpoint->posted : &endpoint->finished, operation);
    }
}

static void accept_operation(struct strict_endpoint *endpoint, struct operation *operation)
{
    ++*open_count(endpoint, operation);
    operation->region->operations++;
    for (size_t index = 0; index < WEFT_COUNT_OF(operation->context->internal); index++) {
        operation->context->internal[index] = operation;
    }
    weft_list_append(&endpoint->unposted, &operation->entry);
    if (operation->flags & FI_SEND) {
        operation->error = ++endpoint->sends > endpoint->good_sends ? FI_EIO : 0;
    } else {
        memset(operation->buffer, JUNK, operation->length);
        bool meets_stranger = operation->flags & FI_MSG && chance(endpoint, STRAY_ERROR_PERCENT);
        operation->error = meets_stranger ? FI_ETRUNC : 0;
    }
    if (operation->error != 0) {
        move_to(&endpoint->finished, operation);
    } else if (operation->flags & FI_RECV) {
        try_to_post(endpoint, operation);
    }
}

static ssize_t start(struct fid_ep *face, uint64_t flags, const void *buffer, size_t length,
                     void *descriptor, fi_addr_t address, uint64_t tag, void *context)
{
    struct operation wanted = {.flags = flags,
                               .buffer = (void *)buffer,
                               .length = length,
                               .region = descriptor,
                               .address = address,
                               .tag = tag,
                               .context = context};
    struct strict_endpoint *endpoint = (struct strict_endpoint *)face;
    int limit = flags & FI_SEND ? STRICT_SEND_QUEUE : STRICT_RECEIVE_QUEUE;
    strict_enter(endpoint->domain);
    check(endpoint, &wanted);
    bool refused = *open_count(endpoint, &wanted) == limit || chance(endpoint, REFUSE_PERCENT);
    if (refused) {
        endpoint->refusals++;
    } else {
        accept_operation(endpoint,
                         memcpy(strict_allocate(sizeof(wanted)), &wanted, sizeof(wanted)));
    }
    strict_leave(endpoint->domain);
    return refused ? -FI_EAGAIN : 0;
}

static ssize_t send_tagged(struct fid_ep *face, const void *buffer, size_t length, void *descriptor,
                           fi_addr_t address, uint64_t tag, void *context)
{
    return start(face, FI_SEND | FI_TAGGED, buffer, length, descriptor, address, tag, context);
}

static ssize_t send_message(struct fid_ep *face, const void *buffer, size_t length,
                            void *descriptor, fi_addr_t address, void *context)
{
    return start(face, FI_SEND | FI_MSG, buffer, length, descriptor, address, 0, context);
}

static ssize_t receive_tagged(struct fid_ep *face, void *buffer, size_t length, void *descriptor,
                              fi_addr_t address, uint64_t tag, uint64_t ignore, void *context)
{
    STRICT_REQUIRE(ignore == 0, "test/provider matches whole tags only");
    return start(face, FI_RECV | FI_TAGGED, buffer, length, descriptor, address, tag, context);
}

static ssize_t receive_message(struct fid_ep *face, void *buffer, size_t length, void *descriptor,
                               fi_addr_t address, void *context)
{
    return start(face, FI_RECV | FI_MSG, buffer, length, descriptor, address, 0, context);
}

static ssize_t inject(struct fid_ep *face, const void *buffer, size_t length, fi_addr_t address)
{
    STRICT_REQUIRE(length <= STRICT_INJECT_SIZE, "an inject is over inject_size");
    return fi_inject(((struct strict_endpoint *)face)->real, buffer, length, address);
}

/* Ending */

static void end_operation(struct strict_endpoint *endpoint, struct operation *operation)
{
    for (size_t index = 0; index < WEFT_COUNT_OF(operation->context->internal); index++) {
        STRICT_REQUIRE(operation->context->internal[index] == operation,
                       "an fi_context2 was changed or reused before its completion");
    }
    --*open_count(endpoint, operation);
    operation->region->operations--;
    weft_list_remove(&operation->entry);
    free(operation);
}

void strict_drop_operations(struct strict_endpoint *endpoint)
{
    struct weft_list *lists[] = {&endpoint->unposted, &endpoint->posted, &endpoint->finished};
    for (size_t index = 0; index < WEFT_COUNT_OF(lists); index++) {
        WEFT_LIST_FOR_EACH (entry, lists[index]) {
            end_operation(endpoint, operation_at(entry));
        }
    }
}

static void drive_real_provider(struct strict_queue *queue)
{
    struct strict_endpoint *endpoint = queue->endpoint;
    WEFT_LIST_FOR_EACH (entry, &endpoint->unposted) {
        if (!chance(endpoint, DELAY_PERCENT)) {
            endpoint->overtakes += entry != endpoint->unposted.next;
            try_to_post(endpoint, operation_at(entry));
        }
    }
    struct fi_cq_msg_entry entries[STRICT_SEND_QUEUE + STRICT_RECEIVE_QUEUE];
    struct fi_cq_err_entry error = {0};
    ssize_t count = fi_cq_read(queue->real, entries, WEFT_COUNT_OF(entries));
    for (ssize_t index = 0; index < count; index++) {
        struct operation *operation = entries[index].op_context;
        operation->length = operation->flags & FI_RECV ? entries[index].len : 0;
        move_to(&endpoint->finished, operation);
    }
    if (count == -FI_EAVAIL && fi_cq_readerr(queue->real, &error, 0) == 1 &&
        error.op_context != NULL) {
        ((struct operation *)error.op_context)->error = error.err;
        move_to(&endpoint->finished, error.op_context);
    }
}

static void raise_error(struct strict_queue *queue, struct fi_cq_err_entry error)
{
    queue->error = error;
    queue->error_is_next = true;
    queue->endpoint->errors++;
}

/* Nothing behind an error entry is reported until that has been read. */
static size_t report_finished(struct strict_queue *queue, struct fi_cq_msg_entry *entries,
                              size_t capacity)
{
    struct strict_endpoint *endpoint = queue->endpoint;
    size_t count = 0;
    WEFT_LIST_FOR_EACH (entry, &endpoint->finished) {
        struct operation *operation = operation_at(entry);
        if (count == capacity || queue->error_is_next) {
            break;
        }
        if (chance(endpoint, DELAY_PERCENT)) {
            continue;
        }
        endpoint->overtakes += entry != endpoint->finished.next;
        if (operation->error != 0) {
            raise_error(queue, (struct fi_cq_err_entry){.op_context = operation->context,
                                                        .flags = operation->flags,
                                                        .err = operation->error});
        } else {
            entries[count++] =
                (struct fi_cq_msg_entry){operation->context, operation->flags, operation->length};
        }
        end_operation(endpoint, operation);
    }
    return count;
}

static ssize_t read_queue(struct fid_cq *face, void *entries, size_t capacity)
{
    struct strict_queue *queue = (struct strict_queue *)face;
    strict_enter(queue->domain);
    drive_real_provider(queue);
    size_t count = report_finished(queue, entries, capacity);
    if (count > 0 && !queue->error_is_next && chance(queue->endpoint, STRAY_ERROR_PERCENT)) {
        raise_error(queue, (struct fi_cq_err_entry){.err = FI_EOTHER});
    }
    strict_leave(queue->domain);
    if (count > 0) {
        return (ssize_t)count;
    }
    return queue->error_is_next ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t read_error(struct fid_cq *face, struct fi_cq_err_entry *error, uint64_t flags)
{
    struct strict_queue *queue = (struct strict_queue *)face;
    STRICT_REQUIRE(flags == 0 && (error->err_data_size == 0 || error->err_data != NULL),
                   "an error entry was not cleared before it was read");
    if (!queue->error_is_next) {
        return -FI_EAGAIN;
    }
    queue->error_is_next = false;
    *error = queue->error;
    return 1;
}

void strict_set_transfer_calls(struct fi_ops_msg *messages, struct fi_ops_tagged *tagged,
                               struct fi_ops_cq *queue)
{
    messages->send = send_message;
    messages->recv = receive_message;
    messages->inject = inject;
    tagged->send = send_tagged;
    tagged->recv = receive_tagged;
    queue->read = read_queue;
    queue->readerr = read_error;
}
