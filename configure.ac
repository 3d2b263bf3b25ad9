AC_PREREQ([2.69])
AC_INIT([Weft], [0.1.0], [], [weft])
AC_CONFIG_SRCDIR([include/weft/engine.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkgconf])])

WEFT_COMPILER_FLAGS
WEFT_OPEN_MPI
WEFT_COMPONENT_DIRECTORY
WEFT_SEARCH_PATH_REPAIR
WEFT_PACKAGE([FABRIC], [libfabric >= 1.17], [libfabric-dev], [libfabric-devel])
# libfabric 2 deprecates wait sets, and one build must still sleep on them under 1.17.
FABRIC_CFLAGS="$FABRIC_CFLAGS -Wno-deprecated-declarations"

AC_ARG_ENABLE([tests],
    [AS_HELP_STRING([--disable-tests], [leave out the tests, and so the need for Check])])
AS_IF([test "$enable_tests" != no], [WEFT_PACKAGE([CHECK], [check], [check], [check-devel])])
AM_CONDITIONAL([BUILD_TESTS], [test "$enable_tests" != no])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([Weft $PACKAGE_VERSION for Open MPI $OMPI_VERSION ($MPICC)])
AC_MSG_NOTICE([the component will be installed in $componentdir])
