/* Running something before Open MPI aborts this process. */
#ifndef WEFT_MTL_ABORT_HOOK_H
#define WEFT_MTL_ABORT_HOOK_H

/* It replaces any earlier function, and runs for MPI_Abort and for a fatal error. */
void weft_before_abort(void (*function)(void));

#endif
