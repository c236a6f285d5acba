/* Listing a query's matches in the order of the forest. */
#include "ecs/query/forest.h"
#include "ecs/query/match.h"
#include "tickwood/tree.h"

typedef struct listing {
    tw_entity *entities;
    tw_entity *parents;
    size_t capacity;
    size_t count;
} listing;

TW_INLINE void list_one(listing *list, tw_entity entity, tw_entity parent) {
    if (list->count < list->capacity) {
        list->entities[list->count] = entity;
        if (list->parents) {
            list->parents[list->count] = parent;
        }
    }
    list->count++;
}

static void list_whole_forest(listing *list, const twi_forest *forest) {
    if (list->count < list->capacity) {
        size_t bytes =
            twi_min(forest->entities.count, list->capacity - list->count) * sizeof(tw_entity);
        memcpy(list->entities + list->count, forest->entities.items, bytes);
        if (list->parents) {
            memcpy(list->parents + list->count, forest->parents.items, bytes);
        }
    }
    list->count += forest->entities.count;
}

/* Lists the matches that are in no tree as they come, and marks the vertices of the others. */
static tw_status list_matches(const tw_world *world, const tw_query *query, twi_forest forest,
                              bool *is_match, listing list, size_t *count) {
    size_t marked = 0;
    tw_iter iter;
    twi_open_for_listing(&iter, world, query);
    while (tw_iter_next(&iter)) {
        const tw_entity *entities = iter.chunk.entities;
        for (size_t i = 0, rows = iter.chunk.count; i < rows; i++) {
            uint32_t number = twi_vertex_number(&forest, entities[i]);
            if (forest.flags.items[number] & TWI_IN_TREE) {
                is_match[number] = true;
                marked++;
            } else {
                list_one(&list, entities[i], 0);
            }
        }
    }
    TW_TRY(tw_iter_close(&iter));
    if (marked == forest.entities.count) {
        list_whole_forest(&list, &forest);
    } else {
        for (size_t i = 0; i < forest.entities.count; i++) {
            if (is_match[twi_vertex_number(&forest, forest.entities.items[i])]) {
                list_one(&list, forest.entities.items[i], forest.parents.items[i]);
            }
        }
    }
    *count = list.count;
    return TW_OK;
}

static tw_status list_from(const tw_world *world, const tw_query *query, const twi_forest *forest,
                           listing list, size_t *count) {
    size_t bytes = forest->vertices.count * sizeof(bool);
    bool *is_match = twi_alloc_zeroed(twi_scratch(world), bytes);
    if (!is_match) {
        return TW_NO_MEMORY;
    }
    tw_status status = list_matches(world, query, *forest, is_match, list, count);
    twi_free(twi_scratch(world), is_match, bytes);
    return status;
}

tw_status tw_list_parents_first(const tw_world *world, const tw_query *query, tw_entity *entities,
                                tw_entity *parents, size_t capacity, size_t *count) {
    if (capacity == 0) {
        return tw_count(world, query, count);
    }
    *count = 0;
    twi_forest temporary = {0};
    twi_forest *forest = &temporary;
    tw_status status = twi_find_forest(world, &forest);
    if (status == TW_OK) {
        status = list_from(world, query, forest, (listing){entities, parents, capacity, 0}, count);
    }
    twi_clear_forest(world, &temporary);
    return status;
}
