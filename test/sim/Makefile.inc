# The deterministic simulation. sim.h describes it.

sim_sources = $(allocation_sources) \
    test/sim/calls.c \
    test/sim/lane.c \
    test/sim/lane.h \
    test/sim/model.c \
    test/sim/packets.c \
    test/sim/sim.h \
    test/sim/transfers.c \
    test/sim/world.c
sim_ldflags = -Wl,--wrap=weft_log

check_PROGRAMS += test/sim/seeds
TESTS += test/sim/seeds
test_sim_seeds_SOURCES = $(sim_sources) test/sim/seeds.c
test_sim_seeds_CPPFLAGS = $(checked_cppflags)
test_sim_seeds_CFLAGS = $(checked_cflags)
test_sim_seeds_LDFLAGS = $(sim_ldflags)
test_sim_seeds_LDADD = libweft-checked.a -lm

check_PROGRAMS += test/sim/scenarios
TESTS += test/sim/scenarios
test_sim_scenarios_SOURCES = $(sim_sources) $(unit_harness) test/sim/malformed.c test/sim/scenarios.c
test_sim_scenarios_CPPFLAGS = $(checked_cppflags)
test_sim_scenarios_CFLAGS = $(checked_cflags)
test_sim_scenarios_LDFLAGS = $(sim_ldflags)
test_sim_scenarios_LDADD = libweft-checked.a $(CHECK_LIBS) -lm
