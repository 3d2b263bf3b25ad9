/* Reads the parameter files that can break, or repair, Open MPI's search path. */
#include "mtl/compat/search_path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

#ifdef WEFT_PMIX_DIRECTORY

static bool file_sets(const char *directory, const char *file, const char *name)
{
    char line[PATH_MAX];
    snprintf(line, sizeof(line), "%s/%s", directory != NULL ? directory : "", file);
    FILE *stream = fopen(line, "re");
    if (stream == NULL) {
        return false;
    }
    bool sets = false;
    while (!sets && fgets(line, sizeof(line), stream) != NULL) {
        sets = strncmp(line + strspn(line, " \t"), name, strlen(name)) == 0;
    }
    fclose(stream);
    return sets;
}

bool weft_does_pmix_hide_components(void)
{
    const char *repair = "opal_mca_base_component_path";
    return file_sets(WEFT_PMIX_DIRECTORY, "pmix-mca-params.conf", "mca_base_component_path") &&
           !file_sets(WEFT_PMIX_DIRECTORY, "pmix-mca-params-override.conf", repair) &&
           !file_sets(getenv("HOME"), ".pmix/mca-params.conf", repair) &&
           !file_sets(getenv("HOME"), ".openmpi/mca-params.conf", repair) &&
           getenv("OMPI_MCA_opal_mca_base_component_path") == NULL &&
           getenv("OMPI_MCA_mca_base_component_path") == NULL;
}

#else

bool weft_does_pmix_hide_components(void)
{
    return false;
}

#endif
