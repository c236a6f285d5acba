/* The footer: the schema, and where each chunk lies. The numbers are Thrift field ids. */
#include "format/parquet/format.h"
#include "format/parquet/thrift.h"

/* Readers parse this. It names the revision of these files, so that a release changes no byte. */
#define WRITER "tickwood version 1"

/* The older annotations, which logical types replace. */
enum { AS_UTF8 = 0, AS_LIST = 3, AS_DECIMAL = 5, AS_UINT_8 = 11, AS_INT_8 = 15 };

static void put_name(twi_thrift *fields, int id, const char *name) {
    twi_thrift_bytes(fields, id, name, strlen(name));
}

/* ---- The schema ---- */

static int logical_type(const twi_parquet_column *column) {
    tw_kind kind = column->kind;
    if (kind == TW_TEXT) {
        return TWI_LOGICAL_STRING;
    }
    if (column->id) {
        return kind == TW_U64 ? TWI_LOGICAL_DECIMAL : 0;
    }
    return kind == TW_I8 || kind == TW_I16 || (kind >= TW_U8 && kind <= TW_U64)
               ? TWI_LOGICAL_INTEGER
               : 0;
}

static void put_annotation(twi_thrift *element, int logical, tw_kind kind, int32_t id) {
    if (logical == TWI_LOGICAL_INTEGER) {
        int older = kind >= TW_U8 ? AS_UINT_8 + (int)kind - TW_U8 : AS_INT_8 + (int)kind - TW_I8;
        twi_thrift_i32(element, 6, older);
    } else if (logical == TWI_LOGICAL_DECIMAL) {
        twi_thrift_i32(element, 6, AS_DECIMAL);
        twi_thrift_i32(element, 7, 0);
        twi_thrift_i32(element, 8, TWI_PARQUET_DECIMAL_DIGITS);
    } else if (logical) {
        twi_thrift_i32(element, 6, logical == TWI_LOGICAL_LIST ? AS_LIST : AS_UTF8);
    }
    if (id) {
        twi_thrift_i32(element, 9, id);
    }
    if (!logical) {
        return;
    }
    twi_thrift choice = twi_thrift_struct(element, 10);
    twi_thrift member = twi_thrift_struct(&choice, logical);
    if (logical == TWI_LOGICAL_INTEGER) {
        twi_thrift_i8(&member, 1, (int8_t)(8 * tw_kind_size(kind)));
        twi_thrift_bool(&member, 2, kind < TW_U8);
    } else if (logical == TWI_LOGICAL_DECIMAL) {
        twi_thrift_i32(&member, 1, 0);
        twi_thrift_i32(&member, 2, TWI_PARQUET_DECIMAL_DIGITS);
    }
    twi_thrift_end(&member);
    twi_thrift_end(&choice);
}

static void put_leaf(twi_writer *out, const twi_parquet_column *column, int repetition,
                     const char *name, int32_t id) {
    twi_thrift element = {.out = out};
    twi_parquet_type type = twi_parquet_type_of(column);
    twi_thrift_i32(&element, 1, (int32_t)type);
    if (type == TWI_PARQUET_FIXED) {
        twi_thrift_i32(&element, 2, TWI_PARQUET_DECIMAL_SIZE);
    }
    twi_thrift_i32(&element, 3, repetition);
    put_name(&element, 4, name);
    put_annotation(&element, logical_type(column), column->kind, id);
    twi_thrift_end(&element);
}

static twi_thrift start_group(twi_writer *out, int repetition, const char *name) {
    twi_thrift element = {.out = out};
    twi_thrift_i32(&element, 3, repetition);
    put_name(&element, 4, name);
    twi_thrift_i32(&element, 5, 1);
    return element;
}

static void put_column(twi_writer *out, const twi_parquet_column *column) {
    int repetition = column->nullable ? TWI_PARQUET_OPTIONAL : TWI_PARQUET_REQUIRED;
    if (column->form == TW_SCALAR) {
        put_leaf(out, column, repetition, column->name, column->id);
        return;
    }
    twi_thrift outer = start_group(out, repetition, column->name);
    put_annotation(&outer, TWI_LOGICAL_LIST, column->kind, column->id);
    twi_thrift_end(&outer);
    twi_thrift inner = start_group(out, TWI_PARQUET_REPEATED, "list");
    twi_thrift_end(&inner);
    put_leaf(out, column, TWI_PARQUET_REQUIRED, "element", column->item_id);
}

static void put_schema(twi_thrift *file, const twi_parquet_footer *footer) {
    size_t elements = 1;
    for (size_t i = 0; i < footer->column_count; i++) {
        elements += footer->columns[i].form == TW_SCALAR ? 1 : 3;
    }
    twi_thrift_list(file, 2, TWI_THRIFT_STRUCT, elements);
    twi_thrift root = {.out = file->out};
    put_name(&root, 4, "schema");
    twi_thrift_i32(&root, 5, (int32_t)footer->column_count);
    twi_thrift_end(&root);
    for (size_t i = 0; i < footer->column_count; i++) {
        put_column(file->out, &footer->columns[i]);
    }
}

/* ---- Row groups ---- */

static void put_encodings(twi_thrift *metadata, const twi_parquet_chunk *chunk) {
    twi_thrift_list(metadata, 2, TWI_THRIFT_I32, chunk->dictionary_size ? 3 : 2);
    twi_put_zigzag(metadata->out, TWI_PARQUET_PLAIN);
    twi_put_zigzag(metadata->out, TWI_PARQUET_RLE);
    if (chunk->dictionary_size) {
        twi_put_zigzag(metadata->out, TWI_PARQUET_RLE_DICTIONARY);
    }
}

