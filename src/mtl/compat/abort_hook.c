/* Open MPI has no hook for an abort, which ends in _exit. So this wraps the last function that each
 * series calls through a pointer: 5.0 explains the abort to the user, and 4.1 tells the launcher.
 */
#include "mtl/compat/abort_hook.h"

#include "mtl/compat/series.h"

#include "opal/util/show_help.h"

static void (*hook)(void);

#if OMPI_MAJOR_VERSION >= 5

static opal_show_vhelp_fn_t show_help;

static int run_hook_and_show(const char *file, const char *topic, int has_header, va_list arguments)
{
    if (strcmp(topic, "mpi-abort") == 0 ||
        strncmp(topic, "mpi_errors_", strlen("mpi_errors_")) == 0) {
        hook();
    }
    return show_help(file, topic, has_header, arguments);
}

void weft_before_abort(void (*function)(void))
{
    hook = function;
    if (opal_show_vhelp != run_hook_and_show) {
        show_help = opal_show_vhelp;
        opal_show_vhelp = run_hook_and_show;
    }
}

#else

static opal_pmix_base_module_abort_fn_t abort_job;

static int run_hook_and_abort(int status, const char *message, opal_list_t *processes)
{
    hook();
    return abort_job(status, message, processes);
}

void weft_before_abort(void (*function)(void))
{
    hook = function;
    if (opal_pmix.abort != run_hook_and_abort) {
        abort_job = opal_pmix.abort;
        opal_pmix.abort = run_hook_and_abort;
    }
}

#endif
