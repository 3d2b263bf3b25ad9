/* Monitoring reads each request that is started, and then passes it on to `pml_start`. So it is
 * shown a stand-in in ob1's form, and the `pml_start` that it wraps does nothing. */
#include "mtl/compat/wrappers.h"

#include "ompi/mca/pml/base/pml_base_request.h"

static mca_pml_base_module_start_fn_t count_starts;
static ompi_request_test_fn_t unwrapped_test;

static int ignore_starts(size_t count, ompi_request_t **requests)
{
    (void)count;
    (void)requests;
    return OMPI_SUCCESS;
}

void weft_wrappers_prepare(mca_pml_base_module_t *pml)
{
    pml->pml_start = ignore_starts;
    unwrapped_test = ompi_request_functions.req_test;
}

/* The message logger is the only component that replaces MPI_Test. */
bool weft_wrappers_detect(struct weft_error *error)
{
    count_starts = mca_pml.pml_start;
    return ompi_request_functions.req_test == unwrapped_test ||
           weft_error_set(error, "message logging does not work over an MTL. Drop the "
                                 "vprotocol parameter, or run this job with --mca pml ob1.");
}

bool weft_is_monitored(void)
{
    return count_starts != ignore_starts;
}

void weft_monitor_start(const struct weft_typed_buffer *data, ompi_communicator_t *communicator,
                        int rank, int tag)
{
    mca_pml_base_request_t stand_in = {.req_ompi.req_type = OMPI_REQUEST_PML,
                                       .req_type = MCA_PML_REQUEST_SEND,
                                       .req_comm = communicator,
                                       .req_datatype = (ompi_datatype_t *)data->type,
                                       .req_count = data->count,
                                       .req_peer = rank,
                                       .req_tag = tag};
    count_starts(1, &(ompi_request_t *){&stand_in.req_ompi});
}
