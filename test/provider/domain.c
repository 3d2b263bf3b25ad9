/* Domains and memory registrations. Address vectors are the real provider's own. */
#include <stdlib.h>

#include "strict.h"

void strict_enter(struct strict_domain *domain)
{
    STRICT_REQUIRE(!atomic_flag_test_and_set(&domain->entered), "two threads are in one domain");
}

void strict_leave(struct strict_domain *domain)
{
    atomic_flag_clear(&domain->entered);
}

static int close_region(struct fid *fid)
{
    struct strict_region *region = (struct strict_region *)fid;
    STRICT_REQUIRE(region->operations == 0, "a registration was closed while in use");
    region->domain->open_regions--;
    free(region);
    return 0;
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    struct strict_region *region = (struct strict_region *)fid;
    STRICT_REQUIRE(endpoint->fclass == FI_CLASS_EP && flags == 0 && !region->enabled,
                   "a registration is bound to an endpoint, before it is enabled");
    region->endpoint = endpoint;
    return 0;
}

static int enable_region(struct fid *fid, int command, void *argument)
{
    (void)argument;
    struct strict_region *region = (struct strict_region *)fid;
    STRICT_REQUIRE(command == FI_ENABLE && region->endpoint != NULL,
                   "a registration is enabled after it is bound");
    region->enabled = true;
    return 0;
}

static int register_memory(struct fid *fid, const void *base, size_t length, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    (void)key;
    static struct fi_ops common = {.size = sizeof(common),
                                   .close = close_region,
                                   .bind = bind_region,
                                   .control = enable_region};
    STRICT_REQUIRE(base != NULL && length > 0 && offset == 0 && flags == 0,
                   "a registration is of some bytes, with no offset");
    struct strict_region *region = strict_allocate(sizeof(*region));
    *region = (struct strict_region){.face = {{FI_CLASS_MR, context, &common}, region, 0},
                                     .domain = (struct strict_domain *)fid,
                                     .base = base,
                                     .length = length,
                                     .access = access};
    region->domain->open_regions++;
    *result = &region->face;
    return 0;
}

static int open_addresses(struct fid_domain *face, struct fi_av_attr *attributes,
                          struct fid_av **result, void *context)
{
    return fi_av_open(((struct strict_domain *)face)->real, attributes, result, context);
}

static int close_domain(struct fid *fid)
{
    struct strict_domain *domain = (struct strict_domain *)fid;
    STRICT_REQUIRE(domain->open_regions == 0, "a domain was closed before its registrations");
    STRICT_REQUIRE(fi_close(&domain->real->fid) == 0, "a domain was closed while in use");
    free(domain);
    return 0;
}

static struct fid_domain domain_face(void)
{
    static struct fi_ops common;
    static struct fi_ops_domain calls;
    static struct fi_ops_mr memory_calls;
    strict_forbid_all(&common, sizeof(common));
    strict_forbid_all(&calls, sizeof(calls));
    strict_forbid_all(&memory_calls, sizeof(memory_calls));
    common.close = close_domain;
    calls.av_open = open_addresses;
    calls.cq_open = strict_open_queue;
    calls.endpoint = strict_open_endpoint;
    memory_calls.reg = register_memory;
    return (struct fid_domain){{FI_CLASS_DOMAIN, NULL, &common}, &calls, &memory_calls};
}

int strict_open_domain(struct fid_fabric *real_fabric, struct fi_info *offer,
                       struct fid_domain **result)
{
    struct fi_info *real_offer = strict_real_offer(offer);
    struct fid_domain *real = NULL;
    int status = fi_domain(real_fabric, real_offer, &real, NULL);
    fi_freeinfo(real_offer);
    if (status == 0) {
        struct strict_domain *domain = strict_allocate(sizeof(*domain));
        domain->face = domain_face();
        domain->real = real;
        domain->random =
            strict_setting("STRICT_SEED", 1) << 16 | strict_setting("OMPI_COMM_WORLD_RANK", 0);
        *result = &domain->face;
    }
    return status;
}
