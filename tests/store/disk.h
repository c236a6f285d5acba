/* A disk in memory that knows what has been synced, so that it can fill up or lose power. */
#ifndef TESTS_STORE_DISK_H
#define TESTS_STORE_DISK_H

#include "store/files/files.h"

typedef struct disk disk;

typedef enum crash_kind {
    CRASH_LOSES, /* all that was not synced */
    CRASH_TEARS, /* any of its sectors and names */
    CRASH_KEEPS  /* nothing: only the process died */
} crash_kind;

disk *disk_create(void);
void disk_destroy(disk *d);

/* The way to it, for the store and for SQLite. */
const twi_disk *disk_access(disk *d);

/* A new disk with what would be found after a crash now. Call it from a hook, or at rest. */
disk *disk_after_crash(const disk *d, crash_kind kind, uint64_t seed);

/* Called before each write, sync and change of a name. An errno value other than 0 fails it. */
typedef int disk_hook(const disk *d, const char *verb, void *user);
void disk_set_hook(disk *d, disk_hook *hook, void *user);

/* Whether this thread is inside one of the disk's functions. */
bool disk_is_working(void);

typedef struct disk_counts {
    uint64_t bytes_read;
    uint64_t syncs;
    size_t most_open;
} disk_counts;

/* Since the last call. */
disk_counts disk_take_counts(disk *d);

/* How many files have `part` in their path; and the path of one, in the order made. */
size_t disk_count(disk *d, const char *part);
const char *disk_find(disk *d, const char *part, size_t place);

/* Their total size. */
size_t disk_size(disk *d, const char *part);

/* A write that would make all files together larger than that fills the disk, and is ENOSPC. 0 is
 * no limit. */
void disk_set_capacity(disk *d, size_t bytes);

/* Makes or replaces a file durably, on any disk. */
tw_status write_whole(const twi_disk *access, const char *path, const void *data, size_t size);

void disk_flip(disk *d, const char *path, size_t offset);
void disk_cut(disk *d, const char *path, size_t size);

#endif
