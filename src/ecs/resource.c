#include "ecs/resource.h"

#include "base/utf8.h"

typedef struct named_opaque {
    twi_object object;
    tw_opaque opaque;
    char name[];
} named_opaque;

twi_resource *twi_resource_new(twi_pool *pool, const tw_type *type, const void *value) {
    size_t align = twi_max(type->align, TWI_LINE);
    twi_resource *resource = twi_object_new(pool, align + type->size, NULL);
    if (resource) {
        uintptr_t start = (uintptr_t)resource;
        resource->type = type;
        resource->value = (uint8_t *)resource + (twi_round_up(start + 1, align) - start);
        twi_fill(resource->value, value ? value : twi_facts(type)->defaults, type->size, 1);
    }
    return resource;
}

static const twi_resource *resource_at(const twi_state *state, size_t at) {
    return at < twi_vector_count(state->resources) ? state->resources->items[at] : NULL;
}

/* The count of resources if there is none. */
static size_t place_of_key(const twi_state *state, tw_key key) {
    size_t at = 0;
    while (resource_at(state, at) && resource_at(state, at)->type->key != key) {
        at++;
    }
    return at;
}

const twi_resource *twi_find_resource(const twi_state *state, tw_key key) {
    return resource_at(state, place_of_key(state, key));
}

static tw_status put_resource(tw_world *world, twi_vector **resources, const tw_value *value) {
    const tw_type *type;
    TW_TRY(twi_define_value(world, value, &type));
    if (value->data) {
        TW_TRY(twi_keep_blobs(world, type, value->data, 1));
    }
    twi_resource *resource = twi_resource_new(world->heap.pool, type, value->data);
    if (!resource) {
        return TW_NO_MEMORY;
    }
    size_t at = 0;
    int order = 1;
    for (; at < twi_vector_count(*resources); at++) {
        order =
            twi_compare_names(((twi_resource *)(*resources)->items[at])->type->name, type->name);
        if (order >= 0) {
            break;
        }
    }
    return (order == 0 ? twi_vector_replace : twi_vector_insert)(world->heap.pool, resources, at,
                                                                 resource);
}

tw_status tw_set_resource_values(tw_world *world, const tw_value *values, size_t count) {
    TW_TRY(twi_check_writable(world));
    twi_vector *resources = twi_retain(world->state.resources);
    tw_status status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < count; i++) {
        status = put_resource(world, &resources, &values[i]);
    }
    twi_release(world->heap.pool, status == TW_OK ? world->state.resources : resources);
    if (status == TW_OK) {
        world->state.resources = resources;
    }
    return status;
}

const void *tw_resource_key(const tw_world *world, tw_key key) {
    const twi_resource *resource = twi_find_resource(&world->state, key);
    return resource ? resource->value : NULL;
}

void *tw_resource_mut_key(tw_world *world, tw_key key) {
    twi_state *state = &world->state;
    twi_pool *pool = world->heap.pool;
    size_t at = place_of_key(state, key);
    const twi_resource *resource = resource_at(state, at);
    if (!resource) {
        tw_fail(TW_NOT_FOUND, "the world has no such resource");
        return NULL;
    }
    if (twi_check_writable(world) != TW_OK || twi_vector_own(pool, &state->resources, 0) != TW_OK) {
        return NULL;
    }
    if (!twi_is_sole(resource)) {
        twi_resource *copy = twi_resource_new(pool, resource->type, resource->value);
        if (!copy || twi_vector_replace(pool, &state->resources, at, copy) != TW_OK) {
            return NULL;
        }
    }
    return resource_at(state, at)->value;
}

tw_status tw_remove_resource_key(tw_world *world, tw_key key) {
    TW_TRY(twi_check_writable(world));
    size_t at = place_of_key(&world->state, key);
    return resource_at(&world->state, at)
               ? twi_vector_remove(world->heap.pool, &world->state.resources, at)
               : TW_OK;
}

size_t tw_list_resources(const tw_world *world, tw_value *values, size_t capacity) {
    size_t count = twi_vector_count(world->state.resources);
    for (size_t i = 0; i < twi_min(count, capacity); i++) {
        const twi_resource *resource = resource_at(&world->state, i);
        const tw_type *type = resource->type;
        values[i] = (tw_value){type->key, type, type->size > 0 ? resource->value : NULL};
    }
    return count;
}

static void drop_opaque(twi_pool *pool, void *object) {
    (void)pool;
    const tw_opaque *opaque = &((named_opaque *)object)->opaque;
    if (opaque->destroy) {
        opaque->destroy(opaque->pointer);
    }
}

static named_opaque *opaque_at(const tw_world *world, size_t at) {
    return at < twi_vector_count(world->opaques) ? world->opaques->items[at] : NULL;
}

static size_t place_of_opaque(const tw_world *world, const char *name) {
    size_t at = 0;
    while (opaque_at(world, at) && strcmp(opaque_at(world, at)->name, name) != 0) {
        at++;
    }
    return at;
}

/* Makes room, and a holder that is still empty, so that putting it in place cannot fail. */
static named_opaque *prepare_opaque(tw_world *world, const char *name) {
    size_t size = strlen(name) + 1;
    if (twi_vector_own(world->heap.pool, &world->opaques, 1) != TW_OK) {
        return NULL;
    }
    named_opaque *named = twi_object_new(world->heap.pool, sizeof *named + size, drop_opaque);
    if (named) {
        memcpy(named->name, name, size);
    }
    return named;
}

tw_status tw_set_opaque(tw_world *world, const char *name, const tw_opaque *opaque) {
    TW_TRY(twi_check_writable(world));
    twi_pool *pool = world->heap.pool;
    size_t at = place_of_opaque(world, name);
    if (!opaque) {
        return opaque_at(world, at) ? twi_vector_remove(pool, &world->opaques, at) : TW_OK;
    }
    named_opaque *named = prepare_opaque(world, name);
    if (!named) {
        return TW_NO_MEMORY;
    }
    named->opaque = *opaque;
    return (opaque_at(world, at) ? twi_vector_replace : twi_vector_insert)(pool, &world->opaques,
                                                                           at, named);
}

void *tw_get_opaque(const tw_world *world, const char *name) {
    const named_opaque *named = opaque_at(world, place_of_opaque(world, name));
    return named ? named->opaque.pointer : NULL;
}

tw_status twi_clone_opaques(tw_world *fork) {
    for (size_t at = 0; opaque_at(fork, at); at++) {
        tw_opaque opaque = opaque_at(fork, at)->opaque;
        if (!opaque.clone) {
            continue;
        }
        named_opaque *named = prepare_opaque(fork, opaque_at(fork, at)->name);
        tw_status status = named ? opaque.clone(opaque.pointer, &opaque.pointer) : TW_NO_MEMORY;
        if (status != TW_OK) {
            twi_release(fork->heap.pool, named);
            return status;
        }
        named->opaque = opaque;
        TW_TRY(twi_vector_replace(fork->heap.pool, &fork->opaques, at, named));
    }
    return TW_OK;
}
