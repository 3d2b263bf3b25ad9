/* Tests the reading of settings, from the names and values that people type. */
#include <string.h>

#include "policy/setting.h"
#include "unit.h"

static struct weft_settings settings;
static struct weft_error error;

static bool read_given(const struct weft_assignment *given, size_t count)
{
    weft_settings_release(&settings);
    return weft_settings_read(&settings, given, count, &error);
}

/* Takes {name, value} pairs. The outcome is in `settings` or `error`. */
#define READ(...)                                                                                  \
    read_given((struct weft_assignment[]){__VA_ARGS__},                                            \
               WEFT_COUNT_OF(((struct weft_assignment[]){__VA_ARGS__})))

static void require_error_text(const char *part)
{
    ck_assert_msg(strstr(error.text, part) != NULL, "'%s' lacks '%s'", error.text, part);
}

static void require_error(bool was_accepted, const char *part)
{
    ck_assert_msg(!was_accepted, "accepted, though it should fail with '%s'", part);
    require_error_text(part);
}

START_TEST(defaults_are_read_into_their_fields)
{
    weft_settings_set_defaults(&settings);
    ck_assert_uint_eq(settings.lanes, 0);
    ck_assert_str_eq(settings.interface_exclude, "");
    ck_assert_uint_eq(settings.progress_event_count, 100);
    ck_assert_uint_eq(settings.shm_eager_limit, 256 * WEFT_KIB);
    ck_assert_uint_eq(settings.unexpected_budget, 32 * WEFT_MIB);
    ck_assert_uint_eq(settings.connection_retry_timeout, 2000);
    ck_assert_uint_eq(settings.wait_mode, WEFT_WAIT_ADAPTIVE);
    ck_assert(settings.helper_thread && !settings.print_counters);
}
END_TEST

START_TEST(every_default_prints_as_the_table_spells_it)
{
    weft_settings_set_defaults(&settings);
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        const struct weft_setting *setting = &weft_setting_table[index];
        struct weft_text printed = weft_setting_format(setting, &settings);
        ck_assert_str_eq(printed.text, setting->default_text);
    }
}
END_TEST

START_TEST(sizes_are_taken_as_people_type_them)
{
    char *spellings[] = {"65536",  "64k",     "64K",     "64 KiB",      "64kB",    " 64k\r",
                         "065536", "0x10000", "0.0625m", "65536 bytes", "\"64k\"", "64k # tuned"};
    for (size_t index = 0; index < WEFT_COUNT_OF(spellings); index++) {
        ck_assert_msg(READ({"mtl_weft_shm_eager_limit", spellings[index]}), "%s", error.text);
        ck_assert_uint_eq(settings.shm_eager_limit, 65536);
    }
}
END_TEST

START_TEST(a_bad_size_is_refused_with_the_range)
{
    char *spellings[] = {"4095",
                         "4194305",
                         "-64k",
                         "64q",
                         "k",
                         "64,000",
                         "64.000,0",
                         "4096.5",
                         "1e5",
                         "64k 2",
                         "0x",
                         "%s%n",
                         "18446744073709617152",
                         "18014398509482048k"};
    for (size_t index = 0; index < WEFT_COUNT_OF(spellings); index++) {
        require_error(READ({"mtl_weft_shm_eager_limit", spellings[index]}), "bytes from 4k to 4m");
        require_error_text(spellings[index]);
    }
}
END_TEST

START_TEST(times_take_units)
{
    ck_assert(READ({"mtl_weft_spin_time", "1.5ms"}, {"mtl_weft_connect_timeout", "2 min"},
                   {"mtl_weft_coalesce_deadline", "20us"}));
    ck_assert_uint_eq(settings.spin_time, 1500);
    ck_assert_uint_eq(settings.connect_timeout, 120);
    ck_assert_uint_eq(settings.coalesce_deadline, 20);
    require_error(READ({"mtl_weft_connect_timeout", "0.5"}), "seconds from 1 to");
}
END_TEST

START_TEST(words_ignore_case)
{
    ck_assert(READ({"mtl_weft_wait_mode", "Block"}, {"mtl_weft_helper_thread", "FALSE"},
                   {"mtl_weft_print_counters", "1"}));
    ck_assert_uint_eq(settings.wait_mode, WEFT_WAIT_BLOCK);
    ck_assert(!settings.helper_thread && settings.print_counters);
    require_error(READ({"mtl_weft_wait_mode", "sleep"}), "adaptive, spin or block");
    require_error(READ({"mtl_weft_helper_thread", "maybe"}), "on or off");
}
END_TEST

START_TEST(lanes_always_include_self)
{
    ck_assert(READ({"mtl_weft_lanes", "OFI"}));
    ck_assert_uint_eq(settings.lanes, 1U << WEFT_LANE_SELF | 1U << WEFT_LANE_OFI);
    ck_assert(READ({"mtl_weft_lanes", "^ofi"}));
    ck_assert_uint_eq(settings.lanes, 1U << WEFT_LANE_SELF | 1U << WEFT_LANE_SHM);
    ck_assert(READ({"mtl_weft_lanes", " self, shm ofi,"}));
    ck_assert_uint_eq(settings.lanes, (1U << WEFT_LANE_KINDS) - 1);
    require_error(READ({"mtl_weft_lanes", "self,tcp"}), "self, shm and ofi");
}
END_TEST

