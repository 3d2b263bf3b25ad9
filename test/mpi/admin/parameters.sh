# shellcheck shell=bash
# Parameters as a user meets them: in a job, in ompi_info and in the manual.

# A one-host job on libfabric in which each rank names its provider.
run_verbose_job() {
    mpirun_weft -n 2 --mca mtl_weft_lanes 'self, OFI' --mca mtl_weft_verbose 1 "$@" \
        "$CASES" --lanes ofi cancel &>output || fail "$(<output)"
}

expect_refusal() {
    expect_failure output mpirun_weft -n 1 "${@:2}" "$CASES" cancel
    expect_text output "$1"
    expect_text output '^case-started' 0
}

write_parameter_file() {
    export HOME=$SCRATCH
    mkdir -p .openmpi
    printf '%s\n' "$@" >.openmpi/mca-params.conf
}

stock_provider_list_is_obeyed_from_every_source() {
    run_verbose_job --mca mtl_ofi_provider_include SOCKETS --mca mtl_ofi_av table
    expect_text output '^weft: .*sockets' 2
    OMPI_MCA_opal_common_ofi_provider_include=sockets run_verbose_job
    expect_text output '^weft: .*sockets' 2
    write_parameter_file 'mtl_ofi_provider_include = sockets'
    run_verbose_job
    expect_text output '^weft: .*sockets' 2
}
check stock_provider_list stock_provider_list_is_obeyed_from_every_source

our_name_in_a_file_wins_over_a_stock_name_on_the_command_line() {
    write_parameter_file 'mtl_weft_provider_include = sockets'
    run_verbose_job --mca mtl_ofi_provider_include udp
    expect_text output '^weft: .*sockets' 2
}
check our_name_wins our_name_in_a_file_wins_over_a_stock_name_on_the_command_line

stock_event_counts_are_read_from_every_source() {
    local range='cannot be "0": give a number from 1 to 4096'
    expect_refusal " ofi_progress_event_count $range" --mca ofi_progress_event_count 0
    OMPI_MCA_mtl_ofi_progress_event_cnt=0 expect_refusal "mtl_ofi_progress_event_cnt $range"
    echo '--mca mtl_ofi_progress_event_cnt 0' >tuned.conf
    expect_refusal "mtl_ofi_progress_event_cnt $range" --tune "$SCRATCH/tuned.conf"
    write_parameter_file 'ofi_progress_event_count = 0'
    expect_refusal " ofi_progress_event_count $range"
}
check stock_event_counts stock_event_counts_are_read_from_every_source

mistakes_stop_the_job_with_a_remedy() {
    expect_refusal 'cannot be "%s1x": give bytes from 4k to 4m' --mca mtl_weft_shm_eager_limit %s1x
    expect_refusal 'did you mean mtl_weft_lanes\?' --mca mtl_weft_lane shm
    write_parameter_file 'mtl_weft_verbos = 1'
    expect_refusal 'did you mean mtl_weft_verbose\?'
}
check mistakes mistakes_stop_the_job_with_a_remedy

mistakes_do_not_touch_a_job_that_does_not_name_weft() {
    mpirun_plain -n 2 --mca mtl_weft_lanes junk --mca mtl_weft_junk 1 "$CASES" --ob1 cancel &>output
    expect_text output 'weft' 0
}
check unselected mistakes_do_not_touch_a_job_that_does_not_name_weft

counters_are_printed_with_a_hint() {
    mpirun_weft --host host0:2,host1:1 --mca mtl_weft_print_counters yes "$CASES" modes &>output
    expect_text output '^weft: .*ofi_messages_sent=[1-9].*rail_bytes_sent\[0\]=[1-9].*; hint: '
    expect_text output '^weft: .*; hint: ' 3
}
check print_counters --hosts 2 counters_are_printed_with_a_hint

ask_ompi_info() {
    OMPI_MCA_opal_mca_base_component_path=$COMPONENT_PATH "$OMPI_INFO" \
        --param mtl weft --level "$1" --parsable
}

# weft-info prints the table itself, so it is what the others are compared with.
describe_settings() {
    OMPI_MCA_opal_mca_base_component_path=$COMPONENT_PATH "$BUILD/weft-info" --json |
        jq -r ".parameters.settings[] | $1"
}

ompi_info_shows_unit_range_and_level() {
    ask_ompi_info 9 | tr -d '"' >shown
    describe_settings '"\(.name):level:\(.level)", "\(.name):value:\(.default)",
        "\(.name):help:\(.description) Value: \(.range)."' >expected
    expect_text expected 'mtl_weft_shm_eager_limit:help:.* bytes from 4k to 4m'
    while read -r line; do
        grep -qF -- "$line" shown || fail "ompi_info does not show $line"
    done <expected
}
check ompi_info ompi_info_shows_unit_range_and_level

manual_agrees_with_the_table() {
    # shellcheck disable=SC2016 # The backquotes are Markdown.
    describe_settings '"| `\(.name)` | \(if .default == "" then "unset" else "`\(.default)`" end)" +
        " | \(.range) | \(.level) | \(.description) |"' >expected
    ask_ompi_info 9 | awk -F: '$4 == "pvar" && $6 == "help" { print "| `" $5 "` | " $7 " |" }' \
        >>expected
    grep '^| .mtl_weft_' "$SOURCE/docs/parameters.md" | diff - expected ||
        fail "docs/parameters.md needs the rows in $SCRATCH/expected"

    sed 's/^| .\([a-z_]*\).*/\1/' expected >names
    grep -rhoE '\bmtl_weft_[a-z_]*[a-z]\b' "$SOURCE"/{*.md,docs} | sort -u >mentioned
    ! grep -vxF -f names -e mtl_weft_priority mentioned || fail "the manual invents these names"
}
check manual manual_agrees_with_the_table

if [[ $OMPI_VERSION != 4.* ]]; then
    check fault_tolerance expect_refusal 'fault-tolerant mode.*--mca pml ob1' --with-ft ulfm
fi
