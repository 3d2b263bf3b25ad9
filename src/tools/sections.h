/* The sections of weft-info's report. */
#ifndef WEFT_TOOLS_SECTIONS_H
#define WEFT_TOOLS_SECTIONS_H

#include "weft/settings.h"

/* Returns whether Open MPI will load Weft. */
bool report_open_mpi(void);
void report_shm(const struct weft_settings *settings);
void report_network(const struct weft_settings *settings);

#endif
