# weft-info is built from the component's own code, so that what it says is what a job does.
bin_PROGRAMS += weft-info
weft_info_SOURCES = \
    src/mtl/compat/search_path.c \
    src/mtl/compat/search_path.h \
    src/mtl/params/assignments.c \
    src/mtl/params/parameters.c \
    src/mtl/params/standalone.c \
    src/mtl/params/standalone.h \
    src/tools/network.c \
    src/tools/open_mpi.c \
    src/tools/report.c \
    src/tools/report.h \
    src/tools/sections.h \
    src/tools/shm.c \
    src/tools/weft_info.c
weft_info_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CFLAGS) $(HWLOC_CFLAGS)
weft_info_LDFLAGS = -Wl,--as-needed
weft_info_LDADD = $(weft_libraries) $(OMPI_LIBS) $(weft_system_libraries)
