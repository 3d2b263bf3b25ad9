/* Gives each of Open MPI's communicators a context in the engine. */
#include "mtl/component/communicator.h"

#include "mtl/compat/cm.h"
#include "mtl/instance.h"
#include "mtl/interpose/direct.h"

/* A later session may raise the thread level. It cannot send until it has made a communicator, so
 * this is early enough to find out. */
static void follow_thread_level(void)
{
    if (weft_has_multithreaded_session()) {
        weft_driver_admit_threads(&weft.driver);
    }
    weft_direct_choose_receive(&mca_pml);
}

static int add_communicator(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator)
{
    (void)mtl;
    if (weft_is_context_id_taken(communicator)) {
        weft_log("%s: a communicator made from a group has outlived %d others, and holds the id "
                 "that a new one needs. Keep a duplicate of it instead.",
                 weft.label, WEFT_MAX_COMMUNICATOR_INDEX);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    follow_thread_level();
    weft_driver_enter(&weft.driver);
    struct weft_context *context =
        weft_engine_open_context(weft.driver.engine, weft_context_id(communicator), communicator);
    weft_driver_leave_unchanged(&weft.driver);
    communicator->c_pml_comm = (void *)context;
    return context != NULL ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

static int remove_communicator(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator)
{
    (void)mtl;
    /* A communicator that the program never freed may be removed after Weft has ended. */
    if (weft_cm_has_added(communicator) && weft.driver.engine != NULL) {
        weft_driver_enter(&weft.driver);
        weft_engine_close_context(weft.driver.engine, weft_context_of(communicator));
        weft_driver_leave(&weft.driver);
    }
    communicator->c_pml_comm = NULL;
    return OMPI_SUCCESS;
}

void weft_communicators_install(mca_mtl_base_module_t *mtl)
{
    mtl->mtl_add_comm = add_communicator;
    mtl->mtl_del_comm = remove_communicator;
}
