/* Rows are taken in runs that fit a batch, and each run a column at a time, so that a column which
 * already has its field's type is only copied. */
#include "table/import/arrow_table.h"

#include "format/arrow/write.h"
#include "table/import/arrow_cells.h"
#include "table/import/batches.h"
#include "tickwood/interrupt.h"

typedef struct column_types {
    twi_arrow_type cell, item;
} column_types;

typedef struct arrow_table {
    tw_import *import;
    struct ArrowSchema schema;
    struct ArrowArray array; /* the rows at hand */
    size_t rows_before;      /* those */
    TWI_ARRAY(column_types) types;
    size_t active_column; /* SIZE_MAX if there is none */

    /* pandas writes no column for an index that counts evenly. If it has a name, the import has one
     * more column than the stream. */
    int64_t range_start, range_stop, range_step;
} arrow_table;

/* ---- The columns ---- */

static bool has_column(const tw_import *import, const char *name) {
    for (size_t i = 0; i < import->columns.count; i++) {
        if (strcmp(twi_import_string(import, import->columns.items[i].header), name) == 0) {
            return true;
        }
    }
    return false;
}

static tw_status add_range(arrow_table *table, const json_t *range) {
    const char *name = json_string_value(json_object_get(range, "name"));
    if (!name || has_column(table->import, name)) {
        return TW_OK;
    }
    TW_TRY(twi_json_item(range, "start", true, TW_I64, &table->range_start));
    TW_TRY(twi_json_item(range, "stop", true, TW_I64, &table->range_stop));
    TW_TRY(twi_json_item(range, "step", true, TW_I64, &table->range_step));
    return twi_add_column(table->import, name, strlen(name), true);
}

/* `indexes` has the name of each column that is part of the index, or else describes one range. */
static tw_status add_columns(arrow_table *table, const json_t *indexes) {
    TW_TRY(TWI_RESERVE(NULL, &table->types, table->schema.n_children));
    for (int64_t i = 0; i < table->schema.n_children; i++) {
        const struct ArrowSchema *column = table->schema.children[i];
        const char *name = column->name ? column->name : "";
        if (twi_utf8_prefix(name, strlen(name)) < strlen(name)) {
            return tw_fail(TW_INVALID, "column %lld: its name is not UTF-8", (long long)i + 1);
        }
        bool is_index = false;
        for (size_t k = 0; k < twi_min(json_array_size(indexes), TWI_MAX_COLUMNS); k++) {
            const char *index = json_string_value(json_array_get(indexes, k));
            is_index |= index && strcmp(index, name) == 0;
        }
        TW_TRY(twi_add_column(table->import, name, strlen(name), is_index));
        table->types.items[table->types.count++] =
            (column_types){twi_arrow_type_of(column), twi_arrow_item_type_of(column)};
    }
    return twi_at(add_range(table, json_array_get(indexes, 0)), "the index that pandas describes");
}

static tw_status read_schema(arrow_table *table) {
    tw_import *import = table->import;
    if (strcmp(table->schema.format, "+s") != 0) {
        return tw_fail(TW_INVALID, "the stream holds a single column of values, not a table");
    }
    if (table->schema.n_children > TWI_MAX_COLUMNS) {
        return tw_fail(TW_LIMIT, "a table may have at most %d columns", TWI_MAX_COLUMNS);
    }
    size_t size, unknown;
    const char *text = twi_arrow_metadata(&table->schema, "pandas", &size);
    json_t *pandas = NULL;
    import->has_unread_index = text && twi_json_parse(text, size, &pandas) != TW_OK;
    tw_status status = add_columns(table, json_object_get(pandas, "index_columns"));
    json_decref(pandas);
    TW_TRY(status);
    TW_TRY(twi_assign_roles(import, &unknown));
    for (size_t i = 0; i < table->types.count; i++) {
        if (import->columns.items[i].role == TWI_SOURCE_ACTIVE) {
            table->active_column = i;
        }
    }
    return TW_OK;
}

/* ---- Cells ---- */

/* Wraps where the range is too short for the rows, which check_range then refuses. */
static int64_t range_at(const arrow_table *table, size_t row) {
    return (int64_t)((uint64_t)table->range_start + (uint64_t)table->range_step * row);
}

