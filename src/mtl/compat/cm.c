/* The calls that pml cm gets wrong, which Weft handles itself even with direct_calls off:
 *
 *   Call                Versions     Fault
 *   Any, under threads  all          A request's completion races with its freeing, and a blocking
 *                                    receive lets another thread free the communicator.
 *   Buffered send       all          cm asks for space once, before ended sends have freed theirs.
 *   Derived datatype    up to 4.1.6  A nonblocking send leaks the type.
 *   Step of libnbc's    all          cm's path does not apply the limit in libnbc.h.
 *   Persistent request  all          A buffered send repeats its first message, and an unfinished
 *                                    send restarts with the wrong count. */
#include "mtl/compat/cm.h"

#include "mtl/compat/libnbc.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/pml/base/pml_base_request.h"

static mca_pml_base_component_init_fn_t start_cm;
static mca_pml_base_module_t *(*amend_table)(mca_pml_base_module_t *cm);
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
                 !weft_is_libnbc_tag(tag))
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
    return route(!weft_is_libnbc_tag(tag))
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

void weft_cm_route(mca_pml_base_module_t *pml, const mca_pml_base_module_t *cm)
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

static mca_pml_base_module_t *start_cm_and_amend(int *priority, bool progress_threads,
                                                 bool mpi_threads)
{
    mca_pml_base_module_t *cm = start_cm(priority, progress_threads, mpi_threads);
    return cm != NULL ? amend_table(cm) : NULL;
}

void weft_cm_intercept(mca_pml_base_module_t *(*amend)(mca_pml_base_module_t *cm))
{
    amend_table = amend;
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &ompi_pml_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        mca_pml_base_component_t *component = (mca_pml_base_component_t *)item->cli_component;
        if (strcmp(component->pmlm_version.mca_component_name, "cm") == 0 &&
            component->pmlm_init != start_cm_and_amend) {
            start_cm = component->pmlm_init;
            component->pmlm_init = start_cm_and_amend;
        }
    }
}

void weft_cm_lift_request_limit(void)
{
    mca_pml_base_recv_requests.fl_max_to_alloc = 0;
}

/* Up to 4.1.5: for a contiguous send cm fills in only a few fields of the convertor. It leaves out
 * CONVERTOR_SEND, and has already added the type's lower bound to the address. */
struct weft_typed_buffer weft_cm_buffer(const opal_convertor_t *convertor, bool is_send)
{
    if (is_send && !(convertor->flags & CONVERTOR_SEND)) {
        return (struct weft_typed_buffer){convertor->pBaseBuf, convertor->local_size,
                                          &ompi_mpi_byte.dt.super};
    }
    return (struct weft_typed_buffer){convertor->pBaseBuf, convertor->count,
                                      (opal_datatype_t *)convertor->pDesc};
}
