/* The operating system's files. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sync_file_range and syncfs */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/utsname.h>
#include <sys/vfs.h>
#else
#include <sys/mount.h>
#endif

#include "store/files/files.h"

enum { EARLY_WRITEBACK = 256 << 10 };

static int outcome(int result) {
    return result < 0 ? errno : 0;
}

static int system_open(void *user TW_I_UNUSED, const char *path, twi_open_mode mode, int *file) {
    int flags = mode == TWI_OPEN_READ ? O_RDONLY : O_RDWR | O_CREAT;
    *file = open(path, flags | O_CLOEXEC | (mode == TWI_OPEN_EMPTY ? O_TRUNC : 0), 0666);
    return outcome(*file);
}

static void system_close(void *user TW_I_UNUSED, int file) {
    close(file);
}

static int system_read(void *user TW_I_UNUSED, int file, uint64_t offset, void *data, size_t size,
                       size_t *got) {
    *got = 0;
    while (*got < size) {
        ssize_t count = pread(file, (char *)data + *got, size - *got, (off_t)(offset + *got));
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        *got += count < 0 ? 0 : (size_t)count;
    }
    return 0;
}

static int system_write(void *user TW_I_UNUSED, int file, uint64_t offset, const void *data,
                        size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        done += count < 0 ? 0 : (size_t)count;
    }
#ifdef SYNC_FILE_RANGE_WRITE
    /* A sync follows, so the disk may as well work while the next bytes are encoded. */
    if (size >= EARLY_WRITEBACK) {
        (void)sync_file_range(file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    }
#endif
    return 0;
}

static int system_size(void *user TW_I_UNUSED, int file, uint64_t *size) {
    struct stat facts;
    if (fstat(file, &facts) != 0) {
        return errno;
    }
    *size = (uint64_t)facts.st_size;
    return 0;
}

static int system_truncate(void *user TW_I_UNUSED, int file, uint64_t size) {
    return outcome(ftruncate(file, (off_t)size));
}

static int system_sync(void *user TW_I_UNUSED, int file) {
#ifdef F_FULLFSYNC
    /* Only this empties the drive's cache on macOS, but not every file system has it. */
    return fcntl(file, F_FULLFSYNC) == 0 ? 0 : outcome(fsync(file));
#else
    return outcome(fdatasync(file));
#endif
}

static int system_lock(void *user TW_I_UNUSED, int file, twi_lock_mode mode) {
    static const int operations[] = {
        [TWI_LOCK_ALONE] = LOCK_EX, [TWI_LOCK_SHARED] = LOCK_SH, [TWI_UNLOCK] = LOCK_UN};
    return outcome(flock(file, operations[mode] | LOCK_NB));
}

static int system_link(void *user TW_I_UNUSED, const char *from, const char *to) {
    int error = outcome(link(from, to));
    if (error == EPERM || error == ENOTSUP) { /* a file system without hard links */
        return access(to, F_OK) == 0 ? EEXIST : outcome(rename(from, to));
    }
    return error;
}

static int system_rename(void *user TW_I_UNUSED, const char *from, const char *to) {
    return outcome(rename(from, to));
}

static int system_remove(void *user TW_I_UNUSED, const char *path) {
    return outcome(remove(path));
}

static int system_make_folder(void *user TW_I_UNUSED, const char *path) {
    return outcome(mkdir(path, 0777));
}

static int system_sync_folder(void *user TW_I_UNUSED, const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return errno;
    }
    int error = outcome(fsync(folder));
    close(folder);
    return error == EINVAL ? 0 : error; /* some file systems have no such thing */
}

static int system_list(void *user TW_I_UNUSED, const char *path,
                       void (*visit)(const char *name, void *context), void *context) {
    DIR *folder = opendir(path);
    if (!folder) {
        return errno;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            visit(entry->d_name, context);
        }
    }
    closedir(folder);
    return 0;
}

static int system_resolve(void *user TW_I_UNUSED, const char *path, twi_path *absolute) {
    char *resolved = realpath(path, NULL);
    if (!resolved) {
        return errno;
    }
    bool fits = twi_make_path(absolute, "%s", resolved) == TW_OK;
    free(resolved);
    return fits ? 0 : ENAMETOOLONG;
}

static int system_inspect(void *user TW_I_UNUSED, const char *path, twi_file_facts *facts) {
    struct stat found;
    if (stat(path, &found) != 0) {
        return errno;
    }
#ifdef __APPLE__
    struct timespec written = found.st_mtimespec;
#else
    struct timespec written = found.st_mtim;
#endif
    *facts = (twi_file_facts){
        (uint64_t)found.st_dev, (uint64_t)found.st_ino, (uint64_t)found.st_size,
        (int64_t)((uint64_t)written.tv_sec * 1000000000 + (uint64_t)written.tv_nsec)};
    return 0;
}

static int system_is_remote(void *user TW_I_UNUSED, const char *path, bool *is_remote) {
    struct statfs found;
    if (statfs(path, &found) != 0) {
        return errno;
    }
#ifdef __linux__
    static const uint32_t remote_kinds[] = {
        0x6969,     /* NFS */
        0x517b,     /* SMB */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB 2 */
        0x01021997, /* 9P */
        0x00c36400, /* Ceph */
        0x5346414f, /* AFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
    };
    *is_remote = false;
    for (size_t i = 0; i < TWI_LENGTH(remote_kinds); i++) {
        *is_remote |= (uint32_t)found.f_type == remote_kinds[i];
    }
#else
    *is_remote = !(found.f_flags & MNT_LOCAL);
#endif
    return 0;
}

#ifdef __linux__
/* Before Linux 5.17, syncfs hid a failure to commit the file system's journal, and before 5.8 even
 * failed writes. Only some file systems give it the promises of fsync. */
static bool system_can_sync_all(void *user TW_I_UNUSED, int file) {
    static const uint32_t trusted_kinds[] = {
        0xef53,     /* ext4 */
        0x58465342, /* XFS */
        0x9123683e, /* Btrfs */
        0x01021994, /* tmpfs */
    };
    struct utsname system;
    struct statfs found;
    if (uname(&system) != 0 || fstatfs(file, &found) != 0) {
        return false;
    }
    bool is_trusted = false;
    for (size_t i = 0; i < TWI_LENGTH(trusted_kinds); i++) {
        is_trusted |= (uint32_t)found.f_type == trusted_kinds[i];
    }
    return is_trusted && strverscmp(system.release, "5.17") >= 0;
}

static int system_sync_all(void *user TW_I_UNUSED, int file) {
    return outcome(syncfs(file));
}
#else
static bool system_can_sync_all(void *user TW_I_UNUSED, int file TW_I_UNUSED) {
    return false;
}

static int system_sync_all(void *user TW_I_UNUSED, int file TW_I_UNUSED) {
    return ENOSYS;
}
#endif

const twi_files twi_system_files = {
    .open = system_open,
    .close = system_close,
    .read = system_read,
    .write = system_write,
    .size = system_size,
    .truncate = system_truncate,
    .sync = system_sync,
    .lock = system_lock,
    .link = system_link,
    .rename = system_rename,
    .remove = system_remove,
    .make_folder = system_make_folder,
    .sync_folder = system_sync_folder,
    .list = system_list,
    .resolve = system_resolve,
    .inspect = system_inspect,
    .is_remote = system_is_remote,
    .can_sync_all = system_can_sync_all,
    .sync_all = system_sync_all,
};
