/* Failed checks, and what they say about where they failed. */
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct job job = {.running_case = "start-up"};

static _Thread_local char step[200];

void harness_fail(const char *file, int line, const char *format, ...)
{
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: rank %d, %s%s%s: %s\n", file, line, job.rank, job.running_case,
            step[0] ? ", " : "", step, message);
    _exit(EXIT_FAILURE);
}

void harness_check_equal(const char *file, int line, const char *text, long long value,
                         long long expected)
{
    if (value != expected)
        harness_fail(file, line, "%s is %lld, not %lld", text, value, expected);
}

void harness_check_range(const char *file, int line, const char *text, long long value,
                         long long low, long long high)
{
    if (value < low || value > high)
        harness_fail(file, line, "%s is %lld, not from %lld to %lld", text, value, low, high);
}

void describe_step(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step, sizeof step, format, arguments);
    va_end(arguments);
}

void forget_step(void)
{
    step[0] = '\0';
}
