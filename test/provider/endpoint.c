/* Opening, binding and closing endpoints and completion queues. */
#include <inttypes.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>

#include "strict.h"

static struct {
    struct fi_ops queue_common;
    struct fi_ops_cq queue;
    struct fi_ops endpoint_common;
    struct fi_ops_ep endpoint;
    struct fi_ops_cm naming;
    struct fi_ops_msg messages;
    struct fi_ops_tagged tagged;
} calls;

static int close_queue(struct fid *fid)
{
    struct strict_queue *queue = (struct strict_queue *)fid;
    STRICT_REQUIRE(fi_close(&queue->real->fid) == 0, "a queue was closed before its endpoint");
    free(queue);
    return 0;
}

static int close_endpoint(struct fid *fid)
{
    struct strict_endpoint *endpoint = (struct strict_endpoint *)fid;
    int result = fi_close(&endpoint->real->fid);
    strict_drop_operations(endpoint);
    fprintf(stderr,
            "strict provider: %" PRIu64 " sends, %" PRIu64 " refusals, %" PRIu64
            " overtakes, %" PRIu64 " errors\n",
            endpoint->sends, endpoint->refusals, endpoint->overtakes, endpoint->errors);
    free(endpoint);
    return result;
}

static int bind_endpoint(struct fid *fid, struct fid *other, uint64_t flags)
{
    struct strict_endpoint *endpoint = (struct strict_endpoint *)fid;
    if (other->fclass == FI_CLASS_CQ) {
        struct strict_queue *queue = (struct strict_queue *)other;
        STRICT_REQUIRE(flags == (FI_TRANSMIT | FI_RECV) && queue->endpoint == NULL,
                       "test/provider needs one queue for both directions of one endpoint");
        queue->endpoint = endpoint;
        other = &queue->real->fid;
    }
    return fi_ep_bind(endpoint->real, other, flags);
}

static int control_endpoint(struct fid *fid, int command, void *argument)
{
    return fi_control(&((struct strict_endpoint *)fid)->real->fid, command, argument);
}

static int name_endpoint(struct fid *fid, void *address, size_t *length)
{
    return fi_getname(&((struct strict_endpoint *)fid)->real->fid, address, length);
}

__attribute__((constructor)) static void fill_calls(void)
{
    strict_forbid_all(&calls.queue_common, sizeof(calls.queue_common));
    strict_forbid_all(&calls.queue, sizeof(calls.queue));
    strict_forbid_all(&calls.endpoint_common, sizeof(calls.endpoint_common));
    strict_forbid_all(&calls.endpoint, sizeof(calls.endpoint));
    strict_forbid_all(&calls.naming, sizeof(calls.naming));
    strict_forbid_all(&calls.messages, sizeof(calls.messages));
    strict_forbid_all(&calls.tagged, sizeof(calls.tagged));
    calls.queue_common.close = close_queue;
    calls.endpoint_common.close = close_endpoint;
    calls.endpoint_common.bind = bind_endpoint;
    calls.endpoint_common.control = control_endpoint;
    calls.naming.getname = name_endpoint;
    strict_set_transfer_calls(&calls.messages, &calls.tagged, &calls.queue);
}

int strict_open_queue(struct fid_domain *face, struct fi_cq_attr *attributes,
                      struct fid_cq **result, void *context)
{
    struct strict_domain *domain = (struct strict_domain *)face;
    struct fid_cq *real = NULL;
    if (attributes->wait_obj != FI_WAIT_NONE || attributes->format != FI_CQ_FORMAT_MSG) {
        return -FI_ENOSYS;
    }
    int status = fi_cq_open(domain->real, attributes, &real, NULL);
    if (status == 0) {
        struct strict_queue *queue = strict_allocate(sizeof(*queue));
        queue->face = (struct fid_cq){{FI_CLASS_CQ, context, &calls.queue_common}, &calls.queue};
        queue->real = real;
        queue->domain = domain;
        *result = &queue->face;
    }
    return status;
}

int strict_open_endpoint(struct fid_domain *face, struct fi_info *offer, struct fid_ep **result,
                         void *context)
{
    struct strict_domain *domain = (struct strict_domain *)face;
    struct fi_info *real_offer = strict_real_offer(offer);
    struct fid_ep *real = NULL;
    int status = fi_endpoint(domain->real, real_offer, &real, NULL);
    fi_freeinfo(real_offer);
    if (status != 0) {
        return status;
    }
    struct strict_endpoint *endpoint = strict_allocate(sizeof(*endpoint));
    endpoint->face = (struct fid_ep){.fid = {FI_CLASS_EP, context, &calls.endpoint_common},
                                     .ops = &calls.endpoint,
                                     .cm = &calls.naming,
                                     .msg = &calls.messages,
                                     .tagged = &calls.tagged};
    endpoint->real = real;
    endpoint->domain = domain;
    endpoint->max_message = strict_max_message();
    endpoint->good_sends = strict_setting("STRICT_GOOD_SENDS", UINT64_MAX);
    weft_list_init(&endpoint->unposted);
    weft_list_init(&endpoint->posted);
    weft_list_init(&endpoint->finished);
    *result = &endpoint->face;
    return 0;
}
