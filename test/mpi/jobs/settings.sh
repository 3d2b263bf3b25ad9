# shellcheck shell=bash
# The core cases again, under each setting that takes Weft down another path.

check through_cm --hosts 2 run_cases mixed mtl_weft_direct_calls=0 "${CORE_CASES[@]}"
check monitored run_cases shm pml_monitoring_enable=1 "${CORE_CASES[@]}"
check no_cross_process_copy run_cases shm mtl_weft_cross_process_copy=0 "${CORE_CASES[@]}"
check no_helper_thread --hosts 2 run_cases two_hosts mtl_weft_helper_thread=0 "${CORE_CASES[@]}" \
    'overlap.finished*'
check one_event_a_call --hosts 2 run_cases mixed mtl_weft_progress_event_count=1 "${CORE_CASES[@]}"
check blocking_waits --hosts 2 run_cases mixed mtl_weft_wait_mode=block "${CORE_CASES[@]}" \
    'waiting.arrivals*'
check spinning_waits run_cases shm mtl_weft_wait_mode=spin modes probes
check least_credit --hosts 2 run_cases mixed mtl_weft_unexpected_budget=0 \
    mtl_weft_shm_eager_limit=4k mtl_weft_coalesce_deadline=0 modes matching traffic.random_messages
check callbacks_that_send --hosts 2 run_cases mixed coll_adapt_priority=100 collectives
check capped_request_pool run_cases self pml_cm_free_list_max=64 'cm.*capped*'
