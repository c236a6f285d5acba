#include "model/batch/transfer.h"

#include "base/error.h"
#include "ecs/world.h"
#include "model/params.h"
#include "tickwood/resource.h"

/* The entities that are a group's rows in one world. */
typedef struct rows {
    const tw_entity *entities;
    size_t count;
    tw_bytes list;
} rows;

/* Free the list even after a failure. */
static tw_status find_rows(const twi_batch_group *group, const tw_world *world, rows *found) {
    *found = (rows){.count = 1, .list.allocator = twi_scratch(world)};
    if (!group->shape.has_entities) {
        return TW_OK;
    }
    TW_TRY(twi_list_rows(group, world, &found->list));
    found->entities = (const tw_entity *)(const void *)found->list.data;
    found->count = found->list.size / sizeof(tw_entity);
    size_t wanted = group->shape.rows;
    if (found->count > wanted || (found->count < wanted && !group->is_padded)) {
        return tw_fail(TW_MISMATCH, "%.100s has %zu %s, but this world has %zu such entities%s",
                       group->columns->name, wanted, wanted == 1 ? "row" : "rows", found->count,
                       group->is_padded ? "" : "; give the columns `rows` to let that vary");
    }
    return TW_OK;
}

static tw_status refuse_resource(const tw_world *world, const tw_type *type) {
    TW_TRY(twi_check_agrees(world, type));
    return tw_fail(TW_NOT_FOUND, "the world has no resource %s", type->name);
}

static char *staged_item(const twi_staged *staged, size_t column, size_t row, size_t size) {
    return (char *)staged->columns[column] + row * size;
}

/* The compiler makes one move of each case. */
static inline void copy_item(void *to, const void *from, size_t size) {
    if (size == 8) {
        memcpy(to, from, 8);
    } else if (size == 4) {
        memcpy(to, from, 4);
    } else if (size == 2) {
        memcpy(to, from, 2);
    } else {
        memcpy(to, from, 1);
    }
}

/* Where the columns that follow `first` stop being of its type. */
static size_t end_of_type(const twi_batch_group *group, size_t first) {
    size_t end = first + 1;
    while (end < group->shape.columns && group->columns[first].type &&
           group->columns[end].type == group->columns[first].type) {
        end++;
    }
    return end;
}

/* Some neighbouring columns of one type, in one staged row. */
typedef struct span {
    const twi_staged *staged;
    size_t first, end;
    size_t row;
} span;

/* ---- Writing ---- */

static void write_span(span at, char *value) {
    for (size_t c = at.first; c < at.end; c++) {
        const twi_group_column *column = &at.staged->group->columns[c];
        copy_item(value + column->offset, staged_item(at.staged, c, at.row, column->size),
                  column->size);
    }
}

/* Observers hear of tw_set, and not of a write through a pointer. */
static tw_status set_component(tw_world *world, tw_entity entity, const tw_type *type, span at) {
    const void *old = tw_get_key(world, entity, type->key);
    if (!old) {
        return twi_refuse_missing(world, entity, type->key, type);
    }
    char *value = twi_alloc(twi_scratch(world), type->size);
    if (!value) {
        return TW_NO_MEMORY;
    }
    memcpy(value, old, type->size);
    write_span(at, value);
    tw_status status = tw_set_values(world, entity, &(tw_value){type->key, type, value}, 1);
    twi_free(twi_scratch(world), value, type->size);
    return status;
}

static tw_status write_component(tw_world *world, tw_entity entity, const tw_type *type, span at) {
    char *value = world->observers ? NULL : tw_get_mut_key(world, entity, type->key);
    if (!value) {
        return set_component(world, entity, type, at);
    }
    write_span(at, value);
    return TW_OK;
}

static tw_status write_resource(tw_world *world, const tw_type *type, span at) {
    char *value = tw_resource_mut_key(world, type->key);
    if (!value) {
        return tw_resource_key(world, type->key) ? TW_NO_MEMORY : refuse_resource(world, type);
    }
    write_span(at, value);
    return TW_OK;
}

