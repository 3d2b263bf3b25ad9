/* The counters as MPI_T performance variables, and as a summary at the end of a job. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "mtl/parameters.h"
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

/* The first finding that applies, from the gravest down. */
static const char *hint(const struct weft_counters *counters)
{
    const struct weft_traffic *shm = &counters->sent[WEFT_LANE_SHM];
    uint64_t messages = shm->messages + counters->sent[WEFT_LANE_OFI].messages;
    if (counters->rejected_packets > 0) {
        return "something that is not part of this job sent to its ports";
    }
    if (counters->overdrafts > 0) {
        return "senders ran far ahead of this rank: post receives earlier, or raise "
               "mtl_weft_unexpected_budget";
    }
    if (counters->credit_stalls > messages / 100) {
        return "sends often waited for credit: raise mtl_weft_unexpected_budget";
    }
    if (counters->cross_process_bytes == 0 && shm->bytes > WEFT_MIB * shm->messages) {
        return "large messages on this host were copied twice: weft-info shows whether "
               "cross-process copy works";
    }
    if (counters->connection_retries > 1000) {
        return "peers were slow to answer: check the network, or pick one with "
               "mtl_weft_interface_include";
    }
    if (counters->sleeps > 100 && counters->sleeps > messages / 10) {
        return "this rank often slept: if it has a core to itself, raise mtl_weft_spin_time";
    }
    return "nothing to tune";
}

/* Appends NAME=VALUE unless the value is zero. */
static void append(FILE *line, const char *name, uint64_t value)
{
    if (value != 0) {
        fprintf(line, " %s=%" PRIu64, name, value);
    }
}

void weft_counters_print(const struct weft_counters *counters, const char *label)
{
    char text[PIPE_BUF] = "";
    FILE *line = fmemopen(text, sizeof(text) - 1, "w");
    if (line == NULL) {
        return;
    }
    for (size_t index = 0; index < WEFT_COUNT_OF(single_counters); index++) {
        append(line, single_counters[index].name, load(counters, single_counters[index].offset));
    }
    for (size_t rail = 0; rail < WEFT_MAX_RAILS; rail++) {
        for (size_t index = 0; index < WEFT_COUNT_OF(rail_counters); index++) {
            char name[64];
            snprintf(name, sizeof(name), "%s[%zu]", rail_counters[index].name, rail);
            append(
                line, name,
                load(counters, rail_counters[index].offset + rail * sizeof(struct weft_traffic)));
        }
    }
    fclose(line);
    weft_log("%s:%s; hint: %s", label, text[0] != '\0' ? text : " no traffic", hint(counters));
}
