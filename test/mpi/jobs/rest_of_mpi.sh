# shellcheck shell=bash
# What lies beyond point-to-point keeps working with nothing but `--mca mtl weft`.

check one_host run_cases shm "${REST_OF_MPI_CASES[@]}"
check with_pml_cm run_cases shm pml=cm windows

if [[ $OMPI_VERSION == 4.* ]]; then
    # 4.1 has windows between hosts only through osc/pt2pt, which Debian turns off.
    check mixed --hosts 2 run_cases mixed osc=sm,pt2pt windows files
else
    check mixed --hosts 2 run_cases mixed windows files partitioned
    check from_group_shm run_cases shm 'launcher.*from_a_group'
    check from_group_two_hosts --hosts 2 run_cases two_hosts 'launcher.*from_a_group'
    check sessions_one_host mpirun_weft -n 3 "$PROGRAMS/sessions" 3
    check sessions_mixed --hosts 2 mpirun_weft --host host0:2,host1:2 "$PROGRAMS/sessions" 3
fi
