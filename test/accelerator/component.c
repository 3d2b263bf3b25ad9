/*
 * An accelerator component for Open MPI 5 that stands in for a GPU's, over the memory of device.h.
 * It has only the calls that Open MPI makes for point-to-point messages.
 */
#include "opal_config.h"

#if OPAL_MAJOR_VERSION >= 5

#include "device.h"
#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Like a GPU's context, the device belongs to a thread: the one that started MPI. */
static pthread_t owner;

static int check_address(const void *address, int *device, uint64_t *flags)
{
    *device = is_device_address(address) ? 0 : MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return is_device_address(address);
}

static int copy(int to_device, int from_device, void *to, const void *from, size_t size,
                opal_accelerator_transfer_type_t type)
{
    (void)to_device;
    (void)from_device;
    (void)type;
    if (!pthread_equal(pthread_self(), owner)) {
        fputs("pretended GPU: a thread without the device's context asked for a copy\n", stderr);
        abort();
    }
    memmove(host_address(to), host_address(from), size);
    return OPAL_SUCCESS;
}

/* ob1 makes streams and events as it starts, even in a job that it will not carry. */
static int create_stream(int device, opal_accelerator_stream_t **stream)
{
    (void)device;
    *stream = OBJ_NEW(opal_accelerator_stream_t);
    return OPAL_SUCCESS;
}

static int create_event(int device, opal_accelerator_event_t **event)
{
    (void)device;
    *event = OBJ_NEW(opal_accelerator_event_t);
    return OPAL_SUCCESS;
}

static opal_accelerator_base_module_t *start(void)
{
    static opal_accelerator_base_module_t module = {.check_addr = check_address,
                                                    .mem_copy = copy,
                                                    .mem_move = copy,
                                                    .create_stream = create_stream,
                                                    .create_event = create_event};
    owner = pthread_self();
    return &module;
}

static void stop(opal_accelerator_base_module_t *module)
{
    (void)module;
}

opal_accelerator_base_component_t mca_accelerator_pretended_component = {
    .base_version = {OPAL_ACCELERATOR_BASE_VERSION_1_0_0, .mca_component_name = "pretended"},
    .accelerator_init = start,
    .accelerator_finalize = stop,
};

#endif
