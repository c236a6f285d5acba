#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for nftw */

#include "scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/files/files.h"
#include "support/check.h"

int make_scratch(void **state) {
    twi_path *folder = *state = test_malloc(sizeof *folder);
    assert_ok(
        twi_make_path(folder, "%s/tickwood-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp"));
    return mkdtemp(folder->text) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts TW_I_UNUSED,
                        int kind TW_I_UNUSED, struct FTW *walk TW_I_UNUSED) {
    return remove(path);
}

int remove_tree(const char *path) {
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int remove_scratch(void **state) {
    int result = remove_tree(*state);
    test_free(*state);
    return result;
}
