/* Publishing and looking up through the launcher. Open MPI 5 uses PMIx directly, and 4.1
 * through a layer of its own. */
#include "mtl/compat/noticeboard.h"

#include "mtl/compat/series.h"

#if OMPI_MAJOR_VERSION >= 5

int weft_notice_post(const char *key, void *bytes, size_t length)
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

void *weft_notice_await(const char *key, int seconds, size_t *length)
{
    pmix_info_t options[2];
    PMIX_INFO_LOAD(&options[0], PMIX_WAIT, NULL, PMIX_BOOL);
    PMIX_INFO_LOAD(&options[1], PMIX_TIMEOUT, &seconds, PMIX_INT);
    pmix_pdata_t notice;
    PMIX_PDATA_CONSTRUCT(&notice);
    PMIX_LOAD_KEY(notice.key, key);
    if (PMIx_Lookup(&notice, 1, options, WEFT_COUNT_OF(options)) != PMIX_SUCCESS ||
        notice.value.type != PMIX_BYTE_OBJECT) {
        return NULL;
    }
    *length = notice.value.data.bo.size;
    return notice.value.data.bo.bytes;
}

#else

static opal_value_t *add_value(opal_list_t *list, const char *key, opal_data_type_t type)
{
    opal_value_t *value = OBJ_NEW(opal_value_t);
    value->key = strdup(key);
    value->type = type;
    opal_list_append(list, &value->super);
    return value;
}

int weft_notice_post(const char *key, void *bytes, size_t length)
{
    opal_list_t entries;
    OBJ_CONSTRUCT(&entries, opal_list_t);
    opal_value_t *notice = add_value(&entries, key, OPAL_BYTE_OBJECT);
    notice->data.bo = (opal_byte_object_t){(int32_t)length, bytes};
    add_value(&entries, OPAL_PMIX_PERSISTENCE, OPAL_PERSIST)->data.integer = OPAL_PMIX_PERSIST_PROC;
    int result = opal_pmix.publish(&entries);
    notice->data.bo.bytes = NULL; /* they stay the caller's */
    OPAL_LIST_DESTRUCT(&entries);
    return result;
}

void *weft_notice_await(const char *key, int seconds, size_t *length)
{
    opal_list_t options;
    OBJ_CONSTRUCT(&options, opal_list_t);
    add_value(&options, OPAL_PMIX_WAIT, OPAL_BOOL)->data.flag = true;
    add_value(&options, OPAL_PMIX_TIMEOUT, OPAL_INT)->data.integer = seconds;
    opal_list_t notices;
    OBJ_CONSTRUCT(&notices, opal_list_t);
    opal_pmix_pdata_t *notice = OBJ_NEW(opal_pmix_pdata_t);
    notice->value.key = strdup(key);
    opal_list_append(&notices, &notice->super);
    void *bytes = NULL;
    if (opal_pmix.lookup(&notices, &options) == OPAL_SUCCESS &&
        notice->value.type == OPAL_BYTE_OBJECT) {
        *length = (size_t)notice->value.data.bo.size;
        bytes = notice->value.data.bo.bytes;
        notice->value.data.bo.bytes = NULL;
    }
    OPAL_LIST_DESTRUCT(&notices);
    OPAL_LIST_DESTRUCT(&options);
    return bytes;
}

#endif
