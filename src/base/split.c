/* Reading lists such as "eth0,eth1", one entry at a time. */
#include "weft/split.h"

#include <stdio.h>
#include <string.h>

/* Moves `*list` to the start of its first entry, and returns that entry's length. */
static size_t find_entry(const char **list, const char *separators)
{
    *list += strspn(*list, separators);
    return strcspn(*list, separators);
}

bool weft_next_entry(const char **list, const char *separators, char *entry, size_t size)
{
    size_t length = find_entry(list, separators);
    snprintf(entry, size, "%.*s", (int)length, *list);
    *list += length;
    return length != 0;
}

bool weft_has_entry(const char *list, const char *entry)
{
    for (size_t length = 0; (length = find_entry(&list, ",")) != 0; list += length) {
        if (length == strlen(entry) && strncmp(list, entry, length) == 0) {
            return true;
        }
    }
    return false;
}
