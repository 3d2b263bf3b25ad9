# WEFT_OPEN_MPI
# Finds Open MPI, and its hwloc, from its mpicc. Sets MPICC, MPIRUN and OMPI_INFO; MPI_CFLAGS and
# MPI_LIBS for plain MPI programs; and OMPI_CFLAGS and OMPI_LIBS for the component.
AC_DEFUN([WEFT_OPEN_MPI], [
    _WEFT_OPEN_MPI_COMMANDS
    _WEFT_OPEN_MPI_SERIES
    _WEFT_OPEN_MPI_FLAGS
    WEFT_PACKAGE([HWLOC], [hwloc >= 2.0], [libhwloc-dev], [hwloc-devel])
    _WEFT_OPEN_MPI_INTERNALS
])

AC_DEFUN([_WEFT_OPEN_MPI_COMMANDS], [
    AC_ARG_VAR([MPICC], [the mpicc of the Open MPI to build for])
    AC_MSG_CHECKING([for mpicc])
    weft_mpicc=$(command -v "${MPICC:-mpicc}") || AC_MSG_ERROR(
        [${MPICC:-mpicc} was not found: install the package libopenmpi-dev (RPM: openmpi-devel), or set MPICC])
    weft_mpi_bindir=$(cd "$(dirname "$weft_mpicc")" && pwd)
    weft_mpicc_name=$(basename "$weft_mpicc")
    MPICC=$weft_mpi_bindir/$weft_mpicc_name
    AC_MSG_RESULT([$MPICC])

    dnl Debian's mpicc.openmpi goes with mpirun.openmpi.
    AC_SUBST([MPIRUN], [$weft_mpi_bindir/$(echo "$weft_mpicc_name" | sed s/mpicc/mpirun/)])
    AC_SUBST([OMPI_INFO], [$weft_mpi_bindir/ompi_info])
])

