/* Filtering and ranking NICs, on a made-up machine with two packages. */
#include <stdio.h>
#include <string.h>

#include "lane/ofi/discover/nic.h"
#include "lane/ofi/provider/names.h"
#include "unit.h"

#define SETS(cores, nodes)                                                                         \
    " cpuset=\"" cores "\" complete_cpuset=\"" cores "\" nodeset=\"" nodes                         \
    "\" complete_nodeset=\"" nodes "\""
#define OBJECT(type, attributes, children)                                                         \
    "<object type=\"" type "\"" attributes ">" children "</object>"
#define NODE(index, bit, devices)                                                                  \
    OBJECT("Group", SETS(bit, bit),                                                                \
           OBJECT("NUMANode", " os_index=\"" index "\"" SETS(bit, bit), "")                        \
               OBJECT("PU", " os_index=\"" index "\"" SETS(bit, bit), "") devices)
#define NIC(name) OBJECT("OSDev", " name=\"" name "\" osdev_type=\"2\"", "")

/* Cores 0 and 1 have a memory node each in the first package; core 2 is the second package. */
static const char machine[] = "<?xml version=\"1.0\"?>\n<topology version=\"2.0\">" OBJECT(
    "Machine", SETS("0x7", "0x7") " allowed_cpuset=\"0x7\" allowed_nodeset=\"0x7\"",
    OBJECT("Package", SETS("0x3", "0x3"),
           NODE("0", "0x1", NIC("eth0")) NODE("1", "0x2", NIC("eth1")))
        OBJECT("Package", SETS("0x4", "0x4"),
               NODE("2", "0x4", NIC("eth2") NIC("eth3")))) "</topology>";

static struct weft_ofi_nic nics[32];
static int nic_count;
static struct weft_settings settings;

static struct weft_ofi_nic *add(const char *provider, const char *name, const char *address)
{
    struct weft_ofi_nic *nic = &nics[nic_count++];
    *nic = (struct weft_ofi_nic){.profile = weft_ofi_profile_find(provider)};
    snprintf(nic->entry.provider, sizeof(nic->entry.provider), "%s", provider);
    snprintf(nic->entry.interface, sizeof(nic->entry.interface), "%s", name);
    ck_assert(weft_ofi_ip_parse(address, &nic->ip));
    return nic;
}

static void start(void)
{
    nic_count = 0;
    weft_settings_set_defaults(&settings);
}

/* The interfaces that are left, best first. */
static const char *ranking(int local_rank)
{
    static char names[512];
    names[0] = '\0';
    weft_ofi_nics_filter(nics, nic_count, &settings);
    weft_ofi_nics_rank(nics, nic_count, local_rank);
    for (int index = 0; index < nic_count; index++) {
        if (nics[index].entry.verdict[0] == '\0') {
            weft_ofi_add_entry(names, sizeof(names), "%s", nics[index].entry.interface);
        }
    }
    return names;
}

static const char *ranking_on_cores(const char *cores, int local_rank)
{
    hwloc_topology_t topology = NULL;
    hwloc_topology_init(&topology);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    ck_assert_int_eq(hwloc_topology_set_xmlbuffer(topology, machine, sizeof(machine)), 0);
    ck_assert_int_eq(hwloc_topology_load(topology), 0);
    struct weft_ofi_place place;
    weft_ofi_place_open(&place, topology);
    hwloc_bitmap_list_sscanf(place.cores, cores);
    start();
    static const char *const names[] = {"eth0", "eth1", "eth2", "eth3", "veth"};
    for (size_t index = 0; index < WEFT_COUNT_OF(names); index++) {
        add("net", names[index], "10.0.0.1/24")->closeness =
            weft_ofi_closeness_of(&place, names[index], NULL);
    }
    weft_ofi_place_close(&place);
    hwloc_topology_destroy(topology);
    return ranking(local_rank);
}

START_TEST(closer_nics_rank_first)
{
    ck_assert_str_eq(ranking_on_cores("0", 0), "eth0,eth1,veth,eth2,eth3");
    ck_assert_str_eq(ranking_on_cores("1", 0), "eth1,eth0,veth,eth2,eth3");
    ck_assert_str_eq(ranking_on_cores("2", 0), "eth2,eth3,veth,eth0,eth1");
}
END_TEST

