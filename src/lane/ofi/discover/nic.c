/* Filters and ranks NICs. No I/O. */
#include "lane/ofi/discover/nic.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lane/ofi/provider/names.h"
#include "weft/counters.h"

bool weft_ofi_check_interface_list(const char *list, const char *parameter,
                                   struct weft_error *error)
{
    char entry[WEFT_OFI_ENTRY_SIZE];
    while (weft_next_entry(&list, ",", entry, sizeof(entry))) {
        struct weft_ofi_ip range;
        bool is_address = strchr(entry, '/') != NULL || strstr(entry, "::") != NULL ||
                          entry[strspn(entry, "0123456789.")] == '\0';
        if (is_address && !weft_ofi_ip_parse(entry, &range)) {
            return weft_error_set(error,
                                  "%s has '%s', which is neither an interface's name nor a range. "
                                  "Write entries like eth0, 10.1.0.0/16 or fd00::/64.",
                                  parameter, entry);
        }
    }
    return true;
}

bool weft_ofi_nic_is_listed(const struct weft_ofi_nic *nic, const char *list)
{
    /* An RDMA device also goes by its own name: mlx5_0 as well as ib0. */
    const char *domain = nic->info != NULL ? nic->info->domain_attr->name : NULL;
    char entry[WEFT_OFI_ENTRY_SIZE];
    while (weft_next_entry(&list, ",", entry, sizeof(entry))) {
        struct weft_ofi_ip range;
        if (weft_ofi_ip_parse(entry, &range)
                ? weft_ofi_ip_contains(&range, &nic->ip)
                : fnmatch(entry, nic->entry.interface, FNM_CASEFOLD) == 0 ||
                      (domain != NULL && fnmatch(entry, domain, FNM_CASEFOLD) == 0)) {
            return true;
        }
    }
    return false;
}

static const char *find_objection(const struct weft_ofi_nic *nic,
                                  const struct weft_settings *settings)
{
    if (nic->provider_position < 0) {
        return "not in mtl_weft_provider_include";
    }
    if (weft_ofi_provider_position(settings->provider_exclude, nic->entry.provider) >= 0) {
        return "in mtl_weft_provider_exclude";
    }
    if (nic->profile->traits->is_within_host) {
        /* If the user has listed interfaces, falling back to this would hide a mistake there. */
        bool has_list =
            settings->interface_include[0] != '\0' || settings->interface_exclude[0] != '\0';
        return has_list && settings->provider_include[0] == '\0' ? "it uses no interface" : NULL;
    }
    if (settings->interface_include[0] != '\0' &&
        !weft_ofi_nic_is_listed(nic, settings->interface_include)) {
        return "not in mtl_weft_interface_include";
    }
    if (weft_ofi_nic_is_listed(nic, settings->interface_exclude)) {
        return "in mtl_weft_interface_exclude";
    }
    return weft_ofi_ip_is_scoped(&nic->ip) ? "a link-local address" : NULL;
}

static bool is_candidate(const struct weft_ofi_nic *nic)
{
    return nic->entry.verdict[0] == '\0';
}

static bool compete(const struct weft_ofi_nic *first, const struct weft_ofi_nic *second)
{
    return is_candidate(first) && is_candidate(second) &&
           strcmp(first->entry.provider, second->entry.provider) == 0;
}

static void reject(struct weft_ofi_nic *nic, const char *reason)
{
    snprintf(nic->entry.verdict, sizeof(nic->entry.verdict), "%s", reason);
}

/* IPv4 leads, and then the address that was listed first. */
static bool is_better_address(const struct weft_ofi_nic *first, const struct weft_ofi_nic *second)
{
    return strcmp(first->entry.interface, second->entry.interface) == 0 &&
           (first->ip.version != second->ip.version ? first->ip.version < second->ip.version
                                                    : first < second);
}

static void weigh_against(struct weft_ofi_nic *nic, const struct weft_ofi_nic *rival, bool is_named)
{
    nic->is_alias |= is_better_address(rival, nic);
    if (is_named) {
        return;
    }
    if (nic->kind == WEFT_OFI_NIC_LOOPBACK && (rival->kind < nic->kind || nic->is_alias)) {
        reject(nic, "loopback, and there is a better address");
    } else if (nic->kind == WEFT_OFI_NIC_DUMMY && rival->kind == WEFT_OFI_NIC_LINK) {
        reject(nic, "a dummy link, and there is a real one");
    }
}

