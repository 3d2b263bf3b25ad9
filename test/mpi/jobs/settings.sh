# shellcheck shell=bash
# The core cases again, under each setting that takes Weft down another path.

# Both ends of each pair disagree on every limit that a rank can set for itself.
ranks_that_differ() {
    # shellcheck disable=SC2016 # Each rank's shell expands it.
    mpirun_weft --host host0:2,host1:1 sh -c 'case $OMPI_COMM_WORLD_RANK in
        0) export OMPI_MCA_mtl_weft_shm_eager_limit=4k OMPI_MCA_mtl_weft_ofi_eager_limit=1k \
            OMPI_MCA_mtl_weft_cross_process_copy=0 OMPI_MCA_mtl_weft_unexpected_budget=0 ;;
        2) export OMPI_MCA_mtl_weft_helper_thread=0 OMPI_MCA_mtl_weft_direct_calls=0 ;;
        esac; exec "$@"' sh "$CASES" --lanes shm,ofi modes truncation traffic.random_messages
}

# The linear all-to-all is made of persistent requests.
monitoring_counts_as_under_ob1() {
    local options=(-n 3 --mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3
        --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_alltoall_algorithm 1)
    local chosen=(modes.standard collectives.all_to_all)
    mpirun_weft "${options[@]}" --mca pml_monitoring_filename weft "$CASES" --lanes shm "${chosen[@]}"
    # Naming ob1 alone would leave the monitoring layer out.
    mpirun_plain "${options[@]}" --mca pml_monitoring_filename ob1 --mca pml ^cm,ucx \
        "$CASES" --ob1 "${chosen[@]}"
    expect_text weft.0.prof '^E.* msgs sent'
    diff <(grep -h '^E' weft.?.prof) <(grep -h '^E' ob1.?.prof)
}

# Open MPI 4.1 declines to load the logger. There a preloaded library does what the logger would:
# once the PML is chosen, it replaces the first of the request functions, which is the test.
message_logging() {
    local options=(--mca vprotocol pessimist)
    if [[ $OMPI_VERSION == 4.* ]]; then
        run_cases shm vprotocol=pessimist modes.standard 2>declined
        expect_text declined 'vprotocol_pessimist: .* will not load'
        cat >logger.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
int mca_pml_base_select(bool progress_threads, bool mpi_threads)
{
    int (*choose)(bool, bool) = dlsym(RTLD_NEXT, "mca_pml_base_select");
    int result = choose(progress_threads, mpi_threads);
    *(void **)dlsym(RTLD_DEFAULT, "ompi_request_functions") = abort;
    return result;
}
END
        "$MPICC" -shared -fPIC -o logger.so logger.c
        options=(-x "LD_PRELOAD=$PWD/logger.so")
    fi
    expect_failure output mpirun_weft -n 2 "${options[@]}" "$CASES" modes.standard
    expect_text output '^weft: .* Drop the vprotocol parameter' 1
}

check through_cm --hosts 2 run_cases mixed mtl_weft_direct_calls=0 "${CORE_CASES[@]}"
# coll/monitoring reads uninitialised memory as it frees an intercommunicator, under ob1 too.
check monitored run_cases shm pml_monitoring_enable=1 "${CORE_CASES[@]}" '-communicators.inter*'
check no_leak_through_cm run_cases self mtl_weft_direct_calls=0 'cm.derived*'
check no_leak_when_monitored run_cases self pml_monitoring_enable=1 'cm.derived*'
check monitoring_counts_as_under_ob1 monitoring_counts_as_under_ob1
check message_logging message_logging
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