AC_DEFUN([_WEFT_OPEN_MPI_SERIES], [
    AC_MSG_CHECKING([for the version of Open MPI])
    OMPI_VERSION=$("$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \(@<:@0-9@:>@@<:@^ @:>@*\).*/\1/p')
    AC_MSG_RESULT([${OMPI_VERSION:-none}])
    AS_CASE([$OMPI_VERSION],
        [4.1.*], [OMPI_SERIES=4.1],
        [5.0.@<:@0-6@:>@ | 5.0.@<:@0-6@:>@@<:@a-z@:>@*],
            [AC_MSG_ERROR([Weft needs 5.0.7 or later in this series of Open MPI, not $OMPI_VERSION: set MPICC to another mpicc])],
        [5.0.*], [OMPI_SERIES=5.0],
        [""], [AC_MSG_ERROR([$MPICC is not Open MPI's: set MPICC to the one that is])],
        [AC_MSG_ERROR([Weft needs Open MPI 4.1 or 5.0, not $OMPI_VERSION: set MPICC to another mpicc])])
    AS_IF([test ! -x "$OMPI_INFO"],
        [AC_MSG_ERROR([$OMPI_INFO was not found: install the package openmpi-bin (RPM: openmpi)])])
    AC_SUBST([OMPI_VERSION])
    AC_DEFINE_UNQUOTED([WEFT_OMPI_VERSION], ["$OMPI_VERSION"], [The Open MPI built for.])
    AC_DEFINE_UNQUOTED([WEFT_OMPI_SERIES], ["$OMPI_SERIES"], [Its major and minor version.])
])

AC_DEFUN([_WEFT_OPEN_MPI_FLAGS], [
    weft_ompi_paths=$("$OMPI_INFO" --path all --parsable 2>&AS_MESSAGE_LOG_FD)
    weft_ompi_path() {
        echo "$weft_ompi_paths" | sed -n "s/^path:$[]1://p" | head -n 1
    }
    AC_SUBST([OMPI_COMPONENT_DIR], [$(weft_ompi_path pkglibdir)])
    AC_SUBST([OMPI_SYSCONF_DIR], [$(weft_ompi_path sysconfdir)])
    AS_IF([test -z "$OMPI_COMPONENT_DIR"], [AC_MSG_FAILURE([$OMPI_INFO does not run])])

    dnl The hwloc and PMIx that were installed with this Open MPI come before the system's.
    PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$(weft_ompi_path libdir)/pkgconfig
    export PKG_CONFIG_PATH

    MPI_CFLAGS=$("$MPICC" --showme:compile)
    MPI_LIBS=$("$MPICC" --showme:link)
    OMPI_CFLAGS="$MPI_CFLAGS -I$(weft_ompi_path pkgincludedir)"
    dnl Its inline free lists swap 16 bytes at once, which x86-64 compilers must be allowed.
    AS_CASE([$($CC -dumpmachine)], [x86_64-*], [OMPI_CFLAGS="$OMPI_CFLAGS -mcx16"])
    OMPI_LIBS="$MPI_LIBS -lopen-pal"
    AS_IF([test "$OMPI_SERIES" = 4.1], [OMPI_LIBS="$OMPI_LIBS -lopen-rte"], [
        WEFT_PACKAGE([PMIX], [pmix], [libpmix-dev], [pmix-devel])
        OMPI_CFLAGS="$OMPI_CFLAGS $PMIX_CFLAGS -idirafter $(cd "$srcdir" && pwd)/src/mtl/compat/uninstalled"
        OMPI_LIBS="$OMPI_LIBS $PMIX_LIBS"
    ])
    WEFT_SYSTEM_HEADERS([MPI_CFLAGS])
    WEFT_SYSTEM_HEADERS([OMPI_CFLAGS])
    AC_SUBST([MPI_CFLAGS])
    AC_SUBST([MPI_LIBS])
    AC_SUBST([OMPI_CFLAGS])
    AC_SUBST([OMPI_LIBS])
])

AC_DEFUN([_WEFT_OPEN_MPI_INTERNALS], [
    weft_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS -D_GNU_SOURCE $OMPI_CFLAGS $HWLOC_CFLAGS"
    AC_CHECK_HEADER([ompi_config.h], [], [AC_MSG_ERROR(
        [this Open MPI lacks its internal headers: use the package libopenmpi-dev, or an Open MPI configured --with-devel-headers])],
        [/* alone */])
    _WEFT_OPEN_MPI_NEEDS([opal/mca/hwloc/hwloc-internal.h], [libhwloc-dev], [hwloc-devel])
    _WEFT_OPEN_MPI_NEEDS([ompi/communicator/communicator.h], [libevent-dev], [libevent-devel])
    CPPFLAGS=$weft_saved_cppflags
])

# _WEFT_OPEN_MPI_NEEDS(HEADER, DEBIAN-PACKAGE, RPM-PACKAGE)
AC_DEFUN([_WEFT_OPEN_MPI_NEEDS], [
    AC_CHECK_HEADER([$1], [], [AC_MSG_FAILURE(
        [Open MPI's $1 does not compile: it needs the package $2 (RPM: $3), or that library's headers in CPPFLAGS])],
        [#include "ompi_config.h"])
])

# WEFT_COMPONENT_DIRECTORY
# Sets componentdir to a place that Open MPI searches unasked: its own directory or, for an
# installation into the home directory, the user's.
AC_DEFUN([WEFT_COMPONENT_DIRECTORY], [
    AC_ARG_WITH([component-dir], [AS_HELP_STRING([--with-component-dir=DIR],
        [where to install mca_mtl_weft.so @<:@Open MPI's component directory, or
         ~/.openmpi/components if the prefix is in your home directory@:>@])])
    AS_CASE([$with_component_dir],
        [""], [AS_CASE([$prefix/],
            ["${HOME:-/nonexistent}"/*], [componentdir=$HOME/.openmpi/components],
            [componentdir=$OMPI_COMPONENT_DIR])],
        ["~/"*], [componentdir=$HOME/$(echo "$with_component_dir" | cut -c 3-)],
        [/* | '$'*], [componentdir=$with_component_dir],
        [AC_MSG_ERROR([--with-component-dir needs an absolute directory, not '$with_component_dir'])])
    AC_SUBST([componentdir])
])

# WEFT_SEARCH_PATH_REPAIR
# Debian 13's PMIx sets mca_base_component_path for itself, and mpirun passes that on to the ranks,
# which then find no component outside libmpi. There, SEARCH_PATH_FILE is the parameter file of
# PMIx in which `make install` gives Open MPI its own search path back. Elsewhere it is empty.
AC_DEFUN([WEFT_SEARCH_PATH_REPAIR], [
    AC_MSG_CHECKING([whether PMIx hides Open MPI's component directories])
    weft_pmix_directory=$($PKG_CONFIG --variable=prefix pmix 2>/dev/null)/share
    AS_IF([test "$OMPI_SERIES" != 4.1 &&
           grep -qs '^mca_base_component_path' "$weft_pmix_directory/pmix-mca-params.conf"], [
        AC_MSG_RESULT([yes])
        AC_DEFINE_UNQUOTED([WEFT_PMIX_DIRECTORY], ["$weft_pmix_directory"],
            [Where PMIx keeps a parameter file that hides Open MPI's component directories.])
        AS_CASE([$componentdir],
            ["$OMPI_COMPONENT_DIR"], [SEARCH_PATH_FILE=$weft_pmix_directory/pmix-mca-params-override.conf],
            ["$HOME/.openmpi/components"], [SEARCH_PATH_FILE=$HOME/.pmix/mca-params.conf])
    ], [AC_MSG_RESULT([no])])
    AC_SUBST([SEARCH_PATH_FILE])
    AM_CONDITIONAL([REPAIR_SEARCH_PATH], [test -n "$SEARCH_PATH_FILE"])
])
