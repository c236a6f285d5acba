/* The state of an import: a table that is being read beside the running world.
 *
 * A table is a CSV file (csv_file.c) or an Arrow stream (arrow_table.c), which is also how Parquet
 * and dataframes arrive. Either reader gives its column names to columns.c, which decides what each
 * means, and puts its rows into the arrays of batches.c. At the end spawn.c makes entities of them,
 * and report.c says what was done and assumed. So the rules are the same for every format. */
#ifndef TWI_TABLE_IMPORT_IMPORTER_H
#define TWI_TABLE_IMPORT_IMPORTER_H

#include "base/error.h"
#include "format/names.h"
#include "format/values.h"
#include "table/import/cells.h"
#include "table/import/columns.h"
#include "table/import/csv_file.h"
#include "table/import/edges.h"
#include "tickwood/tickwood.h"

/* A component that rows may get, and where its values lie in a batch. */
typedef struct twi_part {
    const tw_type *type;
    bool always; /* whatever its cells hold */
    size_t offset;
    size_t absences; /* rows of an export that lack it */
} twi_part;

/* One allocation: an array per part, then each row's source id (in an edge list, its number), then
 * for each row a bool per part that says whether the row has it. */
typedef struct twi_import_batch {
    uint8_t *memory;
    size_t count;
} twi_import_batch;

typedef enum twi_import_format {
    TWI_FORMAT_UNKNOWN,
    TWI_FROM_CSV,
    TWI_FROM_PARQUET,
    TWI_FROM_ARROW
} twi_import_format;

typedef enum twi_import_stage {
    TWI_READING,
    TWI_FINISHED,
    TWI_APPLIED,
    TWI_BROKEN
} twi_import_stage;

struct tw_import {
    tw_world *world; /* a fork, for its types and to own the text and lists that are read */
    const tw_allocator *allocator;
    tw_import_options options; /* without its arrays and strings */
    twi_import_stage stage;
    twi_import_format format;
    const char *csv_option; /* one that was given, and that only a CSV file can use */

    uint64_t size; /* bytes fed so far */
    tw_bytes held; /* the first few of them, until they show the format; or all of Parquet's */
    twi_csv_file file;
    twi_decimal_mark decimal;
    tw_bytes scratch; /* the cell at hand, if it had to be changed */

    tw_bytes strings;
    twi_map names; /* of the world's columns and the choices; see columns.c */
    TWI_ARRAY(twi_choice) choices;
    TWI_ARRAY(twi_import_column) columns;
    bool has_mapped_ids; /* an option makes another column its entity_id */

    twi_edge_list edges;

    bool is_export; /* it has the engine's entity_id column */
    bool has_ids;   /* and that is not ignored */
    int64_t source_tick;
    bool keeps_blanks;     /* for overwrite.c */
    bool has_keywords;     /* see TWI_WORDING */
    size_t unknown_header; /* in `strings`, plus 1, if a header that names no column ended it */

    TWI_ARRAY(twi_part) parts;
    TWI_ARRAY(twi_import_batch) batches;
    size_t batch_rows, batch_size, batch_align, ids_offset, presence_offset;

    size_t row;  /* the one at hand, from 1; in a CSV file, as a spreadsheet counts */
    size_t rows; /* in the batches */
    size_t inactive_rows, cleared_references, kept_references;
    bool has_unread_index; /* pandas' metadata could not be parsed */
    tw_entity first_entity, last_entity;
};

/* A dry run only checks its cells, unless it has an edge list's keys to look up at the end. */
static inline bool twi_keeps_rows(const tw_import *import) {
    return !import->options.dry_run || import->edges.network;
}

/* Advice names an option as the user would write it: as a flag, or as a keyword argument. */
#define TWI_WORDING(import, flags, keywords) ((import)->has_keywords ? (keywords) : (flags))

static inline const char *twi_import_string(const tw_import *import, size_t place) {
    return (const char *)import->strings.data + place;
}

#endif