void weft_ofi_nics_filter(struct weft_ofi_nic *nics, int count,
                          const struct weft_settings *settings)
{
    for (struct weft_ofi_nic *nic = nics; nic < nics + count; nic++) {
        if (settings->provider_include[0] != '\0') {
            nic->provider_position =
                weft_ofi_provider_position(settings->provider_include, nic->entry.provider);
        }
        const char *objection = find_objection(nic, settings);
        if (objection != NULL) {
            reject(nic, objection);
        }
    }
    for (struct weft_ofi_nic *nic = nics; nic < nics + count; nic++) {
        for (const struct weft_ofi_nic *rival = nics; rival < nics + count; rival++) {
            if (compete(nic, rival)) {
                weigh_against(nic, rival, settings->interface_include[0] != '\0');
            }
        }
    }
}

static int compare(uint64_t first, uint64_t second)
{
    return (first > second) - (first < second);
}

static int first_difference(const int *orders, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (orders[index] != 0) {
            return orders[index];
        }
    }
    return 0;
}

/* Speed comes before closeness: a far 100 Gbit/s NIC beats a near management port. */
static int compare_merit(const struct weft_ofi_nic *first, const struct weft_ofi_nic *second)
{
    const int orders[] = {
        compare((unsigned)first->provider_position, (unsigned)second->provider_position),
        weft_ofi_profile_rank(first->profile) - weft_ofi_profile_rank(second->profile),
        strcmp(first->entry.provider, second->entry.provider),
        is_candidate(second) - is_candidate(first),
        first->is_alias - second->is_alias,
        compare(first->kind, second->kind),
        compare(second->entry.speed, first->entry.speed),
        compare(first->closeness, second->closeness),
    };
    return first_difference(orders, WEFT_COUNT_OF(orders));
}

static int compare_nics(const void *first_nic, const void *second_nic)
{
    const struct weft_ofi_nic *first = first_nic;
    const struct weft_ofi_nic *second = second_nic;
    const int orders[] = {
        compare_merit(first, second),
        strverscmp(first->entry.interface, second->entry.interface),
        strcmp(first->entry.address, second->entry.address),
    };
    return first_difference(orders, WEFT_COUNT_OF(orders));
}

static int compare_traffic(const void *first_nic, const void *second_nic)
{
    const struct weft_ofi_nic *first = first_nic;
    const struct weft_ofi_nic *second = second_nic;
    int order = compare(second->received, first->received);
    return order != 0 ? order : compare_nics(first, second);
}

static void move_to_front(struct weft_ofi_nic *nics, int index)
{
    struct weft_ofi_nic moved = nics[index];
    memmove(nics + 1, nics, (size_t)index * sizeof(*nics));
    nics[0] = moved;
}

/* With more equal NICs than rails, most are probably virtual, so those with the most traffic come
 * first. Otherwise the order is rotated by the rank, to spread a host's ranks over the NICs. */
static void arrange_equals(struct weft_ofi_nic *nics, int count, int local_rank)
{
    if (count > WEFT_MAX_RAILS) {
        qsort(nics, (size_t)count, sizeof(*nics), compare_traffic);
        return;
    }
    for (int turn = count - local_rank % count; turn % count != 0; turn--) {
        move_to_front(nics, count - 1);
    }
}

/* However it ranks, the first provider's busiest NIC gets a rail: it is surely connected. */
static void keep_busiest(struct weft_ofi_nic *nics, int count)
{
    const int last = WEFT_MAX_RAILS - 1;
    int busiest = 0;
    for (int index = 1; index < count && compete(&nics[0], &nics[index]); index++) {
        busiest = nics[index].received > nics[busiest].received ? index : busiest;
    }
    if (busiest > last) {
        move_to_front(nics + last, busiest - last);
    }
}

void weft_ofi_nics_rank(struct weft_ofi_nic *nics, int count, int local_rank)
{
    qsort(nics, (size_t)count, sizeof(*nics), compare_nics);
    for (int first = 0, equals = 1; first < count; first += equals) {
        equals = 1;
        while (first + equals < count && compare_merit(&nics[first], &nics[first + equals]) == 0) {
            equals++;
        }
        arrange_equals(nics + first, equals, local_rank);
    }
    int skipped = 0;
    while (skipped < count && !is_candidate(&nics[skipped])) {
        skipped++;
    }
    keep_busiest(nics + skipped, count - skipped);
}
