#include "ecs/change/defer.h"

#include "ecs/storage/row.h"
#include "tickwood/link.h"

typedef struct twi_deferral {
    tw_buffer log;
    twi_map growing; /* entities that a waiting spawn or add will give components */
    twi_map parent_links;
} twi_deferral;

static tw_status record(tw_world *world, twi_change_kind kind, tw_entity entity,
                        const tw_value *values, size_t count) {
    twi_deferral *deferral = world->deferral;
    if (!deferral) {
        if (!(deferral = world->deferral = twi_alloc(twi_scratch(world), sizeof *deferral))) {
            return TW_NO_MEMORY;
        }
        twi_buffer_init(&deferral->log, world->heap.pool);
        deferral->growing = deferral->parent_links = (twi_map){.allocator = twi_scratch(world)};
    }
    tw_buffer *log = &deferral->log;
    twi_deferral_mark mark = log->changes.count;
    TW_TRY(twi_buffer_record(log, kind, entity, values, count));

    /* The caller's types may be gone by the time the query ends. */
    tw_status status = TW_OK;
    for (size_t i = log->values.count - count; status == TW_OK && i < log->values.count; i++) {
        const tw_type *type;
        status = twi_define_value(world, &log->values.items[i], &type);
        if (status == TW_OK) {
            log->values.items[i].type = type;
            status =
                kind != TWI_SPAWN && type->key == TW_KEY(TwLink) ? twi_refuse_link_change() : TW_OK;
        }
    }
    if (status == TW_OK && (kind == TWI_SPAWN || kind == TWI_ADD) &&
        !twi_map_insert(&deferral->growing, entity)) {
        status = TW_NO_MEMORY;
    }
    return twi_unless_failed(world, mark, status);
}

static bool is_growing(const tw_world *world, tw_entity entity) {
    return world->deferral && twi_map_find(&world->deferral->growing, entity);
}

bool twi_will_be_alive(const tw_world *world, tw_entity entity) {
    return tw_alive(world, entity) || is_growing(world, entity);
}

tw_status twi_defer_spawn(tw_world *world, tw_entity *entity, const tw_value *values,
                          size_t count) {
    size_t ahead = world->deferral ? world->deferral->log.spawn_count : 0;
    tw_entity handle;
    TW_TRY(twi_peek_handle(&world->state, ahead, &handle));
    TW_TRY(record(world, TWI_SPAWN, handle, values, count));
    if (entity) {
        *entity = handle;
    }
    return TW_OK;
}

tw_status twi_defer(tw_world *world, twi_change_kind kind, tw_entity entity, const tw_value *values,
                    size_t count) {
    if (!twi_will_be_alive(world, entity)) {
        return twi_refuse_dead(entity);
    }
    return record(world, kind, entity, values, count);
}

tw_status twi_defer_set(tw_world *world, tw_entity entity, const tw_value *values, size_t count) {
    if (!is_growing(world, entity)) {
        return twi_set(world, entity, values, count);
    }
    twi_deferral_mark mark = twi_mark_deferral(world);
    TW_TRY(record(world, TWI_SET, entity, values, count));

    /* Observers hear of it once, when the recorded change applies. */
    twi_vector *observers = world->observers;
    world->observers = NULL;
    tw_status status = twi_set(world, entity, values, count);
    world->observers = observers;
    return twi_unless_failed(world, mark, status == TW_NOT_FOUND ? TW_OK : status);
}

twi_map *twi_waiting_parent_links(const tw_world *world) {
    return world->deferral ? &world->deferral->parent_links : NULL;
}

twi_deferral_mark twi_mark_deferral(const tw_world *world) {
    return world->deferral ? world->deferral->log.changes.count : 0;
}

tw_status twi_unless_failed(tw_world *world, twi_deferral_mark mark, tw_status status) {
    twi_deferral *deferral = world->deferral;
    if (status != TW_OK && deferral) {
        for (size_t i = mark; i < deferral->log.changes.count; i++) {
            if (deferral->log.changes.items[i].kind == TWI_SPAWN) {
                twi_map_remove(&deferral->growing, deferral->log.changes.items[i].entity);
            }
        }
        twi_buffer_truncate(&deferral->log, mark);
    }
    return status;
}

tw_status twi_end_deferral(tw_world *world, tw_status status) {
    tw_buffer *log = &world->deferral->log;
    if (status == TW_OK) {
        status = TWI_RESERVE(&log->allocator, &log->resolved, log->spawn_count);
    }
    if (status != TW_OK) {
        twi_free_deferral(world);
        return status;
    }
    twi_batch batch;
    twi_begin_batch(world, &batch, twi_guard_for_log(world, log));
    status = twi_play(world, log, log->resolved.items, false);
    twi_free_deferral(world); /* before observers run, and perhaps defer more */
    return twi_end_batch(world, &batch, status);
}

void twi_free_deferral(tw_world *world) {
    if (world->deferral) {
        twi_buffer_free(&world->deferral->log);
        twi_map_free(&world->deferral->growing);
        twi_map_free(&world->deferral->parent_links);
        twi_free(twi_scratch(world), world->deferral, sizeof *world->deferral);
        world->deferral = NULL;
    }
}
