# shellcheck shell=bash
# The ofi lane over the strict provider of test/provider, which stands in for RDMA hardware.

# mpirun_strict MPIRUN_ARGUMENT...
mpirun_strict() {
    local real
    real=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
    # Open MPI's own users of libfabric must not meet the stand-in.
    mpirun_weft --mca btl self,tcp --mca mtl_weft_provider_include strict -x STRICT_LIBRARY="$real" \
        -x LD_LIBRARY_PATH="$BUILD/test/provider${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@"
}

passes_despite_the_provider() {
    mpirun_strict "$@" 2>&1 | tee output
    expect_text output 'strict provider: [1-9][0-9]* sends(, [1-9][0-9]* [a-z]+){3}$'
    expect_text output 'weft: ' 0
}

a_lost_send_ends_the_job_with_its_cause() {
    expect_failure output mpirun_strict --host host0,host1 -x STRICT_GOOD_SENDS=200 \
        "$CASES" --lanes ofi traffic.random_messages
    expect_text output 'weft: .*provider strict.* broke, and data may be lost: Input/output error'
}

check small_messages --hosts 2 passes_despite_the_provider --host host0,host1 \
    "$CASES" --lanes ofi "${CORE_CASES[@]}"
check two_rails --hosts 2 --links none,none passes_despite_the_provider --host host0:2,host1:2 \
    -x STRICT_MAX_MESSAGE=65536 --mca mtl_weft_lanes self,ofi --mca mtl_weft_multi_rail_threshold 100k \
    "$CASES" --lanes ofi traffic.random_messages sizes.many_large_in_flight collectives finalize
check no_helper --hosts 2 passes_despite_the_provider --host host0,host1 -x STRICT_MAX_MESSAGE=1000 \
    --mca mtl_weft_helper_thread false --mca mtl_weft_progress_event_count 1 \
    "$CASES" --lanes ofi modes matching truncation finalize
# The case left out waits for a thread to sleep, which none does on this provider.
check threads --hosts 2 passes_despite_the_provider --host host0,host1 -x STRICT_MAX_MESSAGE=65536 \
    "$CASES" --lanes ofi --threads threads -threads.communicator_freed_under_a_blocked_call
check lost_send --hosts 2 a_lost_send_ends_the_job_with_its_cause
