#include "format/parquet/schema.h"

#include <stdio.h>

#include "base/utf8.h"
#include "format/parquet/budget.h"

enum {
    MOST_ELEMENTS = 4 * TWI_PARQUET_MOST_COLUMNS,
    DIGITS_IN_128_BITS = 38,
    DIGITS_IN_256_BITS = 76
};

/* A field or a group, as the footer lists it. */
typedef struct element {
    twi_parquet_slice name;
    int type; /* -1 for a group */
    size_t type_size;
    int repetition;
    size_t child_count;

    int logical; /* 0 if it has no annotation */
    int bits, scale, precision;
    int unit; /* from 1: milliseconds, microseconds, nanoseconds */
    bool is_signed, is_utc;
} element;

/* ---- Elements. The numbers are Thrift field ids. ---- */

/* Which member a union holds. */
static int take_choice(twi_thrift_field field) {
    int choice = 0;
    while (twi_thrift_next(&field)) {
        choice = field.id;
    }
    return choice;
}

static void take_parameters(twi_thrift_field field, element *e) {
    bool is_time = e->logical == TWI_LOGICAL_TIME || e->logical == TWI_LOGICAL_TIMESTAMP;
    while (twi_thrift_next(&field)) {
        if (e->logical == TWI_LOGICAL_DECIMAL && field.id == 1) {
            e->scale = (int)twi_thrift_take_size(&field);
        } else if (e->logical == TWI_LOGICAL_DECIMAL && field.id == 2) {
            e->precision = (int)twi_thrift_take_size(&field);
        } else if (e->logical == TWI_LOGICAL_INTEGER && field.id == 1) {
            e->bits = (int)twi_thrift_take_size(&field);
        } else if (e->logical == TWI_LOGICAL_INTEGER && field.id == 2) {
            e->is_signed = field.type == TWI_THRIFT_TRUE;
        } else if (is_time && field.id == 1) {
            e->is_utc = field.type == TWI_THRIFT_TRUE;
        } else if (is_time && field.id == 2) {
            e->unit = take_choice(twi_thrift_enter(&field));
        }
    }
}

/* Writers that know no logical types give only the older annotation, the "converted type". */
static void take_older_annotation(size_t older, element *e) {
    static const struct {
        int logical, unit, bits;
        bool is_signed;
    } meanings[] = {
        /* clang-format off */
        {.logical = TWI_LOGICAL_STRING},
        {.logical = TWI_LOGICAL_MAP}, {.logical = TWI_LOGICAL_MAP}, {.logical = TWI_LOGICAL_LIST},
        {.logical = TWI_LOGICAL_ENUM}, {.logical = TWI_LOGICAL_DECIMAL},
        {.logical = TWI_LOGICAL_DATE},
        {TWI_LOGICAL_TIME, .unit = 1}, {TWI_LOGICAL_TIME, .unit = 2},
        {TWI_LOGICAL_TIMESTAMP, .unit = 1}, {TWI_LOGICAL_TIMESTAMP, .unit = 2},
        {TWI_LOGICAL_INTEGER, 0, 8, false}, {TWI_LOGICAL_INTEGER, 0, 16, false},
        {TWI_LOGICAL_INTEGER, 0, 32, false}, {TWI_LOGICAL_INTEGER, 0, 64, false},
        {TWI_LOGICAL_INTEGER, 0, 8, true}, {TWI_LOGICAL_INTEGER, 0, 16, true},
        {TWI_LOGICAL_INTEGER, 0, 32, true}, {TWI_LOGICAL_INTEGER, 0, 64, true},
        {.logical = TWI_LOGICAL_JSON}
        /* clang-format on */
    };
    if (older >= TWI_LENGTH(meanings)) {
        e->logical = -1;
        return;
    }
    e->logical = meanings[older].logical;
    e->unit = meanings[older].unit;
    e->bits = meanings[older].bits;
    e->is_signed = meanings[older].is_signed;
    e->is_utc = true;
}

