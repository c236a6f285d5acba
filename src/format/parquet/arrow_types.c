/* The value is base 64 of an Arrow message, which is a FlatBuffer. There a table starts with the
 * distance back to a list of where its fields lie, and refers to others by a distance forward. */
#include "format/parquet/arrow_types.h"

#include "format/parquet/budget.h"

/* Fields of Arrow's tables. */
enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1, DURATION_UNIT = 0, PAIR_KEY = 0, PAIR_VALUE = 1 };
enum { FIELD_TYPE_CODE = 2, FIELD_TYPE = 3, FIELD_CHILDREN = 5, FIELD_METADATA = 6 };

enum { DURATION_CODE = 18, MILLISECONDS = 1, MOST_PAIRS = 64, LONGEST_EXTENSION = 1024 };

const char *const twi_parquet_extension_keys[2] = {"ARROW:extension:name",
                                                   "ARROW:extension:metadata"};

static tw_status decode_base64(twi_parquet_slice text, tw_bytes *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    twi_writer out = {.bytes = bytes};
    uint32_t bits = 0;
    unsigned count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.at[i], sizeof digits - 1);
        if (digit) {
            bits = bits << 6 | (uint32_t)(digit - digits);
            count += 6;
        }
        if (count >= 8) {
            count -= 8;
            twi_put_u8(&out, (uint8_t)(bits >> count));
        }
    }
    return out.status;
}

/* Places are counted from the start of `buffer`, and 0 is none. A read outside it fails it. */
static uint32_t number_at(twi_reader *buffer, size_t place, size_t size) {
    uint32_t number = 0;
    buffer->failed |= place > buffer->left || size > buffer->left - place;
    if (place > 0 && !buffer->failed) {
        memcpy(&number, buffer->at + place, size);
    }
    return number;
}

static size_t follow(twi_reader *buffer, size_t place) {
    return place + number_at(buffer, place, 4);
}

static size_t field_of(twi_reader *buffer, size_t table, size_t field) {
    size_t list = table - (size_t)(int64_t)(int32_t)number_at(buffer, table, 4);
    size_t entry = 4 + 2 * field;
    size_t offset = entry < number_at(buffer, list, 2) ? number_at(buffer, list + entry, 2) : 0;
    return offset ? table + offset : 0;
}

/* A table, a vector or a string. The last two start with their length. */
static size_t object_of(twi_reader *buffer, size_t table, size_t field) {
    return follow(buffer, field_of(buffer, table, field));
}

static size_t item_of(twi_reader *buffer, size_t vector, size_t index) {
    return follow(buffer, vector + 4 + 4 * index);
}

static twi_parquet_slice text_of(twi_reader *buffer, size_t table, size_t field) {
    size_t place = object_of(buffer, table, field);
    size_t size = number_at(buffer, place, 4);
    buffer->failed |= size > 0 && size > buffer->left - place - 4;
    return buffer->failed || size == 0 ? (twi_parquet_slice){0}
                                       : (twi_parquet_slice){buffer->at + place + 4, size};
}

static void restore_field(twi_reader *buffer, size_t field, twi_parquet_node *node) {
    if (number_at(buffer, field_of(buffer, field, FIELD_TYPE_CODE), 1) == DURATION_CODE &&
        strcmp(node->format, "l") == 0) {
        size_t place = field_of(buffer, object_of(buffer, field, FIELD_TYPE), DURATION_UNIT);
        uint32_t unit = place ? number_at(buffer, place, 2) : MILLISECONDS;
        buffer->failed |= unit > 3;
        memcpy(node->format, (char[]){'t', 'D', "smun"[unit % 4], 0}, 4);
    }
    size_t pairs = object_of(buffer, field, FIELD_METADATA);
    for (size_t i = 0; i < twi_min(number_at(buffer, pairs, 4), MOST_PAIRS); i++) {
        twi_parquet_slice key = text_of(buffer, item_of(buffer, pairs, i), PAIR_KEY);
        twi_parquet_slice value = text_of(buffer, item_of(buffer, pairs, i), PAIR_VALUE);
        for (size_t k = 0; k < TWI_LENGTH(node->extension); k++) {
            if (twi_parquet_slice_is(key, twi_parquet_extension_keys[k]) &&
                value.size <= LONGEST_EXTENSION) {
                node->extension[k] = value;
            }
        }
    }
}

/* A tool that rewrote the file may have kept a schema that no longer fits. It is then not used. */
static void restore_children(twi_reader *buffer, size_t fields, twi_parquet_node *parent) {
    if (number_at(buffer, fields, 4) != parent->child_count) {
        return;
    }
    twi_parquet_node *child = parent + 1;
    for (size_t i = 0; i < parent->child_count; i++, child += child->size) {
        size_t field = item_of(buffer, fields, i);
        restore_field(buffer, field, child);
        restore_children(buffer, object_of(buffer, field, FIELD_CHILDREN), child);
    }
}

tw_status twi_parquet_restore_types(twi_parquet_schema *schema, twi_parquet_slice value,
                                    tw_bytes *decoded) {
    TW_TRY(decode_base64(value, decoded));
    twi_reader buffer = {.at = decoded->data, .left = decoded->size};
    twi_reader start = buffer;
    size_t root = twi_take_u32(&start) == UINT32_MAX ? 8 : 4; /* after a mark, and the length */
    size_t header = object_of(&buffer, follow(&buffer, root), MESSAGE_HEADER);
    restore_children(&buffer, object_of(&buffer, header, SCHEMA_FIELDS), schema->nodes.items);
    return buffer.failed ? twi_parquet_damaged("its Arrow schema is malformed") : TW_OK;
}
