# shellcheck shell=bash
# Every provider that needs no special hardware carries traffic, and hosts agree on one.
# shellcheck source=test/mpi/network/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# carries LAYOUT NAME_AS_TYPED NAME_REGEX [CASE...]
carries() {
    run_cases "$1" "mtl_weft_provider_include=$2" mtl_weft_verbose=1 "${@:4}" 2>&1 | tee out
    expect_text out "ofi \(($3) on " 2
}

check rxm --hosts 2 --links none,none carries two_hosts 'tcp;ofi_rxm' 'tcp;ofi_rxm' "${CORE_CASES[@]}"
check sockets --hosts 2 carries two_hosts sockets sockets "${CORE_CASES[@]}"
check rxd --hosts 2 --timeout 300 --links none,none carries two_hosts 'udp;ofi_rxd' 'udp;ofi_rxd' "${CORE_CASES[@]}"
check shm carries ofi_loopback shm shm "${CORE_CASES[@]}"
check net_in_capitals --hosts 2 carries two_hosts NET 'net|tcp' modes.standard
check rxm_on_loopback carries ofi_loopback RXM 'tcp;ofi_rxm' modes.standard

check long_writes --hosts 2 --congestion reno pair_job long_messages_take_few_writes

# Under BBR host0 sends shorter chunks than host1 would ask for. A machine may have no BBR, so a
# preloaded library says that host0 has, and leaves a file when it is asked.
unlike_congestion_control() {
    cat >bbr.c <<'END'
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int getsockopt(int socket, int level, int option, void *value, socklen_t *length)
{
    if (level != IPPROTO_TCP || option != TCP_CONGESTION)
        return syscall(SYS_getsockopt, socket, level, option, value, length);
    strncpy(value, "bbr", *length);
    return close(creat("asked", 0600));
}
END
    "$MPICC" -shared -fPIC -o bbr.so bbr.c
    # shellcheck disable=SC2016,SC2034 # Each rank's shell expands it; run_cases reads it.
    local RANK_WRAPPER=(sh -c '[ "$(hostname)" != host0 ] || export LD_PRELOAD=./bbr.so; exec "$@"' sh)
    on host1 tee /proc/sys/net/ipv4/tcp_congestion_control <<<reno
    run_cases two_hosts sizes.between_powers_of_two sizes.many_large_in_flight
    [[ -e asked ]] || fail "Weft did not ask for host0's congestion control"
}
check unlike_congestion_control --hosts 2 unlike_congestion_control

excluded_gives_way() {
    pair_job provider_exclude=net,tcp verbose=1 exchange
    expect_text out 'ofi \(sockets on rail0' 2
}
check excluded_gives_way --hosts 2 excluded_gives_way

# with_lists VARIABLE=ON_HOST0 VARIABLE=ON_HOST1
# One program that picks by rank: Debian 13's mpirun crashes when it is given several.
with_lists() {
    # shellcheck disable=SC2016 # Each rank's shell expands it.
    mpirun_weft --host host0,host1 bash -c 'lists=("$1" "$2")
        exec env "${lists[OMPI_COMM_WORLD_RANK]}" "${@:3}"' - "$1" "$2" \
        "$PROGRAMS/network-cases" network.exchange
}
INCLUDE=OMPI_MCA_mtl_weft_provider_include
check lists_that_overlap --hosts 2 with_lists "$INCLUDE=net,rxm" "$INCLUDE=rxd,rxm"

lists_that_do_not() {
    expect_failure out with_lists "$INCLUDE=rxm" "$INCLUDE=rxd"
    expect_text out 'cannot reach rank . on host.: .*no libfabric provider in common'
    expect_text out 'tcp;ofi_rxm.*udp;ofi_rxd|udp;ofi_rxd.*tcp;ofi_rxm'
}
check lists_that_do_not --hosts 2 lists_that_do_not

unknown_name() {
    expect_failure out network_job host0,host1 provider_include=nonesuch exchange
    expect_text out "provider_include \('nonesuch'\).*this host has: .*tcp;ofi_rxm"
}
check unknown_name --hosts 2 unknown_name
