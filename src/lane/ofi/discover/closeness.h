/* How close a NIC is to the cores that this process may run on. */
#ifndef WEFT_OFI_CLOSENESS_H
#define WEFT_OFI_CLOSENESS_H

#include <hwloc.h>
#include <rdma/fabric.h>

#include "weft/base.h"

/* Best first. */
enum weft_ofi_closeness {
    WEFT_OFI_NEAR,
    WEFT_OFI_SAME_PACKAGE,
    WEFT_OFI_UNPLACED,
    WEFT_OFI_FAR
};

struct weft_ofi_place {
    hwloc_topology_t topology; /* NULL if none could be loaded */
    bool owns_topology;
    hwloc_bitmap_t cores;
};

/* Uses `topology` if it is given and lists devices, and otherwise loads one. It cannot fail: every
 * NIC is then unplaced. */
void weft_ofi_place_open(struct weft_ofi_place *place, hwloc_topology_t topology);
void weft_ofi_place_close(struct weft_ofi_place *place);

/* Finds the NIC by its PCI address, if `bus` gives one, or by the name of its device. */
enum weft_ofi_closeness weft_ofi_closeness_of(const struct weft_ofi_place *place, const char *name,
                                              const struct fi_bus_attr *bus);
const char *weft_ofi_closeness_name(enum weft_ofi_closeness closeness);

#endif
