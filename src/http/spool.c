#include "http/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 4 << 20, WRITE_SIZE = 1 << 16 };

static tw_status fail_to_spool(void) {
    return tw_fail(errno == ENOSPC || errno == EDQUOT ? TW_DISK_FULL : TW_IO,
                   "cannot write a temporary file: %s", strerror(errno));
}

/* No two spools have the same address at once, so that makes the name. */
static FILE *open_in_folder(const twi_spool *spool) {
    char name[64];
    (void)snprintf(name, sizeof name, ".spool-%ld-%p", (long)getpid(), (const void *)spool);
    int descriptor = openat(spool->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        return NULL;
    }
    (void)unlinkat(spool->folder, name, 0);
    FILE *file = fdopen(descriptor, "w+b");
    if (!file) {
        close(descriptor);
    }
    return file;
}

/* Past the stream's buffer, so that a failure loses nothing that was written before it. */
static bool append(FILE *file, const uint8_t *data, size_t size) {
    for (ssize_t written = 0; size > 0; data += written, size -= (size_t)written) {
        written = write(fileno(file), data, size);
        if (written < 0) {
            return false;
        }
    }
    return true;
}

/* Carries the first `filed` bytes over to one of the system's temporary files. */
static bool leave_folder(twi_spool *spool, uint64_t filed) {
    FILE *old = spool->file;
    spool->file = tmpfile();
    spool->is_in_folder = false;
    bool is_whole = spool->file != NULL;
    uint8_t piece[1 << 16];
    for (uint64_t at = 0; is_whole && at < filed; at += sizeof piece) {
        size_t size = twi_min(sizeof piece, filed - at);
        is_whole = pread(fileno(old), piece, size, (off_t)at) == (ssize_t)size &&
                   append(spool->file, piece, size);
    }
    if (old) {
        (void)fclose(old);
    }
    return is_whole;
}

static tw_status move_to_file(twi_spool *spool) {
    tw_bytes *bytes = &spool->bytes;
    if (!spool->file) {
        spool->file = open_in_folder(spool);
        spool->is_in_folder = true;
    }
    bool moved = spool->file && append(spool->file, bytes->data, bytes->size);
    if (!moved && spool->is_in_folder) {
        moved = leave_folder(spool, spool->size - bytes->size) &&
                append(spool->file, bytes->data, bytes->size);
    }
    bytes->size = 0;
    return moved ? TW_OK : fail_to_spool();
}

tw_status twi_spool_write(twi_spool *spool, const void *data, size_t size) {
    TW_TRY(tw_bytes_append(&spool->bytes, data, size));
    spool->size += size;
    if (spool->bytes.size > (spool->file ? WRITE_SIZE : MOST_IN_MEMORY)) {
        return move_to_file(spool);
    }
    return TW_OK;
}

tw_status twi_spool_rewind(twi_spool *spool) {
    if (!spool->file) {
        return TW_OK;
    }
    TW_TRY(move_to_file(spool));
    tw_bytes_free(&spool->bytes);
    return lseek(fileno(spool->file), 0, SEEK_SET) == 0 ? TW_OK : fail_to_spool();
}

void twi_spool_free(twi_spool *spool) {
    if (spool->file) {
        (void)fclose(spool->file);
        spool->file = NULL;
    }
    tw_bytes_free(&spool->bytes);
    spool->size = 0;
}
