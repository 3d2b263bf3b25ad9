/* The table of providers, best first. */
#include "lane/ofi/provider.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lane/ofi/names.h"

/* What fills two of the kernel's 64 KiB segments, at an MTU of 1500 or 9000. */
#define STREAM_FRAME (122 * WEFT_KIB)
#define RXM_FRAME (16 * WEFT_KIB)
#define SMALL_FRAME (8 * WEFT_KIB)
#define LONGEST_CHUNK (8 * WEFT_MIB)
/* Past this, one more write no longer counts. */

static const struct weft_ofi_provider providers[] = {
    {"cxi", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 128, 2000},
    {"efa", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_QUEUE, SMALL_FRAME, 128, 15000},
    {"psm2", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 128, 1500},
    {"opx", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 128, 1500},
    {"verbs;ofi_rxm", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 128, 1500},
    {"net", WEFT_OFI_TCP, WEFT_OFI_WAIT_SET, STREAM_FRAME, 16, 5500},
    {"tcp", WEFT_OFI_TCP, WEFT_OFI_WAIT_QUEUE, STREAM_FRAME, 16, 5500},
    {"tcp;ofi_rxm", WEFT_OFI_TCP, WEFT_OFI_WAIT_QUEUE, RXM_FRAME, 64, 7000},
    {"net;ofi_rxm", WEFT_OFI_TCP, WEFT_OFI_WAIT_NONE, RXM_FRAME, 64, 7000},
    /* Any other. psm3 is among them, since it also offers itself on plain Ethernet. */
    {"", WEFT_OFI_HARDWARE, WEFT_OFI_WAIT_NONE, SMALL_FRAME, 64, 5500},
    {"sockets", WEFT_OFI_TCP, WEFT_OFI_WAIT_NONE, STREAM_FRAME, 16, 20000},
    {"udp;ofi_rxd", WEFT_OFI_UDP, WEFT_OFI_WAIT_NONE, RXM_FRAME, 64, 10000},
    {"shm", WEFT_OFI_MEMORY, WEFT_OFI_WAIT_NONE, 4 * WEFT_KIB, 128, 1000},
    {"sm2", WEFT_OFI_MEMORY, WEFT_OFI_WAIT_NONE, 2 * WEFT_KIB, 128, 1000},
};

const struct weft_ofi_provider *weft_ofi_provider_find(const char *name)
{
    const struct weft_ofi_provider *other = NULL;
    for (size_t index = 0; index < WEFT_COUNT_OF(providers); index++) {
        if (strcasecmp(providers[index].name, name) == 0) {
            return &providers[index];
        }
        if (providers[index].name[0] == '\0') {
            other = &providers[index];
        }
    }
    return other;
}

static bool kernel_paces_tcp(void)
{
    char algorithm[16] = "";
    socklen_t length = sizeof(algorithm) - 1;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor >= 0) {
        getsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, algorithm, &length);
        close(descriptor);
    }
    return strstr(algorithm, "bbr") != NULL;
}

/* Each write costs TCP a round of acknowledgements, so long ones are a quarter quicker. But under
 * BBR they queue in the socket and set off its pacing timers, which halves a fast link's rate. */
size_t weft_ofi_provider_chunk_size(const struct weft_ofi_provider *provider)
{
    return provider->frame_size == STREAM_FRAME && kernel_paces_tcp() ? STREAM_FRAME
                                                                      : LONGEST_CHUNK;
}

int weft_ofi_provider_rank(const struct weft_ofi_provider *provider)
{
    return (int)(provider - providers);
}

static const char *without_prefix(const char *layer)
{
    return strncasecmp(layer, "ofi_", 4) == 0 ? layer + 4 : layer;
}

static bool has_layer(const char *name, const char *wanted)
{
    char layer[WEFT_OFI_ENTRY_SIZE];
    while (weft_ofi_next_entry(&name, ';', layer)) {
        if (strcasecmp(without_prefix(layer), without_prefix(wanted)) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_named_by(const char *name, const char *entry)
{
    /* What libfabric 1.17 calls "net" has been "tcp" since. */
    if (strcasecmp(entry, "net") == 0 && strcmp(name, "tcp") == 0) {
        return true;
    }
    char layer[WEFT_OFI_ENTRY_SIZE];
    while (weft_ofi_next_entry(&entry, ';', layer)) {
        if (!has_layer(name, layer)) {
            return false;
        }
    }
    return true;
}

int weft_ofi_provider_position(const char *list, const char *name)
{
    char entry[WEFT_OFI_ENTRY_SIZE];
    for (int position = 0; weft_ofi_next_entry(&list, ',', entry); position++) {
        if (is_named_by(name, entry)) {
            return position;
        }
    }
    return -1;
}
