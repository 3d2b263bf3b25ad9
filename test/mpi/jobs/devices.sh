# shellcheck shell=bash
# Device buffers, in the pretended GPU of test/accelerator. Only Open MPI 5 can load one.

with_pretended_gpu() {
    COMPONENT_PATH=$BUILD/test/accelerator:$COMPONENT_PATH OMPI_MCA_accelerator=pretended "$@"
}

if [[ $OMPI_VERSION != 4.* ]]; then
    check self with_pretended_gpu run_cases self devices
    check shm with_pretended_gpu run_cases shm devices
    check two_hosts --hosts 2 with_pretended_gpu run_cases two_hosts devices
    check through_cm --hosts 2 with_pretended_gpu run_cases mixed mtl_weft_direct_calls=false devices
    # With a device about, host buffers take another path too.
    check host_buffers --hosts 2 with_pretended_gpu run_cases mixed sizes datatypes modes finalize
fi
