# shellcheck shell=bash
# Jobs that cannot go on end soon, say why once, and leave nothing behind.

expect_no_file_left() {
    local host left
    for host in host0 host1; do
        # shellcheck disable=SC2016 # Each host has its own TMPDIR.
        left=$(on "$host" sh -c 'find /dev/shm "$TMPDIR" -mindepth 1' | grep -vE "$1") || true
        [[ -z $left ]] || fail "left on $host: $left"
    done
}

await_no_rank() {
    while pgrep --exact --runstates R,S,D weft-cases >/dev/null; do
        sleep 0.05
    done
}

# What Open MPI itself leaves when it is killed.
OPEN_MPI_FILES='/(ompi\.|prte|pmix|vader_segment|sm_segment|open_mpi\.)'

kill_one_rank() {
    local delay
    for delay in 0 30 300 1000; do
        rm -f board-*
        expect_failure output mpirun_weft --host host0:2,host1:1 -x "KILL_AFTER_MILLISECONDS=$delay" \
            --mca odls_base_sigkill_timeout 0 "$CASES" failures.traffic_until_killed
        await_no_rank
        expect_no_file_left "$OPEN_MPI_FILES"
    done
}

# Nobody is left to tidy up. pgrep sees only this test's own pid namespace.
kill_everything() {
    local pids
    KILL_AFTER_MILLISECONDS=100000 mpirun_weft -n 3 "$CASES" failures.traffic_until_killed >output &
    await_text output case-started
    mapfile -t pids < <(pgrep --exact 'weft-cases|mpirun.*|orterun|prterun')
    kill -KILL "${pids[@]}"
    await_no_rank
    expect_no_file_left "$OPEN_MPI_FILES"
}

# Meeting a peer takes a descriptor, and going on with one takes none.
run_out_of_descriptors() {
    expect_failure output run_cases "$1" failures.no_descriptor_for_a_new_peer
    expect_text output '^weft: .*ulimit -n' 1
    run_cases "$1" failures.no_descriptor_but_every_peer_known
}

run_out_of_memory() {
    expect_failure output run_cases "$1" failures.no_memory_left
    expect_text output '[Ww]eft.*out of memory' 1
}

check one_rank_killed --hosts 2 kill_one_rank
check everything_killed --hosts 2 kill_everything
for layout in shm two_hosts; do
    check "no_descriptors_$layout" --hosts 2 run_out_of_descriptors "$layout"
    check "no_memory_$layout" --hosts 2 run_out_of_memory "$layout"
done
