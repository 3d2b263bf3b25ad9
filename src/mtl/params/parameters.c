/* Shows the settings table to Open MPI, and has src/policy judge what the user set.
 *
 * Every parameter is registered as a string, so that Weft parses it and words any complaint. The
 * stock names are not registered as synonyms: a synonym would beat Weft's own name and clash with
 * the stock component. */
#include "mtl/params/parameters.h"

#include <stdio.h>

#include "mtl/params/assignments.h"
#include "ompi/constants.h"
#include "ompi/mca/mtl/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "weft/split.h"

/* Open MPI owns the strings. */
static char *texts[WEFT_SETTING_COUNT];

bool weft_is_selected(void)
{
    const char *selection = ompi_mtl_base_framework.framework_selection;
    return selection != NULL && *selection != '^' && weft_has_entry(selection, "weft");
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

bool weft_parameters_read(struct weft_settings *settings, struct weft_error *error)
{
    struct weft_assignments given = weft_assignments_gather();
    weft_settings_set_defaults(settings);
    bool is_good = given.is_incomplete
                       ? weft_error_set(error, "out of memory while reading the parameters")
                       : weft_settings_read(settings, given.entries, given.count, error);
    weft_assignments_free(&given);
    return is_good;
}
