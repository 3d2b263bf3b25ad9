# shellcheck shell=bash
# Connections that are refused, unanswered, broken or made by strangers.
# shellcheck source=test/mpi/network/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# paced HOSTS MICROSECONDS: the last host refuses for a second, and counts the attempts.
paced() {
    local last=${1##*,} started attempts allowed
    firewall "$last" "tcp dport $PORTS counter reject with tcp reset"
    network_job "$1" "connection_retry_timeout=$2" refused_at_first &
    await_file sending
    started=$(stat --format %.6Y sending)
    sleep 1
    await_file others
    attempts=$(on "$last" nft list ruleset | sed -n 's/.*counter packets \([0-9]*\).*/\1/p')
    allowed=$(((${EPOCHREALTIME/[.,]/} - ${started/[.,]/}) / $2 + 1))
    firewall "$last"
    touch lifted
    wait $!
    expect_between attempts "$attempts" 2 "$allowed"
}
check refused_for_a_second --hosts 2 paced host0,host1 2000
check refused_with_a_long_interval --hosts 2 paced host0,host1 100000
check refused_on_two_rails --hosts 2 --links none,none paced host0,host1 100000
check refused_while_others_go_on --hosts 3 paced host0,host1,host2 2000

check all_connect_at_once --hosts 2 --links none,none network_job host0:4,host1:4 lanes=self,ofi exchange

# never_reached RULE [SETTING=VALUE...]
never_reached() {
    firewall host1 "$1"
    expect_failure out network_job host0,host1 connect_timeout=1 "${@:2}" never_reached
    expect_text out '^weft: ' 1
    expect_text out 'rank 0 on host0: cannot reach rank 1 on host1 within 1 s over rail0 .*firewall'
    expect_text out 'MPI_Ssend returned an error'
}
check always_refused --hosts 2 --links none,none never_reached "tcp dport $PORTS reject with tcp reset"
check never_answered --hosts 2 never_reached "tcp dport $PORTS drop"
check never_answered_over_udp --hosts 2 never_reached 'meta l4proto udp drop' provider_include=rxd

peers_compute() {
    network_job host0,host1:2 connect_timeout=1 "helper_thread=$1" peers_compute 2>&1 | tee out
    expect_text out '^weft: ' 0
}
check computing_is_not_dead --hosts 2 peers_compute 1
check nor_without_a_helper --hosts 2 --links none,none peers_compute 0

check slow_is_not_lost --hosts 2 network_job host0,host1:2 helper_thread=0 progress_event_count=1 \
    receiver_lags_behind

# No fence holds the sender, as between two jobs, and a few liveness checks would fill the
# listen queue.
late_receiver() {
    on host1 sysctl --quiet --write net.core.somaxconn=16
    OMPI_MCA_async_mpi_finalize=1 network_job host0,host1 helper_thread=0 \
        sender_ends_long_before_its_receiver_looks
}
check late_receiver --hosts 2 late_receiver

# cut_with SIZE INTERFACE VERDICT: returns once rank 0, or with SENDERS=2 each, has sent into the cut.
cut_with() {
    local host
    SIZE=$1 SENDERS=${SENDERS-1} expect_failure out network_job host0,host1 \
        "connect_timeout=${TIMEOUT-1}" cut_in_the_middle &
    await_file connected
    for host in host0 host1; do
        firewall "$host" "iifname $2 tcp flags & rst != 0 accept" \
            "iifname $2 tcp dport $PORTS $3" "iifname $2 tcp sport $PORTS $3"
    done
    touch cut
    await_file sent
}

# weft_sockets HOST STATE
weft_sockets() {
    local low=${PORTS%-*} high=${PORTS#*-}
    on "$1" ss -Htn state "$2" \
        "( sport >= $low and sport <= $high ) or ( dport >= $low and dport <= $high )"
}

# mend_after_reset_of HOST...
mend_after_reset_of() {
    local host
    for host; do
        while [[ $(weft_sockets "$host" established) ]]; do sleep 0.01; done
    done
    firewall host0
    firewall host1
}

expect_loss() {
    wait $!
    expect_text out "rank . on host.: (the connection to|can no longer reach) rank . on host. .*over $1 "
    expect_text out 'the message was not lost' 0
}

# The sender's end is reset with the last message in it, and the network is sound again at once.
lost_tail() {
    cut_with 8 rail0 'reject with tcp reset'
    mend_after_reset_of host0
    expect_loss rail0
}
check lost_tail --hosts 2 lost_tail

# Here both ends see the reset, so a new connection is made as if nothing had happened.
lost_tail_and_reconnection() {
    TIMEOUT=300 SENDERS=2 cut_with 8 rail0 'reject with tcp reset'
    mend_after_reset_of host0 host1
    expect_loss rail0
    expect_text out 'messages that were sent never arrived'
}
check lost_tail_and_reconnection --hosts 2 lost_tail_and_reconnection

# Long before connect_timeout. The send itself fails if earlier traffic has met the reset already.
reset_for_good() {
    TIMEOUT=300 cut_with 8 rail0 'reject with tcp reset'
    expect_loss rail0
    expect_text out 'it could not be made again|Connection reset by peer'
}
check reset_for_good --hosts 2 reset_for_good

cut_for_good() {
    cut_with "$1" "$2" drop
    expect_loss "$2"
}
check cut_for_good --hosts 2 cut_for_good 8 rail0
check second_rail_cut_for_good --hosts 2 --links 1gbit,1gbit cut_for_good $((4 << 20)) rail1

# Small packets pass and large ones do not, so the peer is there and yet nothing arrives.
large_packets_are_dropped() {
    firewall host1 "tcp dport $PORTS meta length > 1000 drop" "tcp sport $PORTS meta length > 1000 drop"
    SIZE=4000 COUNT=1 network_job host0,host1 connect_timeout=1 stream &>out &
    await_text out 'rank 1 on host1 is there but has not answered over rail0 .*MTU'
    firewall host1
    wait $!
}
check large_packets_are_dropped --hosts 2 large_packets_are_dropped

strangers() {
    FRAMES=100 network_job host0,host1 among_strangers &
    await_file listening
    local size idle port
    port=$(weft_sockets host1 listening | sed -n 's/.* 198.18.0.2:\([0-9]*\) .*/\1/p')
    exec {idle}>"/dev/tcp/198.18.0.2/$port"
    for size in 1 16 300 100000; do
        head -c "$size" /dev/urandom >"/dev/tcp/198.18.0.2/$port" || true
    done
    "$PROGRAMS/stranger" 198.18.0.2 "$port" 100
    "$PROGRAMS/stranger" 198.18.0.2 "$port" 0
    touch left
    wait $!
    exec {idle}>&-
}
check strangers --hosts 2 strangers
