/* Lists of providers and interfaces. */
#include "lane/ofi/provider/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *without_prefix(const char *layer)
{
    return strncasecmp(layer, "ofi_", 4) == 0 ? layer + 4 : layer;
}

static bool has_layer(const char *name, const char *wanted)
{
    char layer[WEFT_OFI_ENTRY_SIZE];
    while (weft_next_entry(&name, ";", layer, sizeof(layer))) {
        if (strcasecmp(without_prefix(layer), without_prefix(wanted)) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_named_by(const char *name, const char *entry)
{
    /* What libfabric 1.17 calls "net" has been "tcp" since. */
    if (strcasecmp(entry, "net") == 0 && strcmp(name, "tcp") == 0) {
        return true;
    }
    char layer[WEFT_OFI_ENTRY_SIZE];
    bool is_named = false;
    while (weft_next_entry(&entry, ";", layer, sizeof(layer))) {
        is_named = has_layer(name, layer);
        if (!is_named) {
            break;
        }
    }
    return is_named;
}

int weft_ofi_provider_position(const char *list, const char *name)
{
    char entry[WEFT_OFI_ENTRY_SIZE];
    for (int position = 0; weft_next_entry(&list, ",", entry, sizeof(entry)); position++) {
        if (is_named_by(name, entry)) {
            return position;
        }
    }
    return -1;
}

void weft_ofi_add_entry(char *list, size_t size, const char *format, ...)
{
    char entry[WEFT_OFI_ENTRY_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry, sizeof(entry), format, arguments);
    va_end(arguments);

    size_t length = strlen(list);
    if (!weft_has_entry(list, entry) && length + 1 + strlen(entry) < size) {
        snprintf(list + length, size - length, "%s%s", length == 0 ? "" : ",", entry);
    }
}
