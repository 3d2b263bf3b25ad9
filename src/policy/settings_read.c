/* From all the MCA parameters that a user set to Weft's settings: which name wins, and how
 * an include list and an exclude list go together. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "policy/setting.h"
#include "weft/split.h"

struct reading {
    struct weft_settings *settings;
    const struct weft_assignment *given;
    size_t count;
    struct weft_error *error;
};

static const struct weft_assignment *find_own(const struct reading *reading,
                                              const struct weft_setting *setting)
{
    for (size_t index = 0; index < reading->count; index++) {
        if (strcmp(setting->full_name, reading->given[index].name) == 0) {
            return &reading->given[index];
        }
    }
    return NULL;
}

static const struct weft_assignment *find_stock(const struct reading *reading,
                                                const struct weft_setting *setting)
{
    for (size_t index = 0; index < reading->count; index++) {
        for (size_t stock = 0; stock < WEFT_MAX_STOCK_NAMES; stock++) {
            const char *name = setting->stock_names[stock];
            if (name != NULL && strcmp(name, reading->given[index].name) == 0) {
                return &reading->given[index];
            }
        }
    }
    return NULL;
}

static bool apply(const struct reading *reading, const struct weft_setting *setting,
                  const struct weft_assignment *assignment)
{
    return assignment == NULL || weft_setting_parse(setting, assignment->name, assignment->value,
                                                    reading->settings, reading->error);
}

static bool read_single(const struct reading *reading, const struct weft_setting *setting)
{
    const struct weft_assignment *own = find_own(reading, setting);
    return apply(reading, setting, own != NULL ? own : find_stock(reading, setting));
}

static const char *list_of(const struct reading *reading, const struct weft_setting *setting)
{
    return *(char **)((char *)reading->settings + setting->offset);
}

static bool set_list(const struct reading *reading, const struct weft_setting *setting,
                     const char *list)
{
    return weft_setting_parse(setting, setting->full_name, list, reading->settings, reading->error);
}

/* Finds the first entry of one list that is also in the other, whatever its case. */
static bool find_common_entry(const char *first, const char *second, struct weft_text *entry)
{
    struct weft_text other;
    while (weft_next_entry(&first, ",", entry->text, sizeof(entry->text))) {
        const char *rest = second;
        while (weft_next_entry(&rest, ",", other.text, sizeof(other.text))) {
            if (strcasecmp(entry->text, other.text) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* "^a,b" in an include list excludes a and b, as it does in Open MPI's lists of components. */
static bool reconcile_lists(const struct reading *reading, const struct weft_setting *include,
                            const struct weft_setting *exclude)
{
    const char *included = list_of(reading, include);
    const char *excluded = list_of(reading, exclude);
    if (*excluded == '^') {
        return weft_error_set(reading->error, "%s already excludes what it lists: drop the ^",
                              exclude->full_name);
    }
    if (*included == '^') {
        char both[2 * sizeof(struct weft_text)];
        snprintf(both, sizeof(both), "%s,%s", included + 1, excluded);
        return set_list(reading, exclude, both) && set_list(reading, include, "");
    }
    struct weft_text entry;
    return !find_common_entry(included, excluded, &entry) ||
           weft_error_set(reading->error,
                          "%s is in both %s and %s: take it out of one, or set that one to ''",
                          entry.text, include->full_name, exclude->full_name);
}

/* If either of Weft's lists is set, both of mtl/ofi's are ignored. Otherwise they work as they do
 * in mtl/ofi, which ignores its exclude list when its include list is set. */
static bool read_lists(const struct reading *reading, const struct weft_setting *include,
                       const struct weft_setting *exclude)
{
    const struct weft_assignment *included = find_own(reading, include);
    const struct weft_assignment *excluded = find_own(reading, exclude);
    bool is_stock = included == NULL && excluded == NULL;
    if (!apply(reading, include, is_stock ? find_stock(reading, include) : included)) {
        return false;
    }
    if (is_stock && *list_of(reading, include) == '\0') {
        excluded = find_stock(reading, exclude);
    }
    return apply(reading, exclude, excluded) && reconcile_lists(reading, include, exclude);
}

static bool read_all(const struct reading *reading)
{
    for (size_t index = 0; index < reading->count; index++) {
        if (!weft_setting_check_name(reading->given[index].name, reading->error)) {
            return false;
        }
    }
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        const struct weft_setting *setting = &weft_setting_table[index];
        /* In the table, each include list is followed by its exclude list. */
        bool is_pair = setting->kind == WEFT_SETTING_LIST;
        if (!(is_pair ? read_lists(reading, setting, setting + 1)
                      : read_single(reading, setting))) {
            return false;
        }
        index += is_pair;
    }
    return true;
}

bool weft_settings_read(struct weft_settings *settings, const struct weft_assignment *given,
                        size_t count, struct weft_error *error)
{
    weft_settings_set_defaults(settings);
    if (read_all(&(struct reading){settings, given, count, error})) {
        return true;
    }
    weft_settings_release(settings);
    return false;
}
