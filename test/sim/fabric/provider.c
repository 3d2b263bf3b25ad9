/* A libfabric with one provider, on the simulated network. A call that the lane does not make has
 * no entry in these tables, and crashes. */
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

#include "network.h"

/* libfabric sets these signatures. Its version 2 deprecates wait sets. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
/* NOLINTBEGIN(misc-unused-parameters) */

/* An fi_info with all that it points to. */
struct offer {
    struct fi_info info;
    struct fi_tx_attr transmit;
    struct fi_rx_attr receive;
    struct fi_ep_attr endpoint;
    struct fi_domain_attr domain;
    struct fi_fabric_attr fabric;
    struct fid_nic nic;
    struct fi_link_attr link;
    struct sockaddr_in address;
    int rail;
};

static struct endpoint *owner_of(const struct fid *object)
{
    return object->context;
}

static int close_object(struct fid *object)
{
    if (object == &owner_of(object)->handle.fid) {
        network_close(owner_of(object));
    }
    object->ops = NULL;
    job.open_objects--;
    return 0;
}

static int bind_object(struct fid *object, struct fid *other, uint64_t flags)
{
    return 0;
}

static int control(struct fid *object, int command, void *argument)
{
    if (command == FI_GETWAIT) {
        *(int *)argument = owner_of(object)->rail;
    }
    return 0;
}

static struct fid open_object(struct endpoint *owner)
{
    static struct fi_ops calls = {.close = close_object, .bind = bind_object, .control = control};
    job.open_objects++;
    return (struct fid){.context = owner, .ops = &calls};
}

static struct request describe(const void *bytes, size_t length, void *context)
{
    return (struct request){
        .context = context, .parts = {{(void *)bytes, length}}, .length = length};
}

static struct request with_tag(struct request request, uint64_t tag)
{
    request.is_tagged = true;
    request.tag = tag;
    return request;
}

static ssize_t send_plain(struct fid_ep *handle, const void *bytes, size_t length, void *descriptor,
                          fi_addr_t rank, void *context)
{
    return network_send(owner_of(&handle->fid), (int)rank, describe(bytes, length, context));
}

static ssize_t send_parts(struct fid_ep *handle, const struct iovec *parts, void **descriptors,
                          size_t count, fi_addr_t rank, void *context)
{
    REQUIRE(count == 2 && job.plan.provider.is_tcp, "a send from %zu buffers", count);
    struct request request = describe(parts[0].iov_base, parts[0].iov_len, context);
    request.parts[1] = parts[1];
    request.length += parts[1].iov_len;
    tallies.sends_from_two_buffers++;
    return network_send(owner_of(&handle->fid), (int)rank, request);
}

static ssize_t send_tagged(struct fid_ep *handle, const void *bytes, size_t length,
                           void *descriptor, fi_addr_t rank, uint64_t tag, void *context)
{
    return network_send(owner_of(&handle->fid), (int)rank,
                        with_tag(describe(bytes, length, context), tag));
}

static ssize_t receive_plain(struct fid_ep *handle, void *bytes, size_t length, void *descriptor,
                             fi_addr_t source, void *context)
{
    return network_receive(owner_of(&handle->fid), describe(bytes, length, context));
}

static ssize_t receive_tagged(struct fid_ep *handle, void *bytes, size_t length, void *descriptor,
                              fi_addr_t source, uint64_t tag, uint64_t ignored, void *context)
{
    return network_receive(owner_of(&handle->fid), with_tag(describe(bytes, length, context), tag));
}

static int get_name(struct fid *object, void *name, size_t *length)
{
    struct sockaddr_in address = network_address(owner_of(object)->rank, owner_of(object)->rail);
    *length = sizeof(address);
    memcpy(name, &address, sizeof(address));
    return 0;
}

static int insert_address(struct fid_av *addresses, const void *address, size_t count,
                          fi_addr_t *rank, uint64_t flags, void *context)
{
    const struct endpoint *target = network_find(address);
    REQUIRE(target->rail == owner_of(&addresses->fid)->rail, "a path between two subnets");
    *rank = (fi_addr_t)target->rank;
    return 1;
}

/* Takes the first completion if it is of that kind. */
static bool take_completion(struct endpoint *endpoint, bool is_error, struct request *result)
{
    struct request *first = WEFT_CONTAINER(endpoint->completions.next, struct request, entry);
    if (weft_list_is_empty(&endpoint->completions) || (first->error != 0) != is_error) {
        return false;
    }
    --*(first->is_send ? &endpoint->open_sends : &endpoint->open_receives);
    /* Whatever is heard from a peer is a reason to try it again at once. */
    for (int rank = 0; rank < MOST_RANKS && !first->is_send; rank++) {
        endpoint->to[rank].hasty_retries = 0;
    }
    *result = *first;
    weft_list_remove(&first->entry);
    free(first);
    return true;
}

static ssize_t read_queue(struct fid_cq *queue, void *buffer, size_t capacity)
{
    struct endpoint *endpoint = owner_of(&queue->fid);
    struct fi_cq_msg_entry *entries = buffer;
    struct request request;
    size_t count = 0;
    endpoint->is_armed = false;
    network_progress(endpoint);
    while (count < capacity && take_completion(endpoint, false, &request)) {
        entries[count++] = (struct fi_cq_msg_entry){.op_context = request.context,
                                                    .len = request.is_send ? 0 : request.length};
    }
    if (count != 0) {
        return (ssize_t)count;
    }
    return weft_list_is_empty(&endpoint->completions) ? -FI_EAGAIN : -FI_EAVAIL;
}

