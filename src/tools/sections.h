/* The sections of weft-info's report. Those that return false found something that would stop a
 * job. */
#ifndef WEFT_TOOLS_SECTIONS_H
#define WEFT_TOOLS_SECTIONS_H

#include "weft/settings.h"

bool report_open_mpi(void);
void report_shm(const struct weft_settings *settings);
bool report_network(const struct weft_settings *settings);

#endif
