/* Reads Weft's counters as any tool would, through MPI_T. */
#include "harness.h"

#include <stdio.h>

static bool has_tool_interface;

/* MPI_T loads every installed component, so it starts only when first needed. */
static void start_tool_interface(void)
{
    int provided = 0;
    if (!has_tool_interface)
        MPI_T_init_thread(job.thread_level, &provided);
    has_tool_interface = true;
}

bool try_read_counter(const char *name, unsigned long long *value)
{
    static const int classes[] = {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_SIZE,
                                  MPI_T_PVAR_CLASS_LEVEL, MPI_T_PVAR_CLASS_HIGHWATERMARK};
    start_tool_interface();
    char full_name[128];
    snprintf(full_name, sizeof full_name, "mtl_weft_%s", name);
    int index = -1;
    for (int i = 0; MPI_T_pvar_get_index(full_name, classes[i], &index) != MPI_SUCCESS; i++)
        if (i + 1 == COUNT_OF(classes))
            return false;

    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count = 0;
    MPI_T_pvar_session_create(&session);
    bool found = MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS &&
                 MPI_T_pvar_read(session, handle, value) == MPI_SUCCESS;
    MPI_T_pvar_session_free(&session);
    return found;
}

unsigned long long read_counter(const char *name)
{
    unsigned long long value = 0;
    if (!try_read_counter(name, &value))
        FAIL("there is no counter mtl_weft_%s: is Weft carrying this job?", name);
    return value;
}

void stop_reading_counters(void)
{
    if (has_tool_interface)
        MPI_T_finalize();
    has_tool_interface = false;
}
