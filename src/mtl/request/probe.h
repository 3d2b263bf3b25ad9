/* Probes, and the messages that matched probes claim. */
#ifndef WEFT_MTL_REQUEST_PROBE_H
#define WEFT_MTL_REQUEST_PROBE_H

#include "mtl/instance.h"

/* All four of MPI's probes: with `found` NULL it blocks, and with `message` NULL it claims nothing.
 * Returns an MPI error code. */
int weft_probe(ompi_communicator_t *communicator, int rank, int tag, int *found,
               ompi_message_t **message, ompi_status_public_t *status);

/* Frees a matched probe's message, and returns the engine's message that it had claimed. This drops
 * a reference to the communicator, so a caller that needs the communicator must hold it first. */
struct weft_message *weft_take_claimed(ompi_message_t **message);

#endif
