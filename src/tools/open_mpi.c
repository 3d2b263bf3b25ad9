/* Whether the Open MPI on the PATH will load Weft. Its ompi_info is asked, since it loads
 * components just as a job does. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "mtl/compat/search_path.h"
#include "tools/report.h"
#include "tools/sections.h"
#include "weft/split.h"

/* Each is empty unless ompi_info printed it. */
struct installation {
    char version[PATH_MAX];
    char system_directory[PATH_MAX];
    char search_path[PATH_MAX];
    char pml_selection[PATH_MAX];
    char mtl_selection[PATH_MAX];
    char cm_version[PATH_MAX];
    char weft_version[PATH_MAX];
    char file[2 * PATH_MAX];
};

/* ompi_info puts quotes round a value that has a colon. */
static void take_value(const char *line, const char *prefix, char value[PATH_MAX])
{
    if (strncmp(line, prefix, strlen(prefix)) == 0) {
        line += strlen(prefix);
        line += *line == '"';
        snprintf(value, PATH_MAX, "%.*s", (int)strcspn(line, "\"\n"), line);
    }
}

static void ask_ompi_info(struct installation *found)
{
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
    FILE *output = popen("ompi_info --all --parsable 2>/dev/null", "r");
    if (output == NULL) {
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, output) > 0) {
        take_value(line, "ompi:version:full:", found->version);
        take_value(line, "path:pkglibdir:", found->system_directory);
        take_value(line, "mca:mca:base:param:mca_base_component_path:value:", found->search_path);
        take_value(line, "mca:pml:base:param:pml:value:", found->pml_selection);
        take_value(line, "mca:mtl:base:param:mtl:value:", found->mtl_selection);
        take_value(line, "mca:pml:cm:version:\"component:", found->cm_version);
        take_value(line, "mca:mtl:weft:version:\"component:", found->weft_version);
    }
    free(line);
    pclose(output);
}

/* The first file on the search path is the one that Open MPI takes. */
static void find_file(struct installation *found)
{
    char entry[PATH_MAX];
    const char *rest = found->search_path;
    while (weft_next_entry(&rest, ":", entry, sizeof(entry))) {
        const char *directory = entry;
        const char *below = "";
        if (strcmp(directory, "SYSTEM_DEFAULT") == 0) {
            directory = found->system_directory;
        } else if (strcmp(directory, "USER_DEFAULT") == 0 && getenv("HOME") != NULL) {
            directory = getenv("HOME");
            below = "/.openmpi/components";
        }
        snprintf(found->file, sizeof(found->file), "%s%s/mca_mtl_weft.so", directory, below);
        if (access(found->file, F_OK) == 0) {
            return;
        }
    }
    found->file[0] = '\0';
}

static bool selection_allows(const char *selection, const char *name)
{
    return *selection == '\0' ||
           weft_has_entry(selection + strspn(selection, "^"), name) != (*selection == '^');
}

static bool will_load(const struct installation *found, struct weft_error *error)
{
    if (*found->version == '\0') {
        return weft_error_set(error, "ompi_info did not run: put Open MPI on the PATH");
    }
    if (strncmp(found->version, WEFT_OMPI_SERIES ".", strlen(WEFT_OMPI_SERIES ".")) != 0) {
        return weft_error_set(error, "this Weft is for Open MPI " WEFT_OMPI_SERIES
                                     ": build it again with this Open MPI's mpicc");
    }
    if (*found->weft_version == '\0' && *found->file == '\0') {
        return weft_error_set(error, "mca_mtl_weft.so is not on the search path: install it, or "
                                     "add its directory to opal_mca_base_component_path");
    }
    if (*found->weft_version == '\0') {
        return weft_error_set(error, "the file does not load: for the reason, run ompi_info with "
                                     "OMPI_MCA_mca_base_component_show_load_errors=1");
    }
    if (*found->cm_version == '\0') {
        return weft_error_set(error, "pml cm, which drives every MTL, is missing: keep "
                                     "SYSTEM_DEFAULT on the search path");
    }
    if (weft_does_pmix_hide_components()) {
        return weft_error_set(error, "mpirun gives its ranks PMIx's search path: add --mca "
                                     "opal_mca_base_component_path SYSTEM_DEFAULT:USER_DEFAULT");
    }
    return selection_allows(found->pml_selection, "cm") ||
           weft_error_set(error, "pml is set to %s, which leaves out cm: add --mca pml cm",
                          found->pml_selection);
}

static struct report_value text_if_any(const char *text)
{
    return *text != '\0' ? TEXT(text) : NOTHING;
}

bool report_open_mpi(void)
{
    static struct installation found;
    ask_ompi_info(&found);
    find_file(&found);
    struct weft_error error = {""};
    bool loads = will_load(&found, &error);
    const char *mtl = found.mtl_selection;

    report_section("open_mpi", "Open MPI");
    report_field("version", "Version", text_if_any(found.version));
    report_field("search_path", "Search path", text_if_any(found.search_path));
    report_field("component", "Component", text_if_any(found.file));
    report_field("component_built_for", "Component is for", text_if_any(found.weft_version));
    report_field("loads", "Will load Weft", FLAG(loads));
    report_field("problem", "Problem", text_if_any(error.text));
    report_field("selected", "Weft is the default",
                 FLAG(loads && *mtl != '\0' && *mtl != '^' && selection_allows(mtl, "weft")));
    return loads;
}
