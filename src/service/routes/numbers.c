#include "service/routes/numbers.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "ecs/query/match.h"
#include "format/names.h"

typedef struct reading {
    const tw_world *world;
    const twi_number_column *column;
    twi_number_taker *take;
    void *user;
} reading;

#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        numbers[i] = (double)*(const type *)(items + i * stride);                                  \
    }                                                                                              \
    return

static void widen(tw_kind kind, const char *items, size_t stride, size_t count, double *numbers) {
    switch (kind) {
    case TW_F64:
        WIDEN(double);
    case TW_F32:
        WIDEN(float);
    case TW_I8:
        WIDEN(int8_t);
    case TW_I16:
        WIDEN(int16_t);
    case TW_I32:
        WIDEN(int32_t);
    case TW_I64:
        WIDEN(int64_t);
    case TW_U16:
        WIDEN(uint16_t);
    case TW_U32:
        WIDEN(uint32_t);
    case TW_U64:
    case TW_ENTITY:
        WIDEN(uint64_t);
    default:
        WIDEN(uint8_t);
    }
}

static void fill(double *numbers, size_t count, double value) {
    for (size_t i = 0; i < count; i++) {
        numbers[i] = value;
    }
}

/* Looks each entity up. */
static void gather(const reading *r, const tw_entity *entities, size_t count, double *numbers) {
    const twi_number_column *c = r->column;
    if (c->source == TWI_OF_IDS) {
        widen(TW_ENTITY, (const char *)entities, sizeof *entities, count, numbers);
    } else if (c->source == TWI_OF_PRESENCE) {
        for (size_t i = 0; i < count; i++) {
            numbers[i] = tw_has_key(r->world, entities[i], c->type->key);
        }
    } else {
        fill(numbers, count, NAN);
    }
    if (c->source != TWI_OF_FIELD) {
        return;
    }
    const void *values[TWI_NUMBER_BATCH];
    tw_get_many(r->world, entities, count, c->type->key, values);
    for (size_t i = 0; i < count; i++) {
        if (values[i]) {
            widen(c->field->kind, (const char *)values[i] + c->field->offset, 0, 1, &numbers[i]);
        }
    }
}

static tw_status read_listed(const reading *r, const tw_entity *entities, size_t total) {
    for (size_t first = 0; first < total; first += TWI_NUMBER_BATCH) {
        size_t count = twi_min(TWI_NUMBER_BATCH, total - first);
        double numbers[TWI_NUMBER_BATCH];
        gather(r, entities + first, count, numbers);
        TW_TRY(r->take(r->user, numbers, count));
    }
    return TW_OK;
}

/* A dense component is in all of a chunk's rows or in none, and its values lie side by side. */
static tw_status read_dense(const reading *r, const tw_chunk *chunk) {
    const twi_number_column *c = r->column;
    for (size_t first = 0; first < chunk->count; first += TWI_NUMBER_BATCH) {
        size_t count = twi_min(TWI_NUMBER_BATCH, chunk->count - first);
        double numbers[TWI_NUMBER_BATCH];
        if (c->source == TWI_OF_PRESENCE) {
            fill(numbers, count, tw_has_key(r->world, chunk->entities[0], c->type->key));
        } else if (chunk->columns[0]) {
            const char *values = (const char *)chunk->columns[0] + first * c->type->size;
            widen(c->field->kind, values + c->field->offset, c->type->size, count, numbers);
        } else {
            fill(numbers, count, NAN);
        }
        TW_TRY(r->take(r->user, numbers, count));
    }
    return TW_OK;
}

static tw_status read_all(const reading *r) {
    const tw_type *type = r->column->type;
    bool is_dense = type && type->storage != TW_SPARSE && twi_is_component(r->world, type);
    tw_query query = {0};
    if (is_dense && r->column->source == TWI_OF_FIELD) {
        TW_TRY(tw_query_add(&query, type, TW_OPTIONAL, TW_READ));
    }
    TW_TRY(twi_include_dormant(&query));
    tw_iter iter;
    tw_status status = tw_iter_read(&iter, r->world, &query);
    while (status == TW_OK && tw_iter_next(&iter)) {
        status = is_dense ? read_dense(r, &iter.chunk)
                          : read_listed(r, iter.chunk.entities, iter.chunk.count);
    }
    tw_status closed = tw_iter_close(&iter);
    return status == TW_OK ? closed : status;
}

tw_status twi_read_numbers(const tw_world *world, const tw_bytes *entities,
                           const twi_number_column *column, twi_number_taker *take, void *user) {
    reading r = {world, column, take, user};
    if (!entities) {
        return read_all(&r);
    }
    return read_listed(&r, (const void *)entities->data, entities->size / sizeof(tw_entity));
}
