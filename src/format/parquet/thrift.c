#include "format/parquet/thrift.h"

enum {
    LONG_LIST = 15, /* from this count on, it follows the list's first byte */
    MOST_NESTING = 32
};

/* ---- Writing ---- */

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

/* ---- Reading ---- */

static inline uint8_t take_byte(twi_reader *in) {
    if (in->failed || in->left == 0) {
        in->failed = true;
        return 0;
    }
    in->left--;
    return *in->at++;
}

static bool start_next(twi_thrift_field *field) {
    uint8_t byte = take_byte(field->in);
    field->type = byte & 0xf;
    field->id =
        (int16_t)(byte >> 4 || byte == 0 ? field->id + (byte >> 4) : twi_take_zigzag(field->in));
    field->in->failed |= byte != 0 && field->type == 0;
    return byte != 0 && !field->in->failed;
}

/* No item is shorter than a byte, which bounds the count. */
static size_t start_list(twi_reader *in, int *item_type) {
    uint8_t byte = take_byte(in);
    *item_type = byte & 0xf;
    return byte >> 4 == LONG_LIST ? twi_take_count(in, in->left) : (size_t)(byte >> 4);
}

static void skip(twi_reader *in, int type, int nesting);

/* Here a bool takes a byte. */
static void skip_item(twi_reader *in, int type, int nesting) {
    skip(in, type == TWI_THRIFT_TRUE || type == TWI_THRIFT_FALSE ? TWI_THRIFT_I8 : type, nesting);
}

static void skip(twi_reader *in, int type, int nesting) {
    size_t count;
    int inner;
    in->failed |= nesting > MOST_NESTING;
    switch (type) {
    case TWI_THRIFT_TRUE:
    case TWI_THRIFT_FALSE:
        break;
    case TWI_THRIFT_I8:
        take_byte(in);
        break;
    case TWI_THRIFT_I16:
    case TWI_THRIFT_I32:
    case TWI_THRIFT_I64:
        twi_take_varint(in);
        break;
    case TWI_THRIFT_DOUBLE:
    case TWI_THRIFT_UUID:
        twi_take(in, type == TWI_THRIFT_UUID ? 16 : 8);
        break;
    case TWI_THRIFT_BYTES:
        twi_take_sized(in, &count);
        break;
    case TWI_THRIFT_LIST:
    case TWI_THRIFT_SET:
        for (count = start_list(in, &inner); count > 0 && !in->failed; count--) {
            skip_item(in, inner, nesting + 1);
        }
        break;
    case TWI_THRIFT_MAP:
        count = twi_take_count(in, in->left);
        for (inner = count > 0 ? take_byte(in) : 0; count > 0 && !in->failed; count--) {
            skip_item(in, inner >> 4, nesting + 1);
            skip_item(in, inner & 0xf, nesting + 1);
        }
        break;
    case TWI_THRIFT_STRUCT:
        for (twi_thrift_field field = {.in = in}; start_next(&field);) {
            skip(in, field.type, nesting + 1);
        }
        break;
    default:
        in->failed = true;
    }
}

bool twi_thrift_next(twi_thrift_field *field) {
    if (field->type != 0) {
        skip(field->in, field->type, 0);
    }
    return start_next(field);
}

static twi_reader *take(twi_thrift_field *field, bool is_right_type) {
    field->in->failed |= !is_right_type;
    field->type = 0;
    return field->in;
}

int64_t twi_thrift_take_number(twi_thrift_field *field) {
    if (field->type == TWI_THRIFT_I8) {
        return (int8_t)take_byte(take(field, true));
    }
    twi_reader *in = take(field, field->type >= TWI_THRIFT_I16 && field->type <= TWI_THRIFT_I64);
    if (!in->failed && in->left > 0 && *in->at < 0x80) { /* most take one byte */
        uint8_t byte = take_byte(in);
        return (byte >> 1) ^ -(byte & 1);
    }
    return twi_take_zigzag(in);
}

size_t twi_thrift_take_size(twi_thrift_field *field) {
    int64_t value = twi_thrift_take_number(field);
    field->in->failed |= value < 0 || value > INT32_MAX;
    return field->in->failed ? 0 : (size_t)value;
}

const uint8_t *twi_thrift_take_bytes(twi_thrift_field *field, size_t *size) {
    return twi_take_sized(take(field, field->type == TWI_THRIFT_BYTES), size);
}

twi_thrift_field twi_thrift_enter(twi_thrift_field *field) {
    return (twi_thrift_field){.in = take(field, field->type == TWI_THRIFT_STRUCT)};
}

size_t twi_thrift_take_structs(twi_thrift_field *field) {
    int item_type;
    size_t count = start_list(take(field, field->type == TWI_THRIFT_LIST), &item_type);
    field->in->failed |= count > 0 && item_type != TWI_THRIFT_STRUCT;
    return field->in->failed ? 0 : count;
}
