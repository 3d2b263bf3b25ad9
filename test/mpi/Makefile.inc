# The MPI tests. `make mpi-tests` builds what run-tests needs; `make check` also runs it, on
# the tests that MPI_TESTS names or on all.

mpi_test_programs = test/mpi/weft-cases test/mpi/sessions
check_PROGRAMS += $(mpi_test_programs)

mpi_test_cppflags = $(AM_CPPFLAGS) $(MPI_CFLAGS)
mpi_test_cflags = $(AM_CFLAGS) -fno-lto

check_LIBRARIES += test/mpi/libharness.a
test_mpi_libharness_a_CPPFLAGS = $(mpi_test_cppflags)
test_mpi_libharness_a_CFLAGS = $(mpi_test_cflags)
test_mpi_libharness_a_SOURCES = \
    test/mpi/harness/checks.c \
    test/mpi/harness/counters.c \
    test/mpi/harness/data.c \
    test/mpi/harness/data.h \
    test/mpi/harness/harness.c \
    test/mpi/harness/harness.h \
    test/mpi/harness/layout.c \
    test/mpi/harness/layout.h \
    test/mpi/harness/process.c \
    test/mpi/harness/process.h \
    test/mpi/harness/transfer.c \
    test/mpi/harness/transfer.h

test_mpi_sessions_CPPFLAGS = $(mpi_test_cppflags)
test_mpi_sessions_CFLAGS = $(mpi_test_cflags)
test_mpi_sessions_LDADD = test/mpi/libharness.a $(MPI_LIBS)
test_mpi_sessions_SOURCES = test/mpi/sessions.c

# Cases run in this order, which matters to those marked NO_COUNTERS.
test_mpi_weft_cases_CPPFLAGS = $(mpi_test_cppflags)
test_mpi_weft_cases_CFLAGS = $(mpi_test_cflags)
test_mpi_weft_cases_LDADD = test/mpi/libharness.a $(MPI_LIBS)
test_mpi_weft_cases_SOURCES = \
    test/mpi/cases/loading.c \
    test/mpi/cases/accidents.c \
    test/mpi/cases/sizes.c \
    test/mpi/cases/stall.c \
    test/mpi/cases/datatypes.c \
    test/mpi/cases/modes.c \
    test/mpi/cases/matching.c \
    test/mpi/cases/probes.c \
    test/mpi/cases/busy.c \
    test/mpi/cases/cancel.c \
    test/mpi/cases/truncation.c \
    test/mpi/cases/unattended.c \
    test/mpi/cases/communicators.c \
    test/mpi/cases/coalescing.c \
    test/mpi/cases/collectives.c \
    test/mpi/cases/traffic.c \
    test/mpi/cases/cm.c \
    test/mpi/cases/huge.c \
    test/mpi/cases/progress.c \
    test/mpi/cases/waiting.c \
    test/mpi/cases/awake.c \
    test/mpi/cases/overlap.c \
    test/mpi/cases/threads.c \
    test/mpi/cases/floods.c \
    test/mpi/cases/backlogs.c \
    test/mpi/cases/absent.c \
    test/mpi/cases/stopped.c \
    test/mpi/cases/launcher.c \
    test/mpi/cases/differential.c \
    test/mpi/cases/memcheck.c \
    test/mpi/cases/endings.c \
    test/mpi/cases/seccomp.c \
    test/mpi/cases/failures.c \
    test/mpi/cases/devices.c \
    test/mpi/cases/dynamic.c \
    test/mpi/cases/windows.c \
    test/mpi/cases/files.c \
    test/mpi/cases/partitioned.c \
    test/mpi/cases/finalize.c

include test/mpi/network/Makefile.inc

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
