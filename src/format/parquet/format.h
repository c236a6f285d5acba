/* Numbers that Parquet's specification fixes, and how each kind of field maps to its types. */
#ifndef TWI_FORMAT_PARQUET_FORMAT_H
#define TWI_FORMAT_PARQUET_FORMAT_H

#include "format/parquet/parquet.h"

typedef enum twi_parquet_type {
    TWI_PARQUET_BOOLEAN = 0,
    TWI_PARQUET_INT32 = 1,
    TWI_PARQUET_INT64 = 2,
    TWI_PARQUET_INT96 = 3,
    TWI_PARQUET_FLOAT = 4,
    TWI_PARQUET_DOUBLE = 5,
    TWI_PARQUET_BYTES = 6,
    TWI_PARQUET_FIXED = 7 /* ours are decimal(20, 0): big-endian, with room for a sign */
} twi_parquet_type;

enum { TWI_PARQUET_DECIMAL_DIGITS = 20, TWI_PARQUET_DECIMAL_SIZE = 9 };
enum { TWI_PARQUET_REQUIRED, TWI_PARQUET_OPTIONAL, TWI_PARQUET_REPEATED };
enum { TWI_PARQUET_DATA_PAGE = 0, TWI_PARQUET_DICTIONARY_PAGE = 2, TWI_PARQUET_DATA_PAGE_V2 = 3 };
enum { TWI_PARQUET_UNCOMPRESSED, TWI_PARQUET_SNAPPY, TWI_PARQUET_GZIP, TWI_PARQUET_ZSTD = 6 };

/* Encodings. */
enum {
    TWI_PARQUET_PLAIN = 0,
    TWI_PARQUET_OLD_DICTIONARY = 2,
    TWI_PARQUET_RLE = 3,
    TWI_PARQUET_DELTAS = 5,
    TWI_PARQUET_DELTA_LENGTHS = 6,
    TWI_PARQUET_DELTA_PREFIXES = 7,
    TWI_PARQUET_RLE_DICTIONARY = 8,
    TWI_PARQUET_SPLIT = 9
};

/* Logical types, which say what stored values mean. */
enum {
    TWI_LOGICAL_STRING = 1,
    TWI_LOGICAL_MAP = 2,
    TWI_LOGICAL_LIST = 3,
    TWI_LOGICAL_ENUM = 4,
    TWI_LOGICAL_DECIMAL = 5,
    TWI_LOGICAL_DATE = 6,
    TWI_LOGICAL_TIME = 7,
    TWI_LOGICAL_TIMESTAMP = 8,
    TWI_LOGICAL_INTEGER = 10,
    TWI_LOGICAL_NULL = 11,
    TWI_LOGICAL_JSON = 12,
    TWI_LOGICAL_FLOAT16 = 15
};

static inline twi_parquet_type twi_parquet_type_of(const twi_parquet_column *column) {
    switch (column->kind) {
    case TW_BOOL:
        return TWI_PARQUET_BOOLEAN;
    case TW_U32:
        return column->id ? TWI_PARQUET_INT64 : TWI_PARQUET_INT32;
    case TW_U64:
        return column->id ? TWI_PARQUET_FIXED : TWI_PARQUET_INT64;
    case TW_I64:
    case TW_ENTITY:
        return TWI_PARQUET_INT64;
    case TW_F32:
        return TWI_PARQUET_FLOAT;
    case TW_F64:
        return TWI_PARQUET_DOUBLE;
    case TW_TEXT:
        return TWI_PARQUET_BYTES;
    default:
        return TWI_PARQUET_INT32;
    }
}

/* Bytes in a plain number; 0 for bools and text. */
static inline size_t twi_parquet_width(twi_parquet_type type) {
    switch (type) {
    case TWI_PARQUET_INT32:
    case TWI_PARQUET_FLOAT:
        return 4;
    case TWI_PARQUET_INT64:
    case TWI_PARQUET_DOUBLE:
        return 8;
    case TWI_PARQUET_FIXED:
        return TWI_PARQUET_DECIMAL_SIZE;
    default:
        return 0;
    }
}

#endif
