/* All versions: libnbc, which runs the nonblocking collectives, recurses for each round whose
 * operations all end as they start. A large reduction has enough rounds to overflow the stack. */
#ifndef WEFT_MTL_COMPAT_LIBNBC_H
#define WEFT_MTL_COMPAT_LIBNBC_H

#include "mtl/compat/series.h"

#include "ompi/mca/coll/base/coll_tags.h"

/* Whether the operation is a step of a nonblocking collective. */
static inline bool weft_is_libnbc_tag(int tag)
{
    return WEFT_UNLIKELY(tag <= MCA_COLL_BASE_TAG_NONBLOCKING_BASE);
}

bool weft_libnbc_count_step(void);

/* Whether this operation must not end before the next progress call, so that the stack unwinds. */
static inline bool weft_must_end_later(int tag)
{
    return weft_is_libnbc_tag(tag) && weft_libnbc_count_step();
}

#endif
