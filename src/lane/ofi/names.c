/* Lists of names. */
#include "lane/ofi/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool weft_ofi_next_entry(const char **list, char separator, char entry[WEFT_OFI_ENTRY_SIZE])
{
    if (**list == '\0') {
        return false;
    }
    const char *end = strchrnul(*list, separator);
    size_t length = weft_min((size_t)(end - *list), WEFT_OFI_ENTRY_SIZE - 1);
    memcpy(entry, *list, length);
    entry[length] = '\0';
    *list = *end == '\0' ? end : end + 1;
    return true;
}

void weft_ofi_add_entry(char *list, size_t size, const char *format, ...)
{
    char added[WEFT_OFI_ENTRY_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added, sizeof(added), format, arguments);
    va_end(arguments);

    char entry[WEFT_OFI_ENTRY_SIZE];
    for (const char *rest = list; weft_ofi_next_entry(&rest, ',', entry);) {
        if (strcmp(entry, added) == 0) {
            return;
        }
    }
    size_t length = strlen(list);
    if (length + 1 + strlen(added) < size) {
        snprintf(list + length, size - length, "%s%s", length == 0 ? "" : ",", added);
    }
}
