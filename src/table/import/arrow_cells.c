#include "table/import/arrow_cells.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "ecs/types/as_text.h"
#include "table/import/importer.h"

static bool is_missing(const twi_arrow_cell *cell) {
    return cell->kind == TWI_CELL_NULL || (cell->kind == TWI_CELL_FLOAT && isnan(cell->number));
}

static tw_status fail_kind(const twi_arrow_cell *cell, const char *wanted) {
    static const char *const kinds[] = {
        [TWI_CELL_NULL] = "null",       [TWI_CELL_BOOL] = "true or false",
        [TWI_CELL_WHOLE] = "a number",  [TWI_CELL_FLOAT] = "a number",
        [TWI_CELL_DIGITS] = "a number", [TWI_CELL_TEXT] = "text",
        [TWI_CELL_LIST] = "a list"};
    return tw_fail(TW_INVALID, "expected %s, not %s; convert the column, or leave it out", wanted,
                   cell->kind == TWI_CELL_OTHER ? cell->text : kinds[cell->kind]);
}

static tw_status check_size(const tw_import *import, size_t count, size_t item_size) {
    if (count > import->options.max_cell / item_size) {
        return tw_fail(TW_LIMIT, "a cell may have at most %zu bytes", import->options.max_cell);
    }
    return TW_OK;
}

static tw_status check_text(const tw_import *import, const twi_arrow_cell *cell) {
    TW_TRY(check_size(import, cell->size, 1));
    if (twi_utf8_prefix(cell->text, cell->size) < cell->size) {
        return tw_fail(TW_INVALID, "the text is not UTF-8");
    }
    return TW_OK;
}

static tw_status fail_number(twi_parsed outcome, const twi_arrow_cell *cell, tw_kind kind) {
    if (cell->kind == TWI_CELL_DIGITS) {
        return twi_fail_item(outcome, cell->digits, cell->size, kind);
    }
    char text[TWI_NUMBER_TEXT];
    if (cell->kind == TWI_CELL_FLOAT) {
        twi_format_f64(cell->number, text);
    } else {
        snprintf(text, sizeof text, "%s%llu", cell->negative ? "-" : "",
                 (unsigned long long)cell->magnitude);
    }
    return twi_fail_item(outcome, text, strlen(text), kind);
}

tw_status twi_arrow_item(tw_import *import, const twi_arrow_cell *cell, tw_kind kind, void *item,
                         bool *is_blank) {
    /* Whatever overwrites refuses NaN for a whole number, as setting the field would. */
    bool is_nan_blank = !twi_is_float(kind) && !import->keeps_blanks;
    *is_blank = is_nan_blank ? is_missing(cell) : cell->kind == TWI_CELL_NULL;
    if (*is_blank) {
        return TW_OK;
    }
    twi_parsed outcome;
    switch (cell->kind) {
    case TWI_CELL_BOOL:
    case TWI_CELL_WHOLE:
        outcome = twi_item_from_whole(cell->negative, cell->magnitude, kind, item);
        break;
    case TWI_CELL_FLOAT:
        outcome = twi_item_from_float(cell->number, kind, item);
        break;
    case TWI_CELL_DIGITS:
        outcome = twi_parse_item(cell->digits, cell->size, '.', kind, item);
        break;
    case TWI_CELL_TEXT:
        TW_TRY(check_text(import, cell));
        return twi_cell_number(import, (twi_csv_cell){cell->text, cell->size, false}, kind, item,
                               is_blank);
    default:
        return fail_kind(cell, kind == TW_BOOL ? "true or false" : "a number");
    }
    return outcome == TWI_PARSED ? TW_OK : fail_number(outcome, cell, kind);
}

static tw_status read_text(tw_import *import, const twi_arrow_cell *cell, const tw_field *field,
                           void *place) {
    if (cell->kind != TWI_CELL_TEXT) {
        return fail_kind(cell, "text");
    }
    TW_TRY(check_text(import, cell));
    const tw_world *world = twi_keeps_rows(import) ? import->world : NULL;
    return twi_field_from_text(world, field, cell->text, cell->size, place);
}

/* An item has no default to fall back on, except that null is no entity. */
static tw_status read_list_item(tw_import *import, const twi_arrow_cell *cell, tw_kind kind,
                                void *item) {
    bool is_blank;
    if (cell->kind == TWI_CELL_TEXT) {
        return fail_kind(cell, "a number");
    }
    memset(item, 0, tw_kind_size(kind));
    TW_TRY(twi_arrow_item(import, cell, kind, item, &is_blank));
    if (is_blank && kind != TW_ENTITY) {
        return tw_fail(TW_INVALID, "a list may not have a missing item");
    }
    return TW_OK;
}

static tw_status read_list(tw_import *import, const twi_arrow_cell *list,
                           const twi_arrow_type *item_type, const tw_field *field, void *place) {
    size_t item_size = tw_kind_size(field->kind);
    if (field->form == TW_ARRAY && list->size != field->length) {
        return tw_fail(TW_INVALID, "expected %u items, not %zu", field->length, list->size);
    }
    TW_TRY(check_size(import, list->size, item_size));
    uint8_t *items =
        field->form == TW_ARRAY ? place : twi_refill(&import->scratch, list->size * item_size);
    if (!items) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < list->size; i++) {
        twi_arrow_cell cell;
        twi_arrow_read(item_type, list->items, list->first + i, &cell);
        TW_TRY(twi_at(read_list_item(import, &cell, field->kind, items + i * item_size), "item %zu",
                      i));
    }
    if (field->form == TW_ARRAY || !twi_keeps_rows(import)) {
        return TW_OK;
    }
    return tw_make_list(import->world, field->kind, items, list->size, place);
}

tw_status twi_arrow_field(tw_import *import, const twi_arrow_cell *cell,
                          const twi_arrow_type *item_type, const tw_field *field, void *value,
                          bool *is_blank) {
    void *place = (uint8_t *)value + field->offset;
    if (tw_field_enum(field) && cell->kind == TWI_CELL_TEXT) {
        TW_TRY(check_text(import, cell));
        return twi_cell_string(import, (twi_csv_cell){cell->text, cell->size, false}, field, place,
                               is_blank);
    }
    if (field->form == TW_SCALAR && field->kind != TW_TEXT) {
        return twi_arrow_item(import, cell, field->kind, place, is_blank);
    }
    *is_blank = is_missing(cell);
    if (*is_blank) {
        return TW_OK;
    }
    if (field->kind == TW_TEXT || field->kind == TW_CHAR) {
        return read_text(import, cell, field, place);
    }
    if (cell->kind == TWI_CELL_LIST) {
        return read_list(import, cell, item_type, field, place);
    }
    if (cell->kind != TWI_CELL_TEXT) {
        return fail_kind(cell, "a list");
    }
    TW_TRY(check_text(import, cell));
    return twi_cell_items(import, (twi_csv_cell){cell->text, cell->size, false}, field, value);
}
