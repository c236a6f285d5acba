#include "ecs/types/twin.h"

#include "ecs/types/upgrade.h"

const tw_type *twi_loaded_twin(const tw_world *world, const tw_type *declared) {
    if (!declared || declared->key != 0) { /* a world's copy is no declaration */
        return NULL;
    }
    tw_key key = tw_type_key(declared);
    const tw_type *twin = twi_schema_find_either(world->state.schema, key);
    return twin && twin->key != key && twi_facts(twin)->is_loaded ? twin : NULL;
}

bool twi_take_up_storage(tw_world *world, const tw_type *declared) {
    const tw_type *twin = twi_loaded_twin(world, declared);
    return twin && world->mode == TWI_LIVE && !world->open &&
           twi_upgrade(world, twin, declared, NULL) == TW_OK;
}

bool twi_take_up_storage_of(tw_world *world, const tw_value *values, size_t count,
                            const tw_query *query, twi_state *old) {
    if (world->open) { /* its blocks must not become shared */
        return false;
    }
    twi_state_copy(old, &world->state);
    bool any = twi_take_up_storage_for(world, query);
    for (size_t i = 0; i < count; i++) {
        any = twi_take_up_storage(world, values[i].type) || any;
    }
    if (!any) {
        twi_state_release(world->heap.pool, old);
    }
    return any;
}

bool twi_take_up_storage_for(tw_world *world, const tw_query *query) {
    bool any = false;
    for (size_t i = 0; query && i < twi_min(query->term_count, TW_MAX_TERMS); i++) {
        any = twi_take_up_storage(world, query->terms[i].type) || any;
    }
    return any;
}

tw_status twi_define_deferred(tw_world *world, tw_value *value) {
    const tw_type *type;
    tw_status status = twi_define_value(world, value, &type);
    if (status == TW_MISMATCH && (type = twi_loaded_twin(world, value->type)) != NULL) {
        status = TW_OK;
    }
    if (status == TW_OK) {
        *value = (tw_value){type->key, type, value->data};
    }
    return status;
}
