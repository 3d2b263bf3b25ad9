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
EXTRA_DIST =

dist_man_MANS = docs/man/weft-info.1 docs/man/weft.7

include src/Makefile.inc
include src/tools/Makefile.inc

if BUILD_TESTS
include test/unit/Makefile.inc
include test/sim/Makefile.inc
include test/sim/fabric/Makefile.inc
include test/fuzz/Makefile.inc
include test/mpi/Makefile.inc
include test/provider/Makefile.inc
include test/accelerator/Makefile.inc
include test/collective/Makefile.inc
include test/bench/Makefile.inc
endif

if REPAIR_SEARCH_PATH
# m4/weft_open_mpi.m4 gives the reason. The file may hold other people's lines.
search_path_file = $(DESTDIR)$(SEARCH_PATH_FILE)
search_path_line = opal_mca_base_component_path = SYSTEM_DEFAULT:USER_DEFAULT

install-data-local:
	$(MKDIR_P) "$$(dirname '$(search_path_file)')"
	if ! grep -qs '^opal_mca_base_component_path' '$(search_path_file)'; then \
	    umask 022 && printf '\n# Added by Weft\n%s\n' '$(search_path_line)' >>'$(search_path_file)'; \
	fi

uninstall-local:
	if test -e '$(search_path_file)'; then \
	    sed -i '/^# Added by Weft$$/,+1d' '$(search_path_file)' && \
	    { grep -q . '$(search_path_file)' || rm '$(search_path_file)'; }; \
	fi
	rmdir "$$(dirname '$(search_path_file)')" 2>/dev/null || :
endif

# An installation into the home directory may have made these.
uninstall-hook:
	@case '$(componentdir)' in */.openmpi/components) \
	    rmdir '$(DESTDIR)$(componentdir)' "$$(dirname '$(DESTDIR)$(componentdir)')" 2>/dev/null || :;; \
	esac

# distcheck may write only below its own prefix.
AM_DISTCHECK_CONFIGURE_FLAGS = MPICC='$(MPICC)' --with-component-dir='$${libdir}/openmpi'

# A release holds all that git tracks, so that no list of scripts and pages can fall behind. It
# keeps the list as MANIFEST, for a release made from it.
dist-hook:
	if test -e '$(srcdir)/.git'; then git -C '$(srcdir)' ls-files; \
	else cat '$(srcdir)/MANIFEST'; fi >'$(distdir)/MANIFEST'
	tar -c -C '$(srcdir)' -T - <'$(distdir)/MANIFEST' | tar -x -C '$(distdir)'