START_TEST(lists_lose_spaces_and_empty_entries)
{
    ck_assert(READ({"mtl_weft_provider_include", " net ,, tcp;ofi_rxm "},
                   {"mtl_weft_interface_include", "^docker0 lo"},
                   {"mtl_weft_interface_exclude", "fd00::/8"}));
    ck_assert_str_eq(settings.provider_include, "net,tcp;ofi_rxm");
    ck_assert_str_eq(settings.interface_include, "");
    ck_assert_str_eq(settings.interface_exclude, "docker0,lo,fd00::/8");
    require_error(READ({"mtl_weft_provider_include", "net,^tcp"}), "comma-separated");
    require_error(READ({"mtl_weft_provider_exclude", "^tcp"}), "drop the ^");
}
END_TEST

START_TEST(an_overlong_value_is_refused)
{
    char value[sizeof(struct weft_text) + 1] = "";
    memset(value, 'x', sizeof(value) - 1);
    require_error(READ({"mtl_weft_provider_include", value}), "too long");
    value[sizeof(value) - 2] = '\0';
    ck_assert(READ({"mtl_weft_provider_include", value}));
    ck_assert_str_eq(settings.provider_include, value);
}
END_TEST

START_TEST(an_entry_cannot_be_both_included_and_excluded)
{
    require_error(
        READ({"mtl_weft_provider_include", "net,tcp"}, {"mtl_weft_provider_exclude", "udp,TCP"}),
        "tcp is in both");
    ck_assert(
        READ({"mtl_weft_interface_include", "eth1"}, {"mtl_weft_interface_exclude", "eth10"}));
}
END_TEST

START_TEST(a_stock_name_is_obeyed_and_checked)
{
    ck_assert(READ({"ofi_progress_event_count", "7"}, {"mtl_ofi_av", "table"}));
    ck_assert_uint_eq(settings.progress_event_count, 7);
    require_error(READ({"mtl_ofi_progress_event_cnt", "0"}),
                  "mtl_ofi_progress_event_cnt cannot be \"0\": give a number from 1 to 4096");
}
END_TEST

START_TEST(our_name_wins_over_a_stock_name)
{
    ck_assert(READ({"mtl_ofi_progress_event_cnt", "junk"}, {"mtl_weft_progress_event_count", "9"}));
    ck_assert_uint_eq(settings.progress_event_count, 9);
}
END_TEST

START_TEST(the_first_of_two_values_counts)
{
    ck_assert(READ({"mtl_weft_spin_time", "9"}, {"mtl_weft_spin_time", "10"}));
    ck_assert_uint_eq(settings.spin_time, 9);
}
END_TEST

START_TEST(stock_lists_keep_their_stock_meaning)
{
    ck_assert(READ({"opal_common_ofi_provider_exclude", "tcp"}));
    ck_assert_str_eq(settings.provider_exclude, "tcp");
    ck_assert(READ({"mtl_ofi_provider_exclude", "tcp"}, {"mtl_ofi_provider_include", "tcp"}));
    ck_assert_str_eq(settings.provider_include, "tcp");
    ck_assert_str_eq(settings.provider_exclude, "");
    ck_assert(READ({"mtl_ofi_provider_include", "tcp"}, {"mtl_weft_provider_exclude", "tcp"}));
    ck_assert_str_eq(settings.provider_include, "");
    ck_assert_str_eq(settings.provider_exclude, "tcp");
}
END_TEST

START_TEST(a_misspelt_name_gets_the_nearest)
{
    require_error(READ({"mtl_weft_progress_event_cnt", "4"}), "mtl_weft_progress_event_count?");
    require_error(READ({"mtl_weft_lane", "shm"}), "mtl_weft_lanes?");
    require_error(READ({"MTL_WEFT_VERBOSE", "1"}), "mtl_weft_verbose?");
    require_error(READ({"weft_wait_mode", "spin"}), "mtl_weft_wait_mode?");
    require_error(READ({"mtl_weft_stall", "5"}), "mtl_weft_stall_report_time?");
}
END_TEST

/* Most components have one, so people set it out of habit. */
START_TEST(a_priority_is_no_misspelling)
{
    ck_assert(READ({"mtl_weft_priority", "100"}));
}
END_TEST

UNIT_SUITE("settings", defaults_are_read_into_their_fields,
           every_default_prints_as_the_table_spells_it, sizes_are_taken_as_people_type_them,
           a_bad_size_is_refused_with_the_range, times_take_units, words_ignore_case,
           lanes_always_include_self, lists_lose_spaces_and_empty_entries,
           an_overlong_value_is_refused, an_entry_cannot_be_both_included_and_excluded,
           a_stock_name_is_obeyed_and_checked, our_name_wins_over_a_stock_name,
           the_first_of_two_values_counts, stock_lists_keep_their_stock_meaning,
           a_misspelt_name_gets_the_nearest, a_priority_is_no_misspelling)
