/* The state of an import. Bytes pass through import.c, which decodes them; header.c, once; rows.c
 * and cells.c, which fill batches of component values; and spawn.c, at the end. */
#ifndef TWI_TABLE_IMPORT_IMPORTER_H
#define TWI_TABLE_IMPORT_IMPORTER_H

#include "base/error.h"
#include "format/csv_read.h"
#include "format/encoding.h"
#include "format/json_write.h"
#include "format/names.h"
#include "format/values.h"
#include "tickwood/import.h"
#include "tickwood/tickwood.h"

typedef enum twi_role {
    TWI_IGNORED,
    TWI_NUMBER, /* a scalar field that is not text */
    TWI_STRING,
    TWI_ITEMS, /* an array or a list */
    TWI_TAG,
    TWI_UNNAMED, /* must be blank, or number the rows */
    TWI_SOURCE_ID,
    TWI_SOURCE_TICK,
    TWI_SOURCE_ACTIVE
} twi_role;

typedef struct twi_import_column {
    twi_role role;
    size_t header; /* where it starts in `strings` */
    size_t part;
    const tw_field *field;
    size_t blanks;
    /* For a number that every row has, where it lies in a batch; otherwise `stride` is 0. */
    size_t offset, stride;
} twi_import_column;

/* A component that rows may get, and where its values lie in a batch. */
typedef struct twi_part {
    const tw_type *type;
    bool always; /* whatever its cells hold */
    size_t offset;
} twi_part;

/* One allocation: an array per part, then each row's source id, then for each row a bool per part
 * that says whether the row has it. */
typedef struct twi_import_batch {
    uint8_t *memory;
    size_t count;
} twi_import_batch;

/* A --map or an --ignore, as places in `strings`. */
typedef struct twi_choice {
    size_t header;
    size_t column; /* 0 to ignore it */
    bool used;
} twi_choice;

typedef enum twi_import_stage {
    TWI_SAMPLING,
    TWI_READING,
    TWI_FINISHED,
    TWI_APPLIED,
    TWI_BROKEN
} twi_import_stage;

struct tw_import {
    tw_world *world; /* a fork, for its types and to own the text and lists that are read */
    const tw_allocator *allocator;
    tw_import_options options; /* without its arrays */
    twi_import_stage stage;
    tw_bytes strings;
    TWI_ARRAY(twi_choice) choices;

    uint64_t size;    /* bytes fed so far */
    tw_bytes text;    /* decoded, and not yet read */
    size_t next_try;  /* the size of `text` at which to look for rows again */
    tw_bytes scratch; /* the cell at hand, if it had to be changed */
    twi_text_decoder decoder;
    twi_csv csv;
    int point;      /* the decimal mark, or TWI_NO_POINT while the file has not shown it */
    bool is_sure;   /* of the point, which a comma-separated file only suggests */
    bool is_export; /* it has the engine's entity_id column */
    bool has_ids;   /* and that is not ignored */
    bool has_crlf;
    twi_csv_cell last_label; /* the first cell of the latest row that was taken, while it lasts */
    size_t last_row;
    bool ends_in_totals;

    TWI_ARRAY(twi_import_column) columns;
    TWI_ARRAY(twi_part) parts;
    TWI_ARRAY(twi_import_batch) batches;
    size_t batch_rows, batch_size, batch_align, ids_offset, presence_offset;

    size_t row; /* in the file, from 1, as a spreadsheet counts */
    size_t header_row, rows, skipped_rows, cleared_references;
    int64_t source_tick;
    tw_entity first_entity, last_entity;
};

static inline const char *twi_import_string(const tw_import *import, size_t place) {
    return (const char *)import->strings.data + place;
}

static inline tw_entity *twi_batch_ids(const tw_import *import, const twi_import_batch *batch) {
    return (tw_entity *)(void *)(batch->memory + import->ids_offset);
}

static inline bool *twi_batch_presence(const tw_import *import, const twi_import_batch *batch,
                                       size_t row) {
    return (bool *)batch->memory + import->presence_offset + row * import->parts.count;
}

static inline void *twi_batch_value(const twi_import_batch *batch, const twi_part *part,
                                    size_t row) {
    return batch->memory + part->offset + row * part->type->size;
}

/* ---- import.c ---- */

tw_status twi_import_keep(tw_import *import, const char *text, size_t size, size_t *place);
tw_status twi_import_part(tw_import *import, const tw_type *type, size_t *index);

/* ---- header.c ---- */

/* Finds the delimiter and the header in the start of the file, and leaves `csv` after them. */
tw_status twi_import_header(tw_import *import);

/* ---- rows.c ---- */

/* Lays out the batches, and looks ahead for the decimal mark. */
void twi_import_prepare(tw_import *import);

/* Reads all the whole rows in `csv`. */
tw_status twi_import_rows(tw_import *import);
tw_status twi_fail_split(const tw_import *import, twi_split outcome);
tw_status twi_at_cell(const tw_import *import, size_t index, tw_status status);

/* ---- cells.c ---- */

/* Makes `cell` plain UTF-8, in `scratch` if it has to change. */
tw_status twi_clean_cell(tw_import *import, twi_csv_cell *cell);

/* Also removes no-break spaces and the like from both ends. */
void twi_trim_cell(twi_csv_cell *cell);

/* The decimal mark that a number proves, or TWI_NO_POINT. */
int twi_shown_point(const twi_csv_cell *cell);

/* Reads a number or a boolean in any of the ways that people write one. */
tw_status twi_cell_number(tw_import *import, twi_csv_cell cell, tw_kind kind, void *item,
                          bool *is_blank);

tw_status twi_cell_string(tw_import *import, twi_csv_cell cell, tw_text *text);
tw_status twi_cell_items(tw_import *import, twi_csv_cell cell, const tw_field *field, void *value);

#endif
