/* A table's components and columns. The catalog keeps them as one line of text,
 *
 *     Frozen() Unit(health:i32,colour:f32[3],followers:entity[])
 *
 * whose XXH3 hash also names the table. A sparse type has a table to itself, and its line starts
 * with a plus. Enums and character arrays are stored as text, so a table says what they mean. */
#ifndef TWI_STORE_LAYOUT_H
#define TWI_STORE_LAYOUT_H

#include "store/backend.h"

enum { TWI_TABLE_NAME = 32 };

typedef struct twi_table_layout {
    twi_table_schema schema;
    size_t type_count;
    const tw_type **types; /* with only names, kinds and forms, and TW_SPARSE */
    bool is_sparse;
    void *memory;
    size_t memory_size;
} twi_table_layout;

/* Steps from entity_id through the fields: the columns whose values come from a world. */
static inline size_t twi_next_data_column(size_t column) {
    return column == TWI_ENTITY_ID ? TWI_FIRST_FIELD : column + 1;
}

/* Appends the line, and a terminator that is not counted. */
tw_status twi_describe_types(const tw_type *const *types, size_t count, tw_bytes *line);

void twi_name_table(const char *line, const twi_table_layout *layout, char name[TWI_TABLE_NAME]);

/* Free the layout even if this fails. */
tw_status twi_parse_layout(const char *line, twi_table_layout *layout);
void twi_free_layout(twi_table_layout *layout);

#endif
