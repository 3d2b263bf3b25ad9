/* Stands in for coll/ucc, which Debian does not package. It has that component's name and switch,
 * by which Weft knows it, and declines every communicator. */
#include "ompi_config.h"

#include "ompi/constants.h"
#include "ompi/mca/coll/coll.h"

#if OMPI_MAJOR_VERSION >= 5
#define COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
#else
#define COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
#endif

extern const mca_coll_base_component_t mca_coll_ucc_component;

static int register_switch(void)
{
    static int is_enabled;
    mca_base_component_var_register(&mca_coll_ucc_component.collm_version, "enable", "",
                                    MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_9,
                                    MCA_BASE_VAR_SCOPE_READONLY, &is_enabled);
    return OMPI_SUCCESS;
}

static int accept_job(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads, (void)mpi_threads;
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *decline(struct ompi_communicator_t *communicator, int *priority)
{
    (void)communicator;
    *priority = 0;
    return NULL;
}

const mca_coll_base_component_t mca_coll_ucc_component = {
    .collm_version = {COLL_VERSION, .mca_component_name = "ucc",
                      .mca_register_component_params = register_switch},
    .collm_init_query = accept_job,
    .collm_comm_query = decline,
};
