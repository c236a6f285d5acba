/* Imports a table, an entity per row: a CSV file, a Parquet file or an Arrow stream. docs/import.md
 * gives the rules, which are the same for all three.
 *
 *     tw_import_create(snapshot, &options, &import);
 *     tw_import_feed(import, piece, size);    as the pieces arrive; or tw_import_feed_arrow, once
 *     tw_import_finish(import);               a dry run stops here
 *     tw_import_apply(import, world);
 *
 * Only the last call touches the world, which may go on running until then. The rows wait in memory
 * from the world's allocator. An error names the row and the column; after one, every call but
 * tw_import_destroy fails. An interrupt (see interrupt.h) stops an import, which then adds nothing.
 * An import belongs to one thread at a time. */
#ifndef TICKWOOD_IMPORT_H
#define TICKWOOD_IMPORT_H

#include "world.h"

TW_BEGIN_C

#define TW_MAX_IMPORT_SIZE (UINT64_C(4) << 30)
enum { TW_MAX_IMPORT_CELL = 16 << 20 };

typedef struct tw_import tw_import;
struct ArrowArrayStream; /* see arrow.h */

/* Zero means the default throughout. The strings are copied. */
typedef struct tw_import_options {
    const char *const *map; /* each is "HEADER=COLUMN"; "column3" stands for the third header */
    size_t map_count;
    const char *const *ignore; /* headers */
    size_t ignore_count;
    const char *const *with; /* components that every row gets, beside those that have columns */
    size_t with_count;
    bool dry_run;      /* check every row and keep none */
    char decimal;      /* '.' or ',', for a file that does not show which it uses */
    uint64_t max_size; /* bytes in the file; TW_MAX_IMPORT_SIZE */
    size_t max_cell;   /* bytes in a cell; TW_MAX_IMPORT_CELL */

    /* The rest are for CSV files. */
    const char *encoding; /* as iconv names it; by default UTF-8, UTF-16, UTF-32 or Windows-1252 */
    uint32_t header_row;  /* from 1; by default, the row that names the most columns */
    char delimiter;       /* by default , ; | or a tab; a space stands for any run of them */
    bool no_header;       /* the table starts with data, at `header_row` if that is set */
    bool keep_last_row;   /* though it starts with a word such as Total */

    /* With a network, the table is an edge list and each row makes a link: see docs/networks.md. */
    bool add_nodes;      /* a key that no entity has makes one, with the components of `with` */
    const char *network; /* one that the world's model declares */
    const char *key;     /* the field by which rows name entities, such as "person.id" */
} tw_import_options;

/* Takes the types from `world`, a live one or a snapshot, and does not keep the pointer. `options`
 * may be NULL. */
TW_API tw_status tw_import_create(const tw_world *world, const tw_import_options *options,
                                  tw_import **import);

/* Clears the pointer. A NULL import is ignored. */
TW_API void tw_import_destroy(tw_import **import);

/* The file's next bytes, which are copied. Its first bytes tell Parquet from CSV, and where the
 * pieces are cut makes no difference. A Parquet file is held whole, and read by tw_import_finish.
 */
TW_API tw_status tw_import_feed(tw_import *import, const void *bytes, size_t size);

/* Reads a whole stream of record batches, in place of a file. It releases the stream whether or not
 * it succeeds, and keeps no pointer into it. An error of the producer's is passed on. */
TW_API tw_status tw_import_feed_arrow(tw_import *import, struct ArrowArrayStream *stream);

/* Ends the file, and checks what was left of it. */
TW_API tw_status tw_import_finish(tw_import *import);

/* How many entities the rows so far will make; for an edge list, how many links at most. */
TW_API size_t tw_import_rows(const tw_import *import);

/* Spawns the rows of a finished import in order, all or none, and only once. */
TW_API tw_status tw_import_apply(tw_import *import, tw_world *world);

/* The same, and writes their handles to `entities`, which has room for tw_import_rows or is NULL.
 */
TW_API tw_status tw_import_spawn(tw_import *import, tw_world *world, tw_entity *entities);

/* Appends a finished import's report as JSON, with an uncounted terminator:
 *
 *     {"rows": 5, "dry_run": false, "components": ["Position"], "columns": {"X": "position__x"},
 *      "ignored": ["note"], "blank_cells": 1, "blanks": {"position__x": 1}, "skipped_rows": 0,
 *      "header_row": 1, "encoding": "UTF-8", "delimiter": ",", "decimal": ".",
 *      "cleared_references": 0, "first_entity": 1, "last_entity": 5, "format": "csv",
 *      "passed_over": [], "notes": ["1 blank cell took the default: position__x=1", "Ignored:
 * note"]}
 *
 * `passed_over` lists the columns of an index that names no field. `notes` has a sentence for each
 * thing that was left out or assumed. References and entities are 0 until it is applied. */
TW_API tw_status tw_import_report(const tw_import *import, tw_bytes *json);

TW_END_C
#endif
