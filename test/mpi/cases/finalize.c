/* MPI_Finalize must deliver what a rank has sent, even if the receiver has not yet looked. */
#include "../harness/data.h"
#include "../harness/process.h"

TEST_CASE(sends_right_before_it_arrive, 2, ENDS_JOB)
{
    enum {
        COUNT = 2000
    };
    if (job.rank == job.last) {
        for (int i = 0; i < COUNT; i++)
            send_pattern(100, i, 0, 0);
    } else if (job.rank == 0) {
        sleep_seconds(0.05);
        for (int i = 0; i < COUNT; i++)
            receive_pattern(100, i, job.last, 0);
    }
}
