#include "table/export/columns.h"

#include <stdio.h>

#include "base/bytes.h"
#include "base/utf8.h"
#include "ecs/types/as_text.h"
#include "ecs/types/value.h"
#include "tickwood/text.h"

/* ---- Which columns ---- */

/* A tag has one column. */
static size_t column_count(const tw_type *type) {
    return twi_max(type->field_count, 1);
}

static twi_report_column column_at(const tw_type *type, size_t index) {
    const tw_field *field = type->field_count > 0 ? &type->fields[index] : NULL;
    twi_report_column column = {.kind = TW_BOOL};
    snprintf(column.component, sizeof column.component, "%s", type->name);
    twi_field_column_name(type, field, column.name);
    if (!field) {
        if (strcmp(column.name, "tick") == 0 || strcmp(column.name, "entity_id") == 0) {
            twi_column_name(type->name, TWI_TAG_FIELD, column.name);
        }
        return column;
    }
    snprintf(column.field, sizeof column.field, "%s", field->name);
    tw_field shown = twi_column_field(field);
    column.kind = shown.kind;
    column.form = shown.form;
    column.length = shown.length;
    if (shown.form == TW_ARRAY && field->initial) {
        memcpy(&column.initial, field->initial, tw_kind_size(field->kind));
    }
    return column;
}

static twi_report_column *find(const twi_report_columns *columns, const char *name) {
    for (size_t i = 0; i < columns->count; i++) {
        if (twi_compare_names(columns->items[i].name, name) == 0) {
            return &columns->items[i];
        }
    }
    return NULL;
}

static tw_status insert(twi_report_columns *columns, size_t at, const twi_report_column *column) {
    TW_TRY(TWI_RESERVE(NULL, columns, 1));
    memmove(columns->items + at + 1, columns->items + at, (columns->count - at) * sizeof *column);
    columns->items[at] = *column;
    columns->count++;
    return TW_OK;
}

tw_status twi_report_start_columns(twi_report_columns *columns) {
    TW_TRY(insert(columns, TWI_REPORT_TICK, &(twi_report_column){.name = "tick", .kind = TW_I64}));
    return insert(columns, TWI_REPORT_ENTITY,
                  &(twi_report_column){.name = "entity_id", .kind = TW_ENTITY});
}

void twi_report_free_columns(twi_report_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        tw_bytes_free(&columns->items[i].items);
        tw_bytes_free(&columns->items[i].offsets);
        tw_bytes_free(&columns->items[i].present);
    }
    TWI_ARRAY_FREE(NULL, columns);
}

tw_status twi_report_learn_type(twi_report_columns *columns, const tw_type *type) {
    size_t at = columns->count;
    while (at > TWI_REPORT_FIRST_FIELD &&
           twi_compare_names(columns->items[at - 1].component, type->name) > 0) {
        at--;
    }
    for (size_t i = 0; i < column_count(type); i++) {
        twi_report_column column = column_at(type, i);
        twi_report_column *known = find(columns, column.name);
        if (known) {
            known->kind = column.kind;
            known->form = column.form;
            known->length = column.length;
            known->initial = column.initial;
        } else {
            TW_TRY(insert(columns, at++, &column));
        }
    }
    return TW_OK;
}

tw_status twi_report_choose(twi_report_columns *columns, const tw_world *world, const char *name) {
    if (find(columns, name)) {
        return TW_OK;
    }
    const char *field;
    char component[TWI_COLUMN_NAME];
    snprintf(component, sizeof component, "%.*s", (int)twi_split_column_name(name, &field), name);
    const tw_type *type = NULL;
    TW_TRY(twi_component_named(world, component, &type));

    const tw_field *only = field ? tw_find_field(type, field) : NULL;
    if (field && !only) {
        return tw_fail(TW_NOT_FOUND, "no column named %s: %s has no such field", name, type->name);
    }
    for (size_t i = 0; i < column_count(type); i++) {
        twi_report_column column = column_at(type, i);
        if ((!only || only == &type->fields[i]) && !find(columns, column.name)) {
            TW_TRY(insert(columns, columns->count, &column));
        }
    }
    return TW_OK;
}

/* ---- Their values ---- */

size_t twi_report_width(const twi_report_column *column) {
    if (twi_report_has_offsets(column)) {
        return sizeof(uint32_t);
    }
    return tw_kind_size(column->kind) * twi_max(column->length, 1);
}

