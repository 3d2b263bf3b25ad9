/* The MCA parameters that the user set, for Weft or for anything else. */
#ifndef WEFT_MTL_PARAMS_ASSIGNMENTS_H
#define WEFT_MTL_PARAMS_ASSIGNMENTS_H

#include "policy/setting.h"

struct weft_assignments {
    struct weft_assignment *entries; /* of two with one name, the one that counts comes first */
    size_t count;
    bool is_incomplete; /* memory ran out */
};

/* Weft's parameters must have been registered. */
struct weft_assignments weft_assignments_gather(void);
void weft_assignments_free(struct weft_assignments *assignments);

#endif
