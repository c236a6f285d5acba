#include "store/files/syncs.h"

static bool find_device(const twi_syncs *syncs, const char *path, uint64_t *device) {
    const twi_files *files = &syncs->anchor->disk->files;
    twi_file_facts facts = {0};
    int error = files->inspect(files->user, path, &facts);
    *device = facts.device;
    return error == 0;
}

void twi_expect_syncs(twi_syncs *syncs, size_t count) {
    const twi_file *anchor = syncs->anchor;
    const twi_files *files = &anchor->disk->files;
    if (count > TWI_FEW_FILES && !syncs->is_wholesale) {
        syncs->is_wholesale = files->can_sync_all(files->user, anchor->handle) &&
                              find_device(syncs, anchor->path.text, &syncs->device);
    }
}

/* A table's folder may be a link to another file system. */
static bool put_off(twi_syncs *syncs, const char *path) {
    uint64_t device = 0;
    if (!syncs->is_wholesale || !find_device(syncs, path, &device) || device != syncs->device) {
        return false;
    }
    syncs->is_owed = true;
    return true;
}

tw_status twi_sync_soon(twi_syncs *syncs, const twi_file *file) {
    return put_off(syncs, file->path.text) ? TW_OK : twi_file_sync(file);
}

tw_status twi_sync_name_soon(twi_syncs *syncs, const char *path) {
    return put_off(syncs, path) ? TW_OK : twi_sync_name(syncs->anchor->disk, path);
}

tw_status twi_finish_syncs(twi_syncs *syncs) {
    const twi_file *anchor = syncs->anchor;
    const twi_files *files = &anchor->disk->files;
    int error = syncs->is_owed ? files->sync_all(files->user, anchor->handle) : 0;
    *syncs = (twi_syncs){.anchor = anchor};
    return twi_file_status(error, "sync the file system of", anchor->path.text);
}
