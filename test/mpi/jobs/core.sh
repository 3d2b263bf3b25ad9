# shellcheck shell=bash
# All of point-to-point on each lane, with default settings.

check self run_cases self "${CORE_CASES[@]}"
check shm run_cases shm "${CORE_CASES[@]}"
check ofi_loopback run_cases ofi_loopback "${CORE_CASES[@]}"
check two_hosts --hosts 2 run_cases two_hosts "${CORE_CASES[@]}"
# Large messages are cut differently under BBR, which may be the machine's default.
check unpaced --hosts 2 --congestion reno run_cases two_hosts "${CORE_CASES[@]}"
check mixed --hosts 2 run_cases mixed "${CORE_CASES[@]}"
# Only on a slow link does a send outlast the call that started it.
check slow_link --hosts 2 --links 500mbit run_cases two_hosts 'sizes.buffers_of_a_burst*'
check unattended_shm run_cases shm unattended
check unattended_two_hosts --hosts 2 run_cases two_hosts unattended
