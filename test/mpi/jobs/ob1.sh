# shellcheck shell=bash
# The cases under ob1, which shows that they are legal MPI programs.

# ob1 reports no error when it truncates a message to self.
check one_rank mpirun_ob1 -n 1 "$CASES" --ob1 "${CORE_CASES[@]}" -truncation
check mixed --hosts 2 mpirun_ob1 --host host0:2,host1:2 "$CASES" --ob1 "${CORE_CASES[@]}"
