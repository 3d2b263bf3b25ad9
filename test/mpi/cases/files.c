/* MPI-IO, whose collective calls gather data to a few ranks with derived datatypes. */
#include "../harness/data.h"

#include <stdlib.h>

enum {
    BLOCK = 1000,
    BLOCKS = 300,
    SIZE = BLOCK * BLOCKS
};

static void view_blocks_of(MPI_File file, int rank)
{
    MPI_Datatype blocks;
    MPI_Type_vector(BLOCKS, BLOCK, BLOCK * job.size, MPI_BYTE, &blocks);
    MPI_Type_commit(&blocks);
    MPI_File_set_view(file, (MPI_Offset)rank * BLOCK, MPI_BYTE, blocks, "native", MPI_INFO_NULL);
    MPI_Type_free(&blocks);
}

TEST_CASE(interleaved_collective_write_and_read, 2, ANY_MPI)
{
    MPI_File file;
    MPI_Request request;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(job.comm, "interleaved",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    char *data = allocate_pattern(SIZE, job.rank);
    view_blocks_of(file, job.rank);
    MPI_File_write_all(file, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(job.comm);

    view_blocks_of(file, job.next);
    MPI_File_read_all(file, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
    check_pattern(data, SIZE, job.next);
    view_blocks_of(file, job.rank);
    MPI_File_iread(file, data, SIZE, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_pattern(data, SIZE, job.rank);
    MPI_File_close(&file);
    free(data);
}
