/* Threads of our own. */
#ifndef WEFT_THREAD_H
#define WEFT_THREAD_H

#include <pthread.h>

#include "weft/base.h"

/* The thread has every signal blocked, so that the program's handlers run where it expects. */
bool weft_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                       struct weft_error *error);

/* Tells the core that this is a spin loop. */
static inline void weft_spin_hint(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
