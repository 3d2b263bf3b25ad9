# shellcheck shell=bash
# The cases under ob1, which shows that they are legal MPI programs.

OB1_CASES=("${CORE_CASES[@]}")
# In 5.0.7 ob1 misplaces the bytes of types whose stride is not a whole number of elements.
[[ $OMPI_VERSION == 4.* ]] || OB1_CASES+=(-datatypes.random_types_agree_with_pack)

# ob1 reports no error when it truncates a message to self.
check one_rank mpirun_ob1 -n 1 "$CASES" --ob1 "${OB1_CASES[@]}" -truncation
check mixed --hosts 2 mpirun_ob1 --host host0:2,host1:2 "$CASES" --ob1 "${OB1_CASES[@]}" \
    accidents waiting
check long_cases --timeout 600 mpirun_ob1 -n 2 "$CASES" --ob1 "${LONG_CASES[@]}"
check floods --hosts 2 mpirun_ob1 --host host0,host1 "$CASES" --ob1 floods
check threads mpirun_ob1 -n 2 "$CASES" --ob1 --threads threads
check rest_of_mpi mpirun_ob1 -n 2 "$CASES" --ob1 "${REST_OF_MPI_CASES[@]}"
check backlogs_shm run_cases_under_ob1 shm_four backlogs '-backlogs.*levels_off'
check backlogs_mixed --hosts 2 run_cases_under_ob1 mixed "${WINDOWS_BETWEEN_HOSTS[@]}" backlogs \
    '-backlogs.*levels_off' '-backlogs.*on_one_host'
check workers mpirun_ob1 -n 1 "$CASES" --ob1 'launcher.worker*'
