/* Lists of names: taking the user's apart, and building our own for messages. */
#ifndef WEFT_OFI_NAMES_H
#define WEFT_OFI_NAMES_H

#include "weft/base.h"

/* Longer than any name or range, so that an entry that is cut short matches nothing. */
#define WEFT_OFI_ENTRY_SIZE 80

/* Copies out the first entry and moves `*list` past it. False at the end of the list. */
bool weft_ofi_next_entry(const char **list, char separator, char entry[WEFT_OFI_ENTRY_SIZE]);

/* Adds an entry to a comma-separated list in `size` bytes, unless it is there or does not fit. */
void weft_ofi_add_entry(char *list, size_t size, const char *format, ...) WEFT_PRINTF(3);

#endif
