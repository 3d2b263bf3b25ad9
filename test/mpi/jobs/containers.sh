# shellcheck shell=bash
# Containers and accidents: right data with no option set, and no warning said twice.

SHORT_CASES=(modes.standard traffic.random_messages)

without_repeated_warnings() {
    "$@" 2>&1 | tee output
    [[ -z $(grep '^weft:' output | sort | uniq --repeated) ]] ||
        fail "a warning was repeated"
}

# Each rank in namespaces of its own. The options are unshare's.
in_namespaces() {
    without_repeated_warnings mpirun_weft -n 3 unshare "$@" "$CASES" "${SHORT_CASES[@]}"
}

# The options are mount's, for a new /dev/shm.
with_dev_shm() {
    mount -t tmpfs "$@" shm /dev/shm
    without_repeated_warnings mpirun_weft -n 3 "$CASES" "${SHORT_CASES[@]}"
}

without_dev_shm() {
    local device
    mkdir dev dev/pts
    for device in null zero urandom; do
        touch "dev/$device"
        mount --bind "/dev/$device" "dev/$device"
    done
    mount --rbind dev /dev
    without_repeated_warnings mpirun_weft -n 3 "$CASES" "${SHORT_CASES[@]}"
}

check accidents_shm run_cases shm accidents
check accidents_two_hosts --hosts 2 run_cases two_hosts accidents
check seccomp_from_the_start without_repeated_warnings run_cases shm seccomp.from_the_start
check seccomp_in_mid_run without_repeated_warnings run_cases shm seccomp.in_mid_run
# Every rank has pid 1 and, with setarch, the same addresses: the worst case for a mistaken copy.
check pid_namespaces in_namespaces --pid --fork --mount-proc setarch --addr-no-randomize
check user_namespaces in_namespaces --map-root-user
check ipc_namespaces in_namespaces --ipc
check tiny_dev_shm with_dev_shm -o size=64k
check no_dev_shm without_dev_shm

# Machines restored from one snapshot agree on their boot_id, as test hosts do anyway, and on the
# inode of their network namespace.
cloned_hosts() {
    mkdir ns
    touch ns/net
    # shellcheck disable=SC2016,SC2034 # Each rank's shell expands it; run_cases reads it.
    local RANK_WRAPPER=(unshare --mount sh -ec 'mount --bind ns /proc/$$/ns; exec "$@"' sh)
    run_cases "$1" "${SHORT_CASES[@]}"
}
check cloned_hosts --hosts 2 cloned_hosts two_hosts
check cloned_hosts_mixed --hosts 2 cloned_hosts mixed
