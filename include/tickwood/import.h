/* Imports a CSV file, an entity per row; docs/import.md lists the forms that it reads.
 *
 *     tw_import_create(snapshot, &options, &import);
 *     tw_import_feed(import, piece, size);    as the pieces arrive
 *     tw_import_finish(import);               a dry run stops here
 *     tw_import_apply(import, world);
 *
 * Only the last call touches the world, which may go on running until then. The rows wait in memory
 * from the world's allocator. An error names the row and the column; after one, every call but
 * tw_import_destroy fails. An import belongs to one thread at a time. */
#ifndef TICKWOOD_IMPORT_H
#define TICKWOOD_IMPORT_H

#include "world.h"

TW_BEGIN_C

#define TW_MAX_IMPORT_SIZE (UINT64_C(4) << 30)
enum { TW_MAX_IMPORT_CELL = 16 << 20 };

typedef struct tw_import tw_import;

/* Zero means the default throughout. The strings are copied. */
typedef struct tw_import_options {
    const char *const *map; /* each is "HEADER=COLUMN" */
    size_t map_count;
    const char *const *ignore; /* headers */
    size_t ignore_count;
    const char *const *with; /* components that every row gets, beside those that have columns */
    size_t with_count;
    bool dry_run;      /* check every row and keep none */
    char decimal;      /* '.' or ',', for a file that does not show which it uses */
    uint64_t max_size; /* bytes in the file; TW_MAX_IMPORT_SIZE */
    size_t max_cell;   /* bytes in a cell; TW_MAX_IMPORT_CELL */
    /* One of iconv's names, such as "CP1251". By default, UTF-8, UTF-16, UTF-32 or Windows-1252. */
    const char *encoding;
    uint64_t reserved[3];
} tw_import_options;

/* Takes the types from `world`, a live one or a snapshot, and does not keep the pointer. `options`
 * may be NULL. */
TW_API tw_status tw_import_create(const tw_world *world, const tw_import_options *options,
                                  tw_import **import);

/* Clears the pointer. A NULL import is ignored. */
TW_API void tw_import_destroy(tw_import **import);

/* The file's next bytes. Where the pieces are cut makes no difference. */
TW_API tw_status tw_import_feed(tw_import *import, const void *bytes, size_t size);

/* Ends the file, and checks what was left of it. */
TW_API tw_status tw_import_finish(tw_import *import);

/* How many entities the rows so far will make. */
TW_API size_t tw_import_rows(const tw_import *import);

/* Spawns the rows of a finished import in order, all or none, and only once. */
TW_API tw_status tw_import_apply(tw_import *import, tw_world *world);

/* Appends a finished import's report as JSON, with an uncounted terminator:
 *
 *     {"rows": 5, "dry_run": false, "components": ["Position"], "columns": {"X": "position__x"},
 *      "ignored": ["note"], "blank_cells": 1, "blanks": {"position__x": 1}, "skipped_rows": 0,
 *      "header_row": 1, "encoding": "UTF-8", "delimiter": ",", "decimal": ".",
 *      "cleared_references": 0, "first_entity": 1, "last_entity": 5}
 *
 * The last three are 0 until it is applied. */
TW_API tw_status tw_import_report(const tw_import *import, tw_bytes *json);

TW_END_C
#endif
