# shellcheck shell=bash
# Named, Weft carries the job or stops it with a remedy. Not named, it changes nothing.

# refuses REGEX MPIRUN_OPTION...
refuses() {
    expect_failure output mpirun_weft "${@:2}" "$CASES" modes.standard
    expect_text output "$1"
    expect_text output '^case-passed' 0
    expect_text output 'lanes used' 0 # The harness says this of a job that ran on ob1.
}

refuses_once() {
    refuses "$@"
    expect_text output '^weft: ' 1
}

check not_named mpirun_plain -n 2 "$CASES" --ob1 loading
check excluded mpirun_plain -n 2 --mca mtl ^weft,ofi "$CASES" --ob1 loading
check one_host_needs_no_libfabric run_cases shm loading
check with_pml_cm run_cases shm pml=cm modes.null_process
check first_in_a_list mpirun_plain -n 2 --mca mtl weft,ofi "$CASES" --lanes shm modes.null_process
check without_mpirun env "OMPI_MCA_opal_mca_base_component_path=$COMPONENT_PATH" OMPI_MCA_mtl=weft \
    "$CASES" --lanes self modes.standard
check largest_event_count run_cases ofi_loopback mtl_weft_progress_event_count=4096 modes.standard

check unknown_provider refuses_once 'mtl_weft_provider_include' -n 2 --mca mtl_weft_lanes self,ofi \
    --mca mtl_weft_provider_include nonesuch
check every_provider_excluded --hosts 2 refuses 'mtl_weft_provider_exclude' --host host0,host1 \
    --mca mtl_weft_provider_exclude net,tcp,udp,sockets,shm,sm2
check no_lane_on_one_host refuses 'mtl_weft_lanes' -n 2 --mca mtl_weft_lanes self
check no_lane_between_hosts --hosts 2 refuses 'mtl_weft_lanes' --host host0,host1 \
    --mca mtl_weft_lanes self,shm
check event_count_too_small refuses_once '1 to 4096' -n 2 --mca mtl_weft_progress_event_count 0
check event_count_too_large refuses '1 to 4096' -n 2 --mca mtl_weft_progress_event_count 4097

# A preloaded library makes this Open MPI claim to be of another series.
another_series() {
    cat >version.c <<'END'
#include <stdio.h>
int PMPI_Get_library_version(char *text, int *length)
{
    *length = sprintf(text, "Open MPI v9.9.0, package: none");
    return 0;
}
END
    "$MPICC" -shared -fPIC -o version.so version.c
    refuses 'built for Open MPI .* the job runs Open MPI v9.9.0' -n 1 -x "LD_PRELOAD=$PWD/version.so"
    mpirun_plain -n 2 -x "LD_PRELOAD=$PWD/version.so" "$CASES" --ob1 loading
}

check another_series another_series
