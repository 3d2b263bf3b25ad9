/* Loads libfabric, and keeps it from changing the process. */
#include "lane/ofi/provider/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define LIBRARY_NAME "libfabric.so.1"

struct weft_ofi_library weft_libfabric;

/* libfabric reads these once, as it starts. A value that the user has set stays. */
static const char *const environment_defaults[][2] = {
    /* Otherwise libinfinipath resets the program's crash handlers when the process exits. */
    {"IPATH_NO_BACKTRACE", "1"},
    /* With no staging buffer, a completed send is in the kernel and needs no further call. */
    {"FI_NET_STAGING_SBUF_SIZE", "0"},
    {"FI_TCP_STAGING_SBUF_SIZE", "0"},
    /* Sizes a pool for unexpected messages (Weft sends none): 16 MiB a rail by default. */
    {"FI_TCP_MAX_RX_SIZE", "256"},
    /* rxm would look for new connections only every 10 ms. */
    {"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000"},
    /* rxd's usual 128 datagrams overflow a socket's buffer, and each loss stalls it. */
    {"FI_OFI_RXD_MAX_UNACKED", "16"},
    /* The default monitor patches the same calls as Open MPI does, and one may miss an unmap. */
    {"FI_MR_CACHE_MONITOR", "userfaultfd"},
};

bool weft_ofi_library_load(struct weft_error *error)
{
    for (size_t index = 0; index < WEFT_COUNT_OF(environment_defaults); index++) {
        setenv(environment_defaults[index][0], environment_defaults[index][1], 0);
    }
    /* Never closed: providers leave fork and exit handlers behind. */
    void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_NODELETE);
    struct weft_ofi_library *calls = &weft_libfabric;
    if (library == NULL || (calls->version = dlsym(library, "fi_version")) == NULL ||
        (calls->getinfo = dlsym(library, "fi_getinfo")) == NULL ||
        (calls->dupinfo = dlsym(library, "fi_dupinfo")) == NULL ||
        (calls->freeinfo = dlsym(library, "fi_freeinfo")) == NULL ||
        (calls->fabric = dlsym(library, "fi_fabric")) == NULL ||
        (calls->strerror = dlsym(library, "fi_strerror")) == NULL) {
        return weft_error_set(error,
                              "cannot load libfabric (%s). Install it (libfabric1 on Debian), or "
                              "add its directory to LD_LIBRARY_PATH.",
                              dlerror());
    }
    return true;
}

void weft_ofi_signals_save(struct weft_ofi_signals *signals)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &signals->mask);
    for (int number = 1; number < NSIG; number++) {
        signals->actions[number] = (struct sigaction){0};
        sigaction(number, NULL, &signals->actions[number]);
    }
}

void weft_ofi_signals_restore(const struct weft_ofi_signals *signals)
{
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *saved = &signals->actions[number];
        struct sigaction present;
        if (sigaction(number, NULL, &present) == 0 &&
            (present.sa_handler != saved->sa_handler || present.sa_flags != saved->sa_flags)) {
            sigaction(number, saved, NULL);
        }
    }
    pthread_sigmask(SIG_SETMASK, &signals->mask, NULL);
}
