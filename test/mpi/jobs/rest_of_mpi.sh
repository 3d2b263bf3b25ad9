# shellcheck shell=bash
# What lies beyond point-to-point keeps working with nothing but `--mca mtl weft`.

# Open MPI 4.1 has windows between hosts only through osc/pt2pt, which Debian turns off.
window_options=()
[[ $OMPI_VERSION != 4.* ]] || window_options=('osc=sm,pt2pt')

check one_host run_cases shm "${REST_OF_MPI_CASES[@]}"
check with_pml_cm run_cases shm pml=cm windows
check mixed --hosts 2 run_cases mixed mpi_yield_when_idle=1 "${window_options[@]}" \
    "${REST_OF_MPI_CASES[@]}" -dynamic.spawn_twice
