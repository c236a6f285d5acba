/* Numbers change kind by way of a tile of 64-bit ones, so each kind needs one loop in and one out.
 */
#include "model/batch/arrays.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/number.h"
#include "format/values.h"

enum { TILE = 256 };

typedef union wide {
    double number;
    uint64_t bits; /* of a whole number, with its sign extended */
} wide;

/* Items of one kind, `stride` bytes apart. They need not be aligned. */
typedef struct strided {
    char *data;
    size_t stride;
    tw_kind kind;
} strided;

/* clang-format off */
#define EACH_INTEGER(X)                                                                            \
    X(TW_I8, int8_t) X(TW_I16, int16_t) X(TW_I32, int32_t) X(TW_I64, int64_t)                      \
    X(TW_U8, uint8_t) X(TW_U16, uint16_t) X(TW_U32, uint32_t) X(TW_U64, uint64_t)
#define EACH_FLOAT(X) X(TW_F32, float) X(TW_F64, double)

#define LOAD(kind, Item, into, value)                                                              \
    case kind:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            Item item;                                                                             \
            memcpy(&item, at + i * from.stride, sizeof item);                                      \
            tile[i].into = (value);                                                                \
        }                                                                                          \
        break;
#define LOAD_NUMBER(kind, Item) LOAD(kind, Item, number, (double)item)
#define LOAD_BITS(kind, Item) LOAD(kind, Item, bits, (uint64_t)(int64_t)item)

#define STORE(kind, Item, from)                                                                    \
    case kind:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            Item item = (Item)tile[i].from;                                                        \
            memcpy(at + i * to.stride, &item, sizeof item);                                        \
        }                                                                                          \
        break;
#define STORE_NUMBER(kind, Item) STORE(kind, Item, number)
#define STORE_BITS(kind, Item) STORE(kind, Item, bits)

static void load_numbers(strided from, size_t first, size_t count, wide *tile) {
    const char *at = from.data + first * from.stride;
    switch (from.kind) {
        EACH_INTEGER(LOAD_NUMBER)
        EACH_FLOAT(LOAD_NUMBER)
        default: LOAD(TW_BOOL, uint8_t, number, item != 0)
    }
}

static void load_bits(strided from, size_t first, size_t count, wide *tile) {
    const char *at = from.data + first * from.stride;
    switch (from.kind) {
        EACH_INTEGER(LOAD_BITS)
        default: LOAD(TW_BOOL, uint8_t, bits, item != 0)
    }
}

static void store(strided to, size_t first, size_t count, const wide *tile) {
    char *at = to.data + first * to.stride;
    switch (to.kind) {
        EACH_INTEGER(STORE_BITS)
        EACH_FLOAT(STORE_NUMBER)
        default: STORE_BITS(TW_BOOL, uint8_t)
    }
}
/* clang-format on */

/* For a `to` that is a float, or that holds every value. */
static void convert(strided from, strided to, size_t count) {
    wide tile[TILE];
    for (size_t first = 0; first < count; first += TILE) {
        size_t size = twi_min(TILE, count - first);
        if (twi_is_float(to.kind)) {
            load_numbers(from, first, size, tile);
        } else {
            load_bits(from, first, size, tile);
        }
        store(to, first, size, tile);
    }
}

static strided column_of_array(const tw_batch_array *array, size_t column) {
    size_t size = tw_kind_size(array->kind);
    return (strided){(char *)array->data + column * size, array->group->columns * size,
                     array->kind};
}

static strided staged_column(const twi_staged *staged, size_t column) {
    tw_kind kind = staged->group->columns[column].kind;
    return (strided){staged->columns[column], tw_kind_size(kind), kind};
}

/* ---- Checking and laying out ---- */

static tw_status check_output(const twi_batch_group *group, tw_kind kind) {
    for (size_t c = 0; c < group->shape.columns && !twi_is_float(kind); c++) {
        const twi_group_column *column = &group->columns[c];
        if (!twi_kind_covers(kind, column->kind)) {
            return tw_fail(TW_INVALID, "an array of %s cannot hold \"%.100s\", which is %s",
                           tw_kind_name(kind), column->name, tw_kind_name(column->kind));
        }
    }
    wide fill;
    if (twi_item_from_float(group->fill, kind, &fill) != TWI_PARSED) {
        return tw_fail(TW_INVALID, "an array of %s cannot hold the fill, %g", tw_kind_name(kind),
                       group->fill);
    }
    return TW_OK;
}

tw_status twi_check_array(const tw_batch *batch, const tw_batch_array *array, bool is_action) {
    const twi_batch_group *group = twi_group_of(array);
    if (!group || group->batch != batch) {
        return tw_fail(TW_INVALID, "an array needs one of this batch's groups");
    }
    if (array->kind < TW_BOOL || array->kind > TW_F64) {
        return tw_fail(TW_INVALID, "an array's kind is from TW_BOOL to TW_F64");
    }
    if (is_action && !group->shape.is_writable) {
        return tw_fail(TW_INVALID, "\"%.100s\" cannot be an action: %s", group->unwritable->name,
                       group->why_unwritable);
    }
    return is_action ? TW_OK : check_output(group, array->kind);
}

