/* A file's schema, as the tree that Arrow gives it.
 *
 * Parquet stores only the leaves. To say where each value belongs, it gives it two levels. Its
 * depth, or definition level, counts the optional and repeated fields above it that are there. Its
 * repeat, or repetition level, says which list it continues: 0 starts a row. */
#ifndef TWI_FORMAT_PARQUET_SCHEMA_H
#define TWI_FORMAT_PARQUET_SCHEMA_H

#include "format/parquet/format.h"
#include "format/parquet/thrift.h"

enum { TWI_PARQUET_MOST_COLUMNS = 16384, TWI_PARQUET_MOST_NESTING = 32 };

/* What a node's values become. The first two have children. */
typedef enum twi_parquet_shape {
    TWI_PARQUET_AS_STRUCT,
    TWI_PARQUET_AS_LIST,
    TWI_PARQUET_AS_STORED,
    TWI_PARQUET_AS_BITS,
    TWI_PARQUET_AS_TEXT,     /* or binary: offsets and bytes */
    TWI_PARQUET_AS_SIGNED,   /* narrowed from 32 bits */
    TWI_PARQUET_AS_UNSIGNED, /* likewise */
    TWI_PARQUET_AS_DECIMAL,
    TWI_PARQUET_AS_NANOSECONDS, /* from INT96's day and time of day */
    TWI_PARQUET_AS_NULLS
} twi_parquet_shape;

/* Some of the file's bytes. */
typedef struct twi_parquet_slice {
    const uint8_t *at;
    size_t size;
} twi_parquet_slice;

static inline bool twi_parquet_slice_is(twi_parquet_slice slice, const char *text) {
    return slice.at && slice.size == strlen(text) && memcmp(slice.at, text, slice.size) == 0;
}

typedef struct twi_parquet_node {
    twi_parquet_slice name;
    twi_parquet_slice extension[2]; /* the name and details of its Arrow extension type, if any */
    char format[32];                /* Arrow's */
    twi_parquet_shape shape;
    size_t child_count;
    size_t size; /* in nodes, with all that are below it; they follow it */
    size_t leaf; /* its own place among the leaves, or that of the first below it */

    /* A value starts a place in this node's array if it has at most this repeat and at least this
     * depth. From `depth` on, that place is not null. */
    uint8_t repeat, place_depth, depth;

    twi_parquet_type type;
    size_t stored_width; /* of a decoded value; a byte array is a twi_parquet_slice */
    size_t width;        /* of a place in Arrow's array; a bit counts as a byte */
} twi_parquet_node;

typedef struct twi_parquet_schema {
    TWI_ARRAY(twi_parquet_node) nodes; /* the root first */
    size_t leaf_count;
} twi_parquet_schema;

static inline bool twi_parquet_is_leaf(const twi_parquet_node *node) {
    return node->shape > TWI_PARQUET_AS_LIST;
}

/* The bytes that one value or null takes in a batch, with its levels and the places above it, but
 * without a byte array's own. */
static inline size_t twi_parquet_value_cost(const twi_parquet_node *leaf) {
    size_t stored = leaf->type == TWI_PARQUET_BYTES ? sizeof(uint32_t) : leaf->stored_width;
    return twi_max(leaf->width, stored) + leaf->depth + leaf->repeat * sizeof(uint32_t);
}

/* Consumes the footer's list of elements. `schema` starts all zero; free its nodes in any case. */
tw_status twi_parquet_take_schema(twi_thrift_field *field, twi_parquet_schema *schema);

#endif
