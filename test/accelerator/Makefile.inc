# The pretended GPU, for test/mpi/jobs/devices.sh. With Open MPI 4.1 the library is empty.

mpi_test_programs += test/accelerator/mca_accelerator_pretended.so
test_accelerator_mca_accelerator_pretended_so_SOURCES = \
    test/accelerator/component.c \
    test/accelerator/device.h
test_accelerator_mca_accelerator_pretended_so_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CFLAGS)
test_accelerator_mca_accelerator_pretended_so_CFLAGS = $(AM_CFLAGS) -fno-lto -fvisibility=default
test_accelerator_mca_accelerator_pretended_so_LDFLAGS = -shared -Wl,-z,defs
test_accelerator_mca_accelerator_pretended_so_LDADD = $(OMPI_LIBS)
