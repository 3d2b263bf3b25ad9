# shellcheck shell=bash
# Each way to install Weft, then a job with no path option, then removal. What goes to the system's
# directories lands in overlays that end with the test host.

# Optimisation would only make these builds slow.
QUICK=(--disable-tests --disable-lto CFLAGS=-O0)

unpack_release() {
    make -s -C "$BUILD" dist-gzip distdir=weft-release >/dev/null
    tar -xzf "$BUILD/weft-release.tar.gz"
    rm "$BUILD/weft-release.tar.gz"
    cd weft-release || exit
}

overlay_system() {
    local directory
    grep -q ' 4294967295$' /proc/self/uid_map || skip "installing for the system needs root"
    for directory in /usr /etc/openmpi /var; do
        mkdir -p /run/overlay/{upper,work}"$directory"
        mount -t overlay overlay "$directory" \
            -o "lowerdir=$directory,upperdir=/run/overlay/upper$directory,workdir=/run/overlay/work$directory"
    done
}

expect_no_files_in() {
    ! find "$@" -type f | grep . || fail "these were left behind"
}

# The cases fail unless Weft carries their traffic.
run_installed() {
    "$MPIRUN" --oversubscribe -n 2 "$@" "$CASES" --lanes shm cancel >"$SCRATCH/cases"
}

tarball_installs_for_the_system() {
    unpack_release
    overlay_system
    ./configure --quiet MPICC="$MPICC" "${QUICK[@]}"
    make -s -j2 install DESTDIR="$SCRATCH/stage"
    expect_no_files_in /run/overlay/upper
    find "$SCRATCH/stage" -type f ! -name 'pmix-*.conf' -printf '%f\n' | sort |
        diff - <(printf '%s\n' mca_mtl_weft.so weft-info weft-info.1 weft.7 | sort)
    make -s uninstall DESTDIR="$SCRATCH/stage"
    expect_no_files_in "$SCRATCH/stage"

    make -s install
    run_installed --mca mtl weft
    weft-info --json | jq -e '.open_mpi | .loads and (.selected | not)'
    printf '\nmtl = weft\n' >>/etc/openmpi/openmpi-mca-params.conf
    run_installed
    weft-info --json | jq -e .open_mpi.selected
    make -s uninstall
    expect_no_files_in /run/overlay/upper/usr
}
check tarball tarball_installs_for_the_system

package_installs_and_purges() {
    unpack_release
    DEB_BUILD_OPTIONS='noopt noautodbgsym parallel=2 terse' dpkg-buildpackage --build=binary --no-sign \
        --ignore-builtin-builddeps
    overlay_system
    dpkg --install --no-triggers ../weft_*.deb
    run_installed --mca mtl weft
    [[ $(weft-info --version) == "weft-info $(dpkg-query -W -f '${Version}' weft)" ]]
    dpkg --purge --no-triggers weft
    expect_no_files_in /run/overlay/upper/usr
}
check package package_installs_and_purges

# The repository is made from the release, less what git ignores, so that it holds the tree under
# test whether or not that is committed.
clone_installs_into_the_home_directory() {
    export HOME=$SCRATCH/home
    mkdir "$HOME"
    unpack_release
    git init --quiet
    git add .
    git -c user.name=test -c user.email=test@weft.invalid commit --quiet --message Release
    git clone --quiet "file://$PWD" ../clone
    cd ../clone || exit
    [[ ! -e configure ]]
    # As for a user without root, the system cannot be written.
    mount --bind -o ro /usr /usr
    ./autogen.sh
    ./configure --quiet --prefix="$HOME/.local" MPICC="$MPICC" "${QUICK[@]}"
    make -s -j2 install
    ! git status --porcelain | grep . || fail "git should ignore these"
    [[ -e $HOME/.openmpi/components/mca_mtl_weft.so ]]
    run_installed --mca mtl weft
    "$HOME/.local/bin/weft-info"
    make -s uninstall
    expect_no_files_in "$HOME"
    [[ ! -e $HOME/.openmpi ]]
}
check clone clone_installs_into_the_home_directory

# Without the unit tests, which the suite has run already.
check distcheck make -s -j2 -C "$BUILD" distcheck DISTCHECK_CONFIGURE_FLAGS="--quiet ${QUICK[*]}"

expect_configure_error() {
    expect_failure output env "${@:2}" weft-release/configure --quiet
    expect_text output "$1"
}

configure_names_what_is_missing() {
    (unpack_release)
    printf '#!/bin/sh\necho "mpicc: Open MPI 3.1.6 (Language: C)"\n' >old-mpicc
    chmod +x old-mpicc
    expect_configure_error 'needs Open MPI 4.1 or 5.0, not 3.1.6' MPICC="$SCRATCH/old-mpicc"
    expect_configure_error 'install the package libopenmpi-dev' MPICC="$SCRATCH/no-mpicc"
    expect_configure_error 'install the package lib(hwloc|pmix)-dev' MPICC="$MPICC" \
        PKG_CONFIG_LIBDIR="$SCRATCH"
}
check configure configure_names_what_is_missing
