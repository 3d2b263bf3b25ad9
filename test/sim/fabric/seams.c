/* All that the lane sees of its host apart from libfabric. The linker's --wrap sends its calls
 * here, so no real socket is opened. */
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "network.h"

/* The C library sets these signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(misc-unused-parameters) */

#define FIRST_SOCKET 1000

static struct fake_socket {
    bool is_open;
    bool is_stream;
    const struct endpoint *target;
    uint64_t answered_at;
} sockets[MOST_RANKS * MOST_RANKS * MOST_RAILS];

/* Each reading takes a moment, so that no interval is 0. */
uint64_t weft_clock_now(void)
{
    return job.now += 20;
}

WEFT_PRINTF(1) void __wrap_weft_log(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    world_judge_log(text);
}

void *__real_dlopen(const char *name, int flags);

/* provider.c makes this program a libfabric. */
void *__wrap_dlopen(const char *name, int flags)
{
    return __real_dlopen(NULL, flags);
}

int __wrap_getentropy(void *bytes, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        ((uint8_t *)bytes)[index] = (uint8_t)below(256);
    }
    return 0;
}

int __wrap_getifaddrs(struct ifaddrs **list)
{
    static struct ifaddrs interfaces[MOST_RAILS];
    static union {
        struct sockaddr any;
        struct sockaddr_in version4;
        struct sockaddr_in6 longest;
    } addresses[MOST_RAILS], mask;
    mask.version4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(0xffffff00)}};
    for (int rail = 0; rail < job.plan.rails; rail++) {
        addresses[rail].version4 = network_address(job.running->number, rail);
        interfaces[rail] = (struct ifaddrs){.ifa_name = (char *)network_interface(rail),
                                            .ifa_addr = &addresses[rail].any,
                                            .ifa_netmask = &mask.any};
        *list = &interfaces[rail];
        list = &interfaces[rail].ifa_next;
    }
    return 0;
}

void __wrap_freeifaddrs(struct ifaddrs *list)
{
}

static struct fake_socket *socket_of(int descriptor)
{
    size_t index = (size_t)descriptor - FIRST_SOCKET;
    REQUIRE(index < WEFT_COUNT_OF(sockets) && sockets[index].is_open, "a socket that is not open");
    return &sockets[index];
}

int __wrap_socket(int family, int type, int protocol)
{
    bool is_stream = (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM;
    if (job.now < job.shortage_until) {
        tallies.liveness_checks_without_a_socket += is_stream;
        errno = EMFILE;
        return -1;
    }
    size_t index = 0;
    while (sockets[index].is_open) {
        REQUIRE(++index < WEFT_COUNT_OF(sockets), "more sockets than paths");
    }
    sockets[index] = (struct fake_socket){.is_open = true, .is_stream = is_stream};
    job.open_objects++;
    return FIRST_SOCKET + (int)index;
}

int __wrap_close(int descriptor)
{
    socket_of(descriptor)->is_open = false;
    job.open_objects--;
    return 0;
}

int __wrap_bind(int descriptor, const struct sockaddr *address, socklen_t length)
{
    return 0;
}

/* A datagram socket looks up a route. A stream checks that a peer is alive, and the peer's kernel
 * answers it whatever the peer is doing. */
int __wrap_connect(int descriptor, const struct sockaddr *address, socklen_t length)
{
    struct fake_socket *fake = socket_of(descriptor);
    fake->target = network_find(address);
    if (!fake->is_stream) {
        return 0;
    }
    job_trace("checks rank %d on rail %d", fake->target->rank, fake->target->rail);
    uint64_t arrival = network_arrival(fake->target);
    fake->answered_at = arrival == NEVER ? NEVER : arrival + (arrival - job.now);
    errno = EINPROGRESS;
    return -1;
}

int __wrap_getsockname(int descriptor, struct sockaddr *address, socklen_t *length)
{
    struct sockaddr_in source =
        network_address(job.running->number, socket_of(descriptor)->target->rail);
    *length = sizeof(source);
    memcpy(address, &source, sizeof(source));
    return 0;
}

int __wrap_poll(struct pollfd *descriptors, nfds_t count, int timeout)
{
    REQUIRE(count == 1 && timeout == 0, "the lane blocks in poll");
    descriptors->revents = job.now >= socket_of(descriptors->fd)->answered_at ? POLLOUT : 0;
    return descriptors->revents != 0;
}

int __wrap_getsockopt(int descriptor, int level, int option, void *value, socklen_t *length)
{
    if (level == IPPROTO_TCP && option == TCP_CONGESTION) {
        snprintf(value, *length, "%s", job.plan.has_bbr ? "bbr" : "cubic");
        return 0;
    }
    REQUIRE(level == SOL_SOCKET && option == SO_ERROR, "an unknown socket option");
    bool is_listening = socket_of(descriptor)->target->is_open;
    tallies.liveness_checks_answered += is_listening;
    *(int *)value = is_listening ? 0 : ECONNREFUSED;
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
