/* From libfabric's list of offers to open rails.
 *
 * Addresses are published before any peer's are known, so two hosts can agree only on a provider
 * that both have already opened. A process therefore opens the best provider for each entry of
 * provider_include. With no such list it opens the best of all, and behind an RDMA provider also
 * the best over TCP, for hosts that lack the hardware. */
#include "lane/ofi/discover/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/ofi/discover/nic.h"
#include "lane/ofi/provider/names.h"

/* Bytes per nanosecond of a NIC that does not say: 10 Gbit/s. */
#define USUAL_BANDWIDTH 1.25
/* A send's share of the latency. */
#define OVERHEAD_SHARE 0.6

struct discovery {
    const struct weft_lane_setup *setup;
    struct fi_info *offers;
    struct weft_ofi_nic *nics;
    int nic_count;
    struct weft_ofi_rail *rails;
    struct weft_ofi_address *address;
    const struct weft_ofi_nic *last_opened;
    const struct weft_ofi_nic *first_failed;
};

static bool ask_for_offers(struct discovery *discovery, struct weft_error *error)
{
    struct fi_info *hints = weft_libfabric.dupinfo(NULL);
    if (hints == NULL) {
        return weft_error_set(error, "out of memory while looking for NICs.");
    }
    /* No ordering is asked for, since the lane numbers its frames. */
    hints->caps = FI_MSG | FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    /* Asking verbs makes it read the kernel's whole symbol table, even if it has no device. */
    if (access("/dev/infiniband", F_OK) != 0) {
        hints->fabric_attr->prov_name = strdup("^verbs");
    }
    uint32_t version = (uint32_t)weft_min(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                                          weft_libfabric.version());
    int result = weft_libfabric.getinfo(version, NULL, NULL, 0, hints, &discovery->offers);
    weft_libfabric.freeinfo(hints);
    if (result == 0) {
        return true;
    }
    const char *filter = getenv("FI_PROVIDER");
    return weft_error_set(error,
                          "libfabric offers no provider with reliable tagged messages (%s). Check "
                          "FI_PROVIDER (%s) and what `fi_info -t FI_EP_RDM` lists.",
                          weft_libfabric.strerror(-result), filter != NULL ? filter : "unset");
}

static struct weft_ofi_nic describe_offer(struct fi_info *info)
{
    struct weft_ofi_nic nic = {.entry.rail = -1, .info = info, .closeness = WEFT_OFI_UNPLACED};
    const char *domain = info->domain_attr->name;
    snprintf(nic.entry.provider, sizeof(nic.entry.provider), "%s", info->fabric_attr->prov_name);
    snprintf(nic.entry.interface, sizeof(nic.entry.interface), "%s", domain != NULL ? domain : "");
    nic.profile = weft_ofi_profile_find(nic.entry.provider);
    if (info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
        info->addr_format == FI_SOCKADDR_IN6) {
        nic.ip = weft_ofi_ip_from_socket(info->src_addr, info->src_addrlen);
    }
    if (info->nic != NULL && info->nic->link_attr != NULL) {
        nic.entry.speed = info->nic->link_attr->speed;
    }
    return nic;
}

/* A provider lists each NIC several times, with its preferred attributes first. */
static bool is_repeat(const struct discovery *discovery, const struct weft_ofi_nic *nic)
{
    for (int index = 0; index < discovery->nic_count; index++) {
        const struct weft_ofi_nic *known = &discovery->nics[index];
        if (strcmp(known->entry.provider, nic->entry.provider) == 0 &&
            strcmp(known->entry.interface, nic->entry.interface) == 0 &&
            memcmp(&known->ip, &nic->ip, sizeof(nic->ip)) == 0) {
            return true;
        }
    }
    return false;
}

static bool list_nics(struct discovery *discovery, struct weft_error *error)
{
    size_t count = 1;
    for (const struct fi_info *info = discovery->offers; info != NULL; info = info->next) {
        count++;
    }
    discovery->nics = calloc(count, sizeof(*discovery->nics));
    if (discovery->nics == NULL) {
        return weft_error_set(error, "out of memory while looking for NICs.");
    }
    for (struct fi_info *info = discovery->offers; info != NULL; info = info->next) {
        struct weft_ofi_nic nic = describe_offer(info);
        if (!is_repeat(discovery, &nic)) {
            discovery->nics[discovery->nic_count++] = nic;
        }
    }
    return true;
}

static bool has_choice(const struct discovery *discovery)
{
    const char *first = NULL;
    for (int index = 0; index < discovery->nic_count; index++) {
        const struct weft_survey_entry *entry = &discovery->nics[index].entry;
        if (entry->verdict[0] == '\0') {
            if (first != NULL && strcmp(first, entry->interface) != 0) {
                return true;
            }
            first = entry->interface;
        }
    }
    return false;
}

