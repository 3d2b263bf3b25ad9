/* IP addresses with their subnets, of either family. */
#ifndef WEFT_OFI_IP_H
#define WEFT_OFI_IP_H

#include <netinet/in.h>

#include "weft/base.h"

#define WEFT_OFI_IP_TEXT_SIZE (INET6_ADDRSTRLEN + 4)

/* Part of the address. */
struct weft_ofi_ip {
    uint8_t version; /* 4, 6, or 0 for no address */
    uint8_t prefix;  /* bits of it that name the subnet */
    uint8_t bytes[16];
};

union weft_ofi_socket_address {
    struct sockaddr any;
    struct sockaddr_in version4;
    struct sockaddr_in6 version6;
};

/* Of version 0 unless `address` is an IPv4 or IPv6 socket address. The prefix is all of it. */
struct weft_ofi_ip weft_ofi_ip_from_socket(const void *address, size_t length);
/* Reads "10.1.0.0/16", "fd00::/8" or one address. */
bool weft_ofi_ip_parse(const char *text, struct weft_ofi_ip *ip);
/* Returns `text`. */
const char *weft_ofi_ip_format(const struct weft_ofi_ip *ip, char text[WEFT_OFI_IP_TEXT_SIZE]);

bool weft_ofi_ip_is_valid(const struct weft_ofi_ip *ip);
/* These are all false of version 0. */
bool weft_ofi_ip_equals(const struct weft_ofi_ip *first, const struct weft_ofi_ip *second);
bool weft_ofi_ip_contains(const struct weft_ofi_ip *subnet, const struct weft_ofi_ip *ip);
bool weft_ofi_ip_is_loopback(const struct weft_ofi_ip *ip);
/* An IPv6 address that means nothing without the number of a local interface. */
bool weft_ofi_ip_is_scoped(const struct weft_ofi_ip *ip);

/* Asks the kernel, sending nothing, which address it would reach `destination` from. False if it
 * has no route. */
bool weft_ofi_ip_route(const struct weft_ofi_ip *destination, struct weft_ofi_ip *source);
/* With port 0. Returns the length. */
socklen_t weft_ofi_ip_to_socket(const struct weft_ofi_ip *ip,
                                union weft_ofi_socket_address *address);

#endif
