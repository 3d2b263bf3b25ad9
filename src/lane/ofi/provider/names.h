/* Comma-separated lists of providers and interfaces: the user's, and our own for messages. */
#ifndef WEFT_OFI_NAMES_H
#define WEFT_OFI_NAMES_H

#include "weft/split.h"

/* Longer than any name or range, so that an entry that is cut short matches nothing. */
#define WEFT_OFI_ENTRY_SIZE 80

/* The position of the first entry that names the provider, or -1. An entry is a whole name or one
 * layer of it ("tcp" or "rxm" for "tcp;ofi_rxm"), in any case. */
int weft_ofi_provider_position(const char *list, const char *name);

/* Adds an entry to a list in `size` bytes, unless it is there or does not fit. */
void weft_ofi_add_entry(char *list, size_t size, const char *format, ...) WEFT_PRINTF(3);

#endif