static void place_nics(struct discovery *discovery)
{
    struct weft_ofi_place place;
    weft_ofi_place_open(&place, discovery->setup->topology);
    for (int index = 0; index < discovery->nic_count; index++) {
        struct weft_ofi_nic *nic = &discovery->nics[index];
        const struct fid_nic *device = nic->info->nic;
        nic->closeness = weft_ofi_closeness_of(&place, nic->entry.interface,
                                               device != NULL ? device->bus_attr : NULL);
    }
    weft_ofi_place_close(&place);
}

static bool is_wanted(const struct discovery *discovery, const struct weft_ofi_nic *nic)
{
    const struct weft_ofi_nic *last = discovery->last_opened;
    if (last == NULL || strcmp(last->entry.provider, nic->entry.provider) == 0) {
        return true;
    }
    if (discovery->setup->settings->provider_include[0] != '\0') {
        return nic->provider_position != last->provider_position;
    }
    return last->profile->traits->needs_fallback && nic->profile->traits->is_fallback;
}

static bool open_rail(struct weft_ofi_rail *rail, const struct weft_ofi_nic *nic,
                      struct weft_ofi_rail_address *address, struct weft_error *error)
{
    memset(address, 0, sizeof(*address));
    snprintf(address->provider, sizeof(address->provider), "%s", nic->entry.provider);
    snprintf(address->interface, sizeof(address->interface), "%s", nic->entry.interface);
    address->ip = nic->ip;
    address->is_local_only =
        weft_ofi_ip_is_loopback(&nic->ip) || nic->profile->traits->is_within_host;
    return weft_ofi_rail_open(rail, nic->info, nic->profile, address, error);
}

static void consider(struct discovery *discovery, struct weft_ofi_nic *nic)
{
    struct weft_ofi_address *address = discovery->address;
    char *verdict = nic->entry.verdict;
    size_t size = sizeof(nic->entry.verdict);
    int rail = (int)address->rail_count;
    struct weft_error error;
    weft_ofi_add_entry(address->providers, sizeof(address->providers), "%s", nic->entry.provider);
    if (!is_wanted(discovery, nic)) {
        snprintf(verdict, size, "%s ranks higher", address->rails[0].provider);
    } else if (rail == WEFT_MAX_RAILS) {
        snprintf(verdict, size, "%d rails rank higher", WEFT_MAX_RAILS);
    } else if (!open_rail(&discovery->rails[rail], nic, &address->rails[rail], &error)) {
        snprintf(verdict, size, "%.100s", error.text);
        if (discovery->first_failed == NULL) {
            discovery->first_failed = nic;
        }
    } else {
        bool is_best = strcmp(address->rails[0].provider, nic->entry.provider) == 0;
        snprintf(verdict, size, "%s",
                 is_best ? "taken: the best provider that opens"
                         : "taken: for peers that lack a better provider");
        discovery->rails[rail].index = rail;
        nic->entry.rail = rail;
        address->rail_count++;
        discovery->last_opened = nic;
    }
}

static bool explain_no_rail(const struct discovery *discovery, struct weft_error *error)
{
    const struct weft_settings *settings = discovery->setup->settings;
    const struct weft_ofi_nic *failed = discovery->first_failed;
    if (failed != NULL) {
        return weft_error_set(error,
                              "cannot open %s on %s (%s), nor any other NIC. Check the limits on "
                              "open files and memory (ulimit -n, -v, -l); weft-info shows each "
                              "NIC's fate.",
                              failed->entry.provider, failed->entry.interface,
                              failed->entry.verdict);
    }
    char providers[256] = "";
    char interfaces[400] = "";
    for (int index = 0; index < discovery->nic_count; index++) {
        const struct weft_ofi_nic *nic = &discovery->nics[index];
        weft_ofi_add_entry(providers, sizeof(providers), "%s", nic->entry.provider);
        if (nic->provider_position >= 0 && !nic->profile->traits->is_within_host &&
            weft_ofi_provider_position(settings->provider_exclude, nic->entry.provider) < 0) {
            weft_ofi_add_entry(interfaces, sizeof(interfaces), "%s %s", nic->entry.interface,
                               nic->entry.address);
        }
    }
    if (interfaces[0] == '\0') {
        return weft_error_set(error,
                              "no libfabric provider is left by mtl_weft_provider_include "
                              "('%.200s') and mtl_weft_provider_exclude ('%.200s'). Name one that "
                              "this host has: %s.",
                              settings->provider_include, settings->provider_exclude, providers);
    }
    return weft_error_set(error,
                          "no interface is left by mtl_weft_interface_include ('%.200s') and "
                          "mtl_weft_interface_exclude ('%.200s'). Name one that this host has: %s.",
                          settings->interface_include, settings->interface_exclude, interfaces);
}

