# shellcheck shell=bash
# Which rails carry a message, seen from the interfaces' own counters. The rates are low, so that
# they and not a busy machine set the shares; the benchmark measures the speeds.
# shellcheck source=test/mpi/network/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

check core_cases --hosts 2 --links none,none,none run_cases two_hosts "${CORE_CASES[@]}"

below_the_threshold() {
    SIZE=$(((1 << 20) - 1)) COUNT=16 pair_job multi_rail_threshold=1m stream
    local least=$(($(sent_on rail0) < $(sent_on rail1) ? $(sent_on rail0) : $(sent_on rail1)))
    expect_between 'KiB on the other rail, which carries only samples' "$least" 0 2500
}
check below_the_threshold --hosts 2 --links 1gbit,1gbit below_the_threshold

# shares SIZE LEAST MOST [SETTING=VALUE...]: rail0's percentage of 24 MiB.
shares() {
    local total=0 rail
    SIZE=$1 COUNT=$(((24 << 20) / $1)) pair_job "${@:4}" stream
    for rail in /sys/class/net/rail*; do
        total=$((total + $(sent_on "${rail##*/}")))
    done
    expect_between "rail0's percentage" $((100 * $(sent_on rail0) / total)) "$2" "$3"
}
check at_the_threshold --hosts 2 --links 200mbit,200mbit shares $((1 << 20)) 38 62 multi_rail_threshold=1m
check at_a_low_threshold --hosts 2 --links 200mbit,200mbit shares $((48 << 10)) 30 80 multi_rail_threshold=48k
check three_and_one --hosts 2 --links 300mbit,100mbit shares $((1 << 20)) 63 85
check one_and_three --hosts 2 --links 100mbit,300mbit shares $((1 << 20)) 15 37
check three_and_one_unpaced --hosts 2 --congestion reno --links 300mbit,100mbit shares $((1 << 20)) 63 85
check two_one_and_one --hosts 2 --links 200mbit,100mbit,100mbit shares $((1 << 20)) 38 62

# very_slow RAIL SIZE: an even share would take it ten seconds.
very_slow() {
    SIZE=$2 COUNT=$(((24 << 20) / $2)) pair_job stream
    expect_between "KiB on $1" "$(sent_on "$1")" 0 2000
}
check very_slow_second --hosts 2 --links 1gbit,10mbit very_slow rail1 $((1 << 20))
check very_slow_first --hosts 2 --links 10mbit,1gbit very_slow rail0 $((1 << 20))
check very_slow_first_with_small_messages --hosts 2 --links 10mbit,1gbit very_slow rail0 $((16 << 10))

# left_out RAIL VERDICT
left_out() {
    local host
    for host in host0 host1; do
        firewall "$host" "iifname $1 tcp dport $PORTS $2"
    done
    SIZE=$((1 << 20)) COUNT=16 pair_job stream
    expect_text out "weft: warning: $1 \(.*\) does not reach rank . on host.*left out"
    expect_unused "$1"
}
check first_refuses --hosts 2 --links 400mbit,400mbit left_out rail0 'reject with tcp reset'
check second_is_silent --hosts 2 --links 400mbit,400mbit left_out rail1 drop
