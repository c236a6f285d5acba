/* Reading the values of any producer's arrays, through Arrow's C data interface. That interface
 * gives no sizes for buffers, so a producer is trusted to keep its offsets inside them. */
#ifndef TWI_FORMAT_ARROW_READ_H
#define TWI_FORMAT_ARROW_READ_H

#include "base/common.h"
#include "tickwood/arrow.h"

/* How an array holds its values. */
typedef enum twi_arrow_layout {
    TWI_LAYOUT_OTHER, /* one that no field could take */
    TWI_LAYOUT_NULL,
    TWI_LAYOUT_BITS,
    TWI_LAYOUT_SIGNED,
    TWI_LAYOUT_UNSIGNED,
    TWI_LAYOUT_FLOAT,
    TWI_LAYOUT_DECIMAL,
    TWI_LAYOUT_TEXT,
    TWI_LAYOUT_TEXT_VIEW,
    TWI_LAYOUT_LIST,
    TWI_LAYOUT_LIST_VIEW,
    TWI_LAYOUT_FIXED_LIST
} twi_arrow_layout;

/* A schema's format, parsed. */
typedef struct twi_arrow_type {
    twi_arrow_layout layout;
    size_t width;      /* bytes in a number or an offset; items in a fixed list */
    int scale;         /* a decimal's digits after the point */
    size_t key_width;  /* bytes in an index into the dictionary; 0 if there is none */
    const char *other; /* for TWI_LAYOUT_OTHER, words such as "a date or a time" */
} twi_arrow_type;

twi_arrow_type twi_arrow_type_of(const struct ArrowSchema *schema);

/* The type of its items, if it is a list. */
twi_arrow_type twi_arrow_item_type_of(const struct ArrowSchema *schema);

/* The value of a key in a schema's metadata, without a terminator; or NULL. */
const char *twi_arrow_metadata(const struct ArrowSchema *schema, const char *key, size_t *size);

typedef enum twi_arrow_cell_kind {
    TWI_CELL_NULL,
    TWI_CELL_BOOL,   /* as the whole number 0 or 1 */
    TWI_CELL_WHOLE,  /* negative, magnitude */
    TWI_CELL_FLOAT,  /* number */
    TWI_CELL_DIGITS, /* digits, size: a decimal, as text that parse_number.h reads */
    TWI_CELL_TEXT,   /* text, size; not checked for being UTF-8 */
    TWI_CELL_LIST,   /* `size` rows of `items`, from `first` */
    TWI_CELL_OTHER   /* `text` says what it is, for a message */
} twi_arrow_cell_kind;

/* One value. Its pointers are good while the array is. */
typedef struct twi_arrow_cell {
    twi_arrow_cell_kind kind;
    bool negative;
    uint64_t magnitude;
    double number;
    const char *text;
    size_t size, first;
    const struct ArrowArray *items;
    char digits[96];
} twi_arrow_cell;

static inline void twi_arrow_signed_cell(int64_t number, twi_arrow_cell *cell) {
    cell->kind = TWI_CELL_WHOLE;
    cell->negative = number < 0;
    cell->magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

/* Rows are counted from the array's offset, here and below. */
void twi_arrow_read(const twi_arrow_type *type, const struct ArrowArray *array, size_t row,
                    twi_arrow_cell *cell);

/* The values, if there are no nulls and they lie just as items of that kind do; or else NULL. */
const uint8_t *twi_arrow_plain_values(const twi_arrow_type *type, const struct ArrowArray *array,
                                      tw_kind kind);

static inline bool twi_arrow_has_nulls(const struct ArrowArray *array) {
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0];
}

static inline bool twi_arrow_bit(const void *bits, size_t place) {
    return ((const uint8_t *)bits)[place / 8] >> place % 8 & 1;
}

static inline bool twi_arrow_is_null(const struct ArrowArray *array, size_t row) {
    return twi_arrow_has_nulls(array) &&
           !twi_arrow_bit(array->buffers[0], (size_t)array->offset + row);
}

#endif
