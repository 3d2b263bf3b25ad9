# The simulation of the ofi lane over a fake provider. job.h describes it.

check_LIBRARIES += libweft-ofi-checked.a
libweft_ofi_checked_a_SOURCES = $(ofi_sources)
libweft_ofi_checked_a_CPPFLAGS = $(checked_cppflags) $(watch_allocations) $(FABRIC_CFLAGS) \
    $(HWLOC_CFLAGS)
libweft_ofi_checked_a_CFLAGS = $(checked_cflags)

check_PROGRAMS += test/sim/fabric/seeds
TESTS += test/sim/fabric/seeds
test_sim_fabric_seeds_SOURCES = $(allocation_sources) \
    test/sim/fabric/job.h \
    test/sim/fabric/network.c \
    test/sim/fabric/network.h \
    test/sim/fabric/plan.c \
    test/sim/fabric/program.c \
    test/sim/fabric/provider.c \
    test/sim/fabric/seams.c \
    test/sim/fabric/seeds.c \
    test/sim/fabric/world.c
test_sim_fabric_seeds_CPPFLAGS = $(checked_cppflags) $(FABRIC_CFLAGS) $(HWLOC_CFLAGS)
test_sim_fabric_seeds_CFLAGS = $(checked_cflags)
# seams.c stands in for these calls. The lane looks up the fi_ functions in the program itself.
test_sim_fabric_seeds_LDFLAGS = -Wl,--export-dynamic \
    -Wl,--wrap=dlopen,--wrap=getentropy,--wrap=getifaddrs,--wrap=freeifaddrs,--wrap=weft_log \
    -Wl,--wrap=socket,--wrap=bind,--wrap=connect,--wrap=getsockname,--wrap=getsockopt \
    -Wl,--wrap=poll,--wrap=close
test_sim_fabric_seeds_LDADD = libweft-ofi-checked.a libweft-checked.a $(weft_system_libraries)
