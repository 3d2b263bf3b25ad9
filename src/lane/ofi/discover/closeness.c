/* Places NICs and cores in hwloc's tree. */
#include "lane/ofi/discover/closeness.h"

#include <hwloc/glibc-sched.h>
#include <sched.h>
#include <string.h>

static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0) {
        return NULL;
    }
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

/* With one package and one memory node, every NIC is as close as any other. */
static bool is_enough(hwloc_topology_t topology)
{
    return hwloc_get_next_osdev(topology, NULL) != NULL ||
           (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE) <= 1 &&
            hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) <= 1);
}

void weft_ofi_place_open(struct weft_ofi_place *place, hwloc_topology_t topology)
{
    place->owns_topology = topology == NULL || !is_enough(topology);
    place->topology = place->owns_topology ? load_topology() : topology;
    place->cores = hwloc_bitmap_alloc_full();
    /* Asked of the kernel, since hwloc gives no binding for a topology that came from a file. */
    cpu_set_t cores;
    if (place->cores != NULL && sched_getaffinity(0, sizeof(cores), &cores) == 0) {
        hwloc_cpuset_from_glibc_sched_affinity(place->topology, place->cores, &cores,
                                               sizeof(cores));
    }
}

void weft_ofi_place_close(struct weft_ofi_place *place)
{
    if (place->owns_topology && place->topology != NULL) {
        hwloc_topology_destroy(place->topology);
    }
    hwloc_bitmap_free(place->cores);
}

static hwloc_obj_t find_device(hwloc_topology_t topology, const char *name,
                               const struct fi_bus_attr *bus)
{
    hwloc_obj_t device = NULL;
    if (bus != NULL && bus->bus_type == FI_BUS_PCI) {
        const struct fi_pci_attr *pci = &bus->attr.pci;
        device = hwloc_get_pcidev_by_busid(topology, pci->domain_id, pci->bus_id, pci->device_id,
                                           pci->function_id);
    }
    if (device != NULL) {
        return device;
    }
    do {
        device = hwloc_get_next_osdev(topology, device);
    } while (device != NULL && (device->name == NULL || strcmp(device->name, name) != 0));
    return device;
}

enum weft_ofi_closeness weft_ofi_closeness_of(const struct weft_ofi_place *place, const char *name,
                                              const struct fi_bus_attr *bus)
{
    hwloc_topology_t topology = place->topology;
    hwloc_obj_t device = topology != NULL ? find_device(topology, name, bus) : NULL;
    if (device == NULL || place->cores == NULL) {
        return WEFT_OFI_UNPLACED;
    }
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(topology, device);
    if (hwloc_bitmap_intersects(home->cpuset, place->cores)) {
        return WEFT_OFI_NEAR;
    }
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, home);
    return package != NULL && hwloc_bitmap_intersects(package->cpuset, place->cores)
               ? WEFT_OFI_SAME_PACKAGE
               : WEFT_OFI_FAR;
}

const char *weft_ofi_closeness_name(enum weft_ofi_closeness closeness)
{
    static const char *const names[] = {"near", "same package", "unknown", "far"};
    return names[closeness];
}
