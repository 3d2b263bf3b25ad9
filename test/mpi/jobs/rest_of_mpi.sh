# shellcheck shell=bash
# What lies beyond point-to-point keeps working with nothing but `--mca mtl weft`.

# spawn_on_host1 HOSTS RANKS HARNESS_OPTION...
# The children all go to one host, since under any PML 4.1 cannot spread them over two.
spawn_on_host1() {
    mpirun_weft --host "$1" -n "$2" -x SPAWN_HOST=host1 "$CASES" "${@:3}" dynamic.spawn_twice
}

check one_host run_cases shm "${REST_OF_MPI_CASES[@]}"
check with_pml_cm run_cases shm pml=cm windows

if [[ $OMPI_VERSION == 4.* ]]; then
    # 4.1 has windows between hosts only through osc/pt2pt, which Debian turns off.
    check mixed --hosts 2 run_cases mixed osc=sm,pt2pt windows files dynamic.connect_and_accept
    check spawn_from_two_hosts --hosts 2 spawn_on_host1 host0:1,host1:4 2
    # This job starts on one host, where it has no use for libfabric.
    check spawn_on_another_host --hosts 2 spawn_on_host1 host0:1,host1:3 1 --lanes ofi
else
    # Debian 13's mpirun corrupts its own heap when jobs meet across hosts, under ob1 too.
    check mixed --hosts 2 run_cases mixed windows files partitioned
    check sessions_one_host mpirun_weft -n 3 "$PROGRAMS/sessions" 1
    check sessions_mixed --hosts 2 mpirun_weft --host host0:2,host1:2 "$PROGRAMS/sessions" 1
    # One rank only: with more, PMIx now and then leaves one out of a later session's fence, under
    # any PML, and it waits for ever.
    check sessions_in_turn mpirun_weft -n 1 "$PROGRAMS/sessions" 3
fi
