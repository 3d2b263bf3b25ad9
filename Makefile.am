# One non-recursive build. Each directory's Makefile.inc adds to the lists that start here.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
AM_CFLAGS = $(WEFT_CFLAGS) $(WARNING_CFLAGS)

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
check_LIBRARIES =
check_SCRIPTS =
dist_check_SCRIPTS =
dist_noinst_SCRIPTS =
TESTS =
CLEANFILES =
EXTRA_DIST = .gitignore CHANGELOG.md LICENSE autogen.sh docs include src/mtl/uninstalled \
    debian/changelog debian/control debian/copyright debian/docs debian/rules debian/source

dist_man_MANS = docs/man/weft-info.1 docs/man/weft.7

include src/Makefile.inc
include src/tools/Makefile.inc

if BUILD_TESTS
include test/unit/Makefile.inc
include test/sim/Makefile.inc
include test/fuzz/Makefile.inc
include test/mpi/Makefile.inc
include test/provider/Makefile.inc
include test/bench/Makefile.inc
endif

# An installation into the home directory may have made these.
uninstall-hook:
	case '$(componentdir)' in */.openmpi/components) \
	    rmdir '$(DESTDIR)$(componentdir)' "$$(dirname '$(DESTDIR)$(componentdir)')" 2>/dev/null || :;; \
	esac

# distcheck may write only below its own prefix.
AM_DISTCHECK_CONFIGURE_FLAGS = MPICC='$(MPICC)' --with-component-dir='$${libdir}/openmpi'

# A release holds all that git tracks, so that no list of scripts and pages can fall behind.
dist-hook:
	if test -e '$(srcdir)/.git'; then \
	    target=$$(cd '$(distdir)' && pwd) && cd '$(srcdir)' && \
	    git ls-files -z | xargs -0 cp --parents --force --preserve=mode,timestamps -t "$$target"; \
	fi
