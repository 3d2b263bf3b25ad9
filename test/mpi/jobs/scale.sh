# shellcheck shell=bash
# Large messages, many communicators, many ranks, and floods.

# Making 65,500 communicators takes twenty times as long on a busy machine.
check long_cases_shm --timeout 600 run_cases shm "${LONG_CASES[@]}"
check long_cases_two_hosts --hosts 2 run_cases two_hosts huge.over_4_gib 'traffic.soak*'
check many_ranks mpirun_weft -n 24 "$CASES" --lanes shm traffic.random_messages \
    'matching.any_source*' collectives.reductions 'progress.flood_from_the_last*'
check many_ranks_three_hosts --hosts 3 mpirun_weft --host host0:4,host1:4,host2:1 "$CASES" \
    --lanes shm,ofi traffic.random_messages 'matching.any_source*' collectives

check floods_self run_cases self floods '-floods.*network*'
check floods_shm run_cases shm floods '-floods.*network*'
check floods_two_hosts --hosts 2 run_cases two_hosts floods