/* pyarrow keeps the description of a range when rows are filtered out, though it is then wrong. */
static tw_status check_range(const arrow_table *table) {
    const tw_import *import = table->import;
    if (import->columns.count == table->types.count || table->rows_before == 0) {
        return TW_OK;
    }
    const twi_import_column *column = &import->columns.items[table->types.count];
    int64_t last = range_at(table, table->rows_before - 1), stop = table->range_stop;
    int64_t next = range_at(table, table->rows_before);
    bool fits = table->range_step > 0 ? last < stop && next >= stop : last > stop && next <= stop;
    if (fits || column->role == TWI_IGNORED || column->role == TWI_ROW_NAMES) {
        return TW_OK;
    }
    const char *name = twi_import_string(import, column->header);
    return tw_fail(TW_INVALID,
                   "the index \"%.100s\" was made for another number of rows; make it a column "
                   "before filtering, or use %s\"%.100s\"",
                   name, TWI_WORDING(import, "--ignore ", "ignore="), name);
}

static void get_cell(const arrow_table *table, size_t index, size_t row, twi_arrow_cell *cell) {
    if (twi_arrow_is_null(&table->array, row)) {
        cell->kind = TWI_CELL_NULL;
    } else if (index < table->types.count) {
        twi_arrow_read(&table->types.items[index].cell, table->array.children[index],
                       (size_t)table->array.offset + row, cell);
    } else {
        twi_arrow_signed_cell(range_at(table, table->rows_before + row), cell);
    }
}

/* `row` is in the batch. */
static tw_status read_cell(arrow_table *table, size_t index, const twi_arrow_cell *cell,
                           const twi_import_batch *batch, size_t row) {
    tw_import *import = table->import;
    twi_import_column *column = &import->columns.items[index];
    bool is_blank, has_tag = false;
    int64_t tick = import->source_tick;
    switch (column->role) {
    case TWI_UNNAMED:
        return cell->kind == TWI_CELL_NULL ? TW_OK : twi_fail_unnamed(import, column);
    case TWI_SOURCE_ID:
        twi_batch_ids(import, batch)[row] = 0;
        TW_TRY(
            twi_arrow_item(import, cell, TW_ENTITY, &twi_batch_ids(import, batch)[row], &is_blank));
        return is_blank ? TW_OK : twi_check_source_id(import, twi_batch_ids(import, batch)[row]);
    case TWI_SOURCE_TICK:
        TW_TRY(twi_arrow_item(import, cell, TW_I64, &tick, &is_blank));
        return twi_check_source_tick(import, tick, import->rows == 0 && row == 0);
    case TWI_TAG:
        TW_TRY(twi_arrow_item(import, cell, TW_BOOL, &has_tag, &is_blank));
        return twi_record_cell(import, column, batch, row, is_blank, has_tag);
    default:
        TW_TRY(twi_arrow_field(
            import, cell, index < table->types.count ? &table->types.items[index].item : NULL,
            column->field, twi_batch_value(batch, &import->parts.items[column->part], row),
            &is_blank));
        return twi_record_cell(import, column, batch, row, is_blank, !is_blank);
    }
}

/* ---- Runs of rows ---- */

static inline void scatter(uint8_t *to, size_t stride, const uint8_t *from, size_t size,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * stride, from + i * size, size);
    }
}

static bool copy_column(const arrow_table *table, size_t index, size_t first, size_t count,
                        const twi_import_batch *batch) {
    const twi_import_column *column = &table->import->columns.items[index];
    if (column->stride == 0 || index >= table->types.count || twi_arrow_has_nulls(&table->array)) {
        return false;
    }
    const uint8_t *from = twi_arrow_plain_values(&table->types.items[index].cell,
                                                 table->array.children[index], column->field->kind);
    if (!from) {
        return false;
    }
    size_t size = tw_kind_size(column->field->kind);
    uint8_t *to = batch->memory + column->offset + batch->count * column->stride;
    from += ((size_t)table->array.offset + first) * size;
    /* A constant size makes each copy one instruction. */
    if (size == 8) {
        scatter(to, column->stride, from, 8, count);
    } else if (size == 4) {
        scatter(to, column->stride, from, 4, count);
    } else {
        scatter(to, column->stride, from, size, count);
    }
    return true;
}

