/* Messages for people. Nothing here allocates, since lack of memory is one thing to report. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "weft/base.h"

bool weft_error_set(struct weft_error *error, const char *format, ...)
{
    /* Built aside, so that a new text may quote the old one. */
    struct weft_error built;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(built.text, sizeof(built.text), format, arguments);
    va_end(arguments);
    *error = built;
    return false;
}

void weft_log(const char *format, ...)
{
    char text[PIPE_BUF - sizeof("weft: \n")];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "weft: %s\n", text);
}
