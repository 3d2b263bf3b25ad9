/* Stopping the job where Open MPI would carry on wrongly, or hang. All versions need each. */
#ifndef WEFT_MTL_COMPAT_STOP_H
#define WEFT_MTL_COMPAT_STOP_H

#include "weft/base.h"

/* Open MPI loads a component built for any series, although their structures differ. */
bool weft_check_series(struct weft_error *error);

/* For a failure to start: if an MTL only returns an error, the job runs on ob1 with no message.
 * Prints the cause, once for the job if every rank has the same one, and exits. */
_Noreturn void weft_stop_job(const struct weft_error *error);

/* For an operation that has failed. Open MPI retries some of its own for ever. */
void weft_abort_if_internal(int tag);

/* For each progress call after the engine has failed. One-sided components and MPI_Finalize ignore
 * the errors of their operations, and would poll for ever for the data that was lost. */
void weft_abort_if_stuck(void);

#endif
