/* Open MPI's thread-specific data; threads_pthreads_mutex.h says why this file exists. */
#ifndef WEFT_UNINSTALLED_TSD_H
#define WEFT_UNINSTALLED_TSD_H

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, result) (*(result) = pthread_getspecific(key))

#endif
