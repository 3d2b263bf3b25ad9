/* series.h for Open MPI 5.0. Each workaround is for all of 5.0.7 to 5.0.10, unless it says less. */
#include "mtl/compat/series.h"

#if OMPI_MAJOR_VERSION >= 5

#include "ompi/mca/bml/base/base.h"
#include "ompi/runtime/params.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/util/show_help.h"

/* A communicator made from a group has a different index in each member, and Open MPI's look-up of
 * a peer's index fails under its own mpirun. So such a communicator takes an odd id, made from the
 * serial number that the launcher gave the group. Those numbers count down from the top. */
uint32_t weft_context_id(const ompi_communicator_t *communicator)
{
    if (WEFT_LIKELY(OMPI_COMM_IS_GLOBAL_INDEX(communicator))) {
        return 2 * communicator->c_index;
    }
    return 2 * (~communicator->c_contextid.cid_base & WEFT_MAX_COMMUNICATOR_INDEX) + 1;
}

/* Serial numbers wrap round in a context id, so a very old communicator may still hold it. */
bool weft_is_context_id_taken(const ompi_communicator_t *communicator)
{
    for (int index = 0; !OMPI_COMM_IS_GLOBAL_INDEX(communicator) &&
                        index < opal_pointer_array_get_size(&ompi_mpi_communicators);
         index++) {
        const ompi_communicator_t *other = ompi_comm_lookup(index);
        if (other != NULL && other != communicator && other->c_pml_comm != NULL &&
            weft_context_id(other) == weft_context_id(communicator)) {
            return true;
        }
    }
    return false;
}

bool weft_has_accelerator(void)
{
    const char *name = opal_accelerator_base_selected_component.base_version.mca_component_name;
    return name[0] != '\0' && strcmp(name, "null") != 0;
}

bool weft_convertor_is_on_device(opal_convertor_t *convertor)
{
    return opal_convertor_on_device(convertor);
}

static void *copy_host_block(void *to, const void *from, size_t length, opal_convertor_t *convertor)
{
    (void)convertor;
    return memcpy(to, from, length);
}

/* The convertor skips its unrolled loops only for device memory, which it copies with `cbmemcpy`.
 * So host memory is flagged as a device's, with memcpy as its copy function. */
void weft_convertor_avoid_unrolling(opal_convertor_t *convertor)
{
    if (!opal_convertor_on_device(convertor)) {
        convertor->flags |= CONVERTOR_ACCELERATOR;
        convertor->cbmemcpy = copy_host_block;
    }
}

void weft_convertor_copy(opal_convertor_t *convertor, void *to, const void *from, size_t length)
{
    convertor->cbmemcpy(to, from, length, convertor);
}

/* mtl_init is told only the first thread level, and a later session may ask for a higher one. */
bool weft_has_multithreaded_session(void)
{
    return opal_using_threads();
}

bool weft_is_fault_tolerant(void)
{
#if OPAL_ENABLE_FT_MPI
    return ompi_ftmpi_enabled;
#else
    return false;
#endif
}

/* Up to 5.0.8. One-sided calls run over the BTLs, and only ob1 starts those, so with --mca pml cm
 * no window could be created. Later versions start them in osc/rdma, and ignore the second call. */
void weft_start_byte_transports(bool progress_threads, bool mpi_threads)
{
    mca_bml_base_init(progress_threads, mpi_threads);
}

/* The last call through a pointer on the way to an abort is the one that prints the reason. */
static void (*hook)(void);
static opal_show_vhelp_fn_t show_help;

static int run_hook_and_show(const char *file, const char *topic, int has_header, va_list arguments)
{
    if (strcmp(topic, "mpi-abort") == 0 ||
        strncmp(topic, "mpi_errors_", strlen("mpi_errors_")) == 0) {
        hook();
    }
    return show_help(file, topic, has_header, arguments);
}

void weft_before_abort(void (*function)(void))
{
    hook = function;
    if (opal_show_vhelp != run_hook_and_show) {
        show_help = opal_show_vhelp;
        opal_show_vhelp = run_hook_and_show;
    }
}

int weft_name_service_publish(const char *key, void *bytes, size_t length)
{
    pmix_byte_object_t object = {bytes, length};
    pmix_persistence_t persistence = PMIX_PERSIST_PROC;
    pmix_info_t entries[2];
    PMIX_INFO_LOAD(&entries[0], key, &object, PMIX_BYTE_OBJECT);
    PMIX_INFO_LOAD(&entries[1], PMIX_PERSISTENCE, &persistence, PMIX_PERSIST);
    int result = PMIx_Publish(entries, WEFT_COUNT_OF(entries));
    PMIX_INFO_DESTRUCT(&entries[0]);
    return result;
}

void *weft_name_service_look_up(const char *key, int seconds, size_t *length)
{
    pmix_info_t options[2];
    PMIX_INFO_LOAD(&options[0], PMIX_WAIT, NULL, PMIX_BOOL);
    PMIX_INFO_LOAD(&options[1], PMIX_TIMEOUT, &seconds, PMIX_INT);
    pmix_pdata_t entry;
    PMIX_PDATA_CONSTRUCT(&entry);
    PMIX_LOAD_KEY(entry.key, key);
    if (PMIx_Lookup(&entry, 1, options, WEFT_COUNT_OF(options)) != PMIX_SUCCESS ||
        entry.value.type != PMIX_BYTE_OBJECT) {
        return NULL;
    }
    *length = entry.value.data.bo.size;
    return entry.value.data.bo.bytes;
}

#endif
