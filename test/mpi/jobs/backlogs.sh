# shellcheck shell=bash
# Sends that run ahead of their receives: memory stays bounded, and nothing waits behind them.

check shm run_cases shm_four backlogs '-backlogs.*levels_off'
check mixed --hosts 2 run_cases mixed "${WINDOWS_BETWEEN_HOSTS[@]}" backlogs '-backlogs.*levels_off' \
    '-backlogs.*on_one_host'
for layout in shm two_hosts; do
    check "slow_consumer_$layout" --hosts 2 run_cases "$layout" mtl_weft_unexpected_budget=1048576 \
        'backlogs.*levels_off'
done

check absent_shm run_cases shm absent
check absent_without_cross_process_copy run_cases shm mtl_weft_cross_process_copy=0 absent
check absent_two_hosts --hosts 2 run_cases two_hosts absent '-absent.*on_one_host'
