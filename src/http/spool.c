#include "http/spool.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 4 << 20 };

static tw_status fail_to_spool(void) {
    return tw_fail(errno == ENOSPC ? TW_DISK_FULL : TW_IO,
                   "cannot write a temporary file in the data folder: %s", strerror(errno));
}

static tw_status move_to_file(twi_spool *spool) {
    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/.spool-XXXXXX", spool->folder);
    int descriptor = mkstemp(path);
    if (descriptor < 0) {
        return fail_to_spool();
    }
    (void)unlink(path);
    spool->file = fdopen(descriptor, "w+b");
    if (!spool->file) {
        close(descriptor);
        return twi_no_memory();
    }
    size_t size = spool->bytes.size;
    bool moved = size == 0 || fwrite(spool->bytes.data, 1, size, spool->file) == size;
    tw_bytes_free(&spool->bytes);
    return moved ? TW_OK : fail_to_spool();
}

tw_status twi_spool_write(twi_spool *spool, const void *data, size_t size) {
    spool->size += size;
    if (spool->size <= MOST_IN_MEMORY) {
        return tw_bytes_append(&spool->bytes, data, size);
    }
    if (!spool->file) {
        TW_TRY(move_to_file(spool));
    }
    return fwrite(data, 1, size, spool->file) == size ? TW_OK : fail_to_spool();
}

tw_status twi_spool_rewind(twi_spool *spool) {
    if (spool->file && (fflush(spool->file) != 0 || fseek(spool->file, 0, SEEK_SET) != 0)) {
        return fail_to_spool();
    }
    return TW_OK;
}

void twi_spool_free(twi_spool *spool) {
    if (spool->file) {
        (void)fclose(spool->file);
        spool->file = NULL;
    }
    tw_bytes_free(&spool->bytes);
    spool->size = 0;
}
