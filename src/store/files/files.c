#include "store/files/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>

tw_status twi_make_path(twi_path *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (size < 0 || size >= TWI_PATH_SIZE) {
        return tw_fail(TW_LIMIT, "a path may have %d bytes, and %.200s... has more",
                       TWI_PATH_SIZE - 1, path->text);
    }
    return TW_OK;
}

tw_status twi_file_status(int error, const char *verb, const char *path) {
    if (error == 0) {
        return TW_OK;
    }
    char reason[128];
    if (strerror_r(error, reason, sizeof reason) != 0) {
        snprintf(reason, sizeof reason, "error %d", error);
    }
    bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    tw_status status = full              ? TW_DISK_FULL
                       : error == ENOENT ? TW_NOT_FOUND
                       : error == ENOMEM ? TW_NO_MEMORY
                                         : TW_IO;
    return tw_fail(status, "cannot %s %s: %s", verb, path, reason);
}

tw_status twi_file_open(twi_file *file, const twi_disk *disk, const char *path,
                        twi_open_mode mode) {
    file->disk = NULL;
    TW_TRY(twi_make_path(&file->path, "%s", path));
    const twi_files *files = &disk->files;
    TW_TRY(twi_file_status(files->open(files->user, path, mode, &file->handle), "open", path));
    file->disk = disk;
    return TW_OK;
}

tw_status twi_open_stored(twi_file *file, const twi_disk *disk, const char *path) {
    tw_status status = twi_file_open(file, disk, path, TWI_OPEN_READ);
    return status == TW_NOT_FOUND ? tw_fail(TW_CORRUPT, "%s is missing", path) : status;
}

void twi_file_close(twi_file *file) {
    if (file->disk) {
        file->disk->files.close(file->disk->files.user, file->handle);
        file->disk = NULL;
    }
}

int twi_file_lock(const twi_file *file, twi_lock_mode mode) {
    return file->disk ? file->disk->files.lock(file->disk->files.user, file->handle, mode) : EBADF;
}

static tw_status cut_short(const twi_file *file) {
    return tw_fail(TW_CORRUPT, "%s is cut short", file->path.text);
}

tw_status twi_file_read(const twi_file *file, uint64_t offset, void *data, size_t size) {
    const twi_files *files = &file->disk->files;
    size_t got = 0;
    int error = files->read(files->user, file->handle, offset, data, size, &got);
    TW_TRY(twi_file_status(error, "read", file->path.text));
    return got == size ? TW_OK : cut_short(file);
}

tw_status twi_file_write(const twi_file *file, uint64_t offset, const void *data, size_t size) {
    const twi_files *files = &file->disk->files;
    int error = size ? files->write(files->user, file->handle, offset, data, size) : 0;
    return twi_file_status(error, "write", file->path.text);
}

tw_status twi_file_size(const twi_file *file, uint64_t *size) {
    const twi_files *files = &file->disk->files;
    return twi_file_status(files->size(files->user, file->handle, size), "measure",
                           file->path.text);
}

tw_status twi_file_truncate(const twi_file *file, uint64_t size) {
    const twi_files *files = &file->disk->files;
    return twi_file_status(files->truncate(files->user, file->handle, size), "truncate",
                           file->path.text);
}

tw_status twi_file_sync(const twi_file *file) {
    const twi_files *files = &file->disk->files;
    return twi_file_status(files->sync(files->user, file->handle), "sync", file->path.text);
}

tw_status twi_write_ending(const twi_file *file, uint64_t offset, const tw_bytes *bytes) {
    uint64_t size = 0;
    TW_TRY(twi_file_size(file, &size));
    TW_TRY(twi_file_write(file, offset, bytes->data, bytes->size));
    return size > offset + bytes->size ? twi_file_truncate(file, offset + bytes->size) : TW_OK;
}

tw_status twi_read_part(const twi_file *file, uint64_t offset, uint64_t size, tw_bytes *bytes) {
    uint64_t end = INT64_MAX;
    if (size > bytes->capacity) {
        TW_TRY(twi_file_size(file, &end));
    }
    if (offset > end || size > end - offset) {
        return cut_short(file);
    }
    bytes->size = 0;
    uint8_t *space = twi_put_space(&(twi_writer){.bytes = bytes}, size);
    return space ? twi_file_read(file, offset, space, size) : TW_NO_MEMORY;
}

tw_status twi_read_whole(const twi_disk *disk, const char *path, tw_bytes *bytes) {
    twi_file file;
    uint64_t size = 0;
    TW_TRY(twi_open_stored(&file, disk, path));
    tw_status status = twi_file_size(&file, &size);
    if (status == TW_OK) {
        status = twi_read_part(&file, 0, size, bytes);
    }
    twi_file_close(&file);
    return status;
}

tw_status twi_remove_file(const twi_disk *disk, const char *path) {
    int error = disk->files.remove(disk->files.user, path);
    return twi_file_status(error == ENOENT ? 0 : error, "remove", path);
}

/* `copy` is working memory. */
static const char *parent_of(const char *path, twi_path *copy) {
    snprintf(copy->text, sizeof copy->text, "%s", path);
    return dirname(copy->text);
}

tw_status twi_sync_name(const twi_disk *disk, const char *path) {
    twi_path copy;
    const char *folder = parent_of(path, &copy);
    return twi_file_status(disk->files.sync_folder(disk->files.user, folder), "sync", folder);
}

tw_status twi_foreign_file(const char *path) {
    return tw_fail(TW_CORRUPT, "%s is damaged, or was written by another tool", path);
}

tw_status twi_expect_file(const twi_disk *disk, const char *path, const void *data, size_t size) {
    tw_bytes found = {0};
    tw_status status = twi_read_whole(disk, path, &found);
    if (status == TW_OK && (found.size != size || (size && memcmp(found.data, data, size) != 0))) {
        status = twi_foreign_file(path);
    }
    tw_bytes_free(&found);
    return status;
}

tw_status twi_ensure_folder(const twi_disk *disk, const char *path, bool *is_new) {
    int error = disk->files.make_folder(disk->files.user, path);
    *is_new = error == 0;
    return twi_file_status(error == EEXIST ? 0 : error, "make the folder", path);
}

/* The maker of one that is there may have crashed before syncing. Its parent may not be ours to
 * read, though. */
tw_status twi_make_folder(const twi_disk *disk, const char *path) {
    bool is_new = false;
    TW_TRY(twi_ensure_folder(disk, path, &is_new));
    tw_status status = twi_sync_name(disk, path);
    return is_new ? status : TW_OK;
}

tw_status twi_make_folders(const twi_disk *disk, const char *path) {
    tw_status status = twi_make_folder(disk, path);
    if (status != TW_NOT_FOUND || !strchr(path, '/')) {
        return status;
    }
    twi_path parent;
    TW_TRY(twi_make_folders(disk, parent_of(path, &parent)));
    return twi_make_folder(disk, path);
}

tw_status twi_list_folder(const twi_disk *disk, const char *path,
                          void (*visit)(const char *name, void *context), void *context) {
    int error = disk->files.list(disk->files.user, path, visit, context);
    return twi_file_status(error == ENOENT ? 0 : error, "list", path);
}
