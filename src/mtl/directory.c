/* Finding peers: cards go through Open MPI's modex, and each process's peer is cached in it. */
#include "mtl/module.h"

/* With no version in it, so that another Weft's card is found and refused with the reason. */
static char modex_key[] = "weft.card";

uint64_t weft_name_of(const ompi_proc_t *process)
{
    return (uint64_t)process->super.proc_name.jobid << 32 | process->super.proc_name.vpid;
}

bool weft_directory_publish(struct weft_error *error)
{
    struct weft_card card;
    size_t length = 0;
    weft_engine_describe(weft.driver.engine, &card);
    void *bytes = weft_card_encode(&card, &length);
    if (bytes == NULL) {
        return weft_error_from_errno(error, "publish this process's addresses");
    }
    int result = 0;
    OPAL_MODEX_SEND_STRING(result, WEFT_MODEX_SCOPE, modex_key, bytes, length);
    free(bytes);
    return result == OPAL_SUCCESS ||
           weft_error_set(error,
                          "the launcher refused this process's addresses (error %d). Start the job "
                          "with Open MPI's own mpirun.",
                          result);
}

void *weft_directory_fetch(void *unused, uint64_t name, size_t *length, struct weft_error *error)
{
    (void)unused;
    opal_process_name_t process = {.jobid = (uint32_t)(name >> 32), .vpid = (uint32_t)name};
    uint8_t *bytes = NULL;
    int result = 0;
    OPAL_MODEX_RECV_STRING(result, modex_key, &process, &bytes, length);
    if (result != OPAL_SUCCESS || bytes == NULL) {
        weft_error_set(error, "it has published no Weft address. Install Weft on every host, and "
                              "start every process with --mca mtl weft.");
        return NULL;
    }
    return bytes;
}

WEFT_OUT_OF_LINE struct weft_peer *weft_directory_resolve(ompi_proc_t *process)
{
    struct weft_peer *peer = weft_driver_peer(&weft.driver, weft_name_of(process));
    __atomic_store_n(&process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL], peer, __ATOMIC_RELEASE);
    return peer;
}
