/*
 * The memory of a pretended GPU. A device address is a host address with a bit set that no mapping
 * has, so the CPU and the kernel fault on it, and only the component beside this file can copy it.
 */
#ifndef WEFT_TEST_DEVICE_H
#define WEFT_TEST_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#define DEVICE_BIT ((uintptr_t)1 << 54)

static inline bool is_device_address(const void *address)
{
    return ((uintptr_t)address & DEVICE_BIT) != 0;
}

static inline void *device_address(const void *address)
{
    return (void *)((uintptr_t)address | DEVICE_BIT); // NOLINT(performance-no-int-to-ptr)
}

/* Leaves a host address as it is. */
static inline void *host_address(const void *address)
{
    return (void *)((uintptr_t)address & ~DEVICE_BIT); // NOLINT(performance-no-int-to-ptr)
}

#endif
