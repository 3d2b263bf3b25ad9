/* Rails in one subnet are paired first, one to one, in an order that both ends work out alike. What
 * is left is paired as the kernel would route it. These are only guesses: a path carries nothing
 * until the peer has answered on it. */
#include "lane/ofi/link/pairing.h"

#include <string.h>

#include "lane/ofi/provider/names.h"

typedef bool pair_test(const struct weft_ofi_pairing *pairing, int local, int remote);

static const struct weft_ofi_ip *local_ip(const struct weft_ofi_pairing *pairing, int rail)
{
    return &pairing->local->rails[rail].ip;
}

static const struct weft_ofi_ip *remote_ip(const struct weft_ofi_pairing *pairing, int rail)
{
    return &pairing->remote->rails[rail].ip;
}

static bool has_address(const struct weft_ofi_address *address, const struct weft_ofi_ip *ip)
{
    for (uint32_t index = 0; index < address->rail_count; index++) {
        if (weft_ofi_ip_equals(&address->rails[index].ip, ip)) {
            return true;
        }
    }
    return false;
}

bool weft_ofi_rails_are_compatible(const struct weft_ofi_rail_address *here,
                                   const struct weft_ofi_rail_address *there)
{
    return strcmp(here->provider, there->provider) == 0 && here->ip.version == there->ip.version;
}

static bool are_compatible(const struct weft_ofi_pairing *pairing, int local, int remote)
{
    return weft_ofi_rails_are_compatible(&pairing->local->rails[local],
                                         &pairing->remote->rails[remote]);
}

static bool are_one_interface(const struct weft_ofi_pairing *pairing, int local, int remote)
{
    return are_compatible(pairing, local, remote) &&
           (local_ip(pairing, local)->version == 0 ||
            weft_ofi_ip_equals(local_ip(pairing, local), remote_ip(pairing, remote)));
}

/* An address that both hosts have, as docker0's, leads each back to itself. */
static bool may_cross_hosts(const struct weft_ofi_pairing *pairing, int local, int remote)
{
    return are_compatible(pairing, local, remote) && !pairing->local->rails[local].is_local_only &&
           !pairing->remote->rails[remote].is_local_only &&
           !has_address(pairing->remote, local_ip(pairing, local)) &&
           !has_address(pairing->local, remote_ip(pairing, remote));
}

