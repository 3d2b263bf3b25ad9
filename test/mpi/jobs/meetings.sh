# shellcheck shell=bash
# Jobs that meet across hosts, or that separate launchers started. rest_of_mpi.sh has the others.
# docs/troubleshooting.md describes the launchers' faults that these tests step around.

# With each allocation in a page of its own, what Open MPI 5's launcher frees by mistake is zeros.
with_padded_heap() {
    local tunables=glibc.malloc.mmap_threshold=0:glibc.malloc.mmap_max=1000000
    tunables+=:glibc.malloc.top_pad=0:glibc.malloc.arena_max=1
    [[ $OMPI_VERSION != 4.* ]] || tunables=''
    GLIBC_TUNABLES=$tunables "$@"
}

# The ranks keep an ordinary heap.
launch() {
    with_padded_heap mpirun_weft -x GLIBC_TUNABLES= "$@"
}

# spawn_on_host1 HOSTS RANKS HARNESS_OPTION...
# The children all go to one host, since under any PML 4.1 cannot spread them over two.
spawn_on_host1() {
    local spawns=(dynamic.spawn_two_children)
    [[ $OMPI_VERSION != 4.* ]] || spawns+=(dynamic.spawn_again)
    launch --host "$1" -n "$2" -x SPAWN_HOST=host1 "$CASES" "${@:3}" "${spawns[@]}"
}

check halves_of_one_job --hosts 2 launch --host host0:2,host1:2 "$CASES" --lanes shm,ofi \
    dynamic.connect_and_accept
check spawn_from_two_hosts --hosts 2 spawn_on_host1 host0:1,host1:4 2
# This job starts on one host, where it has no use for libfabric.
check spawn_on_another_host --hosts 2 spawn_on_host1 host0:1,host1:3 1 --lanes ofi

for worker in buffers frees; do
    check "worker_${worker}_on_one_host" launch -n 1 "$CASES" --lanes shm "launcher.worker_$worker*"
    check "worker_${worker}_on_another_host" --hosts 2 launch --host host0:1,host1:2 -n 1 \
        -x SPAWN_HOST=host1 "$CASES" --lanes ofi "launcher.worker_$worker*"
done

# start_meeting_place HOSTS: lets separate jobs find each other, if mpirun is given `finder`.
start_meeting_place() {
    if [[ $OMPI_VERSION == 4.* ]]; then
        "${MPIRUN%/*}/ompi-server" --no-daemonize --report-uri uri &
        finder=(--ompi-server file:uri)
        await_text uri .
    else
        with_padded_heap "${MPIRUN%/*}/prte" --allow-run-as-root --report-uri uri --host "$1" >ready &
        finder=(--dvm file:uri -x GLIBC_TUNABLES=)
        await_text ready 'DVM ready'
    fi
}

# run_side server|client HOSTS LANES
run_side() {
    local launcher_host=host0
    [[ $OMPI_VERSION != 4.* ]] || launcher_host=${2%:*}
    MPIRUN_HOST=$launcher_host mpirun_weft "${finder[@]}" --host "$2" -n 2 \
        "$CASES" --lanes "$3" "dynamic.separate_$1"
}

# separate_jobs ALL_HOSTS SERVER_HOSTS CLIENT_HOSTS LANES
separate_jobs() {
    local finder
    unset WEFT_TEST_CASES # Neither side can end without the other.
    start_meeting_place "$1"
    run_side server "$2" "$4" >server.log &
    await_text port .
    run_side client "$3" "$4"
    wait $!
}

BOTH_HOSTS=host0:4,host1:4
check separate_on_one_host separate_jobs host0:4 host0:2 host0:2 shm
check separate_on_a_host_each --hosts 2 separate_jobs "$BOTH_HOSTS" host0:2 host1:2 shm,ofi
# 4.1 can join two jobs only if each runs on the host of its own mpirun.
if [[ $OMPI_VERSION != 4.* ]]; then
    check separate_on_both_hosts --hosts 2 separate_jobs "$BOTH_HOSTS" host0,host1 host0,host1 shm,ofi
    check separate_on_one_and_both --hosts 2 separate_jobs "$BOTH_HOSTS" host0:2 host0,host1 shm,ofi
fi
