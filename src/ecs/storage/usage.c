/* Measuring a world's memory, and giving back what it does not use. */
#include "ecs/change/buffer.h"
#include "ecs/change/defer.h"
#include "ecs/query/forest.h"
#include "ecs/query/plan.h"
#include "ecs/storage/archetype_list.h"
#include "ecs/storage/sparse.h"

static tw_status trim_archetypes(tw_world *world) {
    twi_state *state = &world->state;
    TW_TRY(twi_rebuild_layout(world));
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        tw_archetype *archetype = twi_archetype_in_order(state, i);
        if (archetype->columns[TWI_HANDLES]->count > twi_chunk_count(archetype)) {
            if (!(archetype = twi_own_archetype(world, state->layout->order[i]))) {
                return TW_NO_MEMORY;
            }
            TW_TRY(twi_cut_rows(&world->heap, archetype, archetype->rows));
        }
    }
    return TW_OK;
}

static tw_status trim_sets(tw_world *world) {
    TW_TRY(twi_drop_empty_sets(world));
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        twi_sparse_set *set = twi_sparse_in_order(&world->state, i);
        if (set->rows->columns[TWI_HANDLES]->count > twi_chunk_count(set->rows)) {
            TW_TRY(twi_own_sparse(world, set->type, &set));
            TW_TRY(twi_cut_rows(&world->heap, set->rows, set->rows->rows));
        }
    }
    return TW_OK;
}

tw_status tw_trim(tw_world *world) {
    TW_TRY(twi_check_at_rest(world, "trim"));
    tw_status status = trim_archetypes(world);
    if (status == TW_OK) {
        status = trim_sets(world);
    }
    if (status == TW_OK) {
        status = twi_collect_blobs(world, true);
    }
    twi_free_deferral(world);
    twi_free_plans(world);
    twi_free_forest(world);
    twi_heap_drain(&world->heap);
    twi_pool_trim(world->heap.pool);
    return status;
}

static size_t index_bytes(const twi_state *state) {
    const twi_local_index *locals = twi_local_index_of(state);
    size_t bytes = twi_column_bytes(state->free_handles) + twi_column_bytes(locals->entities) +
                   twi_column_bytes(locals->free) + twi_column_bytes(state->foreign_table);
    for (size_t side = 0; side < TWI_SIDES; side++) {
        bytes += twi_column_bytes(state->records[side]) + twi_column_bytes(locals->of_id[side]) +
                 twi_column_bytes(state->link_nodes[side]);
    }
    for (size_t i = 0; i < twi_vector_count(state->stables); i++) {
        bytes += twi_column_bytes(state->stables->items[i]);
    }
    return bytes;
}

static void count_rows(const tw_archetype *archetype, tw_stats *stats) {
    stats->chunks += twi_chunk_count(archetype);
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        stats->block_bytes += twi_column_bytes(archetype->columns[c]);
    }
}

void tw_read_stats(const tw_world *world, tw_stats *stats) {
    const twi_state *state = &world->state;
    *stats = (tw_stats){.entities = state->entity_count,
                        .types = tw_type_count(world),
                        .block_bytes = index_bytes(state),
                        .pending_changes = state->pending ? state->pending->log.changes.count : 0,
                        .skipped_changes = world->skipped_changes};
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(state, i);
        stats->archetypes += archetype->rows > 0;
        count_rows(archetype, stats);
    }
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        const twi_sparse_set *set = twi_sparse_in_order(state, i);
        count_rows(set->rows, stats);
        stats->block_bytes +=
            twi_column_bytes(set->places[TWI_HOME]) + twi_column_bytes(set->places[TWI_FOREIGN]);
    }
    twi_pool *pool = world->heap.pool;
    twi_spin_lock(&pool->lock);
    stats->allocated_bytes =
        pool->allocated + atomic_load_explicit(&pool->counted_bytes, memory_order_relaxed);
    stats->idle_bytes = pool->idle;
    twi_spin_unlock(&pool->lock);
}
