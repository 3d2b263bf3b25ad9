/* Lets Open MPI's monitoring layer count the persistent sends that collectives start.
 *
 * That layer reads each request as one of ob1's before it passes the start on. So it is shown a
 * description in that form, and what it passes on is ignored. */
#include "mtl/interpose/tables.h"
#include "mtl/request/request.h"

#include "ompi/mca/pml/base/pml_base_request.h"

static mca_pml_base_module_start_fn_t count_starts;

static int ignore_starts(size_t count, ompi_request_t **requests)
{
    (void)count;
    (void)requests;
    return OMPI_SUCCESS;
}

static void count_send(const struct weft_send_call *call)
{
    mca_pml_base_request_t description = {.req_ompi.req_type = OMPI_REQUEST_PML,
                                          .req_type = MCA_PML_REQUEST_SEND,
                                          .req_comm = call->communicator,
                                          .req_datatype = (ompi_datatype_t *)call->data.type,
                                          .req_count = call->data.count,
                                          .req_peer = call->rank,
                                          .req_tag = call->tag};
    count_starts(1, &(ompi_request_t *){&description.req_ompi});
}

static int count_and_start(size_t count, ompi_request_t **requests)
{
    for (size_t index = 0; index < count; index++) {
        ompi_request_t *base = requests[index];
        if (weft_is_startable(base) && !weft_request_of(base)->is_receive) {
            count_send(&weft_request_of(base)->send_call);
        }
    }
    return weft_persistent_start(count, requests);
}

void weft_monitoring_prepare(mca_pml_base_module_t *pml)
{
    pml->pml_start = ignore_starts;
}

void weft_monitoring_install(mca_pml_base_module_t *pml)
{
    count_starts = pml->pml_start;
    pml->pml_start = count_starts == ignore_starts ? weft_persistent_start : count_and_start;
}
