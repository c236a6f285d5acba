#include "disk.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "vfs.h"

enum { SECTOR = 512, MOST_OPEN = 256 };

typedef struct node {
    struct node *next;
    bool is_folder;
    tw_bytes now;
    tw_bytes synced;
    size_t dirty_from; /* the two agree before this */
    int64_t writes;
} node;

typedef struct entry {
    char *path;
    uint64_t hash;
    node *now; /* either may be NULL */
    node *synced;
} entry;

struct disk {
    pthread_mutex_t mutex;
    node *nodes;
    TWI_ARRAY(entry) entries; /* a folder comes before what is in it */
    node *open[MOST_OPEN];
    twi_lock_mode locks[MOST_OPEN];
    size_t open_count;
    disk_hook *hook;
    void *user;
    disk_counts counts;
    size_t capacity; /* 0 for no end */
    twi_disk access;
    test_vfs *vfs;
};

static void must(bool held) {
    if (!held) {
        abort();
    }
}

static void resize(tw_bytes *bytes, size_t size) {
    if (size > bytes->size) {
        size_t extra = size - bytes->size;
        uint8_t *space = twi_put_space(&(twi_writer){.bytes = bytes}, extra);
        must(space != NULL);
        memset(space, 0, extra);
    }
    bytes->size = size;
}

static node *new_node(disk *d, bool is_folder) {
    node *made = calloc(1, sizeof *made);
    must(made != NULL);
    *made = (node){.next = d->nodes, .is_folder = is_folder};
    return d->nodes = made;
}

static entry *entry_for(disk *d, const char *path, size_t size) {
    size -= size > 0 && path[size - 1] == '/';
    uint64_t hash = twi_hash(path, size);
    for (size_t i = 0; i < d->entries.count; i++) {
        if (d->entries.items[i].hash == hash) {
            return &d->entries.items[i];
        }
    }
    must(TWI_RESERVE(NULL, &d->entries, 1) == TW_OK);
    d->entries.items[d->entries.count] = (entry){.path = strndup(path, size), .hash = hash};
    return &d->entries.items[d->entries.count++];
}

static node *node_at(disk *d, const char *path) {
    return entry_for(d, path, strlen(path))->now;
}

static size_t parent_size(const char *path) {
    size_t size = strlen(path) - 1;
    while (size > 0 && path[--size] != '/') {
    }
    return size;
}

static int add_name(disk *d, const char *path, node *target) {
    if (parent_size(path) > 0 && !entry_for(d, path, parent_size(path))->now) {
        return ENOENT;
    }
    entry_for(d, path, strlen(path))->now = target;
    return 0;
}

static bool is_in(const entry *e, const char *folder) {
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return parent_size(e->path) == size && strncmp(e->path, folder, size) == 0;
}

/* ---- The table of functions ---- */

static _Thread_local bool is_working;

bool disk_is_working(void) {
    return is_working;
}

/* Locks the disk, and asks the hook unless there is no verb. */
static int enter(disk *d, const char *verb) {
    pthread_mutex_lock(&d->mutex);
    is_working = true;
    return verb && d->hook ? d->hook(d, verb, d->user) : 0;
}

static int leave(disk *d, int error) {
    is_working = false;
    pthread_mutex_unlock(&d->mutex);
    return error;
}

static void set_size(node *n, size_t size) {
    n->dirty_from = twi_min(n->dirty_from, twi_min(size, n->now.size));
    resize(&n->now, size);
    n->writes++;
}

static int on_open(void *user, const char *path, twi_open_mode mode, int *file) {
    disk *d = user;
    enter(d, NULL);
    int error = 0;
    if (!node_at(d, path)) {
        error = mode == TWI_OPEN_READ ? ENOENT : d->hook ? d->hook(d, "create", d->user) : 0;
        error = error ? error : add_name(d, path, new_node(d, false));
    }
    if (error == 0) {
        for (*file = 0; d->open[*file]; ++*file) {
            must(*file + 1 < MOST_OPEN);
        }
        d->open[*file] = node_at(d, path);
        d->locks[*file] = TWI_UNLOCK;
        d->counts.most_open = twi_max(d->counts.most_open, ++d->open_count);
        if (mode == TWI_OPEN_EMPTY) {
            set_size(d->open[*file], 0);
        }
    }
    return leave(d, error);
}

