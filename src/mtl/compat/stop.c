/* Stopping the job where Open MPI would carry on wrongly, or hang. */
#include "mtl/compat/stop.h"

#include <stdatomic.h>
#include <unistd.h>

#include "config.h"
#include "mtl/compat/series.h"

/* Long enough for rank 0 to report and exit, and for the launcher to end the other ranks. */
#define SECONDS_BEFORE_OWN_REPORT 3
#define POLLS_AFTER_FAILURE 100000

/* It uses only a standard MPI call, which is the same in every series. */
bool weft_check_series(struct weft_error *error)
{
    static const char expected[] = "Open MPI v" WEFT_OMPI_SERIES ".";
    char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    PMPI_Get_library_version(running, &length);
    return strncmp(running, expected, strlen(expected)) == 0 ||
           weft_error_set(error,
                          "this Weft was built for Open MPI " WEFT_OMPI_SERIES
                          ", and the job runs %.*s. Build Weft again with that Open MPI's mpicc.",
                          (int)strcspn(running, ","), running);
}

_Noreturn void weft_stop_job(const struct weft_error *error)
{
    if (OMPI_PROC_MY_NAME->vpid != 0) {
        sleep(SECONDS_BEFORE_OWN_REPORT);
    }
    weft_log("cannot start on %s: %s", ompi_process_info.nodename, error->text);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

void weft_abort_if_internal(int tag)
{
    if (tag < MPI_ANY_TAG) {
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
}

WEFT_OUT_OF_LINE void weft_abort_if_stuck(void)
{
    static atomic_uint polls;
    if (ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_STARTED || ++polls > POLLS_AFTER_FAILURE) {
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
}
