/* Only this process can reach these files, so locks and the write-ahead log's index live in memory.
 * Two databases may be in WAL mode, the catalog and that of an annex; the others have one
 * connection at a time. */
#include "vfs.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/platform.h"

enum { MAX_REGIONS = 1024, EXCLUSIVE = -1 };

typedef struct log_index {
    int users; /* connections that have mapped it */
    void *regions[MAX_REGIONS];
    size_t region_size;
    int locks[SQLITE_SHM_NLOCK]; /* how many share each, or EXCLUSIVE */
} log_index;

struct test_vfs {
    sqlite3_vfs base;
    const twi_disk *disk;
    char name[40];
    twi_mutex mutex;
    log_index of_catalog, of_annex;
};

typedef struct vfs_file {
    sqlite3_file base;
    test_vfs *vfs;
    log_index *index;
    const twi_files *files;
    const char *path;
    int handle;
    bool name_is_durable;
    bool mapped;
    unsigned held; /* a bit for each of the index's locks */
} vfs_file;

static int code_for(int error, int otherwise) {
    return error == 0 ? SQLITE_OK : error == ENOSPC ? SQLITE_FULL : otherwise;
}

static int file_close(sqlite3_file *base) {
    vfs_file *file = (vfs_file *)base;
    file->files->close(file->files->user, file->handle);
    return SQLITE_OK;
}

static int file_read(sqlite3_file *base, void *data, int size, sqlite3_int64 offset) {
    vfs_file *file = (vfs_file *)base;
    size_t got = 0;
    if (file->files->read(file->files->user, file->handle, offset, data, size, &got) != 0) {
        return SQLITE_IOERR_READ;
    }
    memset((char *)data + got, 0, size - got);
    return got == (size_t)size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset) {
    vfs_file *file = (vfs_file *)base;
    return code_for(file->files->write(file->files->user, file->handle, offset, data, size),
                    SQLITE_IOERR_WRITE);
}

static int file_truncate(sqlite3_file *base, sqlite3_int64 size) {
    vfs_file *file = (vfs_file *)base;
    return code_for(file->files->truncate(file->files->user, file->handle, size),
                    SQLITE_IOERR_TRUNCATE);
}

static int file_sync(sqlite3_file *base, int flags TW_I_UNUSED) {
    vfs_file *file = (vfs_file *)base;
    int error = file->files->sync(file->files->user, file->handle);
    if (error == 0 && !file->name_is_durable) {
        file->name_is_durable = twi_sync_name(file->vfs->disk, file->path) == TW_OK;
        return file->name_is_durable ? SQLITE_OK : SQLITE_IOERR_DIR_FSYNC;
    }
    return code_for(error, SQLITE_IOERR_FSYNC);
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size) {
    vfs_file *file = (vfs_file *)base;
    uint64_t found = 0;
    int error = file->files->size(file->files->user, file->handle, &found);
    *size = (sqlite3_int64)found;
    return code_for(error, SQLITE_IOERR_FSTAT);
}

/* A closing connection asks for the exclusive lock to learn whether it is the last. */
static int file_lock(sqlite3_file *base, int level) {
    vfs_file *file = (vfs_file *)base;
    twi_mutex_lock(&file->vfs->mutex);
    bool busy = level == SQLITE_LOCK_EXCLUSIVE && file->mapped && file->index->users > 1;
    twi_mutex_unlock(&file->vfs->mutex);
    return busy ? SQLITE_BUSY : SQLITE_OK;
}

static int file_unlock(sqlite3_file *base TW_I_UNUSED, int level TW_I_UNUSED) {
    return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *base TW_I_UNUSED, int *reserved) {
    *reserved = 0;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *base TW_I_UNUSED, int operation TW_I_UNUSED,
                        void *argument TW_I_UNUSED) {
    return SQLITE_NOTFOUND;
}

static int file_sector_size(sqlite3_file *base TW_I_UNUSED) {
    return 4096;
}

