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
    char *outgoing = allocate(SIZE);
    char *incoming = allocate(SIZE);
    MPI_Request requests[2];
    MPI_Psend_init(outgoing, PARTS, PART_SIZE, MPI_BYTE, job.next, 0, job.comm, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Precv_init(incoming, PARTS, PART_SIZE, MPI_BYTE, job.previous, 0, job.comm, MPI_INFO_NULL,
                   &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[0]);
        MPI_Start(&requests[1]);
        fill_pattern(outgoing, SIZE, seed_of(job.rank, round));
        for (int part = PARTS - 1; part >= 0; part--)
            MPI_Pready(part, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        check_pattern(incoming, SIZE, seed_of(job.previous, round));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(outgoing);
    free(incoming);
}

#endif
