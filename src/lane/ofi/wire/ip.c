/* IP addresses with their subnets. */
#include "lane/ofi/wire/ip.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint8_t bits_of(const struct weft_ofi_ip *ip)
{
    return ip->version == 4 ? 32 : 128;
}

static int family_of(const struct weft_ofi_ip *ip)
{
    return ip->version == 4 ? AF_INET : AF_INET6;
}

struct weft_ofi_ip weft_ofi_ip_from_socket(const void *address, size_t length)
{
    union weft_ofi_socket_address copy = {0};
    struct weft_ofi_ip ip = {0};
    if (address != NULL) {
        memcpy(&copy, address, weft_min(length, sizeof(copy)));
    }
    if (copy.any.sa_family == AF_INET) {
        ip = (struct weft_ofi_ip){.version = 4, .prefix = 32};
        memcpy(ip.bytes, &copy.version4.sin_addr, sizeof(copy.version4.sin_addr));
    } else if (copy.any.sa_family == AF_INET6) {
        ip = (struct weft_ofi_ip){.version = 6, .prefix = 128};
        memcpy(ip.bytes, &copy.version6.sin6_addr, sizeof(copy.version6.sin6_addr));
    }
    return ip;
}

socklen_t weft_ofi_ip_to_socket(const struct weft_ofi_ip *ip,
                                union weft_ofi_socket_address *address)
{
    memset(address, 0, sizeof(*address));
    address->any.sa_family = (sa_family_t)family_of(ip);
    if (ip->version == 4) {
        memcpy(&address->version4.sin_addr, ip->bytes, sizeof(address->version4.sin_addr));
        return sizeof(address->version4);
    }
    memcpy(&address->version6.sin6_addr, ip->bytes, sizeof(address->version6.sin6_addr));
    return sizeof(address->version6);
}

bool weft_ofi_ip_parse(const char *text, struct weft_ofi_ip *ip)
{
    char address[INET6_ADDRSTRLEN];
    const char *slash = strchrnul(text, '/');
    if (slash - text >= (ptrdiff_t)sizeof(address)) {
        return false;
    }
    snprintf(address, sizeof(address), "%.*s", (int)(slash - text), text);
    *ip = (struct weft_ofi_ip){.version = strchr(address, ':') != NULL ? 6 : 4};
    ip->prefix = bits_of(ip);
    if (*slash == '/') {
        char *end = NULL;
        unsigned long prefix = strtoul(slash + 1, &end, 10);
        if (!isdigit((unsigned char)slash[1]) || *end != '\0' || prefix > bits_of(ip)) {
            return false;
        }
        ip->prefix = (uint8_t)prefix;
    }
    return inet_pton(family_of(ip), address, ip->bytes) == 1;
}

const char *weft_ofi_ip_format(const struct weft_ofi_ip *ip, char text[WEFT_OFI_IP_TEXT_SIZE])
{
    text[0] = '\0';
    if (ip->version != 0 && inet_ntop(family_of(ip), ip->bytes, text, INET6_ADDRSTRLEN) != NULL) {
        size_t length = strlen(text);
        snprintf(text + length, WEFT_OFI_IP_TEXT_SIZE - length, "/%u", ip->prefix);
    }
    return text;
}

bool weft_ofi_ip_is_valid(const struct weft_ofi_ip *ip)
{
    return (ip->version == 0 || ip->version == 4 || ip->version == 6) && ip->prefix <= bits_of(ip);
}

bool weft_ofi_ip_equals(const struct weft_ofi_ip *first, const struct weft_ofi_ip *second)
{
    return first->version != 0 && first->version == second->version &&
           memcmp(first->bytes, second->bytes, bits_of(first) / 8) == 0;
}

bool weft_ofi_ip_contains(const struct weft_ofi_ip *subnet, const struct weft_ofi_ip *ip)
{
    size_t whole = subnet->prefix / 8;
    int rest = subnet->prefix % 8;
    return subnet->version != 0 && subnet->version == ip->version &&
           memcmp(subnet->bytes, ip->bytes, whole) == 0 &&
           (rest == 0 || (subnet->bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) == 0);
}

bool weft_ofi_ip_is_loopback(const struct weft_ofi_ip *ip)
{
    static const struct weft_ofi_ip version4 = {4, 8, {127}};
    static const struct weft_ofi_ip version6 = {6, 128, {[15] = 1}};
    return weft_ofi_ip_contains(&version4, ip) || weft_ofi_ip_contains(&version6, ip);
}

bool weft_ofi_ip_is_scoped(const struct weft_ofi_ip *ip)
{
    static const struct weft_ofi_ip link_local = {6, 10, {0xfe, 0x80}};
    return weft_ofi_ip_contains(&link_local, ip);
}

bool weft_ofi_ip_route(const struct weft_ofi_ip *destination, struct weft_ofi_ip *source)
{
    *source = (struct weft_ofi_ip){0};
    int descriptor = socket(family_of(destination), SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return true; /* not known: the attempt to connect will tell, and name the cause */
    }
    union weft_ofi_socket_address address;
    socklen_t length = weft_ofi_ip_to_socket(destination, &address);
    bool found = connect(descriptor, &address.any, length) == 0 &&
                 getsockname(descriptor, &address.any, &length) == 0;
    close(descriptor);
    if (found) {
        *source = weft_ofi_ip_from_socket(&address, length);
    }
    return found;
}
