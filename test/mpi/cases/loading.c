/* Loading libfabric takes 200 ms, so only a job that needs it may pay for it. */
#include "../harness/data.h"
#include "../harness/process.h"

static bool was_loaded;

/* Some builds of Open MPI link libfabric into libmpi itself. */
static void look_for_libfabric(void)
{
    was_loaded = is_library_loaded("libfabric.so");
}

PREPARED_TEST_CASE(libfabric_stays_unloaded, 1, NO_COUNTERS, look_for_libfabric)
{
    exchange_with_all(job.comm, LARGEST_TYPICAL_SIZE);
    CHECK_EQUAL(is_library_loaded("libfabric.so"), was_loaded);
}