static uint8_t *extend(tw_bytes *bytes, size_t size) {
    return twi_put_space(&(twi_writer){.bytes = bytes}, size);
}

tw_status twi_report_clear(twi_report_column *column) {
    column->items.size = 0;
    column->offsets.size = 0;
    column->present.size = 0;
    column->nulls = 0;
    TW_TRY(twi_append_copies(&column->items, 0, 0)); /* so that `data` is never NULL */
    return twi_append_copies(&column->offsets, 0, sizeof(uint32_t));
}

tw_status twi_report_put_copies(twi_report_column *column, const void *item, size_t count) {
    if (column->kind == TW_BOOL) {
        return twi_append_copies(&column->items, *(const bool *)item, count);
    }
    uint8_t *space = extend(&column->items, count * sizeof(int64_t));
    if (!space) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(space + i * sizeof(int64_t), item, sizeof(int64_t));
    }
    return TW_OK;
}

static tw_status end_row(twi_report_column *column) {
    size_t end = column->items.size / (column->kind == TW_TEXT ? 1 : tw_kind_size(column->kind));
    if (end > INT32_MAX) {
        return tw_fail(TW_LIMIT, "a value of %s is too long to export", column->name);
    }
    return tw_bytes_append(&column->offsets, &(uint32_t){(uint32_t)end}, sizeof(uint32_t));
}

tw_status twi_report_put_nulls(twi_report_column *column, size_t count) {
    column->nulls += count;
    TW_TRY(twi_append_copies(&column->present, false, count));
    if (!twi_report_has_offsets(column)) {
        return twi_append_copies(&column->items, 0, count * twi_report_width(column));
    }
    for (size_t i = 0; i < count; i++) {
        TW_TRY(end_row(column));
    }
    return TW_OK;
}

/* The items are of an older, narrower kind if the type was upgraded within the range. */
static tw_status put_items(twi_report_column *column, tw_kind kind, const uint8_t *items,
                           size_t count) {
    size_t size = tw_kind_size(column->kind);
    if (kind == column->kind) {
        return tw_bytes_append(&column->items, items, count * size);
    }
    uint8_t *space = extend(&column->items, count * size);
    if (!space) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        twi_convert_item(kind, items + i * tw_kind_size(kind), column->kind, space + i * size);
    }
    return TW_OK;
}

static tw_status put_text(twi_report_column *column, const tw_field *field, const void *value) {
    tw_bytes scratch = {0};
    size_t size;
    const char *text = twi_field_text(field, value, &scratch, &size);
    tw_status status = text ? tw_bytes_append(&column->items, text, size) : TW_NO_MEMORY;
    tw_bytes_free(&scratch);
    return status == TW_OK ? end_row(column) : status;
}

static tw_status put_value(twi_report_column *column, const tw_field *field, const void *value) {
    if (column->kind == TW_TEXT) {
        return put_text(column, field, value);
    }
    if (field->form == TW_LIST) {
        size_t count = 0;
        const void *items = tw_list_items(value, field->kind, &count);
        TW_TRY(put_items(column, field->kind, items, count));
        return end_row(column);
    }
    TW_TRY(put_items(column, field->kind, value, twi_max(field->length, 1)));
    for (size_t i = field->length; i < column->length; i++) {
        TW_TRY(tw_bytes_append(&column->items, &column->initial, tw_kind_size(column->kind)));
    }
    return TW_OK;
}

tw_status twi_report_put_field(twi_report_column *column, const tw_type *type,
                               const tw_field *field, const void *values, size_t count) {
    tw_field shown = twi_column_field(field);
    if (shown.form != column->form || shown.length > column->length ||
        (shown.kind != column->kind && !twi_widens(shown.kind, column->kind))) {
        return tw_fail(TW_MISMATCH, "%s changes its type within the range; export each part alone",
                       column->name);
    }
    TW_TRY(twi_append_copies(&column->present, true, count));
    if (field->kind != column->kind || field->length != column->length ||
        twi_report_has_offsets(column)) {
        for (size_t i = 0; i < count; i++) {
            TW_TRY(put_value(column, field, (const char *)values + i * type->size + field->offset));
        }
        return TW_OK;
    }
    uint8_t *space = extend(&column->items, count * tw_field_size(field));
    if (!space) {
        return TW_NO_MEMORY;
    }
    tw_gather_field(type, field, values, count, space);
    return TW_OK;
}