static void on_close(void *user, int file) {
    disk *d = user;
    enter(d, NULL);

    d->open[file] = NULL;
    d->open_count--;
    leave(d, 0);
}

static int on_read(void *user, int file, uint64_t offset, void *data, size_t size, size_t *got) {
    disk *d = user;
    enter(d, NULL);
    const tw_bytes *bytes = &d->open[file]->now;
    *got = offset < bytes->size ? twi_min(size, bytes->size - offset) : 0;
    if (*got > 0) {
        memcpy(data, bytes->data + offset, *got);
    }
    d->counts.bytes_read += *got;
    return leave(d, 0);
}

/* How large the file may become. */
static size_t room_for(const disk *d, const node *n) {
    size_t used = 0;
    for (size_t i = 0; d->capacity && i < d->entries.count; i++) {
        used += d->entries.items[i].now ? d->entries.items[i].now->now.size : 0;
    }
    return d->capacity ? n->now.size + d->capacity - twi_min(used, d->capacity) : SIZE_MAX;
}

static int on_write(void *user, int file, uint64_t offset, const void *data, size_t size) {
    disk *d = user;
    int error = enter(d, "write");
    size /= error ? 2 : 1; /* a write that fails may have begun */
    node *n = d->open[file];
    size_t room = room_for(d, n);
    if (offset + size > room) {
        size = room - twi_min(room, offset);
        error = ENOSPC;
    }
    if (size > 0) {
        set_size(n, twi_max(n->now.size, offset + size));
        n->dirty_from = twi_min(n->dirty_from, offset);
        memcpy(n->now.data + offset, data, size);
    }
    return leave(d, error);
}

static int on_size(void *user, int file, uint64_t *size) {
    disk *d = user;
    enter(d, NULL);
    *size = d->open[file]->now.size;
    return leave(d, 0);
}

static int on_truncate(void *user, int file, uint64_t size) {
    disk *d = user;
    int error = enter(d, "truncate");
    if (error == 0) {
        set_size(d->open[file], size);
    }
    return leave(d, error);
}

static void sync_node(node *n) {
    resize(&n->synced, n->now.size);
    if (n->dirty_from < n->now.size) {
        memcpy(n->synced.data + n->dirty_from, n->now.data + n->dirty_from,
               n->now.size - n->dirty_from);
    }
    n->dirty_from = n->now.size;
}

static int on_sync(void *user, int file) {
    disk *d = user;
    int error = enter(d, "sync");
    if (error == 0) {
        sync_node(d->open[file]);
        d->counts.syncs++;
    }
    return leave(d, error);
}

static int on_lock(void *user, int file, twi_lock_mode mode) {
    disk *d = user;
    enter(d, NULL);
    for (int other = 0; other < MOST_OPEN && mode != TWI_UNLOCK; other++) {
        if (other != file && d->open[other] == d->open[file] && d->locks[other] != TWI_UNLOCK &&
            (mode == TWI_LOCK_ALONE || d->locks[other] == TWI_LOCK_ALONE)) {
            return leave(d, EWOULDBLOCK);
        }
    }
    d->locks[file] = mode;
    return leave(d, 0);
}

static int on_link(void *user, const char *from, const char *to) {
    disk *d = user;
    int error = enter(d, "link");
    error = error ? error : !node_at(d, from) ? ENOENT : node_at(d, to) ? EEXIST : 0;
    return leave(d, error ? error : add_name(d, to, node_at(d, from)));
}

static int on_rename(void *user, const char *from, const char *to) {
    disk *d = user;
    int error = enter(d, "rename");
    error = error ? error : node_at(d, from) ? add_name(d, to, node_at(d, from)) : ENOENT;
    return leave(d, error ? error : add_name(d, from, NULL));
}

static bool has_entries(const disk *d, const char *folder) {
    for (size_t i = 0; i < d->entries.count; i++) {
        if (d->entries.items[i].now && is_in(&d->entries.items[i], folder)) {
            return true;
        }
    }
    return false;
}

