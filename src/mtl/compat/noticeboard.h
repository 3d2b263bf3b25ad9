/* The launcher's name service, for what a process must publish after the modex has closed. */
#ifndef WEFT_MTL_NOTICEBOARD_H
#define WEFT_MTL_NOTICEBOARD_H

#include "weft/base.h"

/* The notice lasts as long as this process. Returns 0, or the launcher's error number. */
int weft_notice_post(const char *key, void *bytes, size_t length);
/* Waits for the notice. Returns bytes for the caller to free, or NULL. */
void *weft_notice_await(const char *key, int seconds, size_t *length);

#endif
