/* The library's entry points, the offer that it makes, and its fabric. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "strict.h"

#define MR_MODE (FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_PROV_KEY | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR)
#define REAL(name) ((__typeof__(name) *)real_symbol(#name))

struct strict_fabric {
    struct fid_fabric face;
    struct fid_fabric *real;
};

/* One of the real provider's offers: what ours change is the same in all of them. */
static struct fi_info *model;

void strict_violation(const char *rule)
{
    fprintf(stderr, "strict provider: violation: %s\n", rule);
    abort();
}

uint64_t strict_setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 0) : otherwise;
}

size_t strict_max_message(void)
{
    return strict_setting("STRICT_MAX_MESSAGE", 4 * WEFT_KIB);
}

void *strict_allocate(size_t size)
{
    void *memory = calloc(1, size);
    STRICT_REQUIRE(memory != NULL, "no memory is left");
    return memory;
}

static void forbidden(void)
{
    strict_violation("a call that test/provider does not have yet");
}

void strict_forbid_all(void *operations, size_t size)
{
    void (*call)(void) = forbidden;
    memcpy(operations, &size, sizeof(size));
    for (size_t offset = sizeof(size); offset < size; offset += sizeof(call)) {
        memcpy((char *)operations + offset, &call, sizeof(call));
    }
}

static void *real_symbol(const char *name)
{
    const char *path = getenv("STRICT_LIBRARY");
    void *library = path != NULL ? dlopen(path, RTLD_LAZY) : NULL;
    STRICT_REQUIRE(library != NULL, "STRICT_LIBRARY must name the real libfabric.so.1");
    return dlsym(library, name);
}

uint32_t fi_version(void)
{
    return REAL(fi_version)();
}

const char *fi_strerror(int errnum)
{
    return REAL(fi_strerror)(errnum);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

static void set_name(struct fi_fabric_attr *fabric, const char *name)
{
    free(fabric->prov_name);
    fabric->prov_name = strdup(name);
}

static void make_strict(struct fi_info *offer)
{
    set_name(offer->fabric_attr, "strict");
    offer->mode = offer->tx_attr->mode = offer->rx_attr->mode = FI_CONTEXT2;
    offer->domain_attr->mr_mode = MR_MODE;
    offer->ep_attr->max_msg_size = strict_max_message();
    offer->tx_attr->inject_size = STRICT_INJECT_SIZE;
    offer->tx_attr->size = STRICT_SEND_QUEUE;
    offer->rx_attr->size = STRICT_RECEIVE_QUEUE;
    offer->tx_attr->iov_limit = offer->rx_attr->iov_limit = 1;
    offer->tx_attr->msg_order = offer->rx_attr->msg_order = 0;
}

struct fi_info *strict_real_offer(const struct fi_info *offer)
{
    struct fi_info *real = fi_dupinfo(offer);
    set_name(real->fabric_attr, model->fabric_attr->prov_name);
    real->mode = model->mode;
    real->domain_attr->mr_mode = model->domain_attr->mr_mode;
    real->ep_attr->max_msg_size = model->ep_attr->max_msg_size;
    *real->tx_attr = *model->tx_attr;
    *real->rx_attr = *model->rx_attr;
    return real;
}

static bool can_serve(const struct fi_info *hints)
{
    return hints != NULL && (hints->mode & FI_CONTEXT2) != 0 &&
           (hints->domain_attr->mr_mode & MR_MODE) == MR_MODE && hints->tx_attr->msg_order == 0 &&
           (hints->caps & ~(FI_MSG | FI_TAGGED)) == 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    *info = NULL;
    if (!can_serve(hints) || REAL(fi_getinfo)(version, node, service, flags, hints, info) != 0) {
        return -FI_ENODATA;
    }
    const char *tcp = fi_version() < FI_VERSION(1, 18) ? "net" : "tcp";
    for (struct fi_info **place = info; *place != NULL;) {
        struct fi_info *offer = *place;
        if (strcmp(offer->fabric_attr->prov_name, tcp) == 0) {
            model = model != NULL ? model : fi_dupinfo(offer);
            make_strict(offer);
            place = &offer->next;
        } else {
            *place = offer->next;
            offer->next = NULL;
            fi_freeinfo(offer);
        }
    }
    return *info != NULL ? 0 : -FI_ENODATA;
}

static int close_fabric(struct fid *fid)
{
    struct strict_fabric *fabric = (struct strict_fabric *)fid;
    STRICT_REQUIRE(fi_close(&fabric->real->fid) == 0, "a fabric was closed while in use");
    free(fabric);
    return 0;
}

static int open_domain(struct fid_fabric *face, struct fi_info *offer, struct fid_domain **result,
                       void *context)
{
    (void)context;
    return strict_open_domain(((struct strict_fabric *)face)->real, offer, result);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    static struct fi_ops common;
    static struct fi_ops_fabric calls;
    strict_forbid_all(&common, sizeof(common));
    strict_forbid_all(&calls, sizeof(calls));
    common.close = close_fabric;
    calls.domain = open_domain;
    struct fi_fabric_attr real_attributes = *attr;
    real_attributes.prov_name = model->fabric_attr->prov_name;
    struct fid_fabric *real = NULL;
    int result = REAL(fi_fabric)(&real_attributes, &real, context);
    if (result == 0) {
        struct strict_fabric *opened = strict_allocate(sizeof(*opened));
        *opened = (struct strict_fabric){{.fid = {FI_CLASS_FABRIC, context, &common},
                                          .ops = &calls,
                                          .api_version = real->api_version},
                                         real};
        *fabric = &opened->face;
    }
    return result;
}
