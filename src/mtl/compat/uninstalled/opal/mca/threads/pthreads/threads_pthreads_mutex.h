/* Open MPI 5.0's installed headers include three that it does not install. The files here stand in
 * for those, with only what the installed ones use. They come last on the include path, so a real
 * one wins. This one says that Open MPI's locks are plain POSIX locks. */
#ifndef WEFT_UNINSTALLED_MUTEX_H
#define WEFT_UNINSTALLED_MUTEX_H

#include <pthread.h>

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, NULL)
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy

/* The headers never ask for a recursive lock, and would not compile if they did. */
#define opal_thread_internal_mutex_init(mutex, recursive)                                          \
    ((void)sizeof(char[(recursive) ? -1 : 1]), pthread_mutex_init(mutex, NULL))

#endif
