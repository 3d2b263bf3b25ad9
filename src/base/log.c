/* Messages for people. Nothing here allocates, since lack of memory is one thing to report. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

static const char *remedy_for(int number)
{
    switch (number) {
    case EMFILE:
    case ENFILE:
        return "Raise the limit on open file descriptors (ulimit -n).";
    case ENOMEM:
    case ENOSPC:
    case ENOBUFS:
        return "Raise the memory limit, or run fewer ranks on this host.";
    case EFBIG:
        return "Raise the limit on file size (ulimit -f).";
    default:
        return "Check what this host or container allows.";
    }
}

bool weft_error_from_errno(struct weft_error *error, const char *action)
{
    int number = errno;
    return weft_error_set(error, "cannot %s: %s. %s", action, strerror(number), remedy_for(number));
}

void weft_log(const char *format, ...)
{
    char text[PIPE_BUF - sizeof("weft: \n")];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    /* Newer C libraries write an fprintf to stderr in small pieces. */
    char line[PIPE_BUF];
    snprintf(line, sizeof(line), "weft: %s\n", text);
    fputs(line, stderr);
}