START_TEST(ranks_spread_over_equally_close_nics)
{
    ck_assert_str_eq(ranking_on_cores("2", 1), "eth3,eth2,veth,eth1,eth0");
    ck_assert_str_eq(ranking_on_cores("2", 2), "eth2,eth3,veth,eth0,eth1");
    ck_assert_str_eq(ranking_on_cores("0-2", 1), "eth1,eth2,eth3,eth0,veth");
}
END_TEST

START_TEST(rdma_and_speed_come_before_closeness)
{
    start();
    add("net", "slow", "10.0.0.1/24")->entry.speed = 1000;
    add("net", "fast", "10.0.1.1/24")->entry.speed = 100000;
    nics[1].closeness = WEFT_OFI_FAR;
    add("verbs;ofi_rxm", "ib0", "10.0.2.1/24")->closeness = WEFT_OFI_FAR;
    ck_assert_str_eq(ranking(0), "ib0,fast,slow");
}
END_TEST

START_TEST(loopback_and_dummies_serve_only_when_alone_or_named)
{
    start();
    add("net", "lo", "127.0.0.1/8")->kind = WEFT_OFI_NIC_LOOPBACK;
    ck_assert_str_eq(ranking(0), "lo");
    add("net", "dummy0", "10.9.0.1/24")->kind = WEFT_OFI_NIC_DUMMY;
    add("net", "docker0", "172.17.0.1/16")->kind = WEFT_OFI_NIC_BRIDGE;
    add("net", "eth0", "10.0.0.1/24");
    add("net", "eth1", "fe80::1/64");
    settings.interface_include = "*";
    struct weft_ofi_nic saved[5];
    memcpy(saved, nics, sizeof(saved));
    ck_assert_str_eq(ranking(0), "eth0,docker0,dummy0,lo");
    memcpy(nics, saved, sizeof(saved));
    settings.interface_include = "";
    ck_assert_str_eq(ranking(0), "eth0,docker0");
}
END_TEST

START_TEST(the_busiest_nic_is_not_crowded_out)
{
    start();
    for (int index = 0; index < 20; index++) {
        char name[16];
        snprintf(name, sizeof(name), "v%d", index);
        add("net", name, "10.9.0.1/24")->entry.speed = 10000;
    }
    add("net", "eth0", "10.0.0.1/24")->received = 100;
    ck_assert_ptr_nonnull(strstr(ranking(0), "v6,eth0,v7"));
}
END_TEST

START_TEST(providers_go_by_any_layer_in_any_case)
{
    ck_assert_int_eq(weft_ofi_provider_position("shm,TCP", "tcp;ofi_rxm"), 1);
    ck_assert_int_eq(weft_ofi_provider_position("tcp;rxm", "tcp;ofi_rxm"), 0);
    ck_assert_int_eq(weft_ofi_provider_position("net", "tcp"), 0);
    ck_assert_int_eq(weft_ofi_provider_position("tcp;ofi_rxm", "tcp"), -1);
    ck_assert_int_eq(weft_ofi_provider_position("tc,ofi_,;", "tcp;ofi_rxm"), -1);
}
END_TEST

START_TEST(malformed_ranges_are_refused)
{
    static const char *const lists[] = {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/",  "10.0.0.0/-1",
                                        "10.0.0.256",  "eth0/24",  "fd00::/129", "fd00::zz"};
    struct weft_error error;
    for (size_t index = 0; index < WEFT_COUNT_OF(lists); index++) {
        ck_assert_msg(!weft_ofi_check_interface_list(lists[index], "list", &error), "%s",
                      lists[index]);
    }
    ck_assert(weft_ofi_check_interface_list("eth0.5,eth0:1,0.0.0.0/0,10.0.0.1,::1", "", &error));
}
END_TEST

UNIT_SUITE("ofi_nic", closer_nics_rank_first, ranks_spread_over_equally_close_nics,
           rdma_and_speed_come_before_closeness,
           loopback_and_dummies_serve_only_when_alone_or_named, the_busiest_nic_is_not_crowded_out,
           providers_go_by_any_layer_in_any_case, malformed_ranges_are_refused)
