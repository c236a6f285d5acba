#include "store/lance/lance.h"

#include <inttypes.h>
#include <stdio.h>

#include "store/lance/proto.h"

enum { LEGACY_PLAIN = 1, LEGACY_VARIABLE = 2 };

void twi_lance_pad(twi_writer *out, size_t start, size_t align) {
    static const uint8_t zeros[TWI_LANCE_ALIGN];
    size_t size = out->bytes->size - start;
    twi_put(out, zeros, twi_round_up(size, align) - size);
}

/* A full-zip page holds only whole bytes, so the bools of an array or a list are uint8. */
static const char *item_type(const twi_table_column *column) {
    static const char *const names[] = {
        [TW_BOOL] = "bool",   [TW_I8] = "int8",   [TW_I16] = "int16",  [TW_I32] = "int32",
        [TW_I64] = "int64",   [TW_U8] = "uint8",  [TW_U16] = "uint16", [TW_U32] = "uint32",
        [TW_U64] = "uint64",  [TW_F32] = "float", [TW_F64] = "double", [TW_ENTITY] = "int64",
        [TW_TEXT] = "string",
    };
    return names[column->kind == TW_BOOL && column->form != TW_SCALAR ? TW_U8 : column->kind];
}

static void put_field(twi_writer *out, const char *name, int64_t id, int64_t parent,
                      const char *type) {
    size_t field = twi_proto_open(out, 1);
    twi_proto_text(out, 2, name);
    twi_proto_number(out, 3, (uint64_t)id);
    twi_proto_number(out, 4, (uint64_t)parent);
    twi_proto_text(out, 5, type);
    twi_proto_number(out, 7, strcmp(type, "string") == 0 ? LEGACY_VARIABLE : LEGACY_PLAIN);
    twi_proto_close(out, field);
}

void twi_lance_put_schema(twi_writer *out, const twi_table_schema *schema) {
    int64_t id = 0;
    for (size_t c = 0; c < schema->column_count; c++, id++) {
        const twi_table_column *column = &schema->columns[c];
        if (column->form == TW_LIST) {
            put_field(out, column->name, id, -1, "list");
            put_field(out, "item", id + 1, id, item_type(column));
            id++;
        } else if (column->form == TW_ARRAY) {
            char type[64];
            snprintf(type, sizeof type, "fixed_size_list:%s:%" PRIu32, item_type(column),
                     column->length);
            put_field(out, column->name, id, -1, type);
        } else {
            put_field(out, column->name, id, -1, item_type(column));
        }
    }
    twi_proto_pair(out, 5, TWI_COMPONENTS_KEY, schema->components);
}

/* A page costs 80 bytes of metadata and microseconds in every reader, which sets what is small. */
const twi_backend twi_lance = {
    .table_ending = ".lance",
    .file_ending = ".lance",
    .magic = "",
    .alignment = TWI_LANCE_ALIGN,
    .shares_blocks = true,
    .small_rows = 256,
    .small_bytes = 16 << 10,
    .encode = twi_lance_encode,
    .decode = twi_lance_decode,
    .free_scratch = twi_lance_free_scratch,
    .footer = twi_lance_footer,
    .describe = twi_lance_describe,
    .survey = twi_lance_survey,
    .find_tags = twi_lance_find_tags,
    .prune = twi_lance_prune,
};
