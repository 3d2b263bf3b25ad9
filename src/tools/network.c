/* The providers and NICs that the ofi lane finds, and its performance model of those it takes. */
#include <stdlib.h>

#include "tools/report.h"
#include "tools/sections.h"
#include "weft/survey.h"

static void report_entries(const struct weft_survey *survey)
{
    static const struct report_column columns[] = {
        {"provider", "Provider", 12},   {"interface", "Interface", 10},
        {"address", "Address", 18},     {"gigabits_per_second", "Gbit/s", 7},
        {"closeness", "Closeness", 12}, {"rail", "Rail", 4},
        {"verdict", "Verdict", 0},      {0}};
    report_table("nics", columns);
    for (int index = 0; index < survey->entry_count; index++) {
        const struct weft_survey_entry *entry = &survey->entries[index];
        report_row((struct report_value[]){
            TEXT(entry->provider), TEXT(entry->interface), TEXT(entry->address),
            entry->speed != 0 ? DECIMAL((double)entry->speed / 1e9) : NOTHING,
            TEXT(entry->closeness), entry->rail >= 0 ? NUMBER(entry->rail) : NOTHING,
            TEXT(entry->verdict)});
    }
}

static void report_model(const struct weft_model *model)
{
    static const struct report_column columns[] = {{"first", "From", 12},
                                                   {"last", "To", 12},
                                                   {"protocol", "Protocol", 12},
                                                   {"rails", "Rails", 6},
                                                   {"latency_microseconds", "Latency, us", 12},
                                                   {"megabytes_per_second", "Bandwidth, MB/s", 0},
                                                   {0}};
    report_section("model", "Performance model of the ofi lane (estimates)");
    report_field("eager_limit", "Eager limit", BYTES(model->eager_limit));
    report_field("multi_rail_threshold", "Multi-rail threshold",
                 model->multi_rail_threshold != SIZE_MAX ? BYTES(model->multi_rail_threshold)
                                                         : NOTHING);
    report_table("ranges", columns);
    struct weft_size_range ranges[WEFT_PROTOCOLS];
    int count = weft_model_table(model, ranges);
    for (const struct weft_size_range *range = ranges; range < ranges + count; range++) {
        report_row((struct report_value[]){
            BYTES(range->first), range->last != SIZE_MAX ? BYTES(range->last) : NOTHING,
            TEXT(weft_protocol_name(range->protocol)),
            NUMBER(range->protocol == WEFT_PROTOCOL_STRIPED ? model->network.rail_count : 1),
            DECIMAL(range->estimate.latency / WEFT_MICROSECOND),
            DECIMAL(range->estimate.bandwidth * 1e3)});
    }
}

void report_network(const struct weft_settings *settings)
{
    struct weft_survey survey = {0};
    struct weft_error error;
    bool works = weft_ofi_survey(settings, &survey, &error);
    report_section("ofi", "The ofi lane");
    report_field("libfabric", "libfabric",
                 *survey.libfabric_version != '\0' ? TEXT(survey.libfabric_version) : NOTHING);
    report_field("works", "Can start", FLAG(works));
    report_field("problem", "Problem", works ? NOTHING : TEXT(error.text));
    report_entries(&survey);
    if (works) {
        report_model(&survey.model);
    }
    free(survey.entries);
}
