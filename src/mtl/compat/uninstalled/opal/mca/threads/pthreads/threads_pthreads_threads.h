/* How Open MPI yields; threads_pthreads_mutex.h says why this file exists. */
#ifndef WEFT_UNINSTALLED_THREADS_H
#define WEFT_UNINSTALLED_THREADS_H

#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
