# shellcheck shell=bash
# Jobs that end untidily lose no finished send, wait for nobody in vain, and name a bad buffer.

arrives_all_the_same() {
    expect_failure output run_cases two_hosts "endings.$1"
    [[ -e sent ]] || fail "the sender did not get as far as its end"
    [[ -e arrived ]] || fail "a send that had returned was lost"
}

names_the_buffer() {
    expect_failure output run_cases two_hosts odls_base_sigkill_timeout=0 "endings.$1"
    expect_text output 'weft: .*buffer.*not mapped'
}

for ending in {first_send,burst}_then_{abort,exit}; do
    check "$ending" --hosts 2 arrives_all_the_same "$ending"
done
for ending in unreceived_{one_way,both_ways}; do
    check "${ending}_shm" run_cases shm "endings.$ending"
    check "${ending}_two_hosts" --hosts 2 run_cases two_hosts "endings.$ending"
done
check unreceived_to_self run_cases self endings.unreceived_to_self
for ending in unmapped_{send,receive}_buffer; do
    check "$ending" --hosts 2 names_the_buffer "$ending"
done
