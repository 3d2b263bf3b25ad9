/* libfabric, loaded on demand: linking it would cost every job its start-up time, 200 ms on Debian
 * 12. Its other calls are inline and go through objects. */
#ifndef WEFT_OFI_LIBRARY_H
#define WEFT_OFI_LIBRARY_H

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <signal.h>

#include "weft/base.h"

struct weft_ofi_library {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
};

/* Filled by weft_ofi_library_load. */
extern struct weft_ofi_library weft_libfabric;

bool weft_ofi_library_load(struct weft_error *error);

/* Libraries and providers install signal handlers and start threads as they open. Between these two
 * calls signals are blocked, which such threads inherit; afterwards the handlers are as before. */
struct weft_ofi_signals {
    sigset_t mask;
    struct sigaction actions[NSIG];
};

void weft_ofi_signals_save(struct weft_ofi_signals *signals);
void weft_ofi_signals_restore(const struct weft_ofi_signals *signals);

#endif
