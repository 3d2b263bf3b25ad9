# WEFT_SYSTEM_HEADERS(VARIABLE)
# Turns each -I in VARIABLE into -isystem, so that our warnings stop at our own code.
AC_DEFUN([WEFT_SYSTEM_HEADERS], [$1=$(echo " $$1" | sed 's/ -I/ -isystem /g')])

# WEFT_PACKAGE(PREFIX, MODULE, DEBIAN-PACKAGE, RPM-PACKAGE)
# Sets PREFIX_CFLAGS and PREFIX_LIBS from pkg-config, or stops with the package to install.
AC_DEFUN([WEFT_PACKAGE], [
    PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR(
        [$2 was not found: install the package $3 (RPM: $4), or set PKG_CONFIG_PATH])])
    WEFT_SYSTEM_HEADERS([$1_CFLAGS])
])
