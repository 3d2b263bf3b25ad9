# The strict provider, for test/mpi/provider/strict.sh. strict.h describes it.

mpi_test_programs += test/provider/libfabric.so.1
test_provider_libfabric_so_1_SOURCES = \
    test/provider/domain.c \
    test/provider/endpoint.c \
    test/provider/library.c \
    test/provider/strict.h \
    test/provider/transfer.c
test_provider_libfabric_so_1_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test $(FABRIC_CFLAGS)
test_provider_libfabric_so_1_CFLAGS = $(AM_CFLAGS) -fno-lto -fvisibility=default
test_provider_libfabric_so_1_LDFLAGS = -shared -Wl,-z,defs -Wl,-Bsymbolic
test_provider_libfabric_so_1_LDADD = -ldl
