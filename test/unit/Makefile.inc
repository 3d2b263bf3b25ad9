# Unit tests, on Check. unit.h says how to write one.

unit_harness = test/unit/unit.c test/unit/unit.h test/unit/random.h

# The layers that need no outside library, built again under ASan and UBSan however the product is
# configured. The clock is left out, since the simulation brings its own.
test_cflags = -std=c11 -pthread $(WARNING_CFLAGS) -fno-omit-frame-pointer
checked_cflags = $(test_cflags) -fsanitize=address,undefined -fno-sanitize-recover=all
checked_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/test -DWEFT_MATCH_COUNT_STEPS $(CHECK_CFLAGS)

check_LIBRARIES += libweft-checked.a
libweft_checked_a_SOURCES = $(base_sources) $(match_sources) $(policy_sources) $(proto_sources)
libweft_checked_a_CPPFLAGS = $(checked_cppflags) $(watch_allocations)
libweft_checked_a_CFLAGS = $(checked_cflags)

allocation_sources = test/unit/allocation.c test/unit/allocation.h
watch_allocations = -Dmalloc=watched_malloc -Dcalloc=watched_calloc -Drealloc=watched_realloc \
    -Daligned_alloc=watched_aligned_alloc -Dfree=watched_free

# Tests of those layers that count steps, or watch or refuse allocations.
check_PROGRAMS += test/unit/core
TESTS += test/unit/core
test_unit_core_SOURCES = $(unit_harness) $(allocation_sources) $(clock_sources) \
    test/unit/address.c \
    test/unit/match_model.c \
    test/unit/match_scale.c \
    test/unit/strided.c \
    test/unit/table.c \
    test/unit/tuner.c
test_unit_core_CPPFLAGS = $(checked_cppflags)
test_unit_core_CFLAGS = $(checked_cflags)
test_unit_core_LDADD = libweft-checked.a $(CHECK_LIBS) -lm

# Any other tests: these link the libraries that the product is made of.
check_PROGRAMS += test/unit/product
TESTS += test/unit/product
test_unit_product_SOURCES = $(unit_harness) \
    test/unit/backoff.c \
    test/unit/list.c \
    test/unit/model.c \
    test/unit/ofi_coalescer.c \
    test/unit/ofi_frame.c \
    test/unit/ofi_health.c \
    test/unit/ofi_nic.c \
    test/unit/ofi_pairing.c \
    test/unit/ofi_retry.c \
    test/unit/ofi_shutdown.c \
    test/unit/stripe.c \
    test/unit/settings.c
test_unit_product_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test $(CHECK_CFLAGS) $(FABRIC_CFLAGS) \
    $(HWLOC_CFLAGS)
test_unit_product_LDADD = $(weft_libraries) $(CHECK_LIBS) $(weft_system_libraries)

# The shm lane, under ASan and UBSan and with a clock that its tests can move.
check_PROGRAMS += test/unit/shm
TESTS += test/unit/shm
test_unit_shm_SOURCES = $(unit_harness) $(allocation_sources) $(shm_sources) test/unit/shm_lane.c
test_unit_shm_CPPFLAGS = $(checked_cppflags)
test_unit_shm_CFLAGS = $(checked_cflags)
test_unit_shm_LDADD = libweft-checked.a $(CHECK_LIBS) -lm

# Whatever threads or processes share, under ThreadSanitizer.
check_PROGRAMS += test/unit/threads
TESTS += test/unit/threads
test_unit_threads_SOURCES = $(unit_harness) $(clock_sources) $(base_sources) $(match_sources) \
    $(policy_sources) $(proto_sources) $(driver_sources) $(shm_sources) \
    test/unit/driven_rank.c \
    test/unit/driven_rank.h \
    test/unit/driver.c \
    test/unit/shm_copy_descriptor.c \
    test/unit/shm_queue.c
test_unit_threads_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test $(CHECK_CFLAGS)
test_unit_threads_CFLAGS = $(test_cflags) -fsanitize=thread
test_unit_threads_LDFLAGS = -Wl,--wrap=ppoll,--wrap=pthread_cond_timedwait
test_unit_threads_LDADD = $(CHECK_LIBS) -lm