static ssize_t read_error(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
    struct request request;
    if (!take_completion(owner_of(&queue->fid), true, &request)) {
        return -FI_EAGAIN;
    }
    *entry = (struct fi_cq_err_entry){.op_context = request.context, .err = request.error};
    return 1;
}

static bool arm(struct endpoint *endpoint)
{
    endpoint->is_armed = weft_list_is_empty(&endpoint->completions);
    return endpoint->is_armed;
}

static int try_wait(struct fid_fabric *fabric, struct fid **objects, int count)
{
    return arm(owner_of(&fabric->fid)) ? 0 : -FI_EAGAIN;
}

static int wait_on_set(struct fid_wait *set, int timeout)
{
    return arm(owner_of(&set->fid)) ? -FI_ETIMEDOUT : 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                         void *context)
{
    static struct fi_ops_cm names = {.getname = get_name};
    static struct fi_ops_msg plain = {
        .recv = receive_plain, .send = send_plain, .sendv = send_parts};
    static struct fi_ops_tagged tagged = {.recv = receive_tagged, .send = send_tagged};
    struct endpoint *owner = owner_of(&domain->fid);
    owner->handle =
        (struct fid_ep){.fid = open_object(owner), .cm = &names, .msg = &plain, .tagged = &tagged};
    *result = &owner->handle;
    return 0;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes,
                      struct fid_cq **result, void *context)
{
    static struct fi_ops_cq calls = {.read = read_queue, .readerr = read_error};
    REQUIRE(attributes->format == FI_CQ_FORMAT_MSG, "an unknown format of completions");
    struct endpoint *owner = owner_of(&domain->fid);
    owner->queue = (struct fid_cq){.fid = open_object(owner), .ops = &calls};
    *result = &owner->queue;
    return 0;
}

static int open_addresses(struct fid_domain *domain, struct fi_av_attr *attributes,
                          struct fid_av **result, void *context)
{
    static struct fi_ops_av calls = {.insert = insert_address};
    struct endpoint *owner = owner_of(&domain->fid);
    owner->addresses = (struct fid_av){.fid = open_object(owner), .ops = &calls};
    *result = &owner->addresses;
    return 0;
}

static int open_wait_set(struct fid_fabric *fabric, struct fi_wait_attr *attributes,
                         struct fid_wait **result)
{
    static struct fi_ops_wait calls = {.wait = wait_on_set};
    struct endpoint *owner = owner_of(&fabric->fid);
    owner->wait_set = (struct fid_wait){.fid = open_object(owner), .ops = &calls};
    *result = &owner->wait_set;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    static struct fi_ops_domain calls = {
        .av_open = open_addresses, .cq_open = open_queue, .endpoint = open_endpoint};
    struct endpoint *owner = owner_of(&fabric->fid);
    owner->domain = (struct fid_domain){.fid = open_object(owner), .ops = &calls};
    *result = &owner->domain;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    static struct fi_ops_fabric calls = {
        .domain = open_domain, .wait_open = open_wait_set, .trywait = try_wait};
    int rail = WEFT_CONTAINER(attr, struct offer, fabric)->rail;
    struct endpoint *owner = &endpoints[job.running->number][rail];
    network_open(owner, job.running->number, rail);
    owner->fabric = (struct fid_fabric){.fid = open_object(owner), .ops = &calls};
    *fabric = &owner->fabric;
    return 0;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    REQUIRE(info == NULL, "fi_dupinfo makes only empty infos");
    struct offer *offer = calloc(1, sizeof(*offer));
    offer->info = (struct fi_info){.tx_attr = &offer->transmit,
                                   .rx_attr = &offer->receive,
                                   .ep_attr = &offer->endpoint,
                                   .domain_attr = &offer->domain,
                                   .fabric_attr = &offer->fabric};
    job.open_objects++;
    return &offer->info;
}

void fi_freeinfo(struct fi_info *info)
{
    for (struct fi_info *next = NULL; info != NULL; info = next) {
        next = info->next;
        free(info->fabric_attr->prov_name);
        free(info);
        job.open_objects--;
    }
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    const struct personality *provider = &job.plan.provider;
    for (int rail = 0; rail < job.plan.rails; rail++, info = &(*info)->next) {
        *info = fi_dupinfo(NULL);
        struct offer *offer = WEFT_CONTAINER(*info, struct offer, info);
        offer->rail = rail;
        offer->address = network_address(job.running->number, rail);
        offer->info.addr_format = FI_SOCKADDR_IN;
        offer->info.src_addr = &offer->address;
        offer->info.src_addrlen = sizeof(offer->address);
        offer->info.nic = &offer->nic;
        offer->nic.link_attr = &offer->link;
        offer->link.speed = UINT64_C(10000000000); /* whatever the rail really carries */
        offer->transmit = (struct fi_tx_attr){.size = provider->queue_size,
                                              .iov_limit = provider->is_tcp ? 4 : 1};
        offer->receive.size = provider->queue_size;
        offer->endpoint.max_msg_size = provider->longest_message;
        offer->domain.name = (char *)network_interface(rail);
        offer->fabric.prov_name = strdup(provider->name);
    }
    return 0;
}

uint32_t fi_version(void)
{
    return FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
}

const char *fi_strerror(int errnum)
{
    return strerror(errnum);
}

/* NOLINTEND(misc-unused-parameters) */
