# The sources by layer. A test that needs its own flags (a sanitizer, a simulated clock) compiles
# these lists again; any other links the libraries below.

clock_sources = src/base/clock.c

base_sources = \
    src/base/log.c \
    src/base/place.c \
    src/base/split.c \
    src/base/table.c \
    src/base/thread.c

match_sources = \
    src/match/index.c \
    src/match/index.h \
    src/match/match.c

policy_sources = \
    src/policy/model.c \
    src/policy/setting.h \
    src/policy/setting_name.c \
    src/policy/setting_value.c \
    src/policy/settings.c \
    src/policy/settings_read.c \
    src/policy/stripe.c \
    src/policy/tuner.c

proto_sources = \
    src/proto/address.c \
    src/proto/credit.c \
    src/proto/drain.c \
    src/proto/engine.c \
    src/proto/event.c \
    src/proto/failure.c \
    src/proto/message.c \
    src/proto/overdraft.c \
    src/proto/peer.c \
    src/proto/prefetch.c \
    src/proto/progress.c \
    src/proto/protocol.c \
    src/proto/receive.c \
    src/proto/reply.c \
    src/proto/report.c \
    src/proto/self.c \
    src/proto/send.c \
    src/proto/state.h \
    src/proto/strided.c

driver_sources = \
    src/driver/crowding.c \
    src/driver/driver.c \
    src/driver/helper.c \
    src/driver/internal.h \
    src/driver/sleep.c \
    src/driver/wait.c

shm_sources = \
    src/lane/shm/attach/attacher.c \
    src/lane/shm/attach/attacher.h \
    src/lane/shm/attach/descriptor_server.c \
    src/lane/shm/attach/descriptor_server.h \
    src/lane/shm/attach/peer.h \
    src/lane/shm/bulk/bulk.c \
    src/lane/shm/bulk/bulk.h \
    src/lane/shm/bulk/copy.h \
    src/lane/shm/bulk/cross_copy.h \
    src/lane/shm/bulk/method.c \
    src/lane/shm/bulk/method.h \
    src/lane/shm/bulk/relay.c \
    src/lane/shm/bulk/relay.h \
    src/lane/shm/bulk/shared_copy.c \
    src/lane/shm/bulk/shared_copy.h \
    src/lane/shm/lane.c \
    src/lane/shm/lane.h \
    src/lane/shm/link.c \
    src/lane/shm/link.h \
    src/lane/shm/poll.c \
    src/lane/shm/poll.h \
    src/lane/shm/queue/channel.h \
    src/lane/shm/queue/receiver.c \
    src/lane/shm/queue/receiver.h \
    src/lane/shm/queue/sender.c \
    src/lane/shm/queue/sender.h \
    src/lane/shm/segment/cache.h \
    src/lane/shm/segment/copy_descriptor.h \
    src/lane/shm/segment/queue.h \
    src/lane/shm/segment/reply_slot.h \
    src/lane/shm/segment/segment.c \
    src/lane/shm/segment/segment.h

ofi_sources = \
    src/lane/ofi/bulk/bulk.h \
    src/lane/ofi/bulk/chunk.c \
    src/lane/ofi/bulk/chunk.h \
    src/lane/ofi/bulk/measure.c \
    src/lane/ofi/bulk/measure.h \
    src/lane/ofi/bulk/transfer.c \
    src/lane/ofi/bulk/transfer.h \
    src/lane/ofi/discover/closeness.c \
    src/lane/ofi/discover/closeness.h \
    src/lane/ofi/discover/discover.c \
    src/lane/ofi/discover/discover.h \
    src/lane/ofi/discover/inspect.c \
    src/lane/ofi/discover/nic.c \
    src/lane/ofi/discover/nic.h \
    src/lane/ofi/drain.c \
    src/lane/ofi/drain.h \
    src/lane/ofi/lane.c \
    src/lane/ofi/lane.h \
    src/lane/ofi/link/coalescer.c \
    src/lane/ofi/link/coalescer.h \
    src/lane/ofi/link/completion.c \
    src/lane/ofi/link/completion.h \
    src/lane/ofi/link/health.c \
    src/lane/ofi/link/health.h \
    src/lane/ofi/link/link.c \
    src/lane/ofi/link/link.h \
    src/lane/ofi/link/local.h \
    src/lane/ofi/link/monitor.c \
    src/lane/ofi/link/monitor.h \
    src/lane/ofi/link/order.c \
    src/lane/ofi/link/order.h \
    src/lane/ofi/link/pairing.c \
    src/lane/ofi/link/pairing.h \
    src/lane/ofi/link/path.c \
    src/lane/ofi/link/path.h \
    src/lane/ofi/link/post.c \
    src/lane/ofi/link/post.h \
    src/lane/ofi/link/report.c \
    src/lane/ofi/link/report.h \
    src/lane/ofi/link/retry.c \
    src/lane/ofi/link/retry.h \
    src/lane/ofi/link/send.c \
    src/lane/ofi/link/send.h \
    src/lane/ofi/link/send_queue.h \
    src/lane/ofi/link/shutdown.c \
    src/lane/ofi/link/shutdown.h \
    src/lane/ofi/poll.c \
    src/lane/ofi/poll.h \
    src/lane/ofi/provider/library.c \
    src/lane/ofi/provider/library.h \
    src/lane/ofi/provider/names.c \
    src/lane/ofi/provider/names.h \
    src/lane/ofi/provider/profile.c \
    src/lane/ofi/provider/profile.h \
    src/lane/ofi/rail/failure.c \
    src/lane/ofi/rail/failure.h \
    src/lane/ofi/rail/operation.c \
    src/lane/ofi/rail/operation.h \
    src/lane/ofi/rail/pool.c \
    src/lane/ofi/rail/pool.h \
    src/lane/ofi/rail/rail.c \
    src/lane/ofi/rail/rail.h \
    src/lane/ofi/rail/rail_set.c \
    src/lane/ofi/rail/rail_set.h \
    src/lane/ofi/receive.c \
    src/lane/ofi/receive.h \
    src/lane/ofi/tcp/liveness.c \
    src/lane/ofi/tcp/liveness.h \
    src/lane/ofi/tcp/segments.c \
    src/lane/ofi/tcp/segments.h \
    src/lane/ofi/wire/address.c \
    src/lane/ofi/wire/address.h \
    src/lane/ofi/wire/frame.c \
    src/lane/ofi/wire/frame.h \
    src/lane/ofi/wire/ip.c \
    src/lane/ofi/wire/ip.h

