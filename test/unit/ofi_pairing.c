/* Pairing rails from two addresses, with a routing table of our own. */
#include <stdio.h>
#include <string.h>

#include "lane/ofi/link/pairing.h"
#include "lane/ofi/provider/names.h"
#include "unit.h"

static struct weft_ofi_address here;
static struct weft_ofi_address there;
static struct weft_error error;
static const char *route_source; /* NULL for no route */

/* From "eth0=10.0.0.1/24,eth1=...". */
static struct weft_ofi_address address_of(uint64_t place, const char *rails)
{
    struct weft_ofi_address address = {.place = place, .providers = "net,sockets"};
    char entry[WEFT_OFI_ENTRY_SIZE];
    while (weft_next_entry(&rails, ",", entry, sizeof(entry))) {
        struct weft_ofi_rail_address *rail = &address.rails[address.rail_count++];
        size_t length = strcspn(entry, "=");
        memcpy(rail->interface, entry, length);
        snprintf(rail->provider, sizeof(rail->provider), "net");
        ck_assert(weft_ofi_ip_parse(entry + length + 1, &rail->ip));
        rail->is_local_only = weft_ofi_ip_is_loopback(&rail->ip);
    }
    return address;
}

static bool route(const struct weft_ofi_ip *destination, struct weft_ofi_ip *source)
{
    (void)destination;
    return route_source != NULL && weft_ofi_ip_parse(route_source, source);
}

/* As "0-1 1-0 (2-2)", with `here` first in each pair and spares in brackets. */
static const char *pairs_from(bool from_here)
{
    static char text[128];
    struct weft_ofi_pairing pairing = {.local = from_here ? &here : &there,
                                       .remote = from_here ? &there : &here,
                                       .local_leads = from_here,
                                       .route = route};
    int length = 0;
    text[0] = '\0';
    bool paired = weft_ofi_pair_rails(&pairing, &error);
    ck_assert(paired == (pairing.count != 0));
    for (int index = 0; index < pairing.count; index++) {
        struct weft_ofi_pair pair = pairing.pairs[index];
        length += snprintf(text + length, sizeof(text) - length, "%s%s%d-%d%s", length ? " " : "",
                           pair.is_spare ? "(" : "", from_here ? pair.local : pair.remote,
                           from_here ? pair.remote : pair.local, pair.is_spare ? ")" : "");
    }
    return text;
}

static void expect_at_both_ends(const char *first, const char *second, const char *pairs)
{
    here = address_of(1, first);
    there = address_of(2, second);
    ck_assert_str_eq(pairs_from(true), pairs);
    ck_assert_str_eq(pairs_from(false), pairs);
}

START_TEST(subnets_pair_alike_at_both_ends)
{
    route_source = NULL;
    expect_at_both_ends("a=10.0.0.1/24,b=10.0.1.1/24", "a=10.0.1.2/24,b=10.0.0.2/24", "0-1 1-0");
    expect_at_both_ends("a=10.0.0.1/24,b=10.0.1.1/24", "b=10.0.1.2/24", "1-0");
    expect_at_both_ends("a=10.0.0.1/8,b=10.0.1.1/8", "a=10.0.0.2/8,b=10.0.1.2/8", "0-0 1-1");
    expect_at_both_ends("a=10.0.0.1/24,a=fd00::1/64", "a=10.0.0.2/24,a=fd00::2/64", "0-0");
    expect_at_both_ends("a=10.0.0.1/24,a=fd00::1/64", "a=fd00::2/64", "1-0");
}
END_TEST

START_TEST(an_address_on_both_hosts_is_never_used)
{
    route_source = "172.17.0.1";
    expect_at_both_ends("docker0=172.17.0.1/16,a=10.0.0.1/24",
                        "docker0=172.17.0.1/16,a=10.0.0.2/24", "1-1");
    expect_at_both_ends("lo=127.0.0.1/8", "lo=127.0.0.2/8", "");
    ck_assert_ptr_nonnull(strstr(error.text, "here (lo 127.0.0.2/8) has a route"));
}
END_TEST

START_TEST(a_route_is_used_alone_or_kept_as_a_spare)
{
    route_source = "10.1.0.1";
    here = address_of(1, "a=10.0.0.1/24,b=10.1.0.1/24");
    there = address_of(2, "a=10.2.0.1/24");
    ck_assert_str_eq(pairs_from(true), "1-0");
    there = address_of(2, "a=10.2.0.1/24,b=10.0.0.2/24");
    ck_assert_str_eq(pairs_from(true), "0-1 (1-0)");
}
END_TEST

START_TEST(one_host_needs_one_path)
{
    here = address_of(1, "a=10.0.0.1/24,b=10.1.0.1/24");
    there = address_of(1, "b=10.1.0.1/24,a=10.0.0.1/24");
    ck_assert_str_eq(pairs_from(true), "0-1");
    ck_assert_str_eq(pairs_from(false), "0-1");
}
END_TEST

START_TEST(hosts_cloned_from_one_snapshot_are_paired_as_two)
{
    route_source = "10.0.0.1";
    here = address_of(1, "docker0=172.17.0.1/16,a=10.0.0.1/24,b=10.1.0.1/24");
    there = address_of(1, "docker0=172.17.0.1/16,a=10.0.0.2/24,b=10.1.0.2/24");
    ck_assert_str_eq(pairs_from(true), "1-1 2-2");
}
END_TEST

START_TEST(different_providers_are_named_with_the_one_to_ask_for)
{
    here = address_of(1, "a=10.0.0.1/24");
    there = address_of(2, "a=10.0.0.2/24");
    snprintf(there.rails[0].provider, sizeof(there.rails[0].provider), "sockets");
    snprintf(there.providers, sizeof(there.providers), "sockets");
    ck_assert_str_eq(pairs_from(true), "");
    ck_assert_ptr_nonnull(strstr(error.text, "net here (out of net,sockets) and sockets there"));
    ck_assert_ptr_nonnull(strstr(error.text, "mtl_weft_provider_include 'sockets'"));
}
END_TEST

UNIT_SUITE("ofi_pairing", subnets_pair_alike_at_both_ends, an_address_on_both_hosts_is_never_used,
           a_route_is_used_alone_or_kept_as_a_spare, one_host_needs_one_path,
           hosts_cloned_from_one_snapshot_are_paired_as_two,
           different_providers_are_named_with_the_one_to_ask_for)