/* One path for each NIC, however many addresses and providers it has. */
static bool is_taken(const struct weft_ofi_pairing *pairing, int local, int remote)
{
    const struct weft_ofi_rail_address *here = pairing->local->rails;
    const struct weft_ofi_rail_address *there = pairing->remote->rails;
    for (int index = 0; index < pairing->count; index++) {
        struct weft_ofi_pair pair = pairing->pairs[index];
        if (strcmp(here[pair.local].interface, here[local].interface) == 0 ||
            strcmp(there[pair.remote].interface, there[remote].interface) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_remote(const struct weft_ofi_pairing *pairing, int remote)
{
    for (int index = 0; index < pairing->count; index++) {
        if (pairing->pairs[index].remote == remote) {
            return true;
        }
    }
    return false;
}

static bool share_a_subnet(const struct weft_ofi_pairing *pairing, int local, int remote)
{
    const struct weft_ofi_ip *here = local_ip(pairing, local);
    const struct weft_ofi_ip *there = remote_ip(pairing, remote);
    return may_cross_hosts(pairing, local, remote) && !is_taken(pairing, local, remote) &&
           (here->version == 0 ||
            (weft_ofi_ip_contains(here, there) && weft_ofi_ip_contains(there, here)));
}

/* A second provider is only a fallback for the first. */
static void add_pair(struct weft_ofi_pairing *pairing, int local, int remote, bool is_spare)
{
    const struct weft_ofi_rail_address *rails = pairing->local->rails;
    if (pairing->count != 0) {
        is_spare |= strcmp(rails[pairing->pairs[0].local].provider, rails[local].provider) != 0;
    }
    pairing->pairs[pairing->count++] = (struct weft_ofi_pair){local, remote, is_spare};
}

/* Tries pairs in the order of the worse of their two ranks, which is the same at both ends. */
static void add_pairs(struct weft_ofi_pairing *pairing, pair_test *test, int limit)
{
    for (int worse = 0; worse < WEFT_MAX_RAILS; worse++) {
        for (int step = 0; step <= 2 * worse; step++) {
            bool leader_is_worse = step % 2 == 1;
            int better = step / 2;
            int local = leader_is_worse == pairing->local_leads ? worse : better;
            int remote = worse + better - local;
            if (pairing->count < limit && local < (int)pairing->local->rail_count &&
                remote < (int)pairing->remote->rail_count && test(pairing, local, remote)) {
                add_pair(pairing, local, remote, false);
            }
        }
    }
}

/* The rail with the address that the kernel would send from, or else the best that could. */
static int find_routed_rail(const struct weft_ofi_pairing *pairing, int remote)
{
    struct weft_ofi_ip source;
    int found = -1;
    if (remote_ip(pairing, remote)->version == 0 ||
        !pairing->route(remote_ip(pairing, remote), &source) ||
        weft_ofi_ip_equals(&source, remote_ip(pairing, remote))) {
        return -1;
    }
    for (int local = 0; local < (int)pairing->local->rail_count; local++) {
        if (may_cross_hosts(pairing, local, remote) &&
            (found < 0 || weft_ofi_ip_equals(&source, local_ip(pairing, local)))) {
            found = local;
        }
    }
    return found;
}

static void add_routed_pairs(struct weft_ofi_pairing *pairing)
{
    bool has_direct = pairing->count != 0;
    for (int remote = 0; remote < (int)pairing->remote->rail_count; remote++) {
        int local = has_remote(pairing, remote) ? -1 : find_routed_rail(pairing, remote);
        if (local >= 0) {
            add_pair(pairing, local, remote, has_direct || is_taken(pairing, local, remote));
        }
    }
}

struct summary {
    char providers[WEFT_MAX_RAILS * WEFT_PROVIDER_NAME_SIZE];
    char rails[320];
};

static struct summary summarise(const struct weft_ofi_address *address)
{
    struct summary summary = {"", ""};
    for (uint32_t index = 0; index < address->rail_count; index++) {
        const struct weft_ofi_rail_address *rail = &address->rails[index];
        char text[WEFT_OFI_IP_TEXT_SIZE];
        weft_ofi_add_entry(summary.providers, sizeof(summary.providers), "%s", rail->provider);
        weft_ofi_add_entry(summary.rails, sizeof(summary.rails), "%s%s%s", rail->interface,
                           rail->ip.version != 0 ? " " : "", weft_ofi_ip_format(&rail->ip, text));
    }
    return summary;
}

static bool find_common_entry(const char *first, const char *second,
                              char common[WEFT_OFI_ENTRY_SIZE])
{
    while (weft_next_entry(&first, ",", common, WEFT_OFI_ENTRY_SIZE)) {
        if (weft_has_entry(second, common)) {
            return true;
        }
    }
    return false;
}

static bool explain(const struct weft_ofi_pairing *pairing, struct weft_error *error)
{
    struct summary here = summarise(pairing->local);
    struct summary there = summarise(pairing->remote);
    char common[WEFT_OFI_ENTRY_SIZE];
    if (find_common_entry(here.providers, there.providers, common)) {
        return weft_error_set(error,
                              "no interface here (%s) has a route to one there (%s). Check the "
                              "hosts' addresses and routes, and mtl_weft_interface_include and "
                              "_exclude; weft-info shows why an interface is left out.",
                              here.rails, there.rails);
    }
    weft_error_set(error,
                   "they have opened no libfabric provider in common: %s here (out of %s) and %s "
                   "there (out of %s).",
                   here.providers, pairing->local->providers, there.providers,
                   pairing->remote->providers);
    if (find_common_entry(pairing->local->providers, pairing->remote->providers, common)) {
        return weft_error_set(error, "%s Give every process --mca mtl_weft_provider_include '%s'.",
                              error->text, common);
    }
    return weft_error_set(error,
                          "%s Give every host the same libfabric, FI_PROVIDER and "
                          "mtl_weft_provider_include and _exclude.",
                          error->text);
}

static bool is_elsewhere(const struct weft_ofi_pairing *pairing, const struct weft_ofi_ip *ip)
{
    struct weft_ofi_ip source;
    return ip->version != 0 && !weft_ofi_ip_is_loopback(ip) && !has_address(pairing->local, ip) &&
           pairing->route(ip, &source) && !weft_ofi_ip_equals(&source, ip);
}

/* Hosts restored from one snapshot have the same place, but not the same addresses. */
static bool are_on_one_host(const struct weft_ofi_pairing *pairing)
{
    if (pairing->local->place != pairing->remote->place) {
        return false;
    }
    for (int remote = 0; remote < (int)pairing->remote->rail_count; remote++) {
        if (is_elsewhere(pairing, remote_ip(pairing, remote))) {
            return false;
        }
    }
    return true;
}

bool weft_ofi_pair_rails(struct weft_ofi_pairing *pairing, struct weft_error *error)
{
    pairing->count = 0;
    if (are_on_one_host(pairing)) {
        /* All its paths are the same loopback, so one is enough. */
        add_pairs(pairing, are_one_interface, 1);
        add_pairs(pairing, are_compatible, 1);
    } else {
        add_pairs(pairing, share_a_subnet, WEFT_MAX_RAILS);
        add_routed_pairs(pairing);
    }
    return pairing->count != 0 || explain(pairing, error);
}
