/* Entities' fields move a chunk at a time, as long as the query gives the entities in the order of
 * the rows. Otherwise they are listed and sorted, and each is reached by its handle. */
#include "model/batch/transfer.h"

#include "base/error.h"
#include "ecs/world.h"
#include "expr/cells/layers.h"
#include "expr/each.h"
#include "model/params.h"
#include "tickwood/resource.h"

/* One world's rows of a staged group. */
typedef struct transfer {
    const twi_batch_group *group;
    void *const *columns;
    size_t first_row;
    tw_world *target;      /* NULL for reading */
    const tw_world *world; /* either way */
} transfer;

/* ---- Items ---- */

static inline void copy_sized(char *to, size_t to_stride, const char *from, size_t from_stride,
                              size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride, from + i * from_stride, size);
    }
}

/* With a constant size, each copy is one instruction. */
static void copy_items(char *to, size_t to_stride, const char *from, size_t from_stride,
                       size_t count, size_t size) {
    if (size == 8) {
        copy_sized(to, to_stride, from, from_stride, count, 8);
    } else if (size == 4) {
        copy_sized(to, to_stride, from, from_stride, count, 4);
    } else if (size == 2) {
        copy_sized(to, to_stride, from, from_stride, count, 2);
    } else {
        copy_sized(to, to_stride, from, from_stride, count, 1);
    }
}

/* Moves one column of `count` rows to or from as many values, which are `stride` bytes apart. */
static void move_column(const transfer *self, size_t c, size_t row, size_t count,
                        const void *values, size_t stride) {
    const twi_group_column *column = &self->group->columns[c];
    char *staged = (char *)self->columns[c] + (self->first_row + row) * column->size;
    char *item = (char *)values + column->offset;
    if (self->target) {
        copy_items(item, stride, staged, column->size, count, column->size);
    } else {
        copy_items(staged, column->size, item, stride, count, column->size);
    }
}

/* ---- Entities ---- */

static tw_status check_count(const twi_batch_group *group, size_t count) {
    size_t wanted = group->shape.rows;
    if (count > wanted || (count < wanted && !group->is_padded)) {
        return tw_fail(TW_MISMATCH, "%.100s has %zu %s, but this world has %zu such %s%s",
                       group->columns->name, wanted, wanted == 1 ? "row" : "rows", count,
                       count == 1 ? "entity" : "entities",
                       group->is_padded ? "" : "; give the columns `rows` to let that vary");
    }
    return TW_OK;
}

static void move_chunk(const transfer *self, const tw_chunk *chunk, size_t row) {
    for (size_t c = 0; c < self->group->shape.columns; c++) {
        const twi_group_column *column = &self->group->columns[c];
        if (column->source == TWI_FROM_COMPONENT) {
            move_column(self, c, row, chunk->count, chunk->columns[column->term],
                        column->type->size);
        } else if (column->source == TWI_FROM_ID) {
            move_column(self, c, row, chunk->count, chunk->entities, sizeof(tw_entity));
        }
    }
}

/* Whether the chunk's handles ascend from `last`, which becomes its own last. */
static bool ascends(const tw_chunk *chunk, tw_entity *last) {
    bool is_sorted = *last < chunk->entities[0];
    for (size_t i = 1; i < chunk->count; i++) {
        is_sorted &= chunk->entities[i - 1] < chunk->entities[i];
    }
    *last = chunk->entities[chunk->count - 1];
    return is_sorted;
}

/* Unless it sets `is_done`, all the rows must be moved again by handle. */
static tw_status move_by_chunk(const transfer *self, size_t *count, bool *is_done) {
    const twi_batch_group *group = self->group;
    tw_iter iter;
    (void)(self->target ? tw_iter_open(&iter, self->target, &group->writing)
                        : tw_iter_read(&iter, self->world, &group->query));
    tw_entity last = 0;
    *count = 0;
    *is_done = true;
    while (*is_done && tw_iter_next(&iter)) {
        *is_done = iter.chunk.count <= group->shape.rows - *count && ascends(&iter.chunk, &last);
        if (*is_done) {
            move_chunk(self, &iter.chunk, *count);
            *count += iter.chunk.count;
        }
    }
    return tw_iter_close(&iter);
}

static void move_value(const transfer *self, const tw_type *type, size_t row, const void *value) {
    for (size_t c = 0; c < self->group->shape.columns; c++) {
        if (self->group->columns[c].type == type) {
            move_column(self, c, row, 1, value, 0);
        }
    }
}

/* By way of a copy and tw_set, which is what observers hear of. */
static tw_status set_value(const transfer *self, tw_entity entity, const tw_type *type, size_t row,
                           const void *old) {
    char *value = twi_alloc(twi_scratch(self->world), type->size);
    if (!value) {
        return TW_NO_MEMORY;
    }
    memcpy(value, old, type->size);
    move_value(self, type, row, value);
    tw_status status = tw_set_values(self->target, entity, &(tw_value){type->key, type, value}, 1);
    twi_free(twi_scratch(self->world), value, type->size);
    return status;
}

