/* Reading lists such as "eth0,eth1", one entry at a time. */
#ifndef WEFT_SPLIT_H
#define WEFT_SPLIT_H

#include "weft/base.h"

/* Copies the first entry into `size` bytes, cut short if need be, and moves `*list` past it. Any of
 * `separators` ends an entry, and empty entries are skipped. False at the end of the list. */
bool weft_next_entry(const char **list, const char *separators, char *entry, size_t size);

/* Whether a comma-separated list has exactly this entry. */
bool weft_has_entry(const char *list, const char *entry);

#endif
