/* One column's values on their way between structs, the journal and a back end. */
#ifndef TWI_STORE_CELLS_H
#define TWI_STORE_CELLS_H

#include "store/backend.h"

/* What a twi_values points into. All zero is empty. */
typedef struct twi_cells {
    size_t rows;
    tw_bytes items;
    tw_bytes offsets;
} twi_cells;

static inline bool twi_is_variable(const twi_table_column *column) {
    return column->kind == TW_TEXT || column->form == TW_LIST;
}

static inline size_t twi_item_size(const twi_table_column *column) {
    return column->kind == TW_TEXT ? 1 : tw_kind_size(column->kind);
}

/* Of a column that is not variable. */
static inline size_t twi_cell_size(const twi_table_column *column) {
    return twi_item_size(column) * (column->form == TW_ARRAY ? column->length : 1);
}

void twi_clear_cells(twi_cells *cells);
void twi_free_cells(twi_cells *cells);
twi_values twi_view_cells(const twi_cells *cells);
bool twi_same_cells(const twi_cells *a, const twi_cells *b);

/* Whether what a back end decoded is as many cells as it should be. */
bool twi_cells_are_whole(const twi_cells *cells, const twi_table_column *column);

/* Appends one cell of `count` items, so many times. */
tw_status twi_repeat_cell(twi_cells *cells, const twi_table_column *column, const void *items,
                          size_t count, size_t times);

/* Appends a field of `count` structs; and the reverse, from row `first` on, for which new text and
 * lists are made in `world`. */
tw_status twi_gather_cells(twi_cells *cells, const twi_table_column *column, const tw_type *type,
                           const tw_field *field, const void *values, size_t count);
tw_status twi_scatter_cells(const twi_cells *cells, const twi_table_column *column, size_t first,
                            size_t count, const tw_world *world, const tw_type *type,
                            const tw_field *field, void *values);

/* The journal's form: the items, each text or list after its length. Taking appends. */
void twi_put_cells(twi_writer *writer, const twi_table_column *column, const twi_cells *cells);
tw_status twi_take_cells(twi_reader *reader, const twi_table_column *column, size_t rows,
                         twi_cells *cells);

#endif