static tw_status read_run(arrow_table *table, size_t first, size_t count, twi_import_batch *batch) {
    tw_import *import = table->import;
    for (size_t index = 0; index < import->columns.count; index++) {
        twi_import_column *column = &import->columns.items[index];
        column->has_values = true;
        if (column->role == TWI_IGNORED || column->role == TWI_ROW_NAMES ||
            column->role == TWI_SOURCE_ACTIVE || copy_column(table, index, first, count, batch)) {
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            twi_arrow_cell cell;
            get_cell(table, index, first + i, &cell);
            import->row = table->rows_before + first + i + 1;
            tw_status status = read_cell(table, index, &cell, batch, batch->count + i);
            if (status != TW_OK) {
                return twi_at_cell(import, index, status);
            }
        }
    }
    twi_take_rows(import, batch, count);
    return TW_OK;
}

/* Cuts a run short at the first row whose entity has gone. */
static tw_status keep_active(arrow_table *table, size_t first, size_t *count) {
    for (size_t i = 0; table->active_column != SIZE_MAX && i < *count; i++) {
        twi_arrow_cell cell;
        bool is_active = true, is_blank;
        get_cell(table, table->active_column, first + i, &cell);
        table->import->row = table->rows_before + first + i + 1;
        tw_status status = twi_arrow_item(table->import, &cell, TW_BOOL, &is_active, &is_blank);
        if (status != TW_OK) {
            return twi_at_cell(table->import, table->active_column, status);
        }
        *count = is_active ? *count : i;
    }
    return TW_OK;
}

static tw_status check_array(const arrow_table *table) {
    const struct ArrowArray *array = &table->array;
    bool fits = array->length >= 0 && array->n_children == table->schema.n_children;
    for (int64_t i = 0; fits && i < array->n_children; i++) {
        fits = array->children[i]->length >= array->offset + array->length;
    }
    if (!fits) {
        return tw_fail(TW_INVALID, "after row %zu, the stream lacks some of its columns' values",
                       table->rows_before);
    }
    if ((uint64_t)array->length > UINT32_MAX - table->rows_before) {
        return tw_fail(TW_LIMIT, "a table may have at most %u rows", UINT32_MAX);
    }
    return TW_OK;
}

static tw_status read_array(arrow_table *table) {
    tw_import *import = table->import;
    TW_TRY(check_array(table));
    size_t length = (size_t)table->array.length;
    for (size_t first = 0; first < length;) {
        twi_import_batch *batch;
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_find_room(import, &batch));
        size_t count = twi_min(length - first, import->batch_rows - batch->count);
        TW_TRY(keep_active(table, first, &count));
        if (count == 0) {
            import->inactive_rows++;
            first++;
        } else {
            TW_TRY(read_run(table, first, count, batch));
            first += count;
        }
    }
    table->rows_before += length;
    return TW_OK;
}

static tw_status read_stream(arrow_table *table, struct ArrowArrayStream *stream) {
    TW_TRY(read_schema(table));
    for (;;) {
        int result = stream->get_next(stream, &table->array);
        if (result != 0) {
            return twi_arrow_failure(stream, result);
        }
        if (!table->array.release) {
            return check_range(table);
        }
        tw_status status = read_array(table);
        table->array.release(&table->array);
        TW_TRY(status);
    }
}

tw_status twi_read_arrow_table(tw_import *import, struct ArrowArrayStream *stream) {
    if (import->csv_option) {
        return tw_fail(TW_INVALID, "%s is for CSV files, and this table is %s", import->csv_option,
                       import->format == TWI_FROM_PARQUET ? "Parquet" : "an Arrow stream");
    }
    if (import->decimal.point == TWI_NO_POINT) {
        import->decimal.point = '.';
    }
    arrow_table table = {.import = import, .active_column = SIZE_MAX};
    int result = stream->get_schema(stream, &table.schema);
    if (result != 0) {
        return twi_arrow_failure(stream, result);
    }
    tw_status status = read_stream(&table, stream);
    table.schema.release(&table.schema);
    TWI_ARRAY_FREE(NULL, &table.types);
    return status;
}
