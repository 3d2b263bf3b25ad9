/* The state that all parts of the adapter share. Its folders call only downward in this list:
 *
 *   component  What Open MPI loads: selection, starting and ending, and the MTL's own entries
 *   interpose  Weft's entries in the PML's table, and in that of the waits and tests
 *   request    From the arguments of an MPI call to the engine's operation, and back to a status
 *   wireup     Opening lanes, and publishing and looking up addresses
 *   params     MCA parameters and MPI_T counters
 *   compat     What differs between Open MPI's series, and every workaround */
#ifndef WEFT_MTL_INSTANCE_H
#define WEFT_MTL_INSTANCE_H

#include "mtl/compat/series.h"
#include "weft/driver.h"

_Static_assert(MPI_ANY_SOURCE - WEFT_ANY_SOURCE == 0 && MPI_ANY_TAG - WEFT_ANY_TAG == 0,
               "wildcards pass through unchanged");

struct weft_instance {
    struct weft_driver driver; /* its engine is NULL unless Weft is running */
    bool has_accelerator;
    struct weft_counters counters;
    struct weft_settings settings;
    uint64_t name;
    char label[WEFT_LABEL_SIZE]; /* for messages */
};

extern struct weft_instance weft;

static inline struct weft_context *weft_context_of(const ompi_communicator_t *communicator)
{
    return (struct weft_context *)communicator->c_pml_comm;
}

#endif
