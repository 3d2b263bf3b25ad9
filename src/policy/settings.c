/* Every setting's name, unit, range, default and description. ompi_info, weft-info and
 * docs/parameters.md all show this one table. */
#include "policy/setting.h"
#include "weft/wire.h"

#define SETTING(field, setting_kind, setting_level, default_value)                                 \
    .name = #field, .full_name = WEFT_SETTING_PREFIX #field,                                       \
    .offset = offsetof(struct weft_settings, field), .kind = WEFT_SETTING_##setting_kind,          \
    .level = (setting_level), .default_text = (default_value)

#define SECOND_IN_MICROSECONDS UINT64_C(1000000)
#define WEEK_IN_SECONDS UINT64_C(604800)

const struct weft_setting weft_setting_table[WEFT_SETTING_COUNT] = {
    {SETTING(lanes, LANES, 2, ""),
     .description = "Lanes that Weft may use; self is always on. Unset, a pair of processes uses "
                    "shm if it can and ofi otherwise. Naming ofi opens libfabric even in a job on "
                    "one host."},
    {SETTING(provider_include, LIST, 1, ""),
     .stock_names = {"mtl_ofi_provider_include", "opal_common_ofi_provider_include"},
     .description = "libfabric providers that Weft may use, in order of preference. Unset, it "
                    "takes the best that works."},
    {SETTING(provider_exclude, LIST, 1, ""),
     .stock_names = {"mtl_ofi_provider_exclude", "opal_common_ofi_provider_exclude"},
     .description = "libfabric providers that Weft must not use."},
    {SETTING(interface_include, LIST, 1, ""),
     .description = "Network interfaces that may become rails, by name or CIDR range."},
    {SETTING(interface_exclude, LIST, 1, ""),
     .description = "Network interfaces that must not become rails, by name or CIDR range."},
    {SETTING(progress_event_count, NUMBER, 5, "100"), .minimum = 1,
     .maximum = WEFT_MAX_PROGRESS_EVENT_COUNT,
     .stock_names = {"mtl_ofi_progress_event_cnt", "ofi_progress_event_count"},
     .description = "Most events, libfabric completions and shm packets together, that one "
                    "progress call handles."},
    {SETTING(shm_eager_limit, BYTES, 4, "256k"), .minimum = 4 * WEFT_KIB,
     .maximum = WEFT_MAX_EAGER_LIMIT,
     .description = "Largest message that the shm lane sends before its receive is posted."},
    {SETTING(ofi_eager_limit, BYTES, 4, "0"), .maximum = WEFT_MAX_EAGER_LIMIT,
     .description = "Largest message that the ofi lane sends before its receive is posted; 0 "
                    "follows the performance model."},
    {SETTING(multi_rail_threshold, BYTES, 4, "0"), .maximum = WEFT_TIB,
     .description = "Size from which a message is striped over all rails; 0 follows the "
                    "performance model."},
    {SETTING(unexpected_budget, BYTES, 4, "32m"), .maximum = WEFT_TIB,
     .description = "Memory that a process grants its peers for messages that it has not yet "
                    "received. Past it, payloads wait at their senders."},
    {SETTING(coalesce_deadline, MICROSECONDS, 5, "500"), .maximum = SECOND_IN_MICROSECONDS,
     .description = "Longest that a small message waits to share a network packet with later "
                    "ones; 0 turns coalescing off."},
    {SETTING(connection_retry_timeout, MICROSECONDS, 5, "2000"), .minimum = 1,
     .maximum = 60 * SECOND_IN_MICROSECONDS,
     .description = "Shortest time between two attempts to reach a peer that does not answer."},
    {SETTING(connect_timeout, SECONDS, 3, "300"), .minimum = 1, .maximum = WEEK_IN_SECONDS,
     .description = "Time after which a peer that cannot be reached is an error."},
    {SETTING(wait_mode, WAIT_MODE, 4, "adaptive"),
     .description = "How a blocked rank waits: adaptive spins, yields and then sleeps; spin never "
                    "sleeps; block sleeps at once."},
    {SETTING(spin_time, MICROSECONDS, 5, "25000"), .maximum = 60 * SECOND_IN_MICROSECONDS,
     .description = "How long a blocked rank stays awake in adaptive mode."},
    {SETTING(stall_report_time, SECONDS, 2, "0"), .maximum = WEEK_IN_SECONDS,
     .description = "A rank that has been blocked for this long prints what it waits for; 0 never "
                    "reports."},
    {SETTING(verbose, NUMBER, 2, "0"), .maximum = 100,
     .description = "From 1, each rank prints a line on the lanes and rails that it chose."},
    {SETTING(cross_process_copy, SWITCH, 5, "on"),
     .description = "Copy large messages straight between the processes of a host, where the "
                    "kernel allows it."},
    {SETTING(helper_thread, SWITCH, 5, "on"),
     .description = "Keep network traffic and open sends moving, on a thread of Weft's, while the "
                    "program computes."},
    {SETTING(direct_calls, SWITCH, 6, "on"),
     .description =
         "Let sends and receives skip pml cm and enter Weft straight from the MPI call. "
         "Off, cm takes those that it gets right, in a program without MPI_THREAD_MULTIPLE."},
    {SETTING(print_counters, SWITCH, 2, "off"),
     .description = "Print each rank's counters at the end, with a hint on what to tune."},
};

void weft_settings_release(struct weft_settings *settings)
{
    for (size_t index = 0; index < WEFT_SETTING_COUNT; index++) {
        const struct weft_setting *setting = &weft_setting_table[index];
        struct weft_error unused;
        weft_setting_parse(setting, setting->full_name, setting->default_text, settings, &unused);
    }
}

void weft_settings_set_defaults(struct weft_settings *settings)
{
    *settings = (struct weft_settings){0};
    weft_settings_release(settings);
}