static int on_remove(void *user, const char *path) {
    disk *d = user;
    enter(d, NULL);
    if (has_entries(d, path)) {
        return leave(d, ENOTEMPTY);
    }
    int error = !node_at(d, path) ? ENOENT : d->hook ? d->hook(d, "remove", d->user) : 0;
    return leave(d, error ? error : add_name(d, path, NULL));
}

static int on_make_folder(void *user, const char *path) {
    disk *d = user;
    enter(d, NULL);
    int error = node_at(d, path) ? EEXIST : d->hook ? d->hook(d, "create", d->user) : 0;
    return leave(d, error ? error : add_name(d, path, new_node(d, true)));
}

static int on_sync_folder(void *user, const char *path) {
    disk *d = user;
    int error = enter(d, "sync");
    for (entry *e = d->entries.items; error == 0 && e < d->entries.items + d->entries.count; e++) {
        e->synced = is_in(e, path) ? e->now : e->synced;
    }
    d->counts.syncs += error == 0;
    return leave(d, error);
}

/* The visitor may use the disk, so it is called unlocked. */
static int on_list(void *user, const char *path, void (*visit)(const char *name, void *context),
                   void *context) {
    disk *d = user;
    enter(d, NULL);
    for (size_t i = 0; i < d->entries.count; i++) {
        entry e = d->entries.items[i];
        if (e.now && is_in(&e, path)) {
            leave(d, 0);
            visit(e.path + parent_size(e.path) + 1, context);
            enter(d, NULL);
        }
    }
    return leave(d, node_at(d, path) ? 0 : ENOENT);
}

static int on_resolve(void *user, const char *path, twi_path *absolute) {
    disk *d = user;
    enter(d, NULL);
    return leave(d, node_at(d, path) && twi_make_path(absolute, "%s", path) == TW_OK ? 0 : ENOENT);
}

static int on_inspect(void *user, const char *path, twi_file_facts *facts) {
    disk *d = user;
    enter(d, NULL);
    const node *n = node_at(d, path);
    if (n) {
        *facts = (twi_file_facts){1, (uintptr_t)n, n->now.size, n->writes};
    }
    return leave(d, n ? 0 : ENOENT);
}

static int on_is_remote(void *user TW_I_UNUSED, const char *path TW_I_UNUSED, bool *is_remote) {
    *is_remote = false;
    return 0;
}

static bool on_can_sync_all(void *user TW_I_UNUSED, int file TW_I_UNUSED) {
    return true;
}

static int on_sync_all(void *user, int file TW_I_UNUSED) {
    disk *d = user;
    int error = enter(d, "sync");
    for (node *n = d->nodes; error == 0 && n; n = n->next) {
        sync_node(n);
    }
    for (size_t i = 0; error == 0 && i < d->entries.count; i++) {
        d->entries.items[i].synced = d->entries.items[i].now;
    }
    d->counts.syncs += error == 0;
    return leave(d, error);
}

static twi_files disk_files(disk *d) {
    return (twi_files){on_open,     on_close,       on_read,         on_write,    on_size,
                       on_truncate, on_sync,        on_lock,         on_link,     on_rename,
                       on_remove,   on_make_folder, on_sync_folder,  on_list,     on_resolve,
                       on_inspect,  on_is_remote,   on_can_sync_all, on_sync_all, d};
}

/* ---- For the tests ---- */

disk *disk_create(void) {
    disk *d = calloc(1, sizeof *d);
    must(d != NULL);
    pthread_mutex_init(&d->mutex, NULL);
    d->access.files = disk_files(d);
    must(test_vfs_create(&d->access, &d->vfs) == TW_OK);
    return d;
}

const twi_disk *disk_access(disk *d) {
    return &d->access;
}

void disk_destroy(disk *d) {
    must(d->open_count == 0);
    test_vfs_destroy(d->vfs);
    for (node *n = d->nodes, *next; n; n = next) {
        next = n->next;
        tw_bytes_free(&n->now);
        tw_bytes_free(&n->synced);
        free(n);
    }
    for (size_t i = 0; i < d->entries.count; i++) {
        free(d->entries.items[i].path);
    }
    TWI_ARRAY_FREE(NULL, &d->entries);
    pthread_mutex_destroy(&d->mutex);
    free(d);
}

