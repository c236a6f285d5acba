#include "store/version.h"

#include <stdarg.h>
#include <stdio.h>

twi_metadata_file *twi_add_metadata(twi_metadata *metadata, twi_metadata_role role,
                                    const char *format, ...) {
    if (TWI_RESERVE(NULL, metadata, 1) != TW_OK) {
        return NULL;
    }
    twi_metadata_file *file = &metadata->items[metadata->count++];
    *file = (twi_metadata_file){.role = role};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file->name, sizeof file->name, format, arguments);
    va_end(arguments);
    return file;
}

void twi_free_metadata(twi_metadata *metadata) {
    for (size_t i = 0; i < metadata->count; i++) {
        tw_bytes_free(&metadata->items[i].bytes);
    }
    TWI_ARRAY_FREE(NULL, metadata);
}

/* Readers disagree on escapes in a location, but all take a bare path as it is. */
tw_status twi_location_of(const char *path, twi_path *location) {
    return twi_make_path(location, "%s%s", strpbrk(path, "#?%") ? "" : "file://", path);
}
