# shellcheck shell=bash
# The core cases again, under each setting that takes Weft down another path.

# cm asks for buffered space only once, before any progress.
NOT_THROUGH_CM=-modes.buffer_is_whole_again_after_many_messages

# Both ends of each pair disagree on every limit that a rank can set for itself.
ranks_that_differ() {
    # shellcheck disable=SC2016 # Each rank's shell expands it.
    mpirun_weft --host host0:2,host1:1 sh -c 'case $OMPI_COMM_WORLD_RANK in
        0) export OMPI_MCA_mtl_weft_shm_eager_limit=4k OMPI_MCA_mtl_weft_ofi_eager_limit=1k \
            OMPI_MCA_mtl_weft_cross_process_copy=0 OMPI_MCA_mtl_weft_unexpected_budget=0 ;;
        2) export OMPI_MCA_mtl_weft_helper_thread=0 OMPI_MCA_mtl_weft_direct_calls=0 ;;
        esac; exec "$@"' sh "$CASES" --lanes shm,ofi modes truncation traffic.random_messages \
        "$NOT_THROUGH_CM"
}

check through_cm --hosts 2 run_cases mixed mtl_weft_direct_calls=0 "${CORE_CASES[@]}" \
    "$NOT_THROUGH_CM"
# coll/monitoring reads uninitialised memory as it frees an intercommunicator, under ob1 too.
check monitored run_cases shm pml_monitoring_enable=1 "${CORE_CASES[@]}" '-communicators.inter*' \
    "$NOT_THROUGH_CM"
check no_cross_process_copy run_cases shm mtl_weft_cross_process_copy=0 "${CORE_CASES[@]}"
check no_helper_thread --hosts 2 run_cases two_hosts mtl_weft_helper_thread=0 "${CORE_CASES[@]}" \
    'overlap.finished*'
check one_event_a_call --hosts 2 run_cases mixed mtl_weft_progress_event_count=1 "${CORE_CASES[@]}"
check blocking_waits --hosts 2 run_cases mixed mtl_weft_wait_mode=block "${CORE_CASES[@]}" \
    'waiting.arrivals*'
check spinning_waits run_cases shm mtl_weft_wait_mode=spin modes probes
check least_credit --hosts 2 run_cases mixed mtl_weft_unexpected_budget=0 \
    mtl_weft_shm_eager_limit=4k mtl_weft_coalesce_deadline=0 modes matching traffic.random_messages
check no_fences --hosts 2 run_cases mixed async_mpi_init=1 async_mpi_finalize=1 'overlap.*first*' \
    modes.standard finalize
check ranks_that_differ --hosts 2 ranks_that_differ
check callbacks_that_send --hosts 2 run_cases mixed coll_adapt_priority=100 collectives
check capped_request_pool run_cases self pml_cm_free_list_max=64 'cm.*capped*'
check capped_request_pool_through_cm run_cases self pml_cm_free_list_max=64 \
    mtl_weft_direct_calls=0 'cm.*capped*'
