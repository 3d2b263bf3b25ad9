/* The counters as MPI_T performance variables. */
#include "mtl/params/counters.h"

#include "ompi/constants.h"
#include "opal/mca/base/mca_base_pvar.h"

struct counter {
    const char *name;
    size_t offset; /* in struct weft_counters */
    int class;
    const char *description;
};

#define COUNTER_ROW(name, field, class, description)                                               \
    {#name, offsetof(struct weft_counters, field), MCA_BASE_PVAR_CLASS_##class, description},

static const struct counter single_counters[] = {WEFT_COUNTERS(COUNTER_ROW)};

static const struct counter rail_counters[] = {
    {"rail_messages_sent", offsetof(struct weft_counters, rail_sent[0].messages),
     MCA_BASE_PVAR_CLASS_COUNTER, "libfabric sends, for each rail"},
    {"rail_bytes_sent", offsetof(struct weft_counters, rail_sent[0].bytes),
     MCA_BASE_PVAR_CLASS_COUNTER, "Bytes in libfabric sends, for each rail"},
};

/* The helper thread may be counting meanwhile. */
static uint64_t load(const void *base, size_t offset)
{
    return __atomic_load_n((const uint64_t *)((const char *)base + offset), __ATOMIC_RELAXED);
}

static int read_single(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    *(unsigned long long *)value = load(variable->ctx, 0);
    return OMPI_SUCCESS;
}

static int read_rails(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    unsigned long long *values = value;
    for (size_t rail = 0; rail < WEFT_MAX_RAILS; rail++) {
        values[rail] = load(variable->ctx, rail * sizeof(struct weft_traffic));
    }
    return OMPI_SUCCESS;
}

/* Tells Open MPI how many elements a new handle has. */
static int notify(mca_base_pvar_t *variable, mca_base_pvar_event_t event, void *object, int *count)
{
    (void)object;
    if (event == MCA_BASE_PVAR_HANDLE_BIND) {
        *count = variable->get_value == read_rails ? WEFT_MAX_RAILS : 1;
    }
    return OMPI_SUCCESS;
}

static int register_each(const mca_base_component_t *component, struct weft_counters *counters,
                         const struct counter *table, size_t count, mca_base_get_value_fn_t read)
{
    for (const struct counter *counter = table; counter < table + count; counter++) {
        int result = mca_base_component_pvar_register(
            component, counter->name, counter->description, OPAL_INFO_LVL_4, counter->class,
            MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
            MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read, NULL, notify,
            (char *)counters + counter->offset);
        if (result < 0) {
            return result;
        }
    }
    return OMPI_SUCCESS;
}

int weft_counters_register(const mca_base_component_t *component, struct weft_counters *counters)
{
    int result = register_each(component, counters, single_counters, WEFT_COUNT_OF(single_counters),
                               read_single);
    if (result != OMPI_SUCCESS) {
        return result;
    }
    return register_each(component, counters, rail_counters, WEFT_COUNT_OF(rail_counters),
                         read_rails);
}
