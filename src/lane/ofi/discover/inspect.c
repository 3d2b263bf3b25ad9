/* What the kernel says about an interface: its subnet, its speed and what kind of thing it is. */
#include <ifaddrs.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/ofi/discover/nic.h"

#define PATH_SIZE 96

static uint64_t read_speed(const char *interface)
{
    char path[PATH_SIZE];
    char text[32] = "";
    snprintf(path, sizeof(path), "/sys/class/net/%s/speed", interface);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return 0;
    }
    long megabits = fgets(text, sizeof(text), file) != NULL ? strtol(text, NULL, 10) : 0;
    fclose(file);
    return megabits > 0 ? (uint64_t)megabits * 1000000 : 0;
}

static enum weft_ofi_nic_kind find_kind(const struct ifaddrs *interface, const char *device)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/sys/class/net/%s/bridge", device);
    unsigned flags = interface->ifa_flags;
    if ((flags & IFF_LOOPBACK) != 0) {
        return WEFT_OFI_NIC_LOOPBACK;
    }
    if ((flags & (IFF_NOARP | IFF_POINTOPOINT | IFF_MULTICAST)) == IFF_NOARP) {
        return WEFT_OFI_NIC_DUMMY;
    }
    return access(path, F_OK) == 0 ? WEFT_OFI_NIC_BRIDGE : WEFT_OFI_NIC_LINK;
}

static uint8_t count_prefix(const struct sockaddr *netmask)
{
    struct weft_ofi_ip mask =
        weft_ofi_ip_from_socket(netmask, sizeof(union weft_ofi_socket_address));
    int bits = 0;
    for (size_t index = 0; index < sizeof(mask.bytes); index++) {
        bits += __builtin_popcount(mask.bytes[index]);
    }
    return (uint8_t)bits;
}

static uint64_t count_received(const struct ifaddrs *interfaces, const char *device)
{
    for (const struct ifaddrs *item = interfaces; item != NULL; item = item->ifa_next) {
        if (item->ifa_data != NULL && strcmp(item->ifa_name, device) == 0) {
            return ((const struct rtnl_link_stats *)item->ifa_data)->rx_packets;
        }
    }
    return 0;
}

static void inspect(struct weft_ofi_nic *nic, const struct ifaddrs *interfaces)
{
    for (const struct ifaddrs *item = interfaces; item != NULL; item = item->ifa_next) {
        struct weft_ofi_ip ip =
            weft_ofi_ip_from_socket(item->ifa_addr, sizeof(union weft_ofi_socket_address));
        if (weft_ofi_ip_equals(&ip, &nic->ip)) {
            char device[IF_NAMESIZE]; /* "eth0" for the alias "eth0:1" */
            snprintf(device, sizeof(device), "%.*s", (int)strcspn(item->ifa_name, ":"),
                     item->ifa_name);
            snprintf(nic->entry.interface, sizeof(nic->entry.interface), "%s", device);
            nic->ip.prefix = count_prefix(item->ifa_netmask);
            nic->kind = find_kind(item, device);
            nic->received = count_received(interfaces, device);
            if (nic->entry.speed == 0) {
                nic->entry.speed = read_speed(device);
            }
            return;
        }
    }
}

void weft_ofi_nics_inspect(struct weft_ofi_nic *nics, int count)
{
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0) {
        interfaces = NULL;
    }
    for (int index = 0; index < count; index++) {
        struct weft_ofi_nic *nic = &nics[index];
        inspect(nic, interfaces);
        if (weft_ofi_ip_is_loopback(&nic->ip)) {
            nic->kind = WEFT_OFI_NIC_LOOPBACK;
        }
        weft_ofi_ip_format(&nic->ip, nic->entry.address);
    }
    freeifaddrs(interfaces);
}
