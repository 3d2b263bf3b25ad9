# What the network tests share. Every address here belongs to the test's own hosts.

# Weft's ports, so that a firewall can leave the launcher's alone.
PORTS=20000-20099

# network_job HOSTS [SETTING=VALUE...] CASE: a SETTING is a parameter less its mtl_weft_.
network_job() {
    local options=(--host "$1")
    shift
    while [[ $1 == *=* ]]; do
        options+=(--mca "mtl_weft_${1%%=*}" "${1#*=}")
        shift
    done
    # A job that is meant to fail need not wait a second between mpirun's signals.
    FI_NET_PORT_LOW_RANGE=${PORTS%-*} FI_NET_PORT_HIGH_RANGE=${PORTS#*-} \
        FI_TCP_PORT_LOW_RANGE=${PORTS%-*} FI_TCP_PORT_HIGH_RANGE=${PORTS#*-} \
        OMPI_MCA_odls_base_sigkill_timeout=0 mpirun_weft "${options[@]}" "$PROGRAMS/network-cases" "network.$1"
}

# The same on two hosts, with its output kept in `out` as well.
pair_job() {
    network_job host0,host1 "$@" 2>&1 | tee out
}

await_file() {
    until [[ -e $1 ]]; do sleep 0.01; done
}

# firewall HOST RULE...: replaces the rules for packets that come in.
firewall() {
    {
        echo 'flush ruleset; add table inet test'
        echo 'add chain inet test input { type filter hook input priority 0; }'
        (($# == 1)) || printf 'add rule inet test input %s\n' "${@:2}"
    } | on "$1" nft -f -
}

# What host0 has sent on an interface, in KiB.
sent_on() {
    echo $(($(<"/sys/class/net/$1/statistics/tx_bytes") / 1024))
}

# expect_between WHAT VALUE LEAST MOST
expect_between() {
    echo "$1: $2"
    (($2 >= $3 && $2 <= $4)) || fail "$1 is $2; expected $3 to $4"
}

# Some MiB of messages, so that a rail that carried them stands out from the launcher's traffic.
expect_used() {
    expect_between "KiB on $1" "$(sent_on "$1")" 1024 1000000
}

expect_unused() {
    expect_between "KiB on $1" "$(sent_on "$1")" 0 200
}
