/* All of the store's file access, behind a table that tests replace. */
#ifndef TWI_STORE_FILES_FILES_H
#define TWI_STORE_FILES_FILES_H

#include "base/bytes.h"

enum { TWI_PATH_SIZE = 1536 };

typedef struct twi_path {
    char text[TWI_PATH_SIZE];
} twi_path;

typedef enum twi_open_mode {
    TWI_OPEN_READ,
    TWI_OPEN_WRITE, /* creates the file if need be */
    TWI_OPEN_EMPTY  /* the same, and empties it */
} twi_open_mode;

/* No lock waits: one that is in the way is EWOULDBLOCK. */
typedef enum twi_lock_mode { TWI_LOCK_ALONE, TWI_LOCK_SHARED, TWI_UNLOCK } twi_lock_mode;

typedef struct twi_file_facts {
    uint64_t device; /* these two say which file it is, whatever its name */
    uint64_t number;
    uint64_t size;
    int64_t written; /* when last, in nanoseconds since 1970 */
} twi_file_facts;

/* Each function returns 0 or an errno value, and may be called from any thread. Nothing is durable
 * until it is synced: a file's bytes by `sync`, and its name by `sync_folder`. */
typedef struct twi_files {
    int (*open)(void *user, const char *path, twi_open_mode mode, int *file);
    void (*close)(void *user, int file);
    /* Gives fewer bytes than asked only at the end of the file. */
    int (*read)(void *user, int file, uint64_t offset, void *data, size_t size, size_t *got);
    int (*write)(void *user, int file, uint64_t offset, const void *data, size_t size);
    int (*size)(void *user, int file, uint64_t *size);
    int (*truncate)(void *user, int file, uint64_t size);
    int (*sync)(void *user, int file);
    int (*lock)(void *user, int file, twi_lock_mode mode); /* also of a folder */
    int (*link)(void *user, const char *from, const char *to);
    int (*rename)(void *user, const char *from, const char *to);
    int (*remove)(void *user, const char *path);
    int (*make_folder)(void *user, const char *path);
    int (*sync_folder)(void *user, const char *path);
    int (*list)(void *user, const char *path, void (*visit)(const char *name, void *context),
                void *context);
    int (*resolve)(void *user, const char *path, twi_path *absolute);
    int (*inspect)(void *user, const char *path, twi_file_facts *facts);
    int (*is_remote)(void *user, const char *path, bool *is_remote); /* on NFS, SMB or the like */
    /* Syncs all bytes and names in the file's file system, and tells of any write there that has
     * failed since the file was opened. Only some systems can. */
    bool (*can_sync_all)(void *user, int file);
    int (*sync_all)(void *user, int file);
    void *user;
} twi_files;

extern const twi_files twi_system_files;

/* A table of functions, and the way for SQLite to reach the same files. */
typedef struct twi_disk {
    twi_files files;
    const char *vfs; /* for sqlite3_open_v2 */
} twi_disk;

/* TW_LIMIT if the path is too long. */
tw_status twi_make_path(twi_path *path, const char *format, ...) TW_PRINTF(2, 3);

/* Turns an errno value into "cannot <verb> <path>: <reason>", as TW_NOT_FOUND, TW_DISK_FULL,
 * TW_NO_MEMORY or TW_IO; and 0 into TW_OK. */
tw_status twi_file_status(int error, const char *verb, const char *path);

typedef struct twi_file {
    const twi_disk *disk; /* NULL unless it is open */
    int handle;
    twi_path path;
} twi_file;

tw_status twi_file_open(twi_file *file, const twi_disk *disk, const char *path, twi_open_mode mode);
void twi_file_close(twi_file *file);

/* Gives 0 or an errno value. Unlock before closing: a forked child may still have the file open. */
int twi_file_lock(const twi_file *file, twi_lock_mode mode);

/* Opens for reading a file that the store wrote, so a missing one is TW_CORRUPT. */
tw_status twi_open_stored(twi_file *file, const twi_disk *disk, const char *path);

/* A file that ends too soon is TW_CORRUPT. */
tw_status twi_file_read(const twi_file *file, uint64_t offset, void *data, size_t size);
tw_status twi_file_write(const twi_file *file, uint64_t offset, const void *data, size_t size);
tw_status twi_file_size(const twi_file *file, uint64_t *size);
tw_status twi_file_truncate(const twi_file *file, uint64_t size);
tw_status twi_file_sync(const twi_file *file);

/* Writes at `offset`, and cuts off whatever the file has after that. */
tw_status twi_write_ending(const twi_file *file, uint64_t offset, const tw_bytes *bytes);

/* Replaces `bytes` with part of a file, and takes no memory for more than the file has. */
tw_status twi_read_part(const twi_file *file, uint64_t offset, uint64_t size, tw_bytes *bytes);

/* The same for all of a stored file; and TW_CORRUPT unless it holds just those bytes. */
tw_status twi_read_whole(const twi_disk *disk, const char *path, tw_bytes *bytes);
tw_status twi_expect_file(const twi_disk *disk, const char *path, const void *data, size_t size);

/* TW_CORRUPT, and that the file is damaged or was written by another tool. */
tw_status twi_foreign_file(const char *path);

/* A file that is not there is success. */
tw_status twi_remove_file(const twi_disk *disk, const char *path);

/* Both make a folder, durably, unless it is there. The second makes its missing parents too. */
tw_status twi_make_folder(const twi_disk *disk, const char *path);
tw_status twi_make_folders(const twi_disk *disk, const char *path);

/* The same as the first, but leaves it to the caller to make the name durable. */
tw_status twi_ensure_folder(const twi_disk *disk, const char *path, bool *is_new);

/* Makes the name of the file at `path` durable. */
tw_status twi_sync_name(const twi_disk *disk, const char *path);

/* Visits the names in a folder, in no order. A missing folder is empty. */
tw_status twi_list_folder(const twi_disk *disk, const char *path,
                          void (*visit)(const char *name, void *context), void *context);

#endif
