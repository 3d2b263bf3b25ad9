/* Catches a misspelt parameter, which Open MPI would ignore, and finds the name that was meant. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "policy/setting.h"

#define LONGEST_NAME 64

static bool has_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Edits that turn `typed`, cut to LONGEST_NAME, into `name`, which is shorter. */
static size_t edit_distance(const char *typed, const char *name)
{
    size_t length = strlen(name);
    size_t row[LONGEST_NAME];
    for (size_t column = 0; column < LONGEST_NAME; column++) {
        row[column] = column;
    }
    for (size_t line = 0; typed[line] != '\0' && line < LONGEST_NAME; line++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            size_t replace = diagonal + (tolower((unsigned char)typed[line]) != name[column - 1]);
            diagonal = row[column];
            row[column] = weft_min(replace, weft_min(row[column], row[column - 1]) + 1);
        }
    }
    return row[length];
}

static const struct weft_setting *nearest_setting(const char *typed)
{
    const struct weft_setting *nearest = weft_setting_table;
    size_t least = SIZE_MAX;
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        const struct weft_setting *setting = &weft_setting_table[index];
        /* A name that was only cut short is nearer than any number of edits suggests. */
        size_t distance =
            strcasestr(setting->name, typed) != NULL ? 1 : 2 * edit_distance(typed, setting->name);
        if (distance < least) {
            least = distance;
            nearest = setting;
        }
    }
    return nearest;
}

bool weft_setting_check_name(const char *name, struct weft_error *error)
{
    const char *prefix = has_prefix(name, "weft_") ? "weft_" : WEFT_SETTING_PREFIX;
    /* Most components have a priority, and people raise it by habit. Weft wins by being named. */
    if (!has_prefix(name, prefix) || strcmp(name, WEFT_SETTING_PREFIX "priority") == 0) {
        return true;
    }
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        if (strcmp(weft_setting_table[index].full_name, name) == 0) {
            return true;
        }
    }
    return weft_error_set(error,
                          "there is no parameter %.200s: did you mean %s? "
                          "`ompi_info --param mtl weft --level 9` lists them all",
                          name, nearest_setting(name + strlen(prefix))->full_name);
}
