# WEFT_COMPILER_FLAGS
# Sets WEFT_CFLAGS, for compiling and linking alike. The user's CFLAGS follow and override them.
AC_DEFUN([WEFT_COMPILER_FLAGS], [
    AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
    AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto],
        [build without link-time optimisation, which inlines the fast paths across files])])
    AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@],
        [build with -fsanitize=LIST @<:@address,undefined@:>@])], [], [enable_sanitizers=no])

    WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
    WARNING_CFLAGS="$WARNING_CFLAGS -Wundef -Wvla -Wpointer-arith"
    AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])

    WEFT_CFLAGS="-std=c11 -pthread -fPIC -fvisibility=hidden -fno-plt -fno-semantic-interposition"
    AS_IF([test "$enable_lto" != no], [WEFT_CFLAGS="$WEFT_CFLAGS -flto=auto"])
    AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
    AS_IF([test "$enable_sanitizers" != no], [
        WEFT_CFLAGS="$WEFT_CFLAGS -fsanitize=$enable_sanitizers"
        WEFT_CFLAGS="$WEFT_CFLAGS -fno-sanitize-recover=all -fno-omit-frame-pointer"
    ])

    AC_MSG_CHECKING([whether $CC takes our flags])
    weft_saved_cflags=$CFLAGS
    CFLAGS="$WEFT_CFLAGS $CFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdatomic.h>]])], [AC_MSG_RESULT([yes])],
        [AC_MSG_FAILURE([$CC cannot build with $WEFT_CFLAGS: use a newer compiler, or --disable-lto])])
    CFLAGS=$weft_saved_cflags

    AC_SUBST([WARNING_CFLAGS])
    AC_SUBST([WEFT_CFLAGS])
])
