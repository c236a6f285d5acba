/* A version of a table is the list of data files that other tools see, and the metadata that tells
 * them so. Each version changes the one before by a single operation. Sealed files never change,
 * and their names and numbers are never used again. */
#ifndef TWI_STORE_VERSION_H
#define TWI_STORE_VERSION_H

#include "store/files/files.h"

enum {
    TWI_KEPT_MILLISECONDS = 60 * 60 * 1000, /* a version is kept so long after the next is made */
    TWI_MOST_CHANGES = 1000                 /* of the kept versions, that metadata tells of */
};

/* The numbers are stored, so only ever append. */
typedef enum twi_table_operation {
    TWI_RESTATE,  /* release 0.1's only one: it has no parent, and adds every file anew */
    TWI_APPEND,   /* adds files of new rows */
    TWI_REPLACE,  /* leaves the rows as they were, perhaps in other files */
    TWI_DELETE,   /* removes files */
    TWI_OVERWRITE /* removes files, and adds others with other rows */
} twi_table_operation;

typedef struct twi_table_change {
    uint64_t number; /* of the version that it made: one more than its parent's */
    int64_t milliseconds;
    twi_table_operation operation;
} twi_table_change;

typedef struct twi_data_file {
    char name[64];   /* within the table's data/ folder */
    uint64_t number; /* from 0, rising within the table */
    uint64_t size;
    uint64_t rows;
    int64_t first_tick;
    int64_t last_tick;
    uint64_t added;          /* the first version with it */
    uint64_t removed;        /* the first version without it, or 0 */
    twi_reader column_sizes; /* a varint for each column; empty if release 0.1 wrote the file */
} twi_data_file;

static inline bool twi_is_in_version(const twi_data_file *file, uint64_t number) {
    return file->added <= number && (file->removed == 0 || number < file->removed);
}

typedef struct twi_version {
    const char *location; /* of the table, such as "file:///x/table" or "s3://bucket/table" */
    const char *uuid;     /* the table's own, for ever */
    const struct twi_table_schema *schema;
    uint64_t number;                 /* from 1 */
    uint64_t published;              /* the version that is at the location already, or 0 */
    const twi_table_change *changes; /* oldest first; the last made this version */
    size_t change_count;
    const twi_data_file *files; /* of any of those versions, by number; there may be none */
    size_t file_count;
} twi_version;

/* A version's files are written in this order. */
typedef enum twi_metadata_role {
    TWI_PART,   /* it means nothing until the commit names it */
    TWI_COMMIT, /* it makes the version, so it must not take the place of another's; there is one */
    TWI_HINT    /* it says which version is the newest, and replaces the last hint; at most one */
} twi_metadata_role;

enum { TWI_METADATA_NAME = 64 };

typedef struct twi_metadata_file {
    char name[TWI_METADATA_NAME]; /* within the table's folder; all are in the same subfolder */
    twi_metadata_role role;
    tw_bytes bytes;
} twi_metadata_file;

/* All zero is empty. */
typedef TWI_ARRAY(twi_metadata_file) twi_metadata;

/* Appends an empty file, which stays where it is until the next. NULL without memory. */
twi_metadata_file *twi_add_metadata(twi_metadata *metadata, twi_metadata_role role,
                                    const char *format, ...) TW_PRINTF(3, 4);
void twi_free_metadata(twi_metadata *metadata);

typedef TWI_ARRAY(uint64_t) twi_version_numbers;

/* What a catalog for other tools says of a table. */
typedef struct twi_table_listing {
    const char *name_space;
    const char *name;
    twi_path commit; /* the location of its newest version's TWI_COMMIT; empty to take it off */
} twi_table_listing;

/* The location of a local path. */
tw_status twi_location_of(const char *path, twi_path *location);

#endif
