/* What the ofi lane finds on this host and what it makes of it, for people to read. */
#ifndef WEFT_SURVEY_H
#define WEFT_SURVEY_H

#include "weft/model.h"

#define WEFT_PROVIDER_NAME_SIZE 32
#define WEFT_INTERFACE_NAME_SIZE 32

/* One address of one NIC, as one provider offers it. */
struct weft_survey_entry {
    char provider[WEFT_PROVIDER_NAME_SIZE];
    char interface[WEFT_INTERFACE_NAME_SIZE];
    char address[64];      /* "10.0.0.1/24", or "" if the provider does not use IP */
    uint64_t speed;        /* advertised, in bits per second; 0 if unknown */
    const char *closeness; /* to this process's cores: near, same package, unknown or far */
    int rail;              /* its number, or -1 if it is not used */
    char verdict[128];     /* why it was taken or left out */
};

struct weft_survey {
    char libfabric_version[16];        /* "" if the library did not load */
    struct weft_survey_entry *entries; /* best first, grouped by provider; the caller frees it */
    int entry_count;
    struct weft_model model;
};

/* Opens and closes the rails as the first rank of a host would, sending nothing. False means that
 * the lane could not start: `error` says why, and all but the model is filled as far as it got. */
bool weft_ofi_survey(const struct weft_settings *settings, struct weft_survey *survey,
                     struct weft_error *error);

#endif
