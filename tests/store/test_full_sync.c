/* The system's files as they are built for macOS, on a file system that refuses its full sync. */
#define F_FULLFSYNC 51515 /* which no system knows */
#define twi_system_files files_with_full_sync

#include "store/files/system_files.c" /* NOLINT(bugprone-suspicious-include) */
#include "support/check.h"

TEST(a_refused_full_sync_falls_back_to_a_plain_one) {
    FILE *file = tmpfile();
    int handle = fileno(file), ends[2];
    assert_int_equal(fcntl(handle, F_FULLFSYNC), -1);
    assert_int_equal(files_with_full_sync.sync(NULL, handle), 0);
    fclose(file);

    assert_int_equal(pipe(ends), 0); /* which cannot be synced in any way */
    assert_int_equal(files_with_full_sync.sync(NULL, ends[1]), EINVAL);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_full_sync_falls_back_to_a_plain_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