static bool open_rails(struct discovery *discovery, bool must_place, struct weft_error *error)
{
    const struct weft_lane_setup *setup = discovery->setup;
    weft_ofi_nics_inspect(discovery->nics, discovery->nic_count);
    weft_ofi_nics_filter(discovery->nics, discovery->nic_count, setup->settings);
    if (must_place || has_choice(discovery)) {
        place_nics(discovery);
    }
    weft_ofi_nics_rank(discovery->nics, discovery->nic_count, setup->local_rank);
    for (int index = 0; index < discovery->nic_count; index++) {
        if (discovery->nics[index].entry.verdict[0] == '\0') {
            consider(discovery, &discovery->nics[index]);
        }
    }
    return discovery->address->rail_count != 0 || explain_no_rail(discovery, error);
}

/* Of the first provider's NICs, each counted once. */
static struct weft_network describe_network(const struct discovery *discovery)
{
    double latency = discovery->rails[0].profile->latency;
    struct weft_network network = {.latency = latency, .overhead = latency * OVERHEAD_SHARE};
    enum weft_ofi_nic_kind kind = WEFT_OFI_NIC_LINK;
    for (int index = 0; index < discovery->nic_count; index++) {
        const struct weft_ofi_nic *nic = &discovery->nics[index];
        if (nic->entry.rail >= 0 && (!nic->is_alias || nic->entry.rail == 0) &&
            strcmp(nic->entry.provider, discovery->address->rails[0].provider) == 0) {
            double bandwidth =
                nic->entry.speed != 0 ? (double)nic->entry.speed / 8e9 : USUAL_BANDWIDTH;
            if (network.rail_count++ == 0) {
                network.rail_bandwidth = bandwidth;
                kind = nic->kind;
            }
            /* A bridge beside a real link most likely leads only to containers. */
            network.total_bandwidth += nic->kind == kind ? bandwidth : 0;
        }
    }
    return network;
}

static void copy_entries(const struct discovery *discovery, struct weft_survey *survey)
{
    survey->entries = calloc((size_t)discovery->nic_count + 1, sizeof(*survey->entries));
    survey->entry_count = survey->entries != NULL ? discovery->nic_count : 0;
    for (int index = 0; index < survey->entry_count; index++) {
        survey->entries[index] = discovery->nics[index].entry;
        survey->entries[index].closeness =
            weft_ofi_closeness_name(discovery->nics[index].closeness);
    }
}

static bool discover(struct discovery *discovery, struct weft_survey *survey,
                     struct weft_error *error)
{
    const struct weft_settings *settings = discovery->setup->settings;
    if (!weft_ofi_check_interface_list(settings->interface_include, "mtl_weft_interface_include",
                                       error) ||
        !weft_ofi_check_interface_list(settings->interface_exclude, "mtl_weft_interface_exclude",
                                       error) ||
        !weft_ofi_library_load(error)) {
        return false;
    }
    uint32_t version = weft_libfabric.version();
    snprintf(survey->libfabric_version, sizeof(survey->libfabric_version), "%u.%u",
             FI_MAJOR(version), FI_MINOR(version));
    /* A job skips loading a topology that cannot change its choice; a survey shows closeness. */
    bool is_survey = discovery->setup->engine == NULL;
    bool opened = ask_for_offers(discovery, error) && list_nics(discovery, error) &&
                  open_rails(discovery, is_survey, error);
    if (opened) {
        survey->model = weft_model_build(describe_network(discovery), settings);
    }
    copy_entries(discovery, survey);
    free(discovery->nics);
    weft_libfabric.freeinfo(discovery->offers);
    return opened;
}

bool weft_ofi_discover(const struct weft_lane_setup *setup, struct weft_ofi_rail *rails,
                       struct weft_ofi_address *address, struct weft_survey *survey,
                       struct weft_error *error)
{
    struct discovery discovery = {.setup = setup, .rails = rails, .address = address};
    struct weft_ofi_signals signals;
    *survey = (struct weft_survey){0};
    weft_ofi_signals_save(&signals);
    bool opened = discover(&discovery, survey, error);
    weft_ofi_signals_restore(&signals);
    return opened;
}

bool weft_ofi_survey(const struct weft_settings *settings, struct weft_survey *survey,
                     struct weft_error *error)
{
    struct weft_lane_setup setup = {.settings = settings};
    struct weft_ofi_rail rails[WEFT_MAX_RAILS];
    struct weft_ofi_address address = {0};
    bool opened = weft_ofi_discover(&setup, rails, &address, survey, error);
    for (uint32_t index = 0; index < address.rail_count; index++) {
        weft_ofi_rail_close(&rails[index]);
    }
    return opened;
}
