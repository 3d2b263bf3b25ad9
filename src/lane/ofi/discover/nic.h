/* The NICs that libfabric offers: what each is, whether the user allows it, and how they rank. */
#ifndef WEFT_OFI_NIC_H
#define WEFT_OFI_NIC_H

#include "lane/ofi/discover/closeness.h"
#include "lane/ofi/provider/profile.h"
#include "lane/ofi/wire/ip.h"
#include "weft/survey.h"

/* How likely an interface is to lead to other hosts, likeliest first. */
enum weft_ofi_nic_kind {
    WEFT_OFI_NIC_LINK,
    WEFT_OFI_NIC_BRIDGE, /* often one for containers */
    WEFT_OFI_NIC_DUMMY,
    WEFT_OFI_NIC_LOOPBACK
};

/* One address of one NIC under one provider. */
struct weft_ofi_nic {
    struct weft_survey_entry entry; /* its verdict is "" until it is taken or ruled out */
    struct fi_info *info;
    const struct weft_ofi_profile *profile;
    int provider_position; /* in provider_include; 0 if that is unset */
    struct weft_ofi_ip ip;
    enum weft_ofi_nic_kind kind;
    enum weft_ofi_closeness closeness;
    bool is_alias;     /* its interface has a better address */
    uint64_t received; /* packets, since the host started */
};

/* Fills in what the kernel knows of NICs that have their `ip` and `entry.interface`. */
void weft_ofi_nics_inspect(struct weft_ofi_nic *nics, int count);

/* Refuses an entry that looks like an address or a range and is not one. */
bool weft_ofi_check_interface_list(const char *list, const char *parameter,
                                   struct weft_error *error);
bool weft_ofi_nic_is_listed(const struct weft_ofi_nic *nic, const char *list);

/* Gives a verdict to each NIC that the settings or its nature rule out. */
void weft_ofi_nics_filter(struct weft_ofi_nic *nics, int count,
                          const struct weft_settings *settings);
/* Sorts them best first, by provider. Ranks of a host start at different NICs among equals. */
void weft_ofi_nics_rank(struct weft_ofi_nic *nics, int count, int local_rank);

#endif
