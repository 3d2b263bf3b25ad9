/* series.h for Open MPI 4.1.0 to 4.1.8, which has no sessions and wraps PMIx in its own layer. */
#include "mtl/compat/series.h"

#if OMPI_MAJOR_VERSION < 5

uint32_t weft_context_id(const ompi_communicator_t *communicator)
{
    return communicator->c_contextid;
}

bool weft_is_context_id_taken(const ompi_communicator_t *communicator)
{
    (void)communicator;
    return false;
}

bool weft_has_accelerator(void)
{
    return OPAL_CUDA_SUPPORT;
}

bool weft_convertor_is_on_device(opal_convertor_t *convertor)
{
    return convertor->flags & (CONVERTOR_CUDA | CONVERTOR_CUDA_UNIFIED);
}

void weft_convertor_avoid_unrolling(opal_convertor_t *convertor)
{
    (void)convertor;
}

void weft_convertor_copy(opal_convertor_t *convertor, void *to, const void *from, size_t length)
{
#if OPAL_CUDA_SUPPORT
    convertor->cbmemcpy(to, from, length, convertor);
#else
    (void)convertor;
    memcpy(to, from, length);
#endif
}

bool weft_has_multithreaded_session(void)
{
    return false;
}

bool weft_is_fault_tolerant(void)
{
    return false;
}

void weft_start_byte_transports(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
}

/* The last call through a pointer on the way to an abort is the one that tells the launcher. */
static void (*hook)(void);
static opal_pmix_base_module_abort_fn_t abort_job;

static int run_hook_and_abort(int status, const char *message, opal_list_t *processes)
{
    hook();
    return abort_job(status, message, processes);
}

void weft_before_abort(void (*function)(void))
{
    hook = function;
    if (opal_pmix.abort != run_hook_and_abort) {
        abort_job = opal_pmix.abort;
        opal_pmix.abort = run_hook_and_abort;
    }
}

static opal_value_t *add_value(opal_list_t *list, const char *key, opal_data_type_t type)
{
    opal_value_t *value = OBJ_NEW(opal_value_t);
    value->key = strdup(key);
    value->type = type;
    opal_list_append(list, &value->super);
    return value;
}

int weft_name_service_publish(const char *key, void *bytes, size_t length)
{
    opal_list_t entries;
    OBJ_CONSTRUCT(&entries, opal_list_t);
    opal_value_t *entry = add_value(&entries, key, OPAL_BYTE_OBJECT);
    entry->data.bo = (opal_byte_object_t){(int32_t)length, bytes};
    add_value(&entries, OPAL_PMIX_PERSISTENCE, OPAL_PERSIST)->data.integer = OPAL_PMIX_PERSIST_PROC;
    int result = opal_pmix.publish(&entries);
    entry->data.bo.bytes = NULL; /* they stay the caller's */
    OPAL_LIST_DESTRUCT(&entries);
    return result;
}

void *weft_name_service_look_up(const char *key, int seconds, size_t *length)
{
    opal_list_t options;
    OBJ_CONSTRUCT(&options, opal_list_t);
    add_value(&options, OPAL_PMIX_WAIT, OPAL_BOOL)->data.flag = true;
    add_value(&options, OPAL_PMIX_TIMEOUT, OPAL_INT)->data.integer = seconds;
    opal_list_t results;
    OBJ_CONSTRUCT(&results, opal_list_t);
    opal_pmix_pdata_t *entry = OBJ_NEW(opal_pmix_pdata_t);
    entry->value.key = strdup(key);
    opal_list_append(&results, &entry->super);
    void *bytes = NULL;
    if (opal_pmix.lookup(&results, &options) == OPAL_SUCCESS &&
        entry->value.type == OPAL_BYTE_OBJECT) {
        *length = (size_t)entry->value.data.bo.size;
        bytes = entry->value.data.bo.bytes;
        entry->value.data.bo.bytes = NULL;
    }
    OPAL_LIST_DESTRUCT(&results);
    OPAL_LIST_DESTRUCT(&options);
    return bytes;
}

#endif
