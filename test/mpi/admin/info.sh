# shellcheck shell=bash
# weft-info, which must say what a job would do.

weft_info() {
    "$BUILD/weft-info" --mca opal_mca_base_component_path "$COMPONENT_PATH" "$@"
}

# expect_json FILTER [OPTION...]: the filter is true of the report, whatever the exit status.
expect_json() {
    weft_info --json "${@:2}" >report || true
    jq -e "$1" report || fail "not true of $SCRATCH/report: $1"
}

rails_are_explained_and_agree_with_a_job() {
    expect_json '.open_mpi.loads and .shm.cross_process_copy and .ofi.works and
        [.ofi.nics[] | select(.rail != null) | .interface] == ["rail0", "rail1"] and
        all(.ofi.nics[]; .verdict != "" and .closeness != "")'
    local provider
    provider=$(jq -r '.ofi.nics[] | select(.rail == 0) | .provider' report)
    mpirun_weft --host host0,host1 --mca mtl_weft_verbose 1 "$CASES" modes.standard &>output
    expect_text output "^weft: rank .*\($provider on rail0.*rail1" 2

    expect_json '[.ofi.nics[] | select(.rail != null) | .interface] == ["rail1"] and
        any(.ofi.nics[]; .interface == "rail0" and (.verdict | test("interface_exclude"))) and
        .model.multi_rail_threshold == null' --mca mtl_weft_interface_exclude 198.18.0.0/24
    expect_json '.ofi | (.works | not) and (.problem | test("provider_include"))' \
        --mca mtl_ofi_provider_include nonesuch
}
check rails --hosts 2 --links none,none rails_are_explained_and_agree_with_a_job

model_credits_one_rail_below_the_threshold() {
    local thresholds=(--mca mtl_weft_ofi_eager_limit 64k --mca mtl_weft_multi_rail_threshold 1m)
    expect_json '.model.ranges | map([.first, .last, .rails]) ==
            [[0, 65536, 1], [65537, 1048575, 1], [1048576, null, 2]] and
        .[2].megabytes_per_second > 1.9 * .[1].megabytes_per_second' "${thresholds[@]}"
    weft_info "${thresholds[@]}" >output
    expect_text output '^  1 MiB +- +striped +2 '
}
check model --hosts 2 --links none,none model_credits_one_rail_below_the_threshold

says_why_a_job_would_not_get_weft() {
    expect_failure output weft_info --mca pml ob1
    expect_text output 'pml is set to ob1, which leaves out cm'
    mkdir broken
    echo junk >broken/mca_mtl_weft.so
    COMPONENT_PATH=$SCRATCH/broken:SYSTEM_DEFAULT expect_failure output weft_info
    expect_text output 'the file does not load'
    expect_failure output weft_info --mca mtl_weft_spin_tim 5
    expect_text output 'did you mean mtl_weft_spin_time'
    expect_failure output env PATH="$SCRATCH" "$BUILD/weft-info"
    expect_text output 'ompi_info did not run'
}
check problems says_why_a_job_would_not_get_weft

any_text_survives_json() {
    weft_info --json --mca mtl_weft_verbose $'"a\\b\t%s é \xff' >report || true
    python3 -c 'import json
problem = json.load(open("report", encoding="utf-8"))["parameters"]["problem"]
assert "\"a\\b\t%s \u00e9 \ufffd" in problem, problem'
}
check json any_text_survives_json

help_and_manual_pages() {
    local option
    weft_info --help >help
    for option in json mca version help; do
        expect_text help "^  --$option"
        expect_text "$SOURCE/docs/man/weft-info.1" "^.BI? .-.-$option"
    done
    mandoc -T lint -W warning "$SOURCE"/docs/man/*
    expect_failure output weft_info --jason
    expect_text output "unknown argument '--jason'; see --help"
}
check help help_and_manual_pages

component_exports_one_symbol_and_leaves_libfabric_alone() {
    nm -D --defined-only --format=just-symbols "$BUILD/component/mca_mtl_weft.so" >symbols
    [[ $(grep -v '^__odr_asan' symbols) == mca_mtl_weft_component ]]
    readelf --dynamic "$BUILD/component/mca_mtl_weft.so" >needed
    expect_text needed 'NEEDED.*libmpi'
    expect_text needed 'NEEDED.*libfabric' 0
}
check symbols component_exports_one_symbol_and_leaves_libfabric_alone
