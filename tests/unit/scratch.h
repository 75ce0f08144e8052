/* A fresh working folder for each test that makes files. */
#ifndef SHOAL_TESTS_SCRATCH_H
#define SHOAL_TESTS_SCRATCH_H

#include <stddef.h>

/* cmocka's setup and teardown: the first enters a new folder, and the second removes it. */
int scratch_enter(void **state);
int scratch_leave(void **state);

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* The number of entries in the folder, hidden ones included. */
size_t scratch_count(void);

#endif
