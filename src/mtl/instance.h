/* The one running instance of Weft in this process, and the calls between the adapter's parts. */
#ifndef WEFT_MTL_MODULE_H
#define WEFT_MTL_MODULE_H

#include "mtl/compat/series.h"
#include "weft/driver.h"

_Static_assert(MPI_ANY_SOURCE - WEFT_ANY_SOURCE == 0 && MPI_ANY_TAG - WEFT_ANY_TAG == 0,
               "wildcards pass through unchanged");

/* Where a buffered send keeps its copy. The last two are on the heap. */
enum weft_buffered_place {
    WEFT_PLACE_ATTACHED,
    WEFT_PLACE_SMALL,
    WEFT_PLACE_OVERFLOW,
    WEFT_PLACES
};

struct weft_module {
    struct weft_driver driver;
    bool has_accelerator;
    bool has_foreign_transport; /* another component moves data that rings no doorbell of ours */
    /* Hints that threads change without a lock. */
    _Atomic int calls_left; /* before weft_give_way */
    atomic_bool is_giving_way;
    _Atomic unsigned scheduled_operations;
    const struct weft_lane *lanes[WEFT_LANE_KINDS]; /* those opened; the engine owns them */
    struct weft_counters counters;
    struct weft_settings settings;
    char label[WEFT_LABEL_SIZE];
    atomic_size_t buffered_bytes[WEFT_PLACES];
};

extern struct weft_module weft;
extern mca_mtl_base_module_t weft_mtl;

/* module.c */
bool weft_module_start(bool multithreaded, struct weft_error *error);
/* Prints the cause once for the job, if every rank has the same, and exits. */
_Noreturn void weft_stop_job(const struct weft_error *error);

/* One progress call of every component's. Returns whether Weft moved anything: if not, a caller
 * that polls need not look again. */
static inline bool weft_progress_all(void)
{
    unsigned activity = weft_driver_activity(&weft.driver);
    opal_progress();
    return activity != weft_driver_activity(&weft.driver);
}

/* others.c */
void weft_others_find_transports(void);
bool weft_others_allow_sleep(void);
void weft_progress_others(void);
void weft_give_way(void);

/* For each call in which the program blocks or finds something. A rank that is kept busy
 * makes no other progress call, so its nonblocking collectives would stand still. */
static inline void weft_count_call(void)
{
    int left = atomic_load_explicit(&weft.calls_left, memory_order_relaxed) - 1;
    atomic_store_explicit(&weft.calls_left, left, memory_order_relaxed);
    if (WEFT_UNLIKELY(left < 0)) {
        weft_give_way();
    }
}

/* exit.c. Call it once the network is open. */
void weft_exit_hooks_install(void);

/* lanes.c */
bool weft_lanes_open(struct weft_error *error);
/* A one-host job opens the network only when spawn or connect gives it a peer elsewhere. */
bool weft_lanes_extend(struct weft_error *error);

/* directory.c */
enum weft_card_edition {
    WEFT_FIRST_CARD,
    WEFT_SECOND_CARD /* after opening the network late */
};
uint64_t weft_name_of(const ompi_proc_t *process);
bool weft_directory_publish(enum weft_card_edition edition, struct weft_error *error);
uint64_t weft_directory_name_of(void *communicator, int32_t rank);
struct weft_peer *weft_directory_resolve(ompi_proc_t *process);

/* Finds where a send goes. Any result but MPI_SUCCESS has been reported. */
static inline int weft_address(ompi_communicator_t *communicator, int rank, int tag,
                               struct weft_peer **peer, struct weft_envelope *envelope)
{
    ompi_proc_t *process = ompi_comm_peer_lookup(communicator, rank);
    *peer = __atomic_load_n(&process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL], __ATOMIC_ACQUIRE);
    if (WEFT_UNLIKELY(*peer == NULL) && (*peer = weft_directory_resolve(process)) == NULL) {
        return MPI_ERR_OTHER;
    }
    envelope->source = communicator->c_my_rank;
    envelope->tag = tag;
    envelope->context = weft_context_id(communicator);
    return MPI_SUCCESS;
}

static inline struct weft_context *weft_context_of(const ompi_communicator_t *communicator)
{
    return (struct weft_context *)communicator->c_pml_comm;
}

#endif