static element take_element(twi_reader *in) {
    element e = {.type = -1};
    for (twi_thrift_field field = {.in = in}; twi_thrift_next(&field);) {
        switch (field.id) {
        case 1:
            e.type = (int)twi_thrift_take_size(&field);
            break;
        case 2:
            e.type_size = twi_thrift_take_size(&field);
            break;
        case 3:
            e.repetition = (int)twi_thrift_take_size(&field);
            break;
        case 4:
            e.name.at = twi_thrift_take_bytes(&field, &e.name.size);
            break;
        case 5:
            e.child_count = twi_thrift_take_size(&field);
            break;
        case 6:
            take_older_annotation(twi_thrift_take_size(&field), &e);
            break;
        case 7:
            e.scale = (int)twi_thrift_take_number(&field);
            break;
        case 8:
            e.precision = (int)twi_thrift_take_number(&field);
            break;
        case 10:
            for (twi_thrift_field choice = twi_thrift_enter(&field); twi_thrift_next(&choice);) {
                e.logical = choice.id;
                take_parameters(twi_thrift_enter(&choice), &e);
            }
            break;
        default:
            break;
        }
    }
    in->failed |= !e.name.at || e.repetition > TWI_PARQUET_REPEATED;
    return e;
}

/* ---- The types of leaves ---- */

static bool become(twi_parquet_node *node, twi_parquet_shape shape, size_t width,
                   const char *format) {
    node->shape = shape;
    node->width = width;
    snprintf(node->format, sizeof node->format, "%s", format);
    return true;
}

static bool become_stored(twi_parquet_node *node, const char *format) {
    return become(node, TWI_PARQUET_AS_STORED, node->stored_width, format);
}

static bool become_integer(twi_parquet_node *node, const element *e) {
    if (e->type == TWI_PARQUET_INT64 && e->bits == 64) {
        return become_stored(node, e->is_signed ? "l" : "L");
    }
    if (e->type == TWI_PARQUET_INT32 && e->bits == 32) {
        return become_stored(node, e->is_signed ? "i" : "I");
    }
    if (e->type != TWI_PARQUET_INT32 || (e->bits != 8 && e->bits != 16)) {
        return false;
    }
    size_t width = (size_t)e->bits / 8;
    return e->is_signed ? become(node, TWI_PARQUET_AS_SIGNED, width, width == 1 ? "c" : "s")
                        : become(node, TWI_PARQUET_AS_UNSIGNED, width, width == 1 ? "C" : "S");
}

static bool become_decimal(twi_parquet_node *node, const element *e) {
    bool is_whole = e->type == TWI_PARQUET_INT32 || e->type == TWI_PARQUET_INT64;
    if ((!is_whole && e->type != TWI_PARQUET_FIXED && e->type != TWI_PARQUET_BYTES) ||
        e->precision < 1 || e->precision > DIGITS_IN_256_BITS || e->scale < 0 ||
        e->scale > e->precision) {
        return false;
    }
    bool is_wide = e->precision > DIGITS_IN_128_BITS;
    char format[sizeof node->format];
    snprintf(format, sizeof format, "d:%d,%d%s", e->precision, e->scale, is_wide ? ",256" : "");
    return become(node, TWI_PARQUET_AS_DECIMAL, is_wide ? 32 : 16, format);
}

static bool become_time(twi_parquet_node *node, const element *e) {
    bool is_stamp = e->logical == TWI_LOGICAL_TIMESTAMP;
    int type = !is_stamp && e->unit == 1 ? TWI_PARQUET_INT32 : TWI_PARQUET_INT64;
    if (e->unit < 1 || e->unit > 3 || e->type != type) {
        return false;
    }
    const char *zone = e->is_utc ? ":UTC" : ":";
    char format[sizeof node->format];
    snprintf(format, sizeof format, "t%c%c%s", is_stamp ? 's' : 't', "mun"[e->unit - 1],
             is_stamp ? zone : "");
    return become_stored(node, format);
}

