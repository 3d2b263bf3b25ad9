/* One setting's value, to and from text. Case, spaces, quotes and units are taken as people type
 * them. Numbers are read without the locale, which belongs to the program. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "policy/setting.h"
#include "weft/split.h"

#define SPACES " \t\r\n"
#define SPACES_AND_QUOTES SPACES "\"'"
#define SEPARATORS SPACES_AND_QUOTES ","
#define DIGITS "0123456789"

/* A word and its worth. Each table ends with a NULL word, and printing uses the first that fits. */
struct word {
    const char *word;
    uint64_t value;
};

static const struct word number_units[] = {{"", 1}, {"k", WEFT_KIB}, {0}};
static const struct word byte_units[] = {
    {"t", WEFT_TIB},   {"g", WEFT_GIB},   {"m", WEFT_MIB},   {"k", WEFT_KIB},
    {"", 1},           {"tb", WEFT_TIB},  {"gb", WEFT_GIB},  {"mb", WEFT_MIB},
    {"kb", WEFT_KIB},  {"b", 1},          {"tib", WEFT_TIB}, {"gib", WEFT_GIB},
    {"mib", WEFT_MIB}, {"kib", WEFT_KIB}, {"bytes", 1},      {0}};
static const struct word microsecond_units[] = {
    {"", 1},      {"us", 1},      {"µs", 1},      {"usec", 1},      {"microseconds", 1},
    {"ms", 1000}, {"msec", 1000}, {"s", 1000000}, {"sec", 1000000}, {0}};
static const struct word second_units[] = {{"", 1},        {"s", 1},    {"sec", 1},
                                           {"seconds", 1}, {"min", 60}, {"minutes", 60},
                                           {"m", 60},      {"h", 3600}, {0}};
static const struct word switch_words[] = {{"on", 1},      {"off", 0},      {"1", 1},   {"0", 0},
                                           {"true", 1},    {"false", 0},    {"yes", 1}, {"no", 0},
                                           {"t", 1},       {"f", 0},        {"y", 1},   {"n", 0},
                                           {"enabled", 1}, {"disabled", 0}, {0}};
static const struct word wait_words[] = {
    {"adaptive", WEFT_WAIT_ADAPTIVE}, {"spin", WEFT_WAIT_SPIN}, {"block", WEFT_WAIT_BLOCK}, {0}};
static const struct word lane_words[] = {{"self", 1U << WEFT_LANE_SELF},
                                         {"shm", 1U << WEFT_LANE_SHM},
                                         {"ofi", 1U << WEFT_LANE_OFI},
                                         {0}};

static const struct word *units_of(const struct weft_setting *setting)
{
    switch (setting->kind) {
    case WEFT_SETTING_BYTES:
        return byte_units;
    case WEFT_SETTING_MICROSECONDS:
        return microsecond_units;
    case WEFT_SETTING_SECONDS:
        return second_units;
    default:
        return number_units;
    }
}

static bool look_up(const struct word *words, const char *text, uint64_t *value)
{
    for (; words->word != NULL; words++) {
        if (strcasecmp(words->word, text) == 0) {
            *value = words->value;
            return true;
        }
    }
    return false;
}

/* Drops spaces, quotes, and the comment that Open MPI leaves in a value from a file. */
static char *trim(char *text)
{
    text += strspn(text, SPACES_AND_QUOTES);
    size_t length = strcspn(text, "#");
    while (length > 0 && strchr(SPACES_AND_QUOTES, text[length - 1]) != NULL) {
        length--;
    }
    text[length] = '\0';
    return text;
}

/* "64", "0x40" or "1.5", then a unit. A fraction must come to a whole number. */
static bool parse_quantity(const struct word *units, const char *text, uint64_t *value)
{
    if (strspn(text, DIGITS) == 0) {
        return false;
    }
    char *rest = NULL;
    bool is_hexadecimal = strncasecmp(text, "0x", 2) == 0;
    uint64_t digits = strtoull(text, &rest, is_hexadecimal ? 16 : 10);
    uint64_t divisor = 1;
    if (*rest == '.' && !is_hexadecimal) {
        for (rest++; strspn(rest, DIGITS) > 0; rest++) {
            if (__builtin_mul_overflow(digits, 10, &digits) ||
                __builtin_add_overflow(digits, *rest - '0', &digits) ||
                __builtin_mul_overflow(divisor, 10, &divisor)) {
                return false;
            }
        }
    }
    uint64_t unit = 0;
    if (!look_up(units, rest + strspn(rest, SPACES), &unit) ||
        __builtin_mul_overflow(digits, unit, &digits) || digits % divisor != 0) {
        return false;
    }
    *value = digits / divisor;
    return true;
}

static bool parse_lanes(const char *text, uint64_t *value)
{
    bool excludes = text[0] == '^';
    uint64_t named = 0;
    struct weft_text name;
    for (text += excludes; weft_next_entry(&text, SEPARATORS, name.text, sizeof(name.text));) {
        uint64_t lane = 0;
        if (!look_up(lane_words, name.text, &lane)) {
            return false;
        }
        named |= lane;
    }
    if (named != 0) {
        named = (excludes ? ~named & ((1U << WEFT_LANE_KINDS) - 1) : named) | 1U << WEFT_LANE_SELF;
    }
    *value = named;
    return true;
}

