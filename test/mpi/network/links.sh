# shellcheck shell=bash
# With no options, rails pair up by what can reach what.
# shellcheck source=test/mpi/network/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

quiet_exchange() {
    pair_job "$@" exchange
    expect_text out 'weft: warning' 0
}

# dead_end NAME ADDRESS: prints the ip commands for a running link that leads nowhere.
dead_end() {
    printf '%s\n' "link add $1 type veth peer name $1-end" "address add $2 dev $1" \
        "link set $1-end up" "link set $1 up"
}

same_address_on_every_host() {
    local host
    for host in host0 host1; do
        dead_end docker0 172.17.0.1/16 | on "$host" ip -batch -
    done
    quiet_exchange verbose=1
    expect_text out ' on docker0, rail0' 2
    expect_used rail0
}
check same_address_on_every_host --hosts 2 same_address_on_every_host

twenty_dead_ends() {
    local host index
    for host in 0 1; do
        for index in {1..20}; do
            dead_end "dummy$index" "198.19.$((host * 20 + index)).1/24"
        done | on "host$host" ip -batch -
    done
    OMPI_MCA_oob_tcp_if_include=rail0 PRTE_MCA_oob_tcp_if_include=rail0 quiet_exchange
    expect_used rail0
}
check twenty_dead_ends --hosts 2 twenty_dead_ends

# Only trying it shows that this subnet joins nothing.
dead_end_in_a_common_subnet() {
    dead_end bridge0 198.19.0.1/24 | ip -batch -
    dead_end bridge0 198.19.0.2/24 | on host1 ip -batch -
    OMPI_MCA_oob_tcp_if_include=rail0 PRTE_MCA_oob_tcp_if_include=rail0 pair_job exchange
    expect_used rail0
}
check dead_end_in_a_common_subnet --hosts 2 dead_end_in_a_common_subnet

stream() {
    SIZE=$((1 << 20)) COUNT=16 pair_job "$@" stream
    expect_text out 'weft: warning' 0
}

fewer_rails_on_one_host() {
    on host1 ip address flush dev rail1
    stream
    expect_used rail0
    expect_unused rail1
    expect_used rail2
}
check fewer_rails_on_one_host --hosts 2 --links 1gbit,1gbit,1gbit fewer_rails_on_one_host

rails_in_another_order() {
    on host1 ip -batch - <<END
link set rail1 down
link set rail1 name early
link set early up
END
    until [[ $(ip -oneline link show rail1) == *'state UP'* &&
        $(on host1 ip -oneline link show early) == *'state UP'* ]]; do sleep 0.01; done
    stream verbose=1
    expect_text out ' on early, rail0' 1
    expect_used rail0
    expect_used rail1
}
check rails_in_another_order --hosts 2 --links 1gbit,1gbit rails_in_another_order

# In the next two, rail0 is left to the launcher.
through_a_router() {
    local host
    on host2 sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,rail1}.send_redirects=0
    for host in 0 1; do
        on host2 ip address add "198.19.$host.254/24" dev rail1
        on "host$host" ip -batch - <<END
address flush dev rail1
address add 198.19.$host.1/24 dev rail1
route add 198.19.$((1 - host)).0/24 via 198.19.$host.254
END
    done
    quiet_exchange interface_exclude=rail0
    expect_unused rail0
    expect_used rail1
}
check through_a_router --hosts 3 --links none,none through_a_router

only_ipv6() {
    local host
    for host in 0 1; do
        on "host$host" ip -batch - <<END
address flush dev rail1
address add 2001:db8::$((host + 1))/64 dev rail1 nodad
address add fe80::$((host + 1))/64 dev rail1 nodad
END
    done
    quiet_exchange interface_exclude=198.18.0.0/15
    expect_unused rail0
    expect_used rail1
}
check only_ipv6 --hosts 2 --links none,none only_ipv6

names_and_ranges() {
    stream 'interface_include=RAIL2, 198.18.0.0/23' interface_exclude=rail0
    expect_unused rail0
    expect_used rail1
    expect_used rail2
}
check names_and_ranges --hosts 2 --links 1gbit,1gbit,1gbit names_and_ranges

bad_lists() {
    expect_failure out network_job host0,host1 interface_include=eth7 exchange
    expect_text out "interface_include \('eth7'\).*this host has: rail0 198.18.0../24"
    expect_failure out network_job host0,host1 interface_exclude=198.18.0.0/33 exchange
    expect_text out "interface_exclude has '198.18.0.0/33', which is neither"
}
check bad_lists --hosts 2 bad_lists

no_route() {
    on host1 ip address flush dev rail1
    on host1 ip address add 198.19.0.2/24 dev rail1
    expect_failure out network_job host0,host1 interface_include=rail1 exchange
    expect_text out 'cannot reach rank . on host.: no interface here \(rail1 .*\) has a route'
}
check no_route --hosts 2 --links none,none no_route

ranks_spread_over_rails() {
    network_job host0:2,host1:2 verbose=1 exchange 2>&1 | tee out
    expect_text out 'rank [02] on .* on rail0, rail1' 2
    expect_text out 'rank [13] on .* on rail1, rail0' 2
}
check ranks_spread_over_rails --hosts 2 --links none,none ranks_spread_over_rails
