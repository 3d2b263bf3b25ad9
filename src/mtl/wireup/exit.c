/* A send that has returned may still be in this process: held for a burst, or queued behind a
 * connection that is being made. So exit and MPI_Abort first see it to its receiver. */
#include <unistd.h>

#include "mtl/compat/abort_hook.h"
#include "mtl/instance.h"

static pid_t owner; /* a forked child inherits the hooks, and must leave the connections alone */

static void confirm_sends(void)
{
    if (getpid() == owner && weft.driver.engine != NULL) {
        weft_driver_confirm(&weft.driver);
    }
}

/* Neither is ever undone: the component stays loaded, and acts only while Weft runs. */
void weft_exit_hooks_install(void)
{
    if (owner == 0) {
        owner = getpid();
        atexit(confirm_sends);
    }
    weft_before_abort(confirm_sends);
}
