/* A stand-in for libfabric.so.1 with one provider, "strict". It carries its traffic over the real
 * library's TCP provider, but is as demanding as the hardest RDMA providers together:
 *
 *   - it needs FI_CONTEXT2, and writes to the context;
 *   - every buffer must be registered, and the registration bound to the endpoint and enabled;
 *   - it injects 16 bytes, has one iov, short queues and a small largest message;
 *   - it reads a send's buffer late, and reorders both sends and completions;
 *   - it often says -FI_EAGAIN, and reports errors for messages from nobody.
 *
 * A caller that breaks a rule of libfabric's is stopped with "strict provider: violation: ...".
 *
 *   STRICT_LIBRARY      the real library's path
 *   STRICT_MAX_MESSAGE  in bytes; 4096 if unset
 *   STRICT_GOOD_SENDS   after this many, every send is lost and ends in an error entry
 *   STRICT_SEED         for its random choices; the timing of processes is not replayed */
#ifndef WEFT_TEST_STRICT_H
#define WEFT_TEST_STRICT_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdatomic.h>

#include "weft/list.h"

enum {
    STRICT_INJECT_SIZE = 16,
    STRICT_SEND_QUEUE = 24,
    STRICT_RECEIVE_QUEUE = 32
};

struct strict_domain {
    struct fid_domain face;
    struct fid_domain *real;
    atomic_flag entered;
    uint64_t random;
    int open_regions;
};

struct strict_region {
    struct fid_mr face;
    struct strict_domain *domain;
    const char *base;
    size_t length;
    uint64_t access;
    struct fid *endpoint;
    bool enabled;
    int operations; /* that use it now */
};

struct strict_queue {
    struct fid_cq face;
    struct fid_cq *real;
    struct strict_domain *domain;
    struct strict_endpoint *endpoint;
    bool error_is_next;
    struct fi_cq_err_entry error;
};

struct strict_endpoint {
    struct fid_ep face;
    struct fid_ep *real;
    struct strict_domain *domain;
    /* An operation goes through these in turn. */
    struct weft_list unposted;
    struct weft_list posted;
    struct weft_list finished;
    int open_sends;
    int open_receives;
    size_t max_message;
    uint64_t good_sends;
    /* Printed on closing, to show what the caller has been through. */
    uint64_t sends;
    uint64_t refusals;
    uint64_t overtakes;
    uint64_t errors;
};

/* library.c */
_Noreturn void strict_violation(const char *rule);
#define STRICT_REQUIRE(condition, rule) ((condition) ? (void)0 : strict_violation(rule))
uint64_t strict_setting(const char *name, uint64_t otherwise);
size_t strict_max_message(void);
void *strict_allocate(size_t size);
/* Makes each call of an operations table, which begins with its size, a violation. */
void strict_forbid_all(void *operations, size_t size);
/* The real provider's offer behind one of ours. Free it with fi_freeinfo. */
struct fi_info *strict_real_offer(const struct fi_info *offer);

/* domain.c */
int strict_open_domain(struct fid_fabric *real_fabric, struct fi_info *offer,
                       struct fid_domain **result);
/* Around each call: FI_THREAD_DOMAIN leaves the locking to the caller. */
void strict_enter(struct strict_domain *domain);
void strict_leave(struct strict_domain *domain);

/* endpoint.c */
int strict_open_queue(struct fid_domain *face, struct fi_cq_attr *attributes,
                      struct fid_cq **result, void *context);
int strict_open_endpoint(struct fid_domain *face, struct fi_info *offer, struct fid_ep **result,
                         void *context);

/* transfer.c */
void strict_set_transfer_calls(struct fi_ops_msg *messages, struct fi_ops_tagged *tagged,
                               struct fi_ops_cq *queue);
void strict_drop_operations(struct strict_endpoint *endpoint);

#endif
