/* A report's columns, each with the values of the batch at hand laid out as Arrow has them. */
#ifndef TWI_TABLE_EXPORT_COLUMNS_H
#define TWI_TABLE_EXPORT_COLUMNS_H

#include "base/memory.h"
#include "format/names.h"

enum { TWI_REPORT_TICK, TWI_REPORT_ENTITY, TWI_REPORT_FIRST_FIELD }; /* the first columns */

typedef struct twi_report_column {
    char name[TWI_COLUMN_NAME];
    char component[TW_MAX_NAME + 1];
    char field[TW_MAX_NAME + 1]; /* empty for a tag and the first two, which are never null */
    tw_kind kind;
    tw_form form;
    uint32_t length;
    uint64_t initial; /* of an array: the item that fills up its older, shorter form */

    tw_bytes items; /* packed; the bytes of text. A null of fixed size takes its place, as zeros */
    tw_bytes offsets; /* for text and lists: a u32 per row and one more, counting items */
    tw_bytes present; /* if it can be null: a byte per row */
    size_t nulls;
} twi_report_column;

typedef TWI_ARRAY(twi_report_column) twi_report_columns;

static inline bool twi_report_is_nullable(const twi_report_column *column) {
    return column->field[0] != '\0';
}

static inline bool twi_report_is_tag(const twi_report_column *column) {
    return column->kind == TW_BOOL && !twi_report_is_nullable(column);
}

static inline bool twi_report_has_offsets(const twi_report_column *column) {
    return column->kind == TW_TEXT || column->form == TW_LIST;
}

static inline const uint32_t *twi_report_offsets(const twi_report_column *column) {
    return (const void *)column->offsets.data;
}

/* Bytes in a row, not counting the items of text and lists. */
size_t twi_report_width(const twi_report_column *column);

/* Adds `tick` and `entity_id`. */
tw_status twi_report_start_columns(twi_report_columns *columns);
void twi_report_free_columns(twi_report_columns *columns);

/* Adds the columns of a type in their sorted place. One that is there takes this, later, form. */
tw_status twi_report_learn_type(twi_report_columns *columns, const tw_type *type);

/* Appends the columns of a component, or one column, by name. */
tw_status twi_report_choose(twi_report_columns *columns, const tw_world *world, const char *name);

/* Empties a column for the next batch. */
tw_status twi_report_clear(twi_report_column *column);

/* Append rows: the same value; nulls; or one field of `count` values of a type. */
tw_status twi_report_put_copies(twi_report_column *column, const void *item, size_t count);
tw_status twi_report_put_nulls(twi_report_column *column, size_t count);
tw_status twi_report_put_field(twi_report_column *column, const tw_type *type,
                               const tw_field *field, const void *values, size_t count);

#endif
