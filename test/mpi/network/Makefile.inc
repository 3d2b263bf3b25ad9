# The programs that the network tests run.

mpi_test_programs += test/mpi/network-cases test/mpi/stranger

test_mpi_network_cases_CPPFLAGS = $(mpi_test_cppflags)
test_mpi_network_cases_CFLAGS = $(mpi_test_cflags)
test_mpi_network_cases_LDADD = test/mpi/libharness.a $(MPI_LIBS)
test_mpi_network_cases_SOURCES = test/mpi/network/network.c

test_mpi_stranger_CPPFLAGS = $(AM_CPPFLAGS) $(FABRIC_CFLAGS) $(HWLOC_CFLAGS)
test_mpi_stranger_LDADD = $(weft_libraries) $(weft_system_libraries)
test_mpi_stranger_SOURCES = test/mpi/network/stranger.c