static bool survives(crash_kind kind, uint64_t *seed) {
    *seed = twi_mix(*seed, 1);
    return kind == CRASH_KEEPS || (kind == CRASH_TEARS && *seed >> 32 & 1);
}

static void copy_after_crash(const node *from, node *to, crash_kind kind, uint64_t *seed) {
    must(tw_bytes_append(&to->now, from->synced.data, from->synced.size) == TW_OK);
    if (kind == CRASH_KEEPS) {
        sync_node(to); /* and the rest is still at the mercy of the next crash */
    }
    set_size(to, survives(kind, seed) ? from->now.size : from->synced.size);
    size_t end = twi_min(to->now.size, from->now.size);
    for (size_t at = from->dirty_from / SECTOR * SECTOR; at < end; at += SECTOR) {
        if (survives(kind, seed)) {
            memcpy(to->now.data + at, from->now.data + at, twi_min(SECTOR, end - at));
            to->dirty_from = twi_min(to->dirty_from, at);
        }
    }
    if (kind != CRASH_KEEPS) {
        sync_node(to);
    }
}

disk *disk_after_crash(const disk *d, crash_kind kind, uint64_t seed) {
    disk *after = disk_create();
    for (const entry *e = d->entries.items; e < d->entries.items + d->entries.count; e++) {
        const node *from = survives(kind, &seed) ? e->now : e->synced;
        node *to = from ? new_node(after, from->is_folder) : NULL;
        if (to && add_name(after, e->path, to) == 0) {
            copy_after_crash(from, to, kind, &seed);
            entry_for(after, e->path, strlen(e->path))->synced =
                from == e->synced || kind != CRASH_KEEPS ? to : NULL;
        }
    }
    return after;
}

void disk_set_hook(disk *d, disk_hook *hook, void *user) {
    enter(d, NULL);
    d->hook = hook;
    d->user = user;
    leave(d, 0);
}

disk_counts disk_take_counts(disk *d) {
    enter(d, NULL);
    disk_counts counts = d->counts;
    d->counts = (disk_counts){0};
    leave(d, 0);
    return counts;
}

const char *disk_find(disk *d, const char *part, size_t place) {
    const char *found = NULL;
    enter(d, NULL);
    for (const entry *e = d->entries.items; !found && e < d->entries.items + d->entries.count;
         e++) {
        if (e->now && !e->now->is_folder && strstr(e->path, part) && place-- == 0) {
            found = e->path;
        }
    }
    leave(d, 0);
    return found;
}

size_t disk_count(disk *d, const char *part) {
    size_t count = 0;
    while (disk_find(d, part, count)) {
        count++;
    }
    return count;
}

size_t disk_size(disk *d, const char *part) {
    size_t size = 0;
    const char *path;
    for (size_t i = 0; (path = disk_find(d, part, i)) != NULL; i++) {
        enter(d, NULL);
        size += node_at(d, path)->now.size;
        leave(d, 0);
    }
    return size;
}

void disk_set_capacity(disk *d, size_t bytes) {
    enter(d, NULL);
    d->capacity = bytes;
    leave(d, 0);
}

tw_status write_whole(const twi_disk *access, const char *path, const void *data, size_t size) {
    twi_file file;
    TW_TRY(twi_file_open(&file, access, path, TWI_OPEN_EMPTY));
    tw_status status = twi_file_write(&file, 0, data, size);
    if (status == TW_OK) {
        status = twi_file_sync(&file);
    }
    twi_file_close(&file);
    return status == TW_OK ? twi_sync_name(access, path) : status;
}

void disk_flip(disk *d, const char *path, size_t offset) {
    enter(d, NULL);
    node *n = node_at(d, path);
    must(offset < n->now.size);
    n->now.data[offset] ^= 0x10;
    leave(d, 0);
}

void disk_cut(disk *d, const char *path, size_t size) {
    enter(d, NULL);
    set_size(node_at(d, path), size);
    leave(d, 0);
}