static bool become_plain(twi_parquet_node *node) {
    switch (node->type) {
    case TWI_PARQUET_BOOLEAN:
        return become(node, TWI_PARQUET_AS_BITS, 1, "b");
    case TWI_PARQUET_INT32:
        return become_stored(node, "i");
    case TWI_PARQUET_INT64:
        return become_stored(node, "l");
    case TWI_PARQUET_INT96:
        return become(node, TWI_PARQUET_AS_NANOSECONDS, sizeof(int64_t), "tsn:");
    case TWI_PARQUET_FLOAT:
        return become_stored(node, "f");
    case TWI_PARQUET_DOUBLE:
        return become_stored(node, "g");
    default:
        return false;
    }
}

/* False if Arrow has no type with the element's meaning. */
static bool become_typed(twi_parquet_node *node, const element *e) {
    switch (e->logical) {
    case 0:
        return become_plain(node);
    case TWI_LOGICAL_STRING:
    case TWI_LOGICAL_ENUM:
    case TWI_LOGICAL_JSON:
        return e->type == TWI_PARQUET_BYTES &&
               become(node, TWI_PARQUET_AS_TEXT, sizeof(int32_t), "u");
    case TWI_LOGICAL_INTEGER:
        return become_integer(node, e);
    case TWI_LOGICAL_DECIMAL:
        return become_decimal(node, e);
    case TWI_LOGICAL_DATE:
        return e->type == TWI_PARQUET_INT32 && become_stored(node, "tdD");
    case TWI_LOGICAL_TIME:
    case TWI_LOGICAL_TIMESTAMP:
        return become_time(node, e);
    case TWI_LOGICAL_FLOAT16:
        return e->type == TWI_PARQUET_FIXED && e->type_size == 2 && become_stored(node, "e");
    case TWI_LOGICAL_NULL:
        return become(node, TWI_PARQUET_AS_NULLS, 1, "n");
    default:
        return false;
    }
}

/* A value whose meaning is not known is given as bytes, so that nobody takes it for a number. */
static tw_status describe_leaf(twi_parquet_node *node, const element *e) {
    const size_t widths[] = {1, 4, 8, 12, 4, 8, sizeof(twi_parquet_slice), e->type_size};
    if (e->type < 0 || e->type > TWI_PARQUET_FIXED || widths[e->type] == 0) {
        return twi_parquet_damaged("a column has no type");
    }
    node->type = (twi_parquet_type)e->type;
    node->stored_width = widths[e->type];
    if (become_typed(node, e)) {
        return TW_OK;
    }
    if (e->type == TWI_PARQUET_BYTES) {
        become(node, TWI_PARQUET_AS_TEXT, sizeof(int32_t), "z");
    } else {
        become_stored(node, "");
        snprintf(node->format, sizeof node->format, "w:%zu", node->stored_width);
    }
    return TW_OK;
}

/* ---- The tree ---- */

typedef struct builder {
    twi_parquet_schema *schema;
    TWI_ARRAY(element) elements;
    size_t next;
} builder;

/* What a node has from those above it. */
typedef struct position {
    uint8_t repeat, place_depth, depth, nesting;
    bool is_item; /* its element is a repeated one, whose list has been made */
} position;

/* Whether the element is a list or a map, above one repeated element. */
static bool is_collection(const builder *b, const element *e) {
    return (e->logical == TWI_LOGICAL_LIST || e->logical == TWI_LOGICAL_MAP) &&
           e->child_count == 1 && b->next < b->elements.count &&
           e[1].repetition == TWI_PARQUET_REPEATED;
}

/* Whether a list's repeated element only wraps the item. In older files it is the item. */
static bool has_wrapper(const builder *b, const element *list) {
    twi_parquet_slice name = list[1].name;
    size_t size = list->name.size;
    bool is_tuple =
        name.size > size && memcmp(name.at, list->name.at, size) == 0 &&
        twi_parquet_slice_is((twi_parquet_slice){name.at + size, name.size - size}, "_tuple");
    return list->logical == TWI_LOGICAL_LIST && list[1].child_count == 1 &&
           b->next + 1 < b->elements.count && list[2].repetition != TWI_PARQUET_REPEATED &&
           !twi_parquet_slice_is(name, "array") && !is_tuple;
}

