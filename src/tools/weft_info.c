/* weft-info: what Weft finds on this host and what it would do, without an MPI job. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "mtl/params/standalone.h"
#include "policy/setting.h"
#include "tools/report.h"
#include "tools/sections.h"

#define EXIT_USAGE 2

static const char usage[] =
    "Usage: weft-info [--json] [--mca NAME VALUE]...\n"
    "\n"
    "Shows whether Open MPI will load Weft, the parameters in force, whether cross-process\n"
    "copy works, the providers and NICs that Weft takes or rejects, and its performance model.\n"
    "\n"
    "  --json            print one JSON object\n"
    "  --mca NAME VALUE  set an MCA parameter, as for mpirun\n"
    "  --version         print the version\n"
    "  --help            print this text\n"
    "\n"
    "Exits with 1 if Open MPI will not load Weft or a parameter is wrong.\n";

static _Noreturn void refuse(const char *problem, const char *argument)
{
    fprintf(stderr, "weft-info: %s '%s'; see --help\n", problem, argument);
    exit(EXIT_USAGE);
}

/* The environment is how mpirun passes a parameter on, and ompi_info inherits it too. */
static void set_parameter(const char *name, const char *value)
{
    char *variable = NULL;
    if (asprintf(&variable, "OMPI_MCA_%s", name) < 0 || setenv(variable, value, 1) != 0) {
        refuse("cannot set a parameter named", name);
    }
    free(variable);
}

/* Returns whether JSON is wanted. */
static bool read_arguments(int count, char **arguments)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"mca", required_argument, NULL, 'm'},
                                            {"version", no_argument, NULL, 'V'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool as_json = false;
    while (optind < count) {
        const char *argument = arguments[optind];
        int option = getopt_long_only(count, arguments, "+:", options, NULL);
        if (option == 'j') {
            as_json = true;
        } else if (option == 'm' && optind < count) {
            set_parameter(optarg, arguments[optind++]);
        } else if (option == 'm' || option == ':') {
            refuse("a name and a value must follow", argument);
        } else if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? usage : "weft-info " PACKAGE_VERSION "\n", stdout);
            exit(EXIT_SUCCESS);
        } else {
            refuse("unknown argument", argument);
        }
    }
    return as_json;
}

static void report_parameters(const struct weft_settings *settings, const char *problem)
{
    static const struct report_column columns[] = {{"name", "Name", 34},
                                                   {"value", "Value", 12},
                                                   {"default", "Default", 0},
                                                   {"range", NULL, 0},
                                                   {"level", NULL, 0},
                                                   {"description", NULL, 0},
                                                   {0}};
    report_section("parameters", "Parameters");
    report_field("problem", "Problem", problem != NULL ? TEXT(problem) : NOTHING);
    report_table("settings", columns);
    for (size_t index = 0; index < WEFT_SETTING_COUNT && problem == NULL; index++) {
        const struct weft_setting *setting = &weft_setting_table[index];
        struct weft_text value = weft_setting_format(setting, settings);
        struct weft_text range = weft_setting_range(setting);
        report_row((struct report_value[]){TEXT(setting->full_name), TEXT(value.text),
                                           TEXT(setting->default_text), TEXT(range.text),
                                           NUMBER(setting->level), TEXT(setting->description)});
    }
}

int main(int count, char **arguments)
{
    bool as_json = read_arguments(count, arguments);
    struct weft_settings settings;
    struct weft_error error;
    bool has_settings = weft_parameters_read_standalone(&settings, &error);

    report_begin(as_json);
    report_section("weft", "Weft");
    report_field("version", "Version", TEXT(PACKAGE_VERSION));
    report_field("built_for", "Built for Open MPI", TEXT(WEFT_OMPI_VERSION));
    bool loads = report_open_mpi();
    report_parameters(&settings, has_settings ? NULL : error.text);
    if (has_settings) {
        report_shm(&settings);
        report_network(&settings);
    }
    weft_settings_release(&settings);
    if (!report_end()) {
        fprintf(stderr, "weft-info: cannot write the report: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return loads && has_settings ? EXIT_SUCCESS : EXIT_FAILURE;
}