static tw_status move_entity(const transfer *self, tw_entity entity, size_t row) {
    const tw_query *query = &self->group->query;
    tw_chunk alone;
    alone.count = 1;
    alone.entities = &entity;
    for (size_t i = 0; i < query->term_count; i++) {
        const tw_type *type = query->terms[i].type;
        if (type->size > 0 &&
            !(alone.columns[i] = (void *)tw_get_key(self->world, entity, type->key))) {
            return twi_refuse_missing(self->world, entity, type->key, type); /* by an observer */
        }
        if (self->target) {
            TW_TRY(set_value(self, entity, type, row, alone.columns[i]));
        }
    }
    if (!self->target) {
        move_chunk(self, &alone, row);
    }
    return TW_OK;
}

static tw_status evaluate_each(const transfer *self, const tw_entity *entities, size_t count) {
    for (size_t c = 0; c < self->group->shape.columns; c++) {
        const twi_group_column *column = &self->group->columns[c];
        char *values = (char *)self->columns[c] + self->first_row * column->size;
        if (column->source == TWI_FROM_EACH) {
            TW_TRY(twi_at(twi_evaluate_each(column->expr, self->world, entities, count, values),
                          "\"%.100s\"", column->name));
        }
    }
    return TW_OK;
}

static tw_status move_by_handle(const transfer *self, size_t *count) {
    tw_bytes list = {.allocator = twi_scratch(self->world)};
    tw_status status = twi_list_rows(self->group, self->world, &list);
    const tw_entity *entities = (const tw_entity *)(const void *)list.data;
    *count = list.size / sizeof *entities;
    if (status == TW_OK) {
        status = check_count(self->group, *count);
    }
    for (size_t row = 0; status == TW_OK && row < *count; row++) {
        status = move_entity(self, entities[row], row);
    }
    if (status == TW_OK && self->group->has_each) {
        status = evaluate_each(self, entities, *count);
    }
    tw_bytes_free(&list);
    return status;
}

/* A grid of another shape may have as many cells. */
static tw_status check_grid(const tw_batch_group *shape, const tw_world *world) {
    int64_t size[2] = {(int64_t)shape->width, (int64_t)(shape->rows / shape->width)};
    if (twi_check_layer_size(world, size) != TW_OK) {
        return tw_fail(TW_MISMATCH, "its grid is not the batch's, of %zu by %zu cells",
                       shape->width, shape->rows / shape->width);
    }
    return TW_OK;
}

static tw_status move_entities(const transfer *self, size_t *count) {
    if (self->group->shape.width > 0) {
        TW_TRY(check_grid(&self->group->shape, self->world));
    }
    bool is_done = false;
    if (!self->group->filter && !self->group->has_each &&
        !(self->target && self->target->observers)) {
        TW_TRY(move_by_chunk(self, count, &is_done));
    }
    return is_done ? check_count(self->group, *count) : move_by_handle(self, count);
}

/* ---- What a world has one of ---- */

static tw_status move_resource(const transfer *self, size_t c, size_t rows) {
    const tw_type *type = self->group->columns[c].type;
    const void *value = tw_resource_key(self->world, type->key);
    if (!value) {
        TW_TRY(twi_check_agrees(self->world, type));
        return tw_fail(TW_NOT_FOUND, "the world has no resource %s", type->name);
    }
    if (self->target && !(value = tw_resource_mut_key(self->target, type->key))) {
        return TW_NO_MEMORY;
    }
    move_column(self, c, 0, rows, value, 0);
    return TW_OK;
}

static tw_status read_expression(const transfer *self, size_t c, size_t rows) {
    const twi_group_column *column = &self->group->columns[c];
    tw_expr_value value;
    tw_status status = tw_expr_evaluate(column->expr, self->world, &value);
    if (status != TW_OK) {
        return twi_at(status, "\"%.100s\"", column->name);
    }
    if (column->kind == TW_F64) {
        move_column(self, c, 0, rows, &value.number, 0);
    } else if (column->kind == TW_BOOL) {
        move_column(self, c, 0, rows, &(bool){value.integer != 0}, 0);
    } else {
        move_column(self, c, 0, rows, &value.integer, 0);
    }
    return TW_OK;
}

static tw_status move_group(const transfer *self, size_t *rows) {
    *rows = 1;
    if (self->group->shape.has_entities) {
        TW_TRY(move_entities(self, rows));
    }
    for (size_t c = 0; c < self->group->shape.columns; c++) {
        twi_column_source source = self->group->columns[c].source;
        if (source == TWI_FROM_RESOURCE) {
            TW_TRY(move_resource(self, c, *rows));
        } else if (source == TWI_FROM_EXPRESSION) {
            TW_TRY(read_expression(self, c, *rows));
        } else if (source == TWI_FROM_TICK) {
            move_column(self, c, 0, *rows, &self->world->state.tick, 0);
        } else if (source == TWI_FROM_SEED) {
            move_column(self, c, 0, *rows, &self->world->state.seed, 0);
        }
    }
    return TW_OK;
}

tw_status twi_write_group(tw_world *world, const twi_staged *staged, size_t index) {
    const twi_batch_group *group = staged->group;
    size_t rows;
    transfer writing = {group, staged->columns, index * group->shape.rows, world, world};
    TW_TRY(move_group(&writing, &rows));
    return group->has_params ? twi_check_params(world) : TW_OK;
}

tw_status twi_read_group(const tw_world *world, const twi_staged *staged, size_t index) {
    const twi_batch_group *group = staged->group;
    size_t rows;
    transfer reading = {group, staged->columns, index * group->shape.rows, NULL, world};
    TW_TRY(move_group(&reading, &rows));
    staged->found[index] = (uint32_t)rows;
    return TW_OK;
}
