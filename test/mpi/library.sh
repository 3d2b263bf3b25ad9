# shellcheck shell=bash disable=SC2034
# What a test in test/mpi/*/*.sh can use. A test runs with `set -euo pipefail` in its own empty
# directory, $SCRATCH. $SOURCE and $BUILD are the two trees, $PROGRAMS holds the built test
# programs, and config.sh gives $MPIRUN, $MPICC, $OMPI_INFO and $OMPI_VERSION.

# shellcheck source=/dev/null
source "$BUILD/test/mpi/config.sh"
export PROGRAMS=$BUILD/test/mpi
export COMPONENT_PATH=$BUILD/component:SYSTEM_DEFAULT
export CASES=$PROGRAMS/weft-cases # harness/harness.h gives its command line.

# The cases that every lane, provider and setting must pass; a few seconds' work.
CORE_CASES=(sizes datatypes modes matching probes cancel truncation communicators collectives
    traffic finalize 'cm.*buffered*' -communicators.as_many_as_ob1 '-traffic.soak*')
LONG_CASES=(huge.over_4_gib 'cm.derived*' communicators.as_many_as_ob1 'traffic.soak*')
REST_OF_MPI_CASES=(dynamic '-dynamic.child*' '-dynamic.separate*' windows files partitioned)

# 4.1 has windows between hosts only through osc/pt2pt, which Debian turns off.
WINDOWS_BETWEEN_HOSTS=()
[[ $OMPI_VERSION != 4.* ]] || WINDOWS_BETWEEN_HOSTS=('osc=sm,pt2pt')

# A command that run_cases puts in front of each rank's. A test may set it as a local.
RANK_WRAPPER=()

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# on HOST COMMAND...
on() {
    "$SOURCE/test/hosts" --enter "$@"
}

# mpirun with Weft installed but not named, on $MPIRUN_HOST if that is set. Tests put more ranks on
# a host than it has cores.
# Without opal_ in the parameter's name, Open MPI 5 hands the path to PMIx too, which complains.
mpirun_plain() {
    ${MPIRUN_HOST:+on "$MPIRUN_HOST"} "$MPIRUN" --oversubscribe --bind-to none \
        --mca opal_mca_base_component_path "$COMPONENT_PATH" "$@"
}

mpirun_weft() {
    mpirun_plain --mca mtl weft "$@"
}

mpirun_ob1() {
    mpirun_plain --mca pml ob1 --mca mpi_yield_when_idle 1 "$@"
}

# run_cases LAYOUT [MCA_PARAMETER=VALUE...] [--threads] CASE...
# Runs cases over Weft and checks the lanes. two_hosts and mixed need `check --hosts 2`.
run_cases() {
    local layout lanes options=()
    case $1 in
    self) layout=(-n 1) lanes=self ;;
    shm) layout=(-n 2) lanes=shm ;;
    shm_four) layout=(-n 4) lanes=shm ;;
    ofi_loopback) layout=(-n 2 --mca mtl_weft_lanes 'self,ofi') lanes=ofi ;;
    two_hosts) layout=(--host 'host0,host1') lanes=ofi ;;
    mixed) layout=(--host 'host0:2,host1:2') lanes=shm,ofi ;;
    *) fail "run_cases knows no layout '$1'" ;;
    esac
    shift
    while [[ $1 == *=* ]]; do
        options+=(--mca "${1%%=*}" "${1#*=}")
        shift
    done
    if [[ ${CARRIER-} == ob1 ]]; then
        mpirun_ob1 "${layout[@]}" "${options[@]}" "${RANK_WRAPPER[@]}" "$CASES" --ob1 "$@"
    else
        mpirun_weft "${layout[@]}" "${options[@]}" "${RANK_WRAPPER[@]}" "$CASES" --lanes "$lanes" "$@"
    fi
}

# run_cases_under_ob1 LAYOUT [MCA_PARAMETER=VALUE...] CASE...: the same job without Weft.
run_cases_under_ob1() {
    CARRIER=ob1 run_cases "$@"
}

# Runs a command that must fail without crashing, and keeps its output in $1.
expect_failure() {
    local output=$1 status=0
    "${@:2}" &>"$output" || status=$?
    grep -av '^case-' "$output" || true
    ((status != 0)) || fail "expected to fail: ${*:2}"
    ! grep -aq 'Process received signal' "$output" || fail "a rank crashed"
}

# expect_text FILE REGEX [COUNT]: some line matches, or exactly COUNT lines do.
expect_text() {
    local found
    found=$(grep -acE -- "$2" "$1") || true
    if (($# > 2 ? found != ${3-0} : found == 0)); then
        fail "$1 has $found lines matching '$2'; expected ${3-at least 1}"
    fi
}

# await_text FILE REGEX: the test's time limit ends the wait.
await_text() {
    until grep -aqsE -- "$2" "$1"; do sleep 0.01; done
}

# Run as a script, this is the body of one test: `library.sh FILE COMMAND...`.
if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    set -eEuo pipefail
    trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
    # shellcheck disable=SC2317 # The file calls it to declare tests, which the runner has done.
    check() { :; }
    # shellcheck source=/dev/null
    source "$1"
    "${@:2}"
fi
