/* Shows the settings table to Open MPI, and gathers what the user set for src/policy to judge.
 *
 * Every parameter is registered as a string, so that Weft parses it and words any complaint. The
 * stock names are not registered as synonyms: a synonym would beat Weft's own name and clash with
 * the stock component. They, and misspelt names, are found in the environment and the files. */
#include "mtl/parameters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ompi/constants.h"
#include "ompi/mca/mtl/base/base.h"
#include "opal/mca/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/util/argv.h"
#include "opal/util/keyval_parse.h"
#include "policy/setting.h"

#define ENVIRONMENT_PREFIX "OMPI_MCA_"

/* Open MPI owns the strings. */
static char *texts[WEFT_SETTING_COUNT];

/* Static because Open MPI's file parser gives its callback no argument of ours. */
static struct {
    struct weft_assignment *entries;
    size_t count;
    bool is_incomplete;
} gathered;

bool weft_selection_names(const char *component_name)
{
    bool includes = false;
    char **names = NULL;
    bool named = false;
    if (mca_base_component_parse_requested(ompi_mtl_base_framework.framework_selection, &includes,
                                           &names) != OPAL_SUCCESS) {
        return false;
    }
    for (int index = 0; index < opal_argv_count(names); index++) {
        named = named || strcmp(names[index], component_name) == 0;
    }
    opal_argv_free(names);
    return includes && named;
}

static int register_setting(const mca_base_component_t *component,
                            const struct weft_setting *setting, char **text)
{
    char stock[256] = "";
    if (setting->stock_names[0] != NULL) {
        snprintf(stock, sizeof(stock), " Unless this is set, %s and %s are obeyed.",
                 setting->stock_names[0], setting->stock_names[1]);
    }
    char description[2 * sizeof(struct weft_text)];
    snprintf(description, sizeof(description), "%s Value: %s.%s", setting->description,
             weft_setting_range(setting).text, stock);

    *text = (char *)setting->default_text;
    return mca_base_component_var_register(
        component, setting->name, description, MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0,
        OPAL_INFO_LVL_1 + setting->level - 1, MCA_BASE_VAR_SCOPE_READONLY, text);
}

int weft_parameters_register(const mca_base_component_t *component)
{
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        int result = register_setting(component, &weft_setting_table[index], &texts[index]);
        if (result < 0) {
            return result;
        }
    }
    return OMPI_SUCCESS;
}

/* Takes ownership of `name`, which is NULL if memory ran out. */
static void gather(char *name, const char *value)
{
    char *value_copy = strdup(value != NULL ? value : "");
    struct weft_assignment *entries =
        reallocarray(gathered.entries, gathered.count + 1, sizeof(*entries));
    if (entries != NULL) {
        gathered.entries = entries;
    }
    if (name == NULL || value_copy == NULL || entries == NULL) {
        free(name);
        free(value_copy);
        gathered.is_incomplete = true;
        return;
    }
    entries[gathered.count++] = (struct weft_assignment){name, value_copy};
}

/* The value of a string variable, or NULL. */
static const char *variable_text(const char *name, mca_base_var_source_t *source)
{
    int index = 0;
    const char **value = NULL;
    if (mca_base_var_find_by_name(name, &index) != OPAL_SUCCESS ||
        mca_base_var_get_value(index, (void *)&value, source, NULL) != OPAL_SUCCESS) {
        return NULL;
    }
    return value != NULL ? *value : NULL;
}

/* These come first, so that Open MPI's own rules decide between the sources of Weft's names. */
static void gather_registered(void)
{
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        char name[128];
        snprintf(name, sizeof(name), WEFT_SETTING_PREFIX "%s", weft_setting_table[index].name);
        mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
        const char *text = variable_text(name, &source);
        if (source != MCA_BASE_VAR_SOURCE_DEFAULT) {
            gather(strdup(name), text);
        }
    }
}

/* mpirun passes its command line on in the environment. */
static void gather_environment(void)
{
    size_t prefix_length = strlen(ENVIRONMENT_PREFIX);
    for (char **entry = environ; *entry != NULL; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals == NULL || strncmp(*entry, ENVIRONMENT_PREFIX, prefix_length) != 0) {
            continue;
        }
        const char *name = *entry + prefix_length;
        gather(strndup(name, (size_t)(equals - name)), equals + 1);
    }
}

static void gather_line(const char *name, const char *value)
{
    gather(strdup(name), value);
}

/* In a file the last assignment counts, and in our list the first. */
static void gather_file(const char *path)
{
    size_t first = gathered.count;
    opal_util_keyval_parse(path, gather_line);
    for (size_t last = gathered.count; first + 1 < last; first++, last--) {
        struct weft_assignment earlier = gathered.entries[first];
        gathered.entries[first] = gathered.entries[last - 1];
        gathered.entries[last - 1] = earlier;
    }
}

static void gather_files(const char *variable_with_paths)
{
    const char *text = variable_text(variable_with_paths, NULL);
    if (text == NULL || strcmp(text, "none") == 0) {
        return;
    }
    char **paths = opal_argv_split(text, ',');
    for (int index = 0; index < opal_argv_count(paths); index++) {
        gather_file(paths[index]);
    }
    opal_argv_free(paths);
}

static void forget_gathered(void)
{
    for (size_t index = 0; index < gathered.count; index++) {
        free(gathered.entries[index].name);
        free(gathered.entries[index].value);
    }
    free(gathered.entries);
    memset(&gathered, 0, sizeof(gathered));
}

bool weft_parameters_read(struct weft_settings *settings, struct weft_error *error)
{
    gather_registered();
    gather_files("mca_base_override_param_file");
    gather_environment();
    gather_files("mca_base_envar_file_prefix"); /* mpirun --tune */
    gather_files("mca_base_param_file_prefix"); /* mpirun --am */
    gather_files("mca_base_param_files");

    weft_settings_set_defaults(settings);
    bool is_good = gathered.is_incomplete
                       ? weft_error_set(error, "out of memory while reading the parameters")
                       : weft_settings_read(settings, gathered.entries, gathered.count, error);
    forget_gathered();
    return is_good;
}

void weft_parameters_release(struct weft_settings *settings)
{
    weft_settings_release(settings);
}
