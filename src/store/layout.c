#include "store/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/types/as_text.h"

static const twi_table_column first_columns[TWI_FIRST_FIELD] = {
    {"world_id", TW_TEXT, TW_SCALAR, 0},    {"run_id", TW_TEXT, TW_SCALAR, 0},
    {"entity_id", TW_ENTITY, TW_SCALAR, 0}, {"tick", TW_I64, TW_SCALAR, 0},
    {"is_active", TW_BOOL, TW_SCALAR, 0},
};

tw_status twi_describe_types(const tw_type *const *types, size_t count, tw_bytes *line) {
    twi_writer writer = {.bytes = line};
    twi_print(&writer, "%s", count == 1 && types[0]->storage == TW_SPARSE ? "+" : "");
    for (size_t t = 0; t < count; t++) {
        twi_print(&writer, "%s%s(", t ? " " : "", types[t]->name);
        for (uint32_t f = 0; f < types[t]->field_count; f++) {
            const tw_field column = twi_column_field(&types[t]->fields[f]), *field = &column;
            twi_print(&writer, "%s%s:%s", f ? "," : "", field->name, tw_kind_name(field->kind));
            if (field->form == TW_ARRAY) {
                twi_print(&writer, "[%" PRIu32 "]", field->length);
            } else if (field->form == TW_LIST) {
                twi_print(&writer, "[]");
            }
        }
        twi_print(&writer, ")");
    }
    return writer.status;
}

void twi_name_table(const char *line, const twi_table_layout *layout, char name[TWI_TABLE_NAME]) {
    uint64_t hash = twi_hash_string(line);
    if (layout->is_sparse) {
        snprintf(name, TWI_TABLE_NAME, "sparse_s%016" PRIx64, hash);
    } else {
        snprintf(name, TWI_TABLE_NAME, "a_%uc_s%016" PRIx64, (unsigned)layout->type_count, hash);
    }
}

static size_t count_of(const char *text, char wanted) {
    size_t count = 0;
    for (; *text; text++) {
        count += *text == wanted;
    }
    return count;
}

static bool is_name(const char *text) {
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.";
    return text && *text && *text != '.' && !text[strspn(text, letters)] && !strstr(text, "..") &&
           strlen(text) <= TW_MAX_NAME;
}

static bool parse_field(char *text, tw_field *field) {
    field->name = strsep(&text, ":");
    const char *kind = strsep(&text, "[");
    if (text) {
        field->length = (uint32_t)strtoul(text, NULL, 10);
        field->form = field->length ? TW_ARRAY : TW_LIST;
    }
    for (tw_kind k = TW_BOOL; kind && k <= TW_TEXT; k++) {
        if (strcmp(kind, tw_kind_name(k)) == 0) {
            field->kind = k;
        }
    }
    return field->kind != 0 && is_name(field->name);
}

static bool parse_type(char *text, tw_type *type, tw_field *fields, twi_table_column *columns) {
    type->name = strsep(&text, "(");
    type->fields = fields;
    char *list = strsep(&text, ")");
    if (!text || !is_name(type->name) || strchr(type->name, '.')) {
        return false;
    }
    for (; list && *list; type->field_count++) {
        tw_field field = {0};
        if (!parse_field(strsep(&list, ","), &field)) {
            return false;
        }
        fields[type->field_count] = field;
        twi_table_column *column = &columns[type->field_count];
        *column =
            (twi_table_column){.kind = field.kind, .form = field.form, .length = field.length};
        twi_column_name(type->name, field.name, column->name);
    }
    return true;
}

tw_status twi_parse_layout(const char *line, twi_table_layout *layout) {
    size_t most_types = count_of(line, '('), most_fields = count_of(line, ':');
    size_t text_size = strlen(line) + 1;
    *layout = (twi_table_layout){
        .memory_size = most_types * (sizeof(tw_type) + sizeof(tw_type *)) +
                       most_fields * sizeof(tw_field) +
                       (most_fields + TWI_FIRST_FIELD) * sizeof(twi_table_column) + 2 * text_size};
    tw_type *types = layout->memory = twi_alloc_zeroed(NULL, layout->memory_size);
    if (!types) {
        return TW_NO_MEMORY;
    }
    layout->types = (const tw_type **)(types + most_types);
    tw_field *fields = (tw_field *)(layout->types + most_types);
    twi_table_column *columns = (twi_table_column *)(fields + most_fields);
    char *rest = memcpy(columns + most_fields + TWI_FIRST_FIELD, line, text_size);
    char *names = rest + text_size;
    memcpy(columns, first_columns, sizeof first_columns);
    layout->schema = (twi_table_schema){columns, TWI_FIRST_FIELD, names};
    layout->is_sparse = *rest == '+' && most_types == 1;
    if (layout->is_sparse) {
        types->storage = TW_SPARSE;
        rest++;
    }

    while (rest && *rest) {
        tw_type *type = &types[layout->type_count];
        if (!parse_type(strsep(&rest, " "), type, fields, columns + layout->schema.column_count)) {
            return tw_fail(TW_CORRUPT, "the catalog's description of a table is damaged: %s", line);
        }
        names += sprintf(names, "%s%s", layout->type_count ? "," : "", type->name);
        fields += type->field_count;
        layout->schema.column_count += type->field_count;
        layout->types[layout->type_count++] = type;
    }
    return TW_OK;
}

void twi_free_layout(twi_table_layout *layout) {
    twi_free(NULL, layout->memory, layout->memory_size);
    *layout = (twi_table_layout){0};
}
