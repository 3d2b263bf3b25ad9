# shellcheck shell=bash
# Progress, waiting, overlap and threads, as a program sees them.

for layout in shm two_hosts mixed; do
    check "four_events_$layout" --hosts 2 run_cases "$layout" mtl_weft_progress_event_count=4 progress
done
check busy_shm run_cases shm busy
check busy_through_cm run_cases shm mtl_weft_direct_calls=0 'busy.*collectives*' 'busy.late*'
check busy_two_hosts --hosts 2 run_cases two_hosts busy
check starvation --hosts 2 run_cases mixed progress '-progress.one_call*'
check sixteen_senders --hosts 2 mpirun_weft --host host0:13,host1:4 \
    --mca mtl_weft_progress_event_count 1 "$CASES" --lanes shm,ofi progress

check waiting_shm run_cases shm overlap '-overlap.*between_hosts*' waiting
check coalescing --hosts 2 run_cases two_hosts coalescing
check waiting_two_hosts --hosts 2 run_cases two_hosts overlap waiting
SHORT_SPIN=(mtl_weft_spin_time=1000 'waiting.every*' 'waiting.arrivals*')
check short_spin_shm run_cases shm "${SHORT_SPIN[@]}"
check short_spin_two_hosts --hosts 2 run_cases two_hosts "${SHORT_SPIN[@]}"

# Its program is built here, so that the other tests need no OpenSHMEM.
stays_awake_beside_openshmem() {
    local compiler=${MPIRUN%/*}/oshcc
    [[ -x $compiler ]] || skip "this Open MPI has no OpenSHMEM"
    "$compiler" -I "$SOURCE/include" -I "$BUILD" -o openshmem "$SOURCE/test/mpi/openshmem.c" \
        "$PROGRAMS/libharness.a"
    CASES=$PWD/openshmem run_cases shm openshmem
}
check openshmem stays_awake_beside_openshmem

with_pretended_ucc() {
    COMPONENT_PATH=$BUILD/test/collective:$COMPONENT_PATH run_cases shm "$@"
}
check ucc_enabled with_pretended_ucc coll_ucc_enable=1 awake
check ucc_disabled with_pretended_ucc 'waiting.every_blocking*'

check short_tests_shm run_cases shm 'huge.tests*'
check short_tests_two_hosts --hosts 2 run_cases two_hosts 'huge.tests*'
check stopped_sender run_cases shm 'stopped.*stopped_sender'
check stopped_receiver run_cases shm 'stopped.*stopped_receiver'

for layout in self shm two_hosts mixed; do
    check "threads_$layout" --hosts 2 run_cases "$layout" --threads threads
done
check threads_without_direct_calls run_cases shm mtl_weft_direct_calls=0 --threads threads
check threads_monitored run_cases shm pml_monitoring_enable=1 --threads threads
check core_with_locks run_cases shm --threads "${CORE_CASES[@]}"

reports_a_stall() {
    run_cases shm mtl_weft_stall_report_time=1 stall 2>report
    expect_text report '^weft: rank 0 on .* has been blocked for 1 s'
    expect_text report 'posted receive: from rank 1, tag 8,' 1
    expect_text report 'unmatched message: from rank 1, tag 7, .* 4 bytes' 1
    expect_text report 'send waiting for its receive: to rank 1 on .*, tag 9,' 1
}

check stall_report reports_a_stall
