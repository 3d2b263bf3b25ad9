# The MPI tests. `make mpi-tests` builds what run-tests needs; `make check` also runs it, on
# the tests that MPI_TESTS names or on all.

mpi_test_programs = test/mpi/weft-cases
check_PROGRAMS += $(mpi_test_programs)

test_mpi_weft_cases_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_weft_cases_CFLAGS = $(AM_CFLAGS) -fno-lto
test_mpi_weft_cases_LDADD = $(MPI_LIBS)
test_mpi_weft_cases_SOURCES = \
    test/mpi/harness/data.c \
    test/mpi/harness/data.h \
    test/mpi/harness/harness.c \
    test/mpi/harness/harness.h \
    test/mpi/harness/layout.c \
    test/mpi/harness/layout.h \
    test/mpi/harness/process.c \
    test/mpi/harness/process.h \
    test/mpi/harness/transfer.c \
    test/mpi/harness/transfer.h \
    test/mpi/cases/sizes.c \
    test/mpi/cases/datatypes.c \
    test/mpi/cases/modes.c \
    test/mpi/cases/matching.c \
    test/mpi/cases/probes.c \
    test/mpi/cases/cancel.c \
    test/mpi/cases/truncation.c \
    test/mpi/cases/communicators.c \
    test/mpi/cases/collectives.c \
    test/mpi/cases/traffic.c \
    test/mpi/cases/finalize.c

test/mpi/config.sh: Makefile
	$(AM_V_GEN)$(MKDIR_P) test/mpi && printf "%s='%s'\n" MPICC '$(MPICC)' MPIRUN '$(MPIRUN)' \
	    OMPI_INFO '$(OMPI_INFO)' OMPI_VERSION '$(OMPI_VERSION)' >$@
CLEANFILES += test/mpi/config.sh

.PHONY: mpi-tests clean-mpi-results
mpi-tests: all-am $(mpi_test_programs) test/mpi/config.sh

check-local: mpi-tests
	set -f; $(srcdir)/test/mpi/run-tests --build . $(MPI_TESTS)

clean-local: clean-mpi-results
clean-mpi-results:
	rm -rf test/mpi/results
