/* Exchanging values with other processes through the launcher. */
#ifndef WEFT_MTL_COMPAT_LAUNCHER_H
#define WEFT_MTL_COMPAT_LAUNCHER_H

#include "mtl/compat/series.h"

/* Call it each time that Weft starts, before publishing anything. */
void weft_modex_begin(void);
/* Only during mtl_init. Returns 0, or the launcher's error number. */
int weft_modex_publish(const char *key, void *bytes, size_t length);

/* Each can block, and returns bytes for the caller to free, or NULL. The second waits for a value
 * from weft_name_service_publish, which serves once the modex has closed. */
void *weft_modex_look_up(opal_process_name_t process, const char *key, size_t *length);
void *weft_late_look_up(const char *key, int seconds, size_t *length);

/* Whether spawn or connect has brought a process of another job on another host. */
bool weft_knows_remote_job(void);

#endif
