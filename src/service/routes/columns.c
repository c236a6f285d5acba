/* Columns as packed arrays, for drawing. docs/rest.md gives the layout. */
#include <math.h>

#include "format/names.h"
#include "service/routes/filter.h"
#include "service/routes/shapes.h"
#include "tickwood/model.h"
#include "tickwood/tickwood.h"

enum { MOST_COLUMNS = 32, BATCH = 1024 };

typedef struct column {
    const tw_type *type;
    const tw_field *field; /* NULL for whether an entity has the component */
} column;

typedef struct packing {
    twi_route_call *call;
    tw_bytes storage, entities;
    twi_strings names;
    column columns[MOST_COLUMNS];
    size_t count;     /* of entities */
    size_t item_size; /* in all but the ids */
} packing;

/* "position.x", "position__x" or "Frozen". Cuts the name in two. */
static tw_status find_column(const tw_world *world, char *name, column *found) {
    const char *field;
    name[twi_split_column_name(name, &field)] = '\0';
    TW_TRY(twi_component_named(world, name, &found->type));
    found->field = field ? tw_find_field(found->type, field) : NULL;
    if (!found->field && field) {
        return tw_fail(TW_NOT_FOUND, "%s has no field \"%.100s\"", found->type->name, field);
    }
    if (found->field && (found->field->form != TW_SCALAR || found->field->kind == TW_TEXT)) {
        return tw_fail(TW_INVALID, "%s.%s is not a number", found->type->name, found->field->name);
    }
    return TW_OK;
}

static double number_at(tw_kind kind, const void *item) {
    switch (kind) {
    case TW_F64:
        return *(const double *)item;
    case TW_F32:
        return *(const float *)item;
    case TW_I8:
        return *(const int8_t *)item;
    case TW_I16:
        return *(const int16_t *)item;
    case TW_I32:
        return *(const int32_t *)item;
    case TW_I64:
        return (double)*(const int64_t *)item;
    default: {
        uint64_t bits = 0;
        memcpy(&bits, item, tw_kind_size(kind));
        return (double)bits;
    }
    }
}

/* A NULL column is the ids. */
static void gather(const tw_world *world, const column *c, const tw_entity *entities, size_t count,
                   double *numbers) {
    const void *values[BATCH];
    if (c && c->field) {
        tw_get_many(world, entities, count, c->type->key, values);
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] = !c          ? (double)entities[i]
                     : !c->field ? tw_has_key(world, entities[i], c->type->key)
                     : values[i]
                         ? number_at(c->field->kind, (const char *)values[i] + c->field->offset)
                         : NAN;
    }
}

static tw_status send_array(const packing *p, const column *c, size_t item_size) {
    const tw_entity *entities = (const void *)p->entities.data;
    for (size_t first = 0; first < p->count; first += BATCH) {
        size_t count = twi_min(BATCH, p->count - first);
        double numbers[BATCH];
        float singles[BATCH];
        gather(p->call->view->world, c, entities + first, count, numbers);
        for (size_t i = 0; item_size == sizeof(float) && i < count; i++) {
            singles[i] = (float)numbers[i];
        }
        TW_TRY(twi_send_piece(p->call, item_size == sizeof(float) ? (void *)singles : numbers,
                              count * item_size));
    }
    return twi_send_piece(p->call, "\0\0\0", p->count * item_size % 8);
}

static void describe_array(twi_writer *out, const char *name, size_t item_size, size_t offset) {
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "name", name);
    twi_put_text(out, "type", item_size == sizeof(float) ? "f32" : "f64");
    twi_put_int(out, "offset", (int64_t)offset);
    twi_put_close(out, '}');
}

static tw_status put_header(const packing *p) {
    twi_writer *out = &p->call->out;
    twi_put_literal(out,
                    "   ["); /* the length goes here; the bracket keeps a comma from following */
    twi_begin_reply(p->call);
    twi_put_int(out, "count", (int64_t)p->count);
    twi_put_open(out, "columns", '[');
    describe_array(out, "entity_id", sizeof(double), 0);
    for (size_t i = 0; i < p->names.count; i++) {
        char name[TWI_COLUMN_NAME];
        twi_field_column_name(p->columns[i].type, p->columns[i].field, name);
        describe_array(out, name, p->item_size,
                       p->count * sizeof(double) + i * twi_round_up(p->count * p->item_size, 8));
    }
    twi_put_literal(out, "]}");
    twi_put(out, "       ", twi_round_up(out->bytes->size, 8) - out->bytes->size);
    TW_TRY(out->status);
    uint32_t length = (uint32_t)(out->bytes->size - sizeof length);
    memcpy(out->bytes->data, &length, sizeof length);
    return TW_OK;
}

static tw_status pack(packing *p) {
    twi_route_call *call = p->call;
    TW_TRY(twi_load_view(call));
    TW_TRY(twi_split_names(twi_text_member(call->args, "columns"), &p->storage, &p->names));
    if (p->names.count > MOST_COLUMNS) {
        return tw_fail(TW_LIMIT, "at most %d columns can be read at once", MOST_COLUMNS);
    }
    for (size_t i = 0; i < p->names.count; i++) {
        TW_TRY(find_column(call->view->world, (char *)p->names.items[i], &p->columns[i]));
    }
    TW_TRY(twi_select_entities(call, &p->entities));
    p->count = p->entities.size / sizeof(tw_entity);
    call->reply->content_type = "application/octet-stream";
    TW_TRY(put_header(p));
    TW_TRY(send_array(p, NULL, sizeof(double)));
    for (size_t i = 0; i < p->names.count; i++) {
        TW_TRY(send_array(p, &p->columns[i], p->item_size));
    }
    return TW_OK;
}

static tw_status get_columns(twi_route_call *call) {
    const char *precision = twi_text_member(call->args, "precision");
    packing p = {.call = call,
                 .entities.allocator = &call->scratch->allocator,
                 .item_size =
                     precision && strcmp(precision, "f32") == 0 ? sizeof(float) : sizeof(double)};
    tw_status status = pack(&p);
    TWI_ARRAY_FREE(NULL, &p.names);
    tw_bytes_free(&p.storage);
    tw_bytes_free(&p.entities);
    return status;
}

/* clang-format off */
const twi_route twi_column_routes[] = {
    {"GET", "/worlds/{world}/columns", "get_columns", "Columns as packed arrays", TWI_READ,
     .query = TWI_MEMBERS(
         TWI_AT_TICK, TWI_ALSO(twi_filter_members),
         TWI_MAY("columns", TWI_A_STRING, "Numeric fields and components, with commas between."),
         TWI_MAY("precision", TWI_A_STRING, "Of all but the ids: f64.", .choices = "f64|f32")),
     .media = "application/octet-stream", .handle = get_columns},

    {0}};
/* clang-format on */
