/* The table of providers, best first. */
#include "lane/ofi/provider/profile.h"

#include <strings.h>

#include "lane/ofi/tcp/segments.h"

#define TCP_FRAME WEFT_OFI_TCP_FRAME_SIZE
#define RXM_FRAME (16 * WEFT_KIB)
#define SMALL_FRAME (8 * WEFT_KIB)
#define LONGEST_CHUNK (8 * WEFT_MIB)

static const struct weft_ofi_traits rdma = {.needs_fallback = true};
static const struct weft_ofi_traits tcp = {.refuses_only_to_connect = true,
                                           .has_tcp_port = true,
                                           .writes_to_tcp_socket = true,
                                           .is_fallback = true};
static const struct weft_ofi_traits rxm_over_tcp = {
    .refuses_only_to_connect = true, .has_tcp_port = true, .is_fallback = true};
static const struct weft_ofi_traits shared_memory = {.is_within_host = true};
static const struct weft_ofi_traits generic = {0};

static const struct weft_ofi_profile profiles[] = {
    {"cxi", &rdma, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 128, 2000},
    {"efa", &rdma, WEFT_OFI_WAIT_QUEUE, SMALL_FRAME, 128, 15000},
    {"psm2", &rdma, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 128, 1500},
    {"opx", &rdma, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 128, 1500},
    {"verbs;ofi_rxm", &rdma, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 128, 1500},
    {"net", &tcp, WEFT_OFI_WAIT_SET, TCP_FRAME, 16, 5500},
    {"tcp", &tcp, WEFT_OFI_WAIT_QUEUE, TCP_FRAME, 16, 5500},
    {"tcp;ofi_rxm", &rxm_over_tcp, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 64, 7000},
    {"net;ofi_rxm", &rxm_over_tcp, WEFT_OFI_WAIT_NONE, RXM_FRAME, 64, 7000},
    /* Any other. psm3 is among them, since it also offers itself on plain Ethernet. */
    {"", &generic, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 64, 5500},
    {"sockets", &tcp, WEFT_OFI_WAIT_NONE, TCP_FRAME, 16, 20000},
    {"udp;ofi_rxd", &generic, WEFT_OFI_WAIT_NONE, RXM_FRAME, 64, 10000},
    {"shm", &shared_memory, WEFT_OFI_WAIT_NONE, 4 * WEFT_KIB, 128, 1000},
    {"sm2", &shared_memory, WEFT_OFI_WAIT_NONE, 2 * WEFT_KIB, 128, 1000},
};

const struct weft_ofi_profile *weft_ofi_profile_find(const char *name)
{
    const struct weft_ofi_profile *other = NULL;
    for (size_t index = 0; index < WEFT_COUNT_OF(profiles); index++) {
        if (strcasecmp(profiles[index].name, name) == 0) {
            return &profiles[index];
        }
        if (profiles[index].name[0] == '\0') {
            other = &profiles[index];
        }
    }
    return other;
}

int weft_ofi_profile_rank(const struct weft_ofi_profile *profile)
{
    return (int)(profile - profiles);
}

size_t weft_ofi_profile_chunk_size(const struct weft_ofi_profile *profile)
{
    return profile->traits->writes_to_tcp_socket
               ? weft_min(weft_ofi_tcp_chunk_limit(), LONGEST_CHUNK)
               : LONGEST_CHUNK;
}
