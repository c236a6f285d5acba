#include "format/parquet/thrift.h"

enum { LONG_LIST = 15 }; /* from this count on, it follows the list's first byte */

static void start_field(twi_thrift *fields, int id, twi_thrift_type type) {
    twi_put_u8(fields->out, (uint8_t)((id - fields->last_id) << 4 | (int)type));
    fields->last_id = id;
}

void twi_thrift_bool(twi_thrift *fields, int id, bool value) {
    start_field(fields, id, value ? TWI_THRIFT_TRUE : TWI_THRIFT_FALSE);
}

void twi_thrift_i8(twi_thrift *fields, int id, int8_t value) {
    start_field(fields, id, TWI_THRIFT_I8);
    twi_put_u8(fields->out, (uint8_t)value);
}

void twi_thrift_i32(twi_thrift *fields, int id, int32_t value) {
    start_field(fields, id, TWI_THRIFT_I32);
    twi_put_zigzag(fields->out, value);
}

void twi_thrift_i64(twi_thrift *fields, int id, int64_t value) {
    start_field(fields, id, TWI_THRIFT_I64);
    twi_put_zigzag(fields->out, value);
}

void twi_thrift_bytes(twi_thrift *fields, int id, const void *data, size_t size) {
    start_field(fields, id, TWI_THRIFT_BYTES);
    twi_put_sized(fields->out, data, size);
}

void twi_thrift_list(twi_thrift *fields, int id, twi_thrift_type item, size_t count) {
    start_field(fields, id, TWI_THRIFT_LIST);
    twi_put_u8(fields->out, (uint8_t)(twi_min(count, LONG_LIST) << 4 | item));
    if (count >= LONG_LIST) {
        twi_put_varint(fields->out, count);
    }
}

twi_thrift twi_thrift_struct(twi_thrift *fields, int id) {
    start_field(fields, id, TWI_THRIFT_STRUCT);
    return (twi_thrift){.out = fields->out};
}

void twi_thrift_end(twi_thrift *fields) {
    twi_put_u8(fields->out, 0);
}

void twi_thrift_expect(twi_reader *reader, int step, twi_thrift_type type) {
    reader->failed |= twi_take_u8(reader) != (step << 4 | (int)type);
}

size_t twi_thrift_take_size(twi_reader *reader) {
    twi_thrift_expect(reader, 1, TWI_THRIFT_I32);
    int64_t value = twi_take_zigzag(reader);
    reader->failed |= value < 0 || value > INT32_MAX;
    return reader->failed ? 0 : (size_t)value;
}
