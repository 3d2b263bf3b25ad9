/* Starting a thread that the program never has to know about. */
#include "weft/thread.h"

#include <signal.h>
#include <string.h>

bool weft_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                       struct weft_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result != 0) {
        return weft_error_set(error,
                              "cannot start the thread %s: %s. Raise the limit on processes "
                              "(ulimit -u) or on memory.",
                              name, strerror(result));
    }
    pthread_setname_np(*thread, name);
    return true;
}
