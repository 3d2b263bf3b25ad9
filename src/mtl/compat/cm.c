/* With direct_calls off: sends each call through pml cm, and so to entries.c, unless it is one that
 * cm gets wrong.
 *
 *   Under threads       cm's requests race with their own freeing, and its blocking receive lets
 *                       another thread free the communicator.
 *   A buffered send     cm asks for space once, before ended sends have given theirs back.
 *   A derived datatype  Before 4.1.7 a send request leaks it.
 *   In a schedule       It needs weft_must_end_later. */
#include "mtl/interpose/tables.h"
#include "mtl/request/request.h"

static mca_pml_base_module_t through_cm;
static mca_pml_base_module_t direct;

static const mca_pml_base_module_t *route(bool suits_cm)
{
    return suits_cm && !opal_using_threads() ? &through_cm : &direct;
}

static int blocking_send(const void *address, size_t count, ompi_datatype_t *type, int rank,
                         int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator)
{
    return route(mode != MCA_PML_BASE_SEND_BUFFERED)
        ->pml_send(address, count, type, rank, tag, mode, communicator);
}

static int start_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
                      ompi_request_t **handle)
{
    return route(mode != MCA_PML_BASE_SEND_BUFFERED && ompi_datatype_is_predefined(type) &&
                 !weft_is_scheduled(tag))
        ->pml_isend(address, count, type, rank, tag, mode, communicator, handle);
}

static int blocking_receive(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                            ompi_communicator_t *communicator, ompi_status_public_t *status)
{
    return route(true)->pml_recv(address, count, type, rank, tag, communicator, status);
}

static int start_receive(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                         ompi_communicator_t *communicator, ompi_request_t **handle)
{
    return route(!weft_is_scheduled(tag))
        ->pml_irecv(address, count, type, rank, tag, communicator, handle);
}

static int blocking_matched_receive(void *address, size_t count, ompi_datatype_t *type,
                                    ompi_message_t **message, ompi_status_public_t *status)
{
    return route(true)->pml_mrecv(address, count, type, message, status);
}

static int start_matched_receive(void *address, size_t count, ompi_datatype_t *type,
                                 ompi_message_t **message, ompi_request_t **handle)
{
    return route(true)->pml_imrecv(address, count, type, message, handle);
}

void weft_through_cm_install(mca_pml_base_module_t *pml, const mca_pml_base_module_t *cm)
{
    through_cm = *cm;
    direct = *pml;
    pml->pml_send = blocking_send;
    pml->pml_isend = start_send;
    pml->pml_recv = blocking_receive;
    pml->pml_irecv = start_receive;
    pml->pml_mrecv = blocking_matched_receive;
    pml->pml_imrecv = start_matched_receive;
}