static void put_path(twi_thrift *metadata, const twi_parquet_column *column) {
    const char *path[] = {column->name, "list", "element"};
    size_t count = column->form == TW_SCALAR ? 1 : 3;
    twi_thrift_list(metadata, 3, TWI_THRIFT_BYTES, count);
    for (size_t i = 0; i < count; i++) {
        twi_put_sized(metadata->out, path[i], strlen(path[i]));
    }
}

static void put_statistics(twi_thrift *metadata, const twi_parquet_chunk *chunk) {
    twi_thrift statistics = twi_thrift_struct(metadata, 12);
    twi_thrift_i64(&statistics, 3, 0); /* nulls */
    twi_thrift_bytes(&statistics, 5, &chunk->greatest, sizeof chunk->greatest);
    twi_thrift_bytes(&statistics, 6, &chunk->least, sizeof chunk->least);
    twi_thrift_end(&statistics);
}

/* This lets readers see that the dictionary is all of the chunk, and skip other worlds' rows. */
static void put_page_counts(twi_thrift *metadata) {
    static const int pages[][2] = {{TWI_PARQUET_DICTIONARY_PAGE, TWI_PARQUET_PLAIN},
                                   {TWI_PARQUET_DATA_PAGE, TWI_PARQUET_RLE_DICTIONARY}};
    twi_thrift_list(metadata, 13, TWI_THRIFT_STRUCT, TWI_LENGTH(pages));
    for (size_t i = 0; i < TWI_LENGTH(pages); i++) {
        twi_thrift count = {.out = metadata->out};
        twi_thrift_i32(&count, 1, pages[i][0]);
        twi_thrift_i32(&count, 2, pages[i][1]);
        twi_thrift_i32(&count, 3, 1);
        twi_thrift_end(&count);
    }
}

static void put_chunk(twi_writer *out, const twi_parquet_column *column,
                      const twi_parquet_chunk *chunk) {
    twi_thrift fields = {.out = out};
    twi_thrift_i64(&fields, 2, 0); /* an offset that is no longer used */
    twi_thrift metadata = twi_thrift_struct(&fields, 3);
    twi_thrift_i32(&metadata, 1, (int32_t)twi_parquet_type_of(column));
    put_encodings(&metadata, chunk);
    put_path(&metadata, column);
    twi_thrift_i32(&metadata, 4, TWI_PARQUET_ZSTD);
    twi_thrift_i64(&metadata, 5, (int64_t)chunk->value_count);
    twi_thrift_i64(&metadata, 6, (int64_t)chunk->plain_size);
    twi_thrift_i64(&metadata, 7, (int64_t)chunk->size);
    twi_thrift_i64(&metadata, 9, (int64_t)(chunk->offset + chunk->dictionary_size));
    if (chunk->dictionary_size) {
        twi_thrift_i64(&metadata, 11, (int64_t)chunk->offset);
    }
    if (chunk->has_range) {
        put_statistics(&metadata, chunk);
    }
    if (chunk->dictionary_size) {
        put_page_counts(&metadata);
    }
    twi_thrift_end(&metadata);
    twi_thrift_end(&fields);
}

tw_status twi_parquet_add_group(twi_parquet_footer *footer, const twi_parquet_chunk *chunks,
                                uint64_t rows) {
    twi_writer out = {.bytes = &footer->groups};
    twi_thrift group = {.out = &out};
    uint64_t size = 0;
    uint64_t plain_size = 0;
    twi_thrift_list(&group, 1, TWI_THRIFT_STRUCT, footer->column_count);
    for (size_t i = 0; i < footer->column_count; i++) {
        put_chunk(&out, &footer->columns[i], &chunks[i]);
        size += chunks[i].size;
        plain_size += chunks[i].plain_size;
    }
    twi_thrift_i64(&group, 2, (int64_t)plain_size);
    twi_thrift_i64(&group, 3, (int64_t)rows);
    twi_thrift_i64(&group, 5, (int64_t)chunks[0].offset);
    twi_thrift_i64(&group, 6, (int64_t)size);
    twi_thrift_end(&group);
    footer->group_count++;
    footer->rows += rows;
    return out.status;
}

/* Without these, readers do not know how statistics compare, and ignore them. */
static void put_orders(twi_thrift *file, size_t count) {
    twi_thrift_list(file, 7, TWI_THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        twi_thrift order = {.out = file->out};
        twi_thrift by_type = twi_thrift_struct(&order, 1);
        twi_thrift_end(&by_type);
        twi_thrift_end(&order);
    }
}

tw_status twi_parquet_put_footer(const twi_parquet_footer *footer, twi_writer *out) {
    size_t start = out->bytes->size;
    twi_thrift file = {.out = out};
    twi_thrift_i32(&file, 1, 1); /* the format's version */
    put_schema(&file, footer);
    twi_thrift_i64(&file, 3, (int64_t)footer->rows);
    twi_thrift_list(&file, 4, TWI_THRIFT_STRUCT, footer->group_count);
    twi_put(out, footer->groups.data, footer->groups.size);
    put_name(&file, 6, WRITER);
    put_orders(&file, footer->column_count);
    twi_thrift_end(&file);

    size_t size = out->bytes->size - start;
    if (size > INT32_MAX) {
        return tw_fail(TW_LIMIT, "a Parquet footer cannot be longer than 2 GiB");
    }
    twi_put_u32(out, (uint32_t)size);
    twi_put(out, TWI_PARQUET_MAGIC, strlen(TWI_PARQUET_MAGIC));
    return out->status;
}
