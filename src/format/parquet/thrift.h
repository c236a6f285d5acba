/* Thrift's compact protocol, in which Parquet's page headers and footer are written. */
#ifndef TWI_FORMAT_PARQUET_THRIFT_H
#define TWI_FORMAT_PARQUET_THRIFT_H

#include "base/bytes.h"

typedef enum twi_thrift_type {
    TWI_THRIFT_TRUE = 1,
    TWI_THRIFT_FALSE = 2,
    TWI_THRIFT_I8 = 3,
    TWI_THRIFT_I16 = 4,
    TWI_THRIFT_I32 = 5,
    TWI_THRIFT_I64 = 6,
    TWI_THRIFT_DOUBLE = 7,
    TWI_THRIFT_BYTES = 8,
    TWI_THRIFT_LIST = 9,
    TWI_THRIFT_SET = 10,
    TWI_THRIFT_MAP = 11,
    TWI_THRIFT_STRUCT = 12,
    TWI_THRIFT_UUID = 13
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

/* A struct being read, at one of its fields; start from {.in = reader}. A bool's value is its
 * type. Anything malformed, or taken as what it is not, fails the reader. */
typedef struct twi_thrift_field {
    twi_reader *in;
    int id;
    int type; /* 0 once its value is taken */
} twi_thrift_field;

/* Moves to the next field, past this one's value if that was not taken. False at the end. */
bool twi_thrift_next(twi_thrift_field *field);

/* An integer of any size; and one from 0 to INT32_MAX. */
int64_t twi_thrift_take_number(twi_thrift_field *field);
size_t twi_thrift_take_size(twi_thrift_field *field);

const uint8_t *twi_thrift_take_bytes(twi_thrift_field *field, size_t *size);

/* A struct, and the length of a list of structs. The caller then reads each to its end. */
twi_thrift_field twi_thrift_enter(twi_thrift_field *field);
size_t twi_thrift_take_structs(twi_thrift_field *field);

#endif
