#include "model/batch/sheaf/columns.h"

#include "base/hash.h"
#include "format/model_resource.h"
#include "tickwood/resource.h"

/* ---- Laying out ---- */

void twi_free_sheaf_group(twi_sheaf_group *laid_out) {
    twi_expr_close_arena(&laid_out->arena);
    *laid_out = (twi_sheaf_group){0};
    twi_expr_open_arena(&laid_out->arena, NULL);
}

static tw_status find_entities(const twi_sheaf *sheaf, const twi_batch_group *group,
                               twi_entity_list *entities) {
    if (!group->shape.has_entities) {
        *entities = (twi_entity_list){.count = 1};
        return TW_OK;
    }
    tw_query query = group->query;
    if (group->filter) {
        tw_status status = twi_query_of_filter(group->filter, &group->query, &query);
        TW_TRY(status == TW_LIMIT ? TW_UNSUPPORTED : status);
    }
    TW_TRY(twi_match_in_sheaf(sheaf, &query, entities));
    twi_sort_entity_list(entities);
    return TW_OK;
}

static tw_status find_part(const twi_sheaf *sheaf, const twi_group_column *column, tw_entity entity,
                           twi_stalk_part **part) {
    *part =
        twi_find_value(sheaf, column->source == TWI_FROM_RESOURCE ? 0 : entity, column->type->key);
    return *part ? TW_OK : tw_fail(TW_UNSUPPORTED, "the worlds have no %s", column->type->name);
}

static tw_status find_place(const twi_sheaf *sheaf, const twi_group_column *column,
                            const tw_entity *entity, twi_sheaf_place *place) {
    twi_stalk_part *part;
    switch (column->source) {
    case TWI_FROM_COMPONENT:
    case TWI_FROM_RESOURCE:
        TW_TRY(find_part(sheaf, column, *entity, &part));
        place->offset = part->offset + column->offset;
        place->fixed = part->offset ? NULL : (const char *)part->value + column->offset;
        break;
    case TWI_FROM_ID:
        place->fixed = entity;
        break;
    case TWI_FROM_SEED:
        place->offset = offsetof(twi_stalk, seed);
        break;
    default:
        place->offset = offsetof(twi_stalk, tick);
    }
    return TW_OK;
}

static tw_status lay_out_column(twi_sheaf_group *laid_out, const twi_sheaf *sheaf,
                                const twi_group_column *column, size_t index) {
    const twi_entity_list *entities = &laid_out->entities;
    if (!column->expr) {
        twi_sheaf_place *places = laid_out->places + index * entities->count;
        for (size_t e = 0; e < entities->count; e++) {
            TW_TRY(find_place(sheaf, column, &entities->items[e], &places[e]));
        }
        return TW_OK;
    }
    laid_out->values[index] = twi_alloc(&laid_out->arena.allocator, sizeof(twi_unrolled));
    if (!laid_out->values[index]) {
        return TW_NO_MEMORY;
    }
    twi_unrolling what = {"column", column->name, column->expr,
                          twi_hash_string(TWI_EXPRESSION_STREAM), .gives_results = true};
    if (column->source == TWI_FROM_EACH) {
        what.entities = entities;
    }
    return twi_unroll(sheaf, &what, &laid_out->arena, laid_out->values[index]);
}

tw_status twi_lay_out_group(twi_sheaf_group *laid_out, const twi_sheaf *sheaf,
                            const twi_batch_group *group) {
    if (laid_out->stalk_size == sheaf->stalk_size) {
        return TW_OK;
    }
    twi_free_sheaf_group(laid_out);
    TW_TRY(find_entities(sheaf, group, &laid_out->entities));
    const tw_allocator *arena = &laid_out->arena.allocator;
    size_t columns = group->shape.columns;
    laid_out->places =
        twi_alloc(arena, (columns * laid_out->entities.count + 1) * sizeof *laid_out->places);
    laid_out->values = (twi_unrolled **)twi_alloc(arena, columns * sizeof(twi_unrolled *));
    if (!laid_out->places || !laid_out->values) {
        return TW_NO_MEMORY;
    }
    for (size_t c = 0; c < columns; c++) {
        TW_TRY(lay_out_column(laid_out, sheaf, &group->columns[c], c));
    }
    if (group->filter) {
        twi_unrolling what = {"the where of",      group->columns->name,
                              group->filter,       twi_hash_string(TWI_EXPRESSION_STREAM),
                              &laid_out->entities, .gives_results = true};
        TW_TRY(twi_unroll(sheaf, &what, &laid_out->arena, &laid_out->filter));
    }
    laid_out->stalk_size = sheaf->stalk_size;
    return TW_OK;
}

tw_status twi_unshare_group(twi_sheaf *sheaf, const twi_batch_group *group) {
    const TickwoodModel *model =
        group->has_params ? tw_resource(sheaf->pattern, TickwoodModel) : NULL;
    if (model && model->native) {
        return tw_fail(TW_UNSUPPORTED, "a model in C checks each change of its parameters");
    }
    for (size_t c = 0; c < group->shape.columns; c++) {
        twi_stalk_part *part;
        if (group->columns[c].source == TWI_FROM_RESOURCE) {
            TW_TRY(find_part(sheaf, &group->columns[c], 0, &part));
            TW_TRY(twi_unshare_part(sheaf, part));
        }
    }
    return TW_OK;
}