static tw_status write_rows(tw_world *world, const twi_staged *staged, size_t index,
                            const rows *found) {
    const twi_batch_group *group = staged->group;
    for (size_t first = 0, end; first < group->shape.columns; first = end) {
        const twi_group_column *column = &group->columns[first];
        end = end_of_type(group, first);
        for (size_t r = 0; r < found->count; r++) {
            span at = {staged, first, end, index * group->shape.rows + r};
            TW_TRY(column->source == TWI_FROM_RESOURCE
                       ? write_resource(world, column->type, at)
                       : write_component(world, found->entities[r], column->type, at));
        }
    }
    return group->has_params ? twi_check_params(world) : TW_OK;
}

tw_status twi_write_group(tw_world *world, const twi_staged *staged, size_t index) {
    rows found;
    tw_status status = find_rows(staged->group, world, &found);
    if (status == TW_OK) {
        status = write_rows(world, staged, index, &found);
    }
    tw_bytes_free(&found.list);
    return status;
}

/* ---- Reading ---- */

static void read_span(span at, const char *value) {
    for (size_t c = at.first; c < at.end; c++) {
        const twi_group_column *column = &at.staged->group->columns[c];
        copy_item(staged_item(at.staged, c, at.row, column->size), value + column->offset,
                  column->size);
    }
}

typedef union scalar {
    bool truth;
    int64_t integer;
    uint64_t natural;
    double number;
} scalar;

static tw_status evaluate(const twi_group_column *column, const tw_world *world, scalar *result) {
    tw_expr_value value;
    TW_TRY(twi_at(tw_expr_evaluate(column->expr, world, &value), "\"%.100s\"", column->name));
    if (column->kind == TW_F64) {
        result->number = value.number;
    } else if (column->kind == TW_BOOL) {
        result->truth = value.integer != 0;
    } else {
        result->integer = value.integer;
    }
    return TW_OK;
}

/* For a column that is the same in each row. `value` may be left pointing at `room`. */
static tw_status find_value(const twi_group_column *column, const tw_world *world, scalar *room,
                            const void **value) {
    *value = room;
    if (column->source == TWI_FROM_RESOURCE) {
        *value = tw_resource_key(world, column->type->key);
        return *value ? TW_OK : refuse_resource(world, column->type);
    }
    if (column->source == TWI_FROM_EXPRESSION) {
        return evaluate(column, world, room);
    }
    room->natural = column->source == TWI_FROM_TICK ? (uint64_t)tw_tick(world) : tw_seed(world);
    return TW_OK;
}

static tw_status read_columns(const tw_world *world, span at, const rows *found) {
    const twi_group_column *column = &at.staged->group->columns[at.first];
    scalar room;
    const void *value = NULL;
    if (column->source != TWI_FROM_COMPONENT && column->source != TWI_FROM_ID) {
        TW_TRY(find_value(column, world, &room, &value));
    }
    for (size_t r = 0; r < found->count; r++, at.row++) {
        if (column->source == TWI_FROM_COMPONENT) {
            value = tw_get_key(world, found->entities[r], column->type->key);
        } else if (column->source == TWI_FROM_ID) {
            value = &found->entities[r];
        }
        read_span(at, value);
    }
    return TW_OK;
}

tw_status twi_read_group(const tw_world *world, const twi_staged *staged, size_t index) {
    const twi_batch_group *group = staged->group;
    rows found;
    tw_status status = find_rows(group, world, &found);
    for (size_t first = 0, end; status == TW_OK && first < group->shape.columns; first = end) {
        end = end_of_type(group, first);
        status = read_columns(world, (span){staged, first, end, index * group->shape.rows}, &found);
    }
    staged->found[index] = (uint32_t)found.count;
    tw_bytes_free(&found.list);
    return status;
}