/* Consumes the node's own elements, and moves `at` to where its children are. */
static tw_status describe_node(builder *b, twi_parquet_node *node, position *at) {
    const element *e = &b->elements.items[b->next];
    bool is_root = b->next == 0;
    bool is_bare_list = e->repetition == TWI_PARQUET_REPEATED && !at->is_item && !is_root;
    at->depth += e->repetition == TWI_PARQUET_OPTIONAL && !is_root;
    *node = (twi_parquet_node){.name = e->name,
                               .leaf = b->schema->leaf_count,
                               .repeat = at->repeat,
                               .place_depth = at->place_depth,
                               .depth = at->depth};
    b->next += !is_bare_list;
    at->is_item = false;
    if (is_bare_list || (!is_root && is_collection(b, e))) {
        bool is_map = !is_bare_list && e->logical == TWI_LOGICAL_MAP && e[1].child_count == 2 &&
                      b->next + 1 < b->elements.count && e[2].repetition == TWI_PARQUET_REQUIRED;
        become(node, TWI_PARQUET_AS_LIST, sizeof(int32_t), is_map ? "+m" : "+l");
        node->child_count = 1;
        at->is_item = is_bare_list || !has_wrapper(b, e);
        b->next += !at->is_item;
        at->repeat++;
        at->place_depth = ++at->depth;
        return TW_OK;
    }
    if (is_root || e->child_count > 0) {
        become(node, TWI_PARQUET_AS_STRUCT, 0, "+s");
        node->child_count = e->child_count;
        return TW_OK;
    }
    if (b->schema->leaf_count++ == TWI_PARQUET_MOST_COLUMNS) {
        return tw_fail(TW_LIMIT, "the Parquet file has more than %d columns",
                       TWI_PARQUET_MOST_COLUMNS);
    }
    return describe_leaf(node, e);
}

static tw_status add_node(builder *b, position at) {
    if (b->next == b->elements.count) {
        return twi_parquet_damaged("its schema ends early");
    }
    if (at.nesting++ > TWI_PARQUET_MOST_NESTING + 1) { /* the root does not count */
        return tw_fail(TW_LIMIT, "a column of the Parquet file is nested more than %d deep",
                       TWI_PARQUET_MOST_NESTING);
    }
    twi_parquet_node node;
    TW_TRY(describe_node(b, &node, &at));
    if (memchr(node.name.at, 0, node.name.size) ||
        twi_utf8_prefix((const char *)node.name.at, node.name.size) < node.name.size) {
        return twi_parquet_damaged("a column's name is not text");
    }
    twi_parquet_schema *schema = b->schema;
    TW_TRY(TWI_RESERVE(NULL, &schema->nodes, 1));
    size_t index = schema->nodes.count++;
    for (size_t i = 0; i < node.child_count; i++) {
        TW_TRY(add_node(b, at));
    }
    node.size = schema->nodes.count - index;
    schema->nodes.items[index] = node;
    return TW_OK;
}

static tw_status build(builder *b, twi_thrift_field *field) {
    size_t count = twi_thrift_take_structs(field);
    if (count > MOST_ELEMENTS) {
        return tw_fail(TW_LIMIT, "the Parquet file's schema has more than %d columns and groups",
                       MOST_ELEMENTS);
    }
    TW_TRY(TWI_RESERVE(NULL, &b->elements, count));
    while (b->elements.count < count) {
        b->elements.items[b->elements.count++] = take_element(field->in);
    }
    if (field->in->failed) {
        return twi_parquet_damaged("its schema is malformed");
    }
    TW_TRY(add_node(b, (position){0}));
    return b->next == count ? TW_OK : twi_parquet_damaged("its schema has columns outside it");
}

tw_status twi_parquet_take_schema(twi_thrift_field *field, twi_parquet_schema *schema) {
    builder b = {.schema = schema};
    tw_status status = build(&b, field);
    TWI_ARRAY_FREE(NULL, &b.elements);
    return status;
}
