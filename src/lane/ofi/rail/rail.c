/* Opens and closes the libfabric objects of a rail. */
#include "lane/ofi/rail/rail.h"

#include <rdma/fi_cm.h>

#include "lane/ofi/wire/frame.h"
#include "weft/lane.h"

/* libfabric 2 deprecates wait sets. Only 1.17's `net` gets one, having no other way to sleep. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define QUEUE_SIZE 2048
#define LEAST_FRAME_CAPACITY                                                                       \
    (sizeof(struct weft_ofi_frame) + WEFT_OFI_PACKET_OVERHEAD + WEFT_MIN_PACKET_LIMIT)

#define CLOSE(object)                                                                              \
    do {                                                                                           \
        if ((object) != NULL) {                                                                    \
            fi_close(&(object)->fid);                                                              \
            (object) = NULL;                                                                       \
        }                                                                                          \
    } while (0)

static bool succeeds(int result, const char *step, struct weft_error *error)
{
    return result == 0 || weft_error_set(error, "%s: %s", step, weft_libfabric.strerror(-result));
}

static bool open_sleeping_queue(struct weft_ofi_rail *rail, struct fi_cq_attr attributes)
{
    attributes.wait_obj = FI_WAIT_FD;
    if (rail->profile->waiting == WEFT_OFI_WAIT_SET) {
        struct fi_wait_attr wait = {.wait_obj = FI_WAIT_FD};
        if (fi_wait_open(rail->fabric, &wait, &rail->wait_set) != 0) {
            rail->wait_set = NULL;
            return false;
        }
        attributes.wait_obj = FI_WAIT_SET;
        attributes.wait_set = rail->wait_set;
    }
    if (fi_cq_open(rail->domain, &attributes, &rail->queue, NULL) != 0) {
        rail->queue = NULL;
        return false;
    }
    struct fid *owner = rail->wait_set != NULL ? &rail->wait_set->fid : &rail->queue->fid;
    if (fi_control(owner, FI_GETWAIT, &rail->descriptor) != 0) {
        rail->descriptor = -1;
    }
    return true;
}

static int open_queue(struct weft_ofi_rail *rail)
{
    struct fi_cq_attr attributes = {.size = QUEUE_SIZE, .format = FI_CQ_FORMAT_MSG};
    if (rail->profile->waiting != WEFT_OFI_WAIT_NONE && open_sleeping_queue(rail, attributes)) {
        return 0;
    }
    return fi_cq_open(rail->domain, &attributes, &rail->queue, NULL);
}

static bool open_objects(struct weft_ofi_rail *rail, struct fi_info *info, struct weft_error *error)
{
    struct fi_av_attr addresses = {.type = info->domain_attr->av_type};
    if (addresses.type == FI_AV_UNSPEC) {
        addresses.type = FI_AV_TABLE;
    }
    return succeeds(weft_libfabric.fabric(info->fabric_attr, &rail->fabric, NULL), "fi_fabric",
                    error) &&
           succeeds(fi_domain(rail->fabric, info, &rail->domain, NULL), "fi_domain", error) &&
           succeeds(open_queue(rail), "fi_cq_open", error) &&
           succeeds(fi_av_open(rail->domain, &addresses, &rail->addresses, NULL), "fi_av_open",
                    error) &&
           succeeds(fi_endpoint(rail->domain, info, &rail->endpoint, NULL), "fi_endpoint", error) &&
           succeeds(fi_ep_bind(rail->endpoint, &rail->queue->fid, FI_TRANSMIT | FI_RECV),
                    "fi_ep_bind", error) &&
           succeeds(fi_ep_bind(rail->endpoint, &rail->addresses->fid, 0), "fi_ep_bind", error) &&
           succeeds(fi_enable(rail->endpoint), "fi_enable", error);
}

static bool fill_address(struct weft_ofi_rail *rail, struct weft_ofi_rail_address *address,
                         struct weft_error *error)
{
    address->frame_capacity = (uint32_t)rail->frame_capacity;
    address->chunk_limit = (uint32_t)rail->chunk_limit;
    size_t length = sizeof(address->endpoint) - 1;
    return succeeds(fi_getname(&rail->endpoint->fid, address->endpoint, &length), "fi_getname",
                    error);
}

bool weft_ofi_rail_open(struct weft_ofi_rail *rail, struct fi_info *info,
                        const struct weft_ofi_profile *profile,
                        struct weft_ofi_rail_address *address, struct weft_error *error)
{
    *rail = (struct weft_ofi_rail){
        .profile = profile,
        .address = address,
        .frame_capacity = weft_min(profile->frame_size, info->ep_attr->max_msg_size),
        .chunk_limit = weft_min(weft_ofi_profile_chunk_size(profile), info->ep_attr->max_msg_size),
        .registers_buffers = (info->domain_attr->mr_mode & FI_MR_LOCAL) != 0,
        .binds_registrations = (info->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0,
        /* Half of the provider's room stays free for chunks. */
        .receive_count =
            (int)weft_max(weft_min(profile->receive_count, info->rx_attr->size / 2), 1),
        .descriptor = -1,
    };
    rail->can_send_zero_copy = info->tx_attr->iov_limit >= 2 && !rail->registers_buffers;
    rail->chunk_room = (int)weft_max(weft_min(info->rx_attr->size, QUEUE_SIZE / 2),
                                     (uint64_t)rail->receive_count + 1) -
                       rail->receive_count;
    weft_list_init(&rail->posted);
    weft_list_init(&rail->waiting_links);
    if (rail->frame_capacity < LEAST_FRAME_CAPACITY) {
        return weft_error_set(error, "its largest message is only %zu bytes", rail->chunk_limit);
    }
    if (open_objects(rail, info, error) && fill_address(rail, address, error)) {
        return true;
    }
    weft_ofi_rail_close(rail);
    return false;
}

void weft_ofi_rail_stop(struct weft_ofi_rail *rail)
{
    CLOSE(rail->endpoint);
}

void weft_ofi_rail_close(struct weft_ofi_rail *rail)
{
    CLOSE(rail->endpoint);
    CLOSE(rail->addresses);
    CLOSE(rail->queue);
    CLOSE(rail->wait_set);
    CLOSE(rail->domain);
    CLOSE(rail->fabric);
}

WEFT_OUT_OF_LINE int weft_ofi_rail_register(struct weft_ofi_rail *rail, void *base, size_t length,
                                            uint64_t access, struct fid_mr **registration)
{
    *registration = NULL;
    if (!rail->registers_buffers) {
        return 0;
    }
    struct fid_mr *region = NULL;
    int result =
        fi_mr_reg(rail->domain, base, length, access, 0, ++rail->last_key, 0, &region, NULL);
    if (result == 0 && rail->binds_registrations) {
        result = fi_mr_bind(region, &rail->endpoint->fid, 0);
        result = result != 0 ? result : fi_mr_enable(region);
        if (result != 0) {
            fi_close(&region->fid);
        }
    }
    *registration = result == 0 ? region : NULL;
    return result;
}

void weft_ofi_unregister(struct fid_mr *registration)
{
    CLOSE(registration);
}

bool weft_ofi_rail_arm(struct weft_ofi_rail *rail)
{
    if (rail->wait_set != NULL) {
        return fi_wait(rail->wait_set, 0) == -FI_ETIMEDOUT;
    }
    struct fid *queue = &rail->queue->fid;
    return fi_trywait(rail->fabric, &queue, 1) == 0;
}
