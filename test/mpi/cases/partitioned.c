/* Partitioned sends and receives, which Open MPI has from 5.0. */
#include "../harness/data.h"

#include <stdlib.h>

#if OMPI_MAJOR_VERSION >= 5

TEST_CASE(parts_made_ready_last_first, 2, ANY_MPI)
{
    enum {
        PARTS = 4,
        PART_SIZE = 50000,
        SIZE = PARTS * PART_SIZE
    };
    if (job.rank != 0 && job.rank != job.last)
        return;
    char *data = allocate(SIZE);
    MPI_Request request;
    if (job.rank == 0)
        MPI_Psend_init(data, PARTS, PART_SIZE, MPI_BYTE, job.last, 0, job.comm, MPI_INFO_NULL,
                       &request);
    else
        MPI_Precv_init(data, PARTS, PART_SIZE, MPI_BYTE, 0, 0, job.comm, MPI_INFO_NULL, &request);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&request);
        if (job.rank == 0) {
            fill_pattern(data, SIZE, round);
            for (int part = PARTS - 1; part >= 0; part--)
                MPI_Pready(part, request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_pattern(data, SIZE, round);
    }
    MPI_Request_free(&request);
    free(data);
}

#endif
