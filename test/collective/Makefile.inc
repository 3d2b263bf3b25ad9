# The pretended coll/ucc, for test/mpi/jobs/behaviour.sh.

mpi_test_programs += test/collective/mca_coll_ucc.so
test_collective_mca_coll_ucc_so_SOURCES = test/collective/component.c
test_collective_mca_coll_ucc_so_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CFLAGS)
test_collective_mca_coll_ucc_so_CFLAGS = $(AM_CFLAGS) -fno-lto -fvisibility=default
test_collective_mca_coll_ucc_so_LDFLAGS = -shared -Wl,-z,defs
test_collective_mca_coll_ucc_so_LDADD = $(OMPI_LIBS)
