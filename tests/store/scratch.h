/* A real, empty folder for one test, whose state is then its path. */
#ifndef TESTS_STORE_SCRATCH_H
#define TESTS_STORE_SCRATCH_H

int make_scratch(void **state);
int remove_scratch(void **state);
int remove_tree(const char *path);

#define IN_SCRATCH(name) cmocka_unit_test_setup_teardown(name, make_scratch, remove_scratch)

#endif