static size_t words_for(size_t count, size_t size) {
    return (count * size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static size_t words_of_column(const twi_batch_group *group, size_t column, size_t count) {
    return words_for(count * group->shape.rows, tw_kind_size(group->columns[column].kind));
}

size_t twi_staging_words(const twi_batch_group *group, size_t count) {
    size_t words = group->shape.columns + words_for(count, sizeof(uint32_t));
    for (size_t c = 0; c < group->shape.columns; c++) {
        words += words_of_column(group, c, count);
    }
    return words;
}

twi_staged twi_lay_out_staging(const twi_batch_group *group, size_t count, uint64_t *words) {
    twi_staged staged = {.group = group, .columns = (void **)words};
    words += group->shape.columns;
    for (size_t c = 0; c < group->shape.columns; c++) {
        staged.columns[c] = words;
        words += words_of_column(group, c, count);
    }
    staged.found = (uint32_t *)words;
    return staged;
}

/* ---- Actions ---- */

static bool is_negative(wide value, tw_kind kind) {
    return kind != TW_U64 && value.bits >> 63;
}

static uint64_t magnitude_of(wide value, tw_kind kind) {
    return is_negative(value, kind) ? 0 - value.bits : value.bits;
}

static tw_status refuse_action(const twi_group_column *column, wide value, tw_kind kind) {
    char text[TWI_NUMBER_TEXT];
    if (twi_is_float(kind)) {
        twi_format_f64(value.number, text);
    } else {
        snprintf(text, sizeof text, "%s%llu", is_negative(value, kind) ? "-" : "",
                 (unsigned long long)magnitude_of(value, kind));
    }
    return tw_fail(TW_INVALID, "the action %s does not fit %.100s, which is %s", text, column->name,
                   tw_kind_name(column->field->kind));
}

static bool put_action(wide value, tw_kind from, tw_kind kind, void *item) {
    twi_parsed outcome =
        twi_is_float(from)
            ? twi_item_from_float(value.number, kind, item)
            : twi_item_from_whole(is_negative(value, from), magnitude_of(value, from), kind, item);
    return outcome == TWI_PARSED;
}

/* Whether a whole tile can be stored as it is: a quick test, which may miss. */
static bool surely_fits(const wide *tile, size_t count, tw_kind from, tw_kind kind) {
    if (twi_is_float(from)) {
        bool fits = kind == TW_F32;
        for (size_t i = 0; i < count; i++) {
            fits &= fabs(tile[i].number) <= FLT_MAX;
        }
        return fits;
    }
    int64_t lowest = 0, highest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)tile[i].bits;
        lowest = value < lowest ? value : lowest;
        highest = value > highest ? value : highest;
    }
    wide item;
    return put_action((wide){.bits = (uint64_t)highest}, from, kind, &item) &&
           (lowest == 0 ||
            (from != TW_U64 && put_action((wide){.bits = (uint64_t)lowest}, from, kind, &item)));
}

/* Sets `failed` to the item that does not fit. */
static tw_status stage_column(strided from, strided to, size_t count,
                              const twi_group_column *column, size_t *failed) {
    tw_kind kind = column->field->kind;
    if (kind == TW_F64 || (kind == TW_F32 && from.kind != TW_F64)) {
        convert(from, to, count);
        return TW_OK;
    }
    wide tile[TILE];
    for (size_t first = 0; first < count; first += TILE) {
        size_t size = twi_min(TILE, count - first);
        (twi_is_float(from.kind) ? load_numbers : load_bits)(from, first, size, tile);
        if (surely_fits(tile, size, from.kind, kind)) {
            store(to, first, size, tile);
            continue;
        }
        for (size_t i = 0; i < size; i++) {
            if (!put_action(tile[i], from.kind, kind, to.data + (first + i) * to.stride)) {
                *failed = first + i;
                return refuse_action(column, tile[i], from.kind);
            }
        }
    }
    return TW_OK;
}

tw_status twi_stage_actions(const tw_batch_array *array, const twi_staged *staged, size_t count,
                            size_t *failed) {
    const twi_batch_group *group = staged->group;
    for (size_t c = 0; c < group->shape.columns; c++) {
        size_t item = 0;
        tw_status status = stage_column(column_of_array(array, c), staged_column(staged, c),
                                        count * group->shape.rows, &group->columns[c], &item);
        if (status != TW_OK) {
            *failed = item / group->shape.rows;
            return status;
        }
    }
    return TW_OK;
}

/* ---- Outputs ---- */

static void pad(const tw_batch_array *array, const twi_staged *staged, size_t count) {
    const tw_batch_group *shape = array->group;
    size_t size = tw_kind_size(array->kind);
    wide fill;
    (void)twi_item_from_float(staged->group->fill, array->kind, &fill);
    for (size_t i = 0; i < count; i++) {
        char *values = (char *)array->data + i * shape->rows * shape->columns * size;
        for (size_t at = staged->found[i] * shape->columns; at < shape->rows * shape->columns;
             at++) {
            memcpy(values + at * size, &fill, size);
        }
    }
}

void twi_deliver_outputs(const tw_batch_array *array, const twi_staged *staged, size_t count) {
    const tw_batch_group *shape = array->group;
    for (size_t c = 0; c < shape->columns; c++) {
        strided from = staged_column(staged, c), to = column_of_array(array, c);
        if (from.kind == to.kind && from.stride == to.stride) {
            memcpy(to.data, from.data, count * shape->rows * to.stride);
        } else {
            convert(from, to, count * shape->rows);
        }
    }
    if (staged->group->is_padded) {
        pad(array, staged, count);
    }
}
