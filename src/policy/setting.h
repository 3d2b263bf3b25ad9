/* The table of settings, and the way from what a user typed to a struct weft_settings. */
#ifndef WEFT_POLICY_SETTING_H
#define WEFT_POLICY_SETTING_H

#include "weft/settings.h"

#define WEFT_SETTING_PREFIX "mtl_weft_"
#define WEFT_SETTING_COUNT 21
#define WEFT_MAX_STOCK_NAMES 2
#define WEFT_GIB (UINT64_C(1) << 30)
#define WEFT_TIB (UINT64_C(1) << 40)

enum weft_setting_kind {
    WEFT_SETTING_NUMBER,
    WEFT_SETTING_BYTES,
    WEFT_SETTING_MICROSECONDS,
    WEFT_SETTING_SECONDS,
    WEFT_SETTING_SWITCH,
    WEFT_SETTING_WAIT_MODE,
    WEFT_SETTING_LANES,
    WEFT_SETTING_LIST
};

struct weft_setting {
    const char *name;      /* without the prefix */
    const char *full_name; /* as users type it */
    size_t offset;         /* in struct weft_settings */
    enum weft_setting_kind kind;
    int level; /* as in ompi_info: 1 to 3 for users, 4 to 6 for tuners */
    const char *default_text;
    uint64_t minimum;
    uint64_t maximum;
    const char *stock_names[WEFT_MAX_STOCK_NAMES]; /* what it is called for mtl/ofi */
    const char *description;
};

extern const struct weft_setting weft_setting_table[WEFT_SETTING_COUNT];

/* Room for a value or a range as text. */
struct weft_text {
    char text[1024];
};

/* Stores the value, or says in `error` what `name`, as the user spelt it, would accept. An empty
 * text is the default. A list replaces the one before and may start with ^. */
bool weft_setting_parse(const struct weft_setting *setting, const char *name, const char *text,
                        struct weft_settings *settings, struct weft_error *error);
/* In a form that parses back to the same value. */
struct weft_text weft_setting_format(const struct weft_setting *setting,
                                     const struct weft_settings *settings);
/* The unit and the range, such as "bytes, from 4k to 4m". */
struct weft_text weft_setting_range(const struct weft_setting *setting);

/* Fails, suggesting the nearest, if `name` is meant for Weft and is not a setting's. */
bool weft_setting_check_name(const char *name, struct weft_error *error);

/* One MCA parameter that the user set, for Weft or for anything else. */
struct weft_assignment {
    char *name;
    char *value;
};

/* Of two assignments to one name the first counts. Weft's names win over the stock ones. On failure
 * there is nothing to release. */
bool weft_settings_read(struct weft_settings *settings, const struct weft_assignment *given,
                        size_t count, struct weft_error *error);
/* Frees the lists, and leaves the defaults. */
void weft_settings_release(struct weft_settings *settings);

#endif
