/* Reads Weft's message counters through MPI_T: the proof that Weft, and not ob1, was measured. */
#include "bench.h"

static const char *const names[LANE_COUNT] = {
    [LANE_SELF] = "mtl_weft_self_messages_sent",
    [LANE_SHM] = "mtl_weft_shm_messages_sent",
    [LANE_OFI] = "mtl_weft_ofi_messages_sent",
};

static bool opened;
static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[LANE_COUNT];
static unsigned long long previous[LANE_COUNT];

static unsigned long long read_counter(int lane)
{
    unsigned long long value = 0;

    if (MPI_T_pvar_read(session, handles[lane], &value) != MPI_SUCCESS) {
        bench_fail("cannot read the performance variable", names[lane]);
    }
    return value;
}

void counters_open(void)
{
    int level = 0;

    if (opened) {
        return;
    }
    opened = true;
    MPI_Query_thread(&level);
    MPI_T_init_thread(level, &level);
    MPI_T_pvar_session_create(&session);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        int index = 0;
        int count = 0;

        if (MPI_T_pvar_get_index(names[lane], MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS ||
            MPI_T_pvar_handle_alloc(session, index, NULL, &handles[lane], &count) != MPI_SUCCESS) {
            bench_fail("Weft is not carrying this job; no performance variable", names[lane]);
        }
        previous[lane] = read_counter(lane);
    }
}

void counters_collect(unsigned long long sent[LANE_COUNT])
{
    unsigned long long own[LANE_COUNT];

    for (int lane = 0; lane < LANE_COUNT; lane++) {
        unsigned long long value = read_counter(lane);

        own[lane] = value - previous[lane];
        previous[lane] = value;
    }
    MPI_Allreduce(own, sent, LANE_COUNT, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
}
