/* Reads Weft's counters as any tool would, through MPI_T. */
#include "harness.h"

#include <string.h>

#define MOST_ELEMENTS 8
#define PREFIX "mtl_weft_"
#define MAX_COUNTERS 64

static struct counter {
    char name[64];
    MPI_T_pvar_handle handle;
} counters[MAX_COUNTERS];
static int counter_count;
static MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;

static void watch_if_wefts(int index)
{
    CHECK(counter_count < MAX_COUNTERS);
    struct counter *counter = &counters[counter_count];
    int length = sizeof counter->name;
    int elements = 0;
    if (MPI_T_pvar_get_info(index, counter->name, &length, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                            NULL, NULL, NULL) == MPI_SUCCESS &&
        strncmp(counter->name, PREFIX, strlen(PREFIX)) == 0 &&
        MPI_T_pvar_handle_alloc(session, index, NULL, &counter->handle, &elements) == MPI_SUCCESS &&
        elements <= MOST_ELEMENTS)
        counter_count++;
}

void open_counters(void)
{
    if (session != MPI_T_PVAR_SESSION_NULL)
        return;
    int provided = 0;
    int variable_count = 0;
    MPI_T_init_thread(job.thread_level, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_num(&variable_count);
    for (int index = 0; index < variable_count; index++)
        watch_if_wefts(index);
}

void close_counters(void)
{
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    counter_count = 0;
}

bool try_read_counter(const char *name, unsigned long long *value)
{
    for (int i = 0; i < counter_count; i++) {
        unsigned long long values[MOST_ELEMENTS] = {0};
        if (strcmp(counters[i].name + strlen(PREFIX), name) == 0 &&
            MPI_T_pvar_read(session, counters[i].handle, values) == MPI_SUCCESS) {
            *value = values[0];
            return true;
        }
    }
    return false;
}

unsigned long long read_counter(const char *name)
{
    unsigned long long value = 0;
    if (!try_read_counter(name, &value))
        FAIL("there is no counter " PREFIX "%s: is Weft carrying this job?", name);
    return value;
}
