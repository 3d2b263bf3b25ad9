/* Publishing this process's addresses, and finding the peer behind a rank. */
#ifndef WEFT_MTL_WIREUP_DIRECTORY_H
#define WEFT_MTL_WIREUP_DIRECTORY_H

#include "mtl/instance.h"

/* The engine's name for a process. */
uint64_t weft_name_of(const ompi_proc_t *process);
uint64_t weft_directory_name_of(void *communicator, int32_t rank);

/* Call the first while Weft starts, and the second after opening the network later. */
bool weft_directory_publish(struct weft_error *error);
bool weft_directory_publish_late(struct weft_error *error);

/* Looks the process up, which can block, and caches its peer in it. NULL has been reported. */
struct weft_peer *weft_directory_resolve(ompi_proc_t *process);
void weft_directory_forget(ompi_proc_t *process);

/* Finds where a send goes. False has been reported. */
static inline bool weft_find_destination(ompi_communicator_t *communicator, int rank, int tag,
                                         struct weft_peer **peer, struct weft_envelope *envelope)
{
    ompi_proc_t *process = ompi_comm_peer_lookup(communicator, rank);
    *peer = __atomic_load_n(&process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL], __ATOMIC_ACQUIRE);
    if (WEFT_UNLIKELY(*peer == NULL) && (*peer = weft_directory_resolve(process)) == NULL) {
        return false;
    }
    envelope->source = communicator->c_my_rank;
    envelope->tag = tag;
    envelope->context = weft_context_id(communicator);
    return true;
}

#endif
