# libFuzzer needs clang whatever builds the product, so the script compiles its own targets.

dist_check_SCRIPTS += test/fuzz/run
TESTS += test/fuzz/run
CLEANFILES += test/fuzz/work/*
