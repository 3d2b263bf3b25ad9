# shellcheck shell=bash
# With default settings, Valgrind finds nothing in a correct program or in Weft.

# Open MPI and its libraries have reports of their own, mostly from start-up. Ours are those that
# arise beneath a case or beneath Weft. Where the memory came from, further down, does not count.
# Padding that goes into a socket is truly undefined, and is reported under ob1 too. The tcp
# provider of libfabric 2.1 branches on a field of its own that it has not set, as it takes a connection.
our_reports() {
    awk -v weft="$SOURCE/(build/(.*/)?[.][.]/)?(src|include)/|mca_mtl_weft" '
        /^==[0-9]+== $/ {
            is_padding = report ~ /Syscall param [^\n]*(send|write)[^\n]* uninitialised.*send_padded/
            is_libfabric = report ~ /Conditional jump[^\n]*\n[^\n]* at [^\n]*libfabric[.]so/
            if (is_ours && !is_padding && !is_libfabric) print report
            report = ""; is_ours = is_origin = 0; next
        }
        /^==[0-9]+==  [^ ]/ { is_origin = 1 }
        { report = report $0 "\n" }
        / (at|by) 0x/ && !is_origin && ($0 ~ weft || /cases\/memcheck[.]c/) { is_ours = 1 }' "$@"
}

is_clean() {
    hash valgrind || skip "valgrind is not installed"
    # shellcheck disable=SC2034 # run_cases reads it.
    local RANK_WRAPPER=(valgrind --log-file=valgrind.%p --num-callers=50 --fullpath-after=
        --leak-check=no --error-limit=no --read-inline-info=no --child-silent-after-fork=yes)
    run_cases "$1" memcheck
    cat valgrind.* >log
    expect_text log 'ERROR SUMMARY' 2
    our_reports log >reports
    [[ ! -s reports ]] || fail "$(head -n 30 reports)"
}

check shm --timeout 300 is_clean shm
check two_hosts --hosts 2 --timeout 300 is_clean two_hosts