mtl_sources = \
    src/mtl/compat/cm.c \
    src/mtl/compat/cm.h \
    src/mtl/compat/components.c \
    src/mtl/compat/components.h \
    src/mtl/compat/convertor.c \
    src/mtl/compat/convertor.h \
    src/mtl/compat/launcher.c \
    src/mtl/compat/launcher.h \
    src/mtl/compat/libnbc.c \
    src/mtl/compat/libnbc.h \
    src/mtl/compat/ompi_4_1.c \
    src/mtl/compat/ompi_5_0.c \
    src/mtl/compat/request_fields.h \
    src/mtl/compat/series.h \
    src/mtl/compat/stop.c \
    src/mtl/compat/stop.h \
    src/mtl/compat/wrappers.c \
    src/mtl/compat/wrappers.h \
    src/mtl/component/communicator.c \
    src/mtl/component/communicator.h \
    src/mtl/component/component.c \
    src/mtl/component/entries.c \
    src/mtl/component/entries.h \
    src/mtl/component/module.c \
    src/mtl/component/module.h \
    src/mtl/instance.c \
    src/mtl/instance.h \
    src/mtl/interpose/direct.c \
    src/mtl/interpose/direct.h \
    src/mtl/interpose/persistent.c \
    src/mtl/interpose/persistent.h \
    src/mtl/interpose/tables.c \
    src/mtl/interpose/tables.h \
    src/mtl/interpose/tests.c \
    src/mtl/interpose/tests.h \
    src/mtl/interpose/waits.c \
    src/mtl/interpose/waits.h \
    src/mtl/params/assignments.c \
    src/mtl/params/assignments.h \
    src/mtl/params/counters.c \
    src/mtl/params/counters.h \
    src/mtl/params/parameters.c \
    src/mtl/params/parameters.h \
    src/mtl/params/summary.c \
    src/mtl/request/buffered.c \
    src/mtl/request/buffered.h \
    src/mtl/request/datatype.c \
    src/mtl/request/datatype.h \
    src/mtl/request/operation.c \
    src/mtl/request/operation.h \
    src/mtl/request/probe.c \
    src/mtl/request/probe.h \
    src/mtl/request/progress.c \
    src/mtl/request/progress.h \
    src/mtl/request/request.c \
    src/mtl/request/request.h \
    src/mtl/wireup/directory.c \
    src/mtl/wireup/directory.h \
    src/mtl/wireup/lanes.c \
    src/mtl/wireup/lanes.h

# One library for each set of outside headers, so that no layer is given another's.
noinst_LIBRARIES += libweft-core.a libweft-shm.a libweft-ofi.a

libweft_core_a_SOURCES = $(clock_sources) $(base_sources) $(match_sources) $(policy_sources) \
    $(proto_sources) $(driver_sources)

libweft_shm_a_SOURCES = $(shm_sources)
libweft_shm_a_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)

libweft_ofi_a_SOURCES = $(ofi_sources)
libweft_ofi_a_CPPFLAGS = $(AM_CPPFLAGS) $(FABRIC_CFLAGS) $(HWLOC_CFLAGS)

# libfabric is left out on purpose: the ofi lane loads it when a job needs it.
weft_libraries = libweft-ofi.a libweft-shm.a libweft-core.a
weft_system_libraries = $(HWLOC_LIBS) -ldl -lm

# A "program" linked with -shared is a loadable module, with no need for libtool.
component_PROGRAMS = component/mca_mtl_weft.so
component_mca_mtl_weft_so_SOURCES = $(mtl_sources)
component_mca_mtl_weft_so_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CFLAGS) $(HWLOC_CFLAGS)
# Joining the arguments of a call into vectors makes a receive wait for their stores.
component_mca_mtl_weft_so_CFLAGS = $(AM_CFLAGS) -fno-tree-slp-vectorize
component_mca_mtl_weft_so_LDFLAGS = -shared -Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed
component_mca_mtl_weft_so_LDADD = $(weft_libraries) $(OMPI_LIBS) $(weft_system_libraries)
component_mca_mtl_weft_so_SHORTNAME = mtl
