/* What each column of an imported table means. Its name is matched with the world's fields and
 * tags, with the options --map and --ignore, and with the columns that our own exports add. */
#ifndef TWI_TABLE_IMPORT_COLUMNS_H
#define TWI_TABLE_IMPORT_COLUMNS_H

#include "base/bytes.h"
#include "base/map.h"
#include "tickwood/import.h"

typedef enum twi_role {
    TWI_IGNORED,
    TWI_NUMBER, /* a scalar field that is not text */
    TWI_STRING, /* text, a character array or an enum */
    TWI_ITEMS,  /* an array or a list */
    TWI_TAG,
    TWI_UNNAMED,   /* must be blank */
    TWI_ROW_NAMES, /* a dataframe's index, which is passed over */
    TWI_SOURCE_ID,
    TWI_SOURCE_TICK,
    TWI_SOURCE_ACTIVE
} twi_role;

typedef struct twi_import_column {
    twi_role role;
    size_t header;    /* where it starts in `strings` */
    uint64_t key;     /* the same for headers that are spelt nearly alike */
    bool is_index;    /* the table says so; it is passed over unless it names a field */
    bool is_numbered; /* an option calls it "column3" or the like */
    bool has_values;  /* for TWI_ROW_NAMES */
    size_t part;
    const tw_field *field;
    size_t blanks;
    TWI_ARRAY(size_t) blank_rows; /* in order, if the import keeps them */
    /* For a number that every row has, where it lies in a batch; otherwise `stride` is 0. */
    size_t offset, stride;
} twi_import_column;

static inline bool twi_is_imported(const twi_import_column *column) {
    return column->role >= TWI_NUMBER && column->role <= TWI_TAG;
}

static inline bool twi_holds_references(const twi_import_column *column) {
    return column->field && column->field->kind == TW_ENTITY;
}

/* A --map or an --ignore, as places in `strings`. */
typedef struct twi_choice {
    size_t header;
    size_t column; /* 0 to ignore it */
    uint64_t key;
    bool used;
} twi_choice;

/* ---- Before the table is read ---- */

/* Takes `map` and `ignore`, and indexes the names that a header may have. */
tw_status twi_prepare_names(tw_import *import, const tw_import_options *options);

/* Lets a column's full name mean a type that is a resource too, unless it is the model's own. */
tw_status twi_index_resources(tw_import *import);

typedef enum twi_name_match {
    TWI_NO_MATCH,
    TWI_MATCH_INSIDE, /* once a leading # or square brackets are taken off */
    TWI_MATCH
} twi_name_match;

/* Whether the world, or an option, has a use for a column with this header. */
twi_name_match twi_match_name(const tw_import *import, const char *text, size_t size);

/* ---- The header ---- */

tw_status twi_add_column(tw_import *import, const char *header, size_t size, bool is_index);

/* Gives every column its role, and lays out the batches. If it fails for a header that names
 * nothing, `unknown` is that column's place; otherwise it is SIZE_MAX. */
tw_status twi_assign_roles(tw_import *import, size_t *unknown);

/* What options and reports call a column: its header, or else "column3" or the like. */
enum { TWI_COLUMN_LABEL = 32 };
const char *twi_column_label(const tw_import *import, const twi_import_column *column,
                             char label[TWI_COLUMN_LABEL]);

/* Whether the header has been read, even if it was then refused. */
bool twi_has_columns(const tw_import *import);

/* Writes the member "columns": what each is called in options, and what it would become. The import
 * is good for nothing else afterwards. */
void twi_put_import_columns(twi_writer *out, tw_import *import);

/* ---- Cells ---- */

/* The field of an edge list's network that an attribute is for; NULL if it is to be ignored. */
tw_status twi_find_attribute(tw_import *import, const char *name, size_t size,
                             const tw_field **field);

/* Puts the row at hand and that column before a failure's message. */
tw_status twi_at_cell(const tw_import *import, size_t index, tw_status status);

/* Refuses a value in a TWI_UNNAMED column. */
tw_status twi_fail_unnamed(const tw_import *import, const twi_import_column *column);

/* In a table with references no row may have the id 0, which nothing could point at. */
tw_status twi_check_source_id(const tw_import *import, tw_entity id);

/* An export's rows must all be of the tick that the first has. */
tw_status twi_check_source_tick(tw_import *import, int64_t tick, bool is_first);

#endif