/* An empty list is a constant, so that the defaults need no memory. */
static bool parse_list(const char *text, char **list)
{
    struct weft_text joined = {""};
    bool excludes = text[0] == '^';
    if (strchr(text + excludes, '^') != NULL) {
        return false;
    }
    size_t length = 0;
    struct weft_text entry;
    for (text += excludes; weft_next_entry(&text, SEPARATORS, entry.text, sizeof(entry.text));) {
        const char *before = excludes ? "^" : "";
        length += (size_t)snprintf(joined.text + length, sizeof(joined.text) - length, "%s%s",
                                   length > 0 ? "," : before, entry.text);
    }
    char *copy = length > 0 ? strdup(joined.text) : "";
    if (copy == NULL) {
        return false;
    }
    if (*list != NULL && **list != '\0') {
        free(*list);
    }
    *list = copy;
    return true;
}

static bool parse_value(const struct weft_setting *setting, const char *text, void *field)
{
    uint64_t value = 0;
    switch (setting->kind) {
    case WEFT_SETTING_LIST:
        return parse_list(text, field);
    case WEFT_SETTING_LANES:
        return parse_lanes(text, field);
    case WEFT_SETTING_WAIT_MODE:
        return look_up(wait_words, text, field);
    case WEFT_SETTING_SWITCH:
        if (!look_up(switch_words, text, &value)) {
            return false;
        }
        *(bool *)field = value != 0;
        return true;
    default:
        if (!parse_quantity(units_of(setting), text, &value) || value < setting->minimum ||
            value > setting->maximum) {
            return false;
        }
        *(uint64_t *)field = value;
        return true;
    }
}

bool weft_setting_parse(const struct weft_setting *setting, const char *name, const char *text,
                        struct weft_settings *settings, struct weft_error *error)
{
    struct weft_text copy;
    if (strlen(text) >= sizeof(copy.text)) {
        return weft_error_set(error, "%s is too long: give at most %zu characters", name,
                              sizeof(copy.text) - 1);
    }
    snprintf(copy.text, sizeof(copy.text), "%s", text);
    char *trimmed = trim(copy.text);
    if (*trimmed == '\0') {
        snprintf(copy.text, sizeof(copy.text), "%s", setting->default_text);
        trimmed = copy.text;
    }
    if (parse_value(setting, trimmed, (char *)settings + setting->offset)) {
        return true;
    }
    return weft_error_set(error, "%s cannot be \"%.200s\": give %s (the default is %s)", name, text,
                          weft_setting_range(setting).text,
                          *setting->default_text != '\0' ? setting->default_text : "unset");
}

static struct weft_text format_quantity(const struct word *units, uint64_t value)
{
    while (units->value > 1 && (value == 0 || value % units->value != 0)) {
        units++;
    }
    struct weft_text result;
    snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", value / units->value, units->word);
    return result;
}

static struct weft_text format_choice(const struct word *words, uint64_t value)
{
    while (words->value != value) {
        words++;
    }
    struct weft_text result;
    snprintf(result.text, sizeof(result.text), "%s", words->word);
    return result;
}

static struct weft_text format_lanes(uint64_t lanes)
{
    struct weft_text result = {""};
    size_t length = 0;
    for (const struct word *lane = lane_words; lane->word != NULL; lane++) {
        if ((lanes & lane->value) != 0) {
            length += (size_t)snprintf(result.text + length, sizeof(result.text) - length, "%s%s",
                                       length > 0 ? "," : "", lane->word);
        }
    }
    return result;
}

struct weft_text weft_setting_format(const struct weft_setting *setting,
                                     const struct weft_settings *settings)
{
    const void *field = (const char *)settings + setting->offset;
    struct weft_text result;
    switch (setting->kind) {
    case WEFT_SETTING_LIST:
        snprintf(result.text, sizeof(result.text), "%s", *(char *const *)field);
        return result;
    case WEFT_SETTING_LANES:
        return format_lanes(*(const uint64_t *)field);
    case WEFT_SETTING_WAIT_MODE:
        return format_choice(wait_words, *(const uint64_t *)field);
    case WEFT_SETTING_SWITCH:
        return format_choice(switch_words, *(const bool *)field);
    default:
        return format_quantity(units_of(setting), *(const uint64_t *)field);
    }
}

struct weft_text weft_setting_range(const struct weft_setting *setting)
{
    static const char *const phrases[] = {
        [WEFT_SETTING_NUMBER] = "a number",
        [WEFT_SETTING_BYTES] = "bytes",
        [WEFT_SETTING_MICROSECONDS] = "microseconds",
        [WEFT_SETTING_SECONDS] = "seconds",
        [WEFT_SETTING_SWITCH] = "on or off",
        [WEFT_SETTING_WAIT_MODE] = "adaptive, spin or block",
        [WEFT_SETTING_LANES] = "a list out of self, shm and ofi",
        [WEFT_SETTING_LIST] = "a comma-separated list",
    };
    struct weft_text result;
    if (setting->maximum == 0) {
        snprintf(result.text, sizeof(result.text), "%s", phrases[setting->kind]);
        return result;
    }
    const struct word *units = units_of(setting);
    snprintf(result.text, sizeof(result.text), "%s from %.32s to %.32s", phrases[setting->kind],
             format_quantity(units, setting->minimum).text,
             format_quantity(units, setting->maximum).text);
    return result;
}