static int file_traits(sqlite3_file *base TW_I_UNUSED) {
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int index_map(sqlite3_file *base, int region, int size, int extend, void volatile **memory) {
    vfs_file *file = (vfs_file *)base;
    test_vfs *vfs = file->vfs;
    if (region >= MAX_REGIONS) {
        return SQLITE_IOERR_SHMSIZE;
    }
    twi_mutex_lock(&vfs->mutex);
    file->index->users += !file->mapped;
    file->mapped = true;
    if (!file->index->regions[region] && extend) {
        file->index->region_size = (size_t)size;
        file->index->regions[region] = twi_alloc_zeroed(NULL, file->index->region_size);
    }
    *memory = file->index->regions[region];
    twi_mutex_unlock(&vfs->mutex);
    return extend && !*memory ? SQLITE_IOERR_NOMEM : SQLITE_OK;
}

static bool can_take(const vfs_file *file, int first, int count, bool exclusive) {
    for (int i = first; i < first + count; i++) {
        int holders = file->index->locks[i];
        if (!(file->held >> i & 1) && (exclusive ? holders != 0 : holders == EXCLUSIVE)) {
            return false;
        }
    }
    return true;
}

static int index_lock(sqlite3_file *base, int first, int count, int flags) {
    vfs_file *file = (vfs_file *)base;
    int *locks = file->index->locks;
    bool taking = flags & SQLITE_SHM_LOCK, exclusive = flags & SQLITE_SHM_EXCLUSIVE;
    twi_mutex_lock(&file->vfs->mutex);
    bool allowed = !taking || can_take(file, first, count, exclusive);
    for (int i = first; allowed && i < first + count; i++) {
        if (taking != (file->held >> i & 1)) {
            file->held ^= 1u << i;
            if (taking) {
                locks[i] = exclusive ? EXCLUSIVE : locks[i] + 1;
            } else {
                locks[i] = locks[i] == EXCLUSIVE ? 0 : locks[i] - 1;
            }
        }
    }
    twi_mutex_unlock(&file->vfs->mutex);
    return allowed ? SQLITE_OK : SQLITE_BUSY;
}

static void index_barrier(sqlite3_file *base) {
    test_vfs *vfs = ((vfs_file *)base)->vfs;
    twi_mutex_lock(&vfs->mutex);
    twi_mutex_unlock(&vfs->mutex);
}

static int index_unmap(sqlite3_file *base, int delete TW_I_UNUSED) {
    vfs_file *file = (vfs_file *)base;
    test_vfs *vfs = file->vfs;
    index_lock(base, 0, SQLITE_SHM_NLOCK, SQLITE_SHM_UNLOCK);
    twi_mutex_lock(&vfs->mutex);
    file->index->users -= file->mapped;
    file->mapped = false;
    for (size_t i = 0; file->index->users == 0 && i < MAX_REGIONS; i++) {
        twi_free(NULL, file->index->regions[i], file->index->region_size);
        file->index->regions[i] = NULL;
    }
    twi_mutex_unlock(&vfs->mutex);
    return SQLITE_OK;
}

static const sqlite3_io_methods methods = {
    .iVersion = 2,
    .xClose = file_close,
    .xRead = file_read,
    .xWrite = file_write,
    .xTruncate = file_truncate,
    .xSync = file_sync,
    .xFileSize = file_size,
    .xLock = file_lock,
    .xUnlock = file_unlock,
    .xCheckReservedLock = file_is_reserved,
    .xFileControl = file_control,
    .xSectorSize = file_sector_size,
    .xDeviceCharacteristics = file_traits,
    .xShmMap = index_map,
    .xShmLock = index_lock,
    .xShmBarrier = index_barrier,
    .xShmUnmap = index_unmap,
};

static int vfs_open(sqlite3_vfs *base, const char *path, sqlite3_file *opened, int flags,
                    int *granted) {
    test_vfs *vfs = (test_vfs *)base;
    vfs_file *file = (vfs_file *)opened;
    *file = (vfs_file){.vfs = vfs, .files = &vfs->disk->files, .path = path};
    if (!path) {
        return SQLITE_CANTOPEN; /* temporary tables are kept in memory */
    }
    file->index = strstr(path, "/.unpack-") ? &vfs->of_annex : &vfs->of_catalog;
    twi_open_mode mode = flags & SQLITE_OPEN_READONLY ? TWI_OPEN_READ : TWI_OPEN_WRITE;
    int error = file->files->open(file->files->user, path, mode, &file->handle);
    file->base.pMethods = error ? NULL : &methods;
    if (granted) {
        *granted = flags;
    }
    return code_for(error, SQLITE_CANTOPEN);
}

static int vfs_delete(sqlite3_vfs *base, const char *path, int sync) {
    const twi_disk *disk = ((test_vfs *)base)->disk;
    bool done =
        twi_remove_file(disk, path) == TW_OK && (!sync || twi_sync_name(disk, path) == TW_OK);
    return done ? SQLITE_OK : SQLITE_IOERR_DELETE;
}

/* As in SQLite's own VFS, an empty file counts as none. */
static int vfs_access(sqlite3_vfs *base, const char *path, int flags TW_I_UNUSED, int *exists) {
    const twi_files *files = &((test_vfs *)base)->disk->files;
    int handle = 0;
    uint64_t size = 0;
    int error = files->open(files->user, path, TWI_OPEN_READ, &handle);
    if (error == 0) {
        error = files->size(files->user, handle, &size);
        files->close(files->user, handle);
    }
    *exists = size > 0;
    return error == 0 || error == ENOENT ? SQLITE_OK : SQLITE_IOERR_ACCESS;
}

static int vfs_full_path(sqlite3_vfs *base TW_I_UNUSED, const char *path, int size, char *full) {
    return snprintf(full, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

tw_status test_vfs_create(twi_disk *disk, test_vfs **vfs) {
    const sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    test_vfs *made = system ? twi_alloc_zeroed(NULL, sizeof *made) : NULL;
    if (!made) {
        return twi_no_memory();
    }
    snprintf(made->name, sizeof made->name, "tickwood-%p", (void *)made);
    made->disk = disk;
    made->base = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(vfs_file),
        .mxPathname = TWI_PATH_SIZE,
        .zName = made->name,
        .xOpen = vfs_open,
        .xDelete = vfs_delete,
        .xAccess = vfs_access,
        .xFullPathname = vfs_full_path,
        .xRandomness = system->xRandomness,
        .xSleep = system->xSleep,
        .xCurrentTime = system->xCurrentTime,
    };
    twi_mutex_init(&made->mutex);
    sqlite3_vfs_register(&made->base, 0);
    disk->vfs = made->name;
    *vfs = made;
    return TW_OK;
}

void test_vfs_destroy(test_vfs *vfs) {
    if (vfs) {
        sqlite3_vfs_unregister(&vfs->base);
        twi_mutex_destroy(&vfs->mutex);
        twi_free(NULL, vfs, sizeof *vfs);
    }
}
