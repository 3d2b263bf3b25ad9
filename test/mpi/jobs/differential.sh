# shellcheck shell=bash
# Random programs need little more memory than under ob1, and few more calls.
# WEFT_TEST_SEEDS='7 8 9' runs other programs.

# The default unexpected_budget, and 16 MiB for queues and buffers.
EXTRA_KIB=$(((32 + 16) * 1024))

# compare_with_ob1 LAYOUT SEED
compare_with_ob1() {
    local kind theirs ours what most verdict status=0
    export PROGRAM_SEED=$2
    unset WEFT_TEST_CASES
    run_cases_under_ob1 "$1" differential >ob1.log
    mv costs ob1.costs
    run_cases "$1" differential >weft.log
    mv costs weft.costs
    expect_text weft.costs '^memory '
    expect_text weft.costs '^calls '
    diff <(cut -d ' ' -f 1,3- ob1.costs) <(cut -d ' ' -f 1,3- weft.costs)
    while read -r kind theirs ours what; do
        case $kind in
        memory) most=$((theirs + EXTRA_KIB)) ;;
        calls) most=$((2 * theirs + 2)) ;;
        esac
        verdict=fine
        ((ours <= most)) || verdict='TOO MUCH' status=1
        echo "$verdict: $kind: ob1 $theirs, Weft $ours $what"
    done < <(paste -d ' ' <(cut -d ' ' -f 1,2 ob1.costs) <(cut -d ' ' -f 2- weft.costs)) >verdicts
    sort --stable --key 1,1 --ignore-case verdicts
    ((status == 0)) || fail "seed $2 costs too much under Weft"
}

for seed in ${WEFT_TEST_SEEDS:-1 2 3}; do
    check "one_host_$seed" compare_with_ob1 shm_four "$seed"
    check "two_hosts_$seed" --hosts 2 compare_with_ob1 mixed "$seed"
done