/* ---- Rows ---- */

enum { NO_ROW = UINT8_MAX };

/* With a filter, the row that each entity is in each world. Without one, entity e is row e. */
typedef uint8_t row_numbers[TWI_MOST_STALK_ENTITIES][TWI_TILE_WORLDS];

static tw_status check_row_count(const twi_batch_group *group, size_t count) {
    if (count > group->shape.rows || (count < group->shape.rows && !group->is_padded)) {
        return tw_fail(TW_UNSUPPORTED, "a world has the wrong number of rows");
    }
    return TW_OK;
}

/* `found` may be NULL. */
static tw_status number_rows(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                             const twi_batch_group *group, row_numbers rows, uint32_t *found) {
    size_t entities = laid_out->entities.count;
    if (!group->filter) {
        for (size_t i = 0; found && i < tile->count; i++) {
            found[i] = (uint32_t)entities;
        }
        return check_row_count(group, entities);
    }
    TW_TRY(twi_run_unrolled(tile, &laid_out->filter, tile->stalks, tile->count));
    uint8_t counts[TWI_TILE_WORLDS] = {0};
    for (size_t e = 0; e < entities; e++) {
        twi_operand passes = twi_tile_result(tile, e);
        for (size_t i = 0, count = tile->count; i < count; i++) {
            bool is_row = twi_cell_at(passes, i).u != 0;
            rows[e][i] = is_row ? counts[i] : NO_ROW;
            counts[i] += is_row;
        }
    }
    for (size_t i = 0; i < tile->count; i++) {
        TW_TRY(check_row_count(group, counts[i]));
        if (found) {
            found[i] = counts[i];
        }
    }
    return TW_OK;
}

/* ---- Copying ---- */

/* One column of one entity, in all of a tile's worlds. */
typedef struct copying {
    twi_stalk *const *stalks;
    size_t count;
    char *staged;        /* its item in the first world, or with `rows` that world's first item */
    size_t pitch;        /* the items of one world */
    const uint8_t *rows; /* or NULL */
    size_t offset;
    const char *source; /* in place of the stalks: row i is 8 * (i & mask) bytes on */
    size_t mask;
} copying;

TW_INLINE void copy_items(size_t size, bool is_action, copying c) {
    if (!c.rows && !c.source) { /* the usual case gets the shortest loop */
        TWI_UNROLLED for (size_t i = 0; i < c.count; i++) {
            char *field = (char *)c.stalks[i] + c.offset, *item = c.staged + i * c.pitch * size;
            memcpy(is_action ? field : item, is_action ? item : field, size);
        }
        return;
    }
    for (size_t i = 0; i < c.count; i++) {
        size_t row = c.rows ? c.rows[i] : 0;
        if (row == NO_ROW) {
            continue;
        }
        char *field = (char *)c.stalks[i] + c.offset, *item = c.staged + (i * c.pitch + row) * size;
        if (is_action) {
            memcpy(field, item, size);
        } else {
            memcpy(item, c.source ? c.source + (i & c.mask) * sizeof(twi_expr_cell) : field, size);
        }
    }
}

TW_INLINE void copy_by_size(size_t size, bool is_action, const copying *c) {
    if (size == 8) {
        copy_items(8, is_action, *c);
    } else if (size == 4) {
        copy_items(4, is_action, *c);
    } else if (size == 2) {
        copy_items(2, is_action, *c);
    } else {
        copy_items(1, is_action, *c);
    }
}

TW_INLINE tw_status copy_columns(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                                 const twi_staged *staged, bool is_action) {
    const twi_batch_group *group = staged->group;
    size_t entities = laid_out->entities.count;
    uint32_t *found = group->is_padded && !is_action ? staged->found + tile->first : NULL;
    row_numbers rows;
    TW_TRY(number_rows(tile, laid_out, group, rows, found));
    for (size_t c = 0; c < group->shape.columns; c++) {
        size_t size = group->columns[c].size;
        twi_operand value = {0};
        if (laid_out->values[c]) {
            TW_TRY(twi_run_unrolled(tile, laid_out->values[c], tile->stalks, tile->count));
        }
        for (size_t e = 0; e < entities; e++) {
            if (laid_out->values[c]) {
                value = twi_tile_result(tile, group->columns[c].source == TWI_FROM_EACH ? e : 0);
            }
            const twi_sheaf_place *place = &laid_out->places[c * entities + e];
            size_t first = tile->first * group->shape.rows + (group->filter ? 0 : e);
            copying items = {.stalks = tile->stalks,
                             .count = tile->count,
                             .staged = (char *)staged->columns[c] + first * size,
                             .pitch = group->shape.rows,
                             .rows = group->filter ? rows[e] : NULL,
                             .offset = place->offset,
                             .source = value.cells ? (const void *)value.cells : place->fixed,
                             .mask = value.mask};
            copy_by_size(size, is_action, &items);
        }
    }
    return TW_OK;
}

tw_status twi_write_tile(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                         const twi_staged *staged) {
    return copy_columns(tile, laid_out, staged, true);
}

tw_status twi_read_tile(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                        const twi_staged *staged) {
    return copy_columns(tile, laid_out, staged, false);
}
