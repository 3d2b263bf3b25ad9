/* Gathers every MCA parameter that the user set. Open MPI shows only those that a component has
 * registered, so stock and misspelt names are found by reading its sources again. */
#include "mtl/params/assignments.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opal/constants.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/util/keyval_parse.h"
#include "weft/split.h"

#define ENVIRONMENT_PREFIX "OMPI_MCA_"

/* Static because Open MPI's file parser gives its callback no argument of ours. */
static struct weft_assignments gathered;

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
        const char *name = weft_setting_table[index].full_name;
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
    char path[PATH_MAX];
    while (weft_next_entry(&text, ",", path, sizeof(path))) {
        gather_file(path);
    }
}

struct weft_assignments weft_assignments_gather(void)
{
    gathered = (struct weft_assignments){0};
    gather_registered();
    gather_files("mca_base_override_param_file");
    gather_environment();
    gather_files("mca_base_envar_file_prefix"); /* mpirun --tune */
    gather_files("mca_base_param_file_prefix"); /* mpirun --am */
    gather_files("mca_base_param_files");
    return gathered;
}

void weft_assignments_free(struct weft_assignments *assignments)
{
    for (size_t index = 0; index < assignments->count; index++) {
        free(assignments->entries[index].name);
        free(assignments->entries[index].value);
    }
    free(assignments->entries);
}
