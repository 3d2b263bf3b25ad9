/* Sizes that suit the kernel's TCP. */
#include "lane/ofi/tcp/segments.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#define SEGMENT_SIZE (64 * WEFT_KIB)

struct weft_ofi_segment_policy weft_ofi_tcp_segment_policy(size_t frame_size)
{
    /* Copying a shorter frame costs less than waiting for its send to complete. */
    if (frame_size < SEGMENT_SIZE) {
        return (struct weft_ofi_segment_policy){0};
    }
    return (struct weft_ofi_segment_policy){.least_cut = frame_size / 7,
                                            .least_zero_copy = frame_size / 2};
}

static bool uses_bbr(void)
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

/* Each write costs a round of acknowledgements, so long ones are usually quicker. But under BBR
 * they queue in the socket and set off its pacing timers. Without this limit, messages of 1-4 MiB
 * take 2.5 times as long under BBR. */
size_t weft_ofi_tcp_chunk_limit(void)
{
    return uses_bbr() ? WEFT_OFI_TCP_FRAME_SIZE : SIZE_MAX;
}
