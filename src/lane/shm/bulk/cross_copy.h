/* Copying straight between two processes' memory. */
#ifndef WEFT_SHM_CROSS_COPY_H
#define WEFT_SHM_CROSS_COPY_H

#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "weft/base.h"

enum weft_cross_direction {
    WEFT_CROSS_READ,
    WEFT_CROSS_WRITE
};

/* Under Yama only ancestors may copy from a process unless it says otherwise. This opens it to the
 * same user's other processes, as Open MPI's own shared-memory transport does. */
static inline void weft_cross_copy_permit(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

/* Returns 0 or an errno value. */
static inline int weft_cross_copy(pid_t process, enum weft_cross_direction direction, void *local,
                                  uint64_t remote, size_t length)
{
    struct iovec here = {local, length};
    struct iovec there = {(void *)(uintptr_t)remote, length}; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied = direction == WEFT_CROSS_READ
                         ? process_vm_readv(process, &here, 1, &there, 1, 0)
                         : process_vm_writev(process, &here, 1, &there, 1, 0);
    if (copied < 0) {
        return errno;
    }
    return (size_t)copied == length ? 0 : EFAULT;
}

#endif
