/* Thrift's compact protocol, in which Parquet's page headers and footer are written. */
#ifndef TWI_FORMAT_PARQUET_THRIFT_H
#define TWI_FORMAT_PARQUET_THRIFT_H

#include "base/bytes.h"

typedef enum twi_thrift_type {
    TWI_THRIFT_TRUE = 1,
    TWI_THRIFT_FALSE = 2,
    TWI_THRIFT_I8 = 3,
    TWI_THRIFT_I32 = 5,
    TWI_THRIFT_I64 = 6,
    TWI_THRIFT_BYTES = 8,
    TWI_THRIFT_LIST = 9,
    TWI_THRIFT_STRUCT = 12
} twi_thrift_type;

/* A struct being written; start from {.out = writer}. Field ids must rise, by at most 15. */
typedef struct twi_thrift {
    twi_writer *out;
    int last_id;
} twi_thrift;

void twi_thrift_bool(twi_thrift *fields, int id, bool value);
void twi_thrift_i8(twi_thrift *fields, int id, int8_t value);
void twi_thrift_i32(twi_thrift *fields, int id, int32_t value);
void twi_thrift_i64(twi_thrift *fields, int id, int64_t value);
void twi_thrift_bytes(twi_thrift *fields, int id, const void *data, size_t size);

/* The caller writes the items next: zigzag numbers, sized bytes or whole structs. */
void twi_thrift_list(twi_thrift *fields, int id, twi_thrift_type item, size_t count);

twi_thrift twi_thrift_struct(twi_thrift *fields, int id);
void twi_thrift_end(twi_thrift *fields);

/* Consumes the start of the field that is `step` ids after the last. Any other fails the reader. */
void twi_thrift_expect(twi_reader *reader, int step, twi_thrift_type type);

/* Consumes the next field, an i32 that must not be negative. */
size_t twi_thrift_take_size(twi_reader *reader);

#endif
