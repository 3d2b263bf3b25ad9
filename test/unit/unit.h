/* The Check harness. A file of tests ends with
 *
 *     UNIT_SUITE("name", first_test, second_test)
 *
 * and is listed in test/unit/Makefile.inc. Each test runs in a process of its own. To run one
 * file's tests, set CK_RUN_SUITE to its name; to debug them, set CK_FORK=no. */
#ifndef WEFT_TEST_UNIT_H
#define WEFT_TEST_UNIT_H

#include <check.h>

#include "weft/base.h"

void unit_add_suite(const char *name, const TTest *const *tests, size_t count);

#define UNIT_SUITE(name, ...)                                                                      \
    __attribute__((constructor)) static void add_this_suite(void)                                  \
    {                                                                                              \
        const TTest *const tests[] = {__VA_ARGS__};                                                \
        unit_add_suite(name, tests, WEFT_COUNT_OF(tests));                                         \
    }

/* For loops: a ck_assert that holds still costs a system call, and this does not. */
#define UNIT_REQUIRE(condition, ...)                                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            ck_abort_msg(__VA_ARGS__);                                                             \
        }                                                                                          \
    } while (0)

#endif
