/* Runs every suite that was linked into the program. */
#include "unit.h"

#include <stdlib.h>

enum {
    /* Only there to end a hang: no test depends on how long it takes. */
    TIME_LIMIT_SECONDS = 120
};

static SRunner *runner;

void unit_add_suite(const char *name, const TTest *const *tests, size_t count)
{
    Suite *suite = suite_create(name);
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, TIME_LIMIT_SECONDS);
    for (size_t index = 0; index < count; index++) {
        tcase_add_test(test_case, tests[index]);
    }
    suite_add_tcase(suite, test_case);
    if (runner == NULL) {
        runner = srunner_create(NULL);
    }
    srunner_add_suite(runner, suite);
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
