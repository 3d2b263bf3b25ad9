# The benchmark. Its driver compiles the program itself, with the same flags for every MPI; the
# copies that `make check` builds here hold it and the floor to the project's warnings.

check_PROGRAMS += test/bench/weft-bench
test_bench_weft_bench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_bench_weft_bench_CFLAGS = $(AM_CFLAGS) -fno-lto -pthread
test_bench_weft_bench_LDADD = $(MPI_LIBS)
test_bench_weft_bench_SOURCES = \
    test/bench/program/bench.h \
    test/bench/program/buffers.c \
    test/bench/program/collectives.c \
    test/bench/program/counters.c \
    test/bench/program/crossing.c \
    test/bench/program/datatypes.c \
    test/bench/program/depth.c \
    test/bench/program/main.c \
    test/bench/program/one_sided.c \
    test/bench/program/pingpong.c \
    test/bench/program/report.c \
    test/bench/program/startup.c \
    test/bench/program/streams.c \
    test/bench/program/threads.c \
    test/bench/program/timing.c \
    test/bench/program/waiting.c

check_PROGRAMS += test/bench/floor.so
test_bench_floor_so_SOURCES = test/bench/floor/floor.c
test_bench_floor_so_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) $(FABRIC_CFLAGS)
test_bench_floor_so_CFLAGS = $(AM_CFLAGS) -fno-lto
test_bench_floor_so_LDFLAGS = -shared

TESTS += test/bench/test_driver.py
dist_check_SCRIPTS += test/bench/test_driver.py
