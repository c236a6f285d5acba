#include "ecs/storage/local.h"

#include "ecs/storage/sparse.h"
#include "ecs/types/value.h"
#include "tickwood/local.h"

typedef struct local {
    const tw_local_type *type;
    tw_entity entity;
    uint64_t since;     /* a moment of the world's past at which the entity was alive */
    struct local *next; /* of the same entity */
    struct local *next_doomed;
    bool is_doomed;
    bool is_mistaken; /* its handle is another entity's now */
    bool is_detached; /* while it waits among the doomed */
} local;

typedef struct twi_locals {
    twi_map by_entity;
    local *doomed;
    twi_ancestry ancestry;
} twi_locals;

static size_t value_offset(const tw_local_type *type) {
    return twi_round_up(sizeof(local), twi_max(type->align, TWI_LINE));
}

static void *value_of(local *node) {
    return (char *)node + value_offset(node->type);
}

static void free_node(tw_world *world, local *node) {
    twi_pool_give(world->heap.pool, node, value_offset(node->type) + node->type->size);
}

static void destroy_value(local *node) {
    if (node->type->destroy) {
        node->type->destroy(value_of(node));
    }
}

static local *first_of(const tw_world *world, tw_entity entity) {
    twi_map_entry *entry = world->locals ? twi_map_find(&world->locals->by_entity, entity) : NULL;
    return entry ? entry->pointer : NULL;
}

static local *find(const tw_world *world, tw_entity entity, const tw_local_type *type) {
    local *node = first_of(world, entity);
    while (node && node->type != type) {
        node = node->next;
    }
    return node;
}

static void detach(tw_world *world, local *node) {
    twi_map_entry *entry = twi_map_find(&world->locals->by_entity, node->entity);
    local *first = entry->pointer;
    local **link = &first;
    while (*link != node) {
        link = &(*link)->next;
    }
    *link = node->next;
    entry->pointer = first;
    if (!first) {
        twi_map_remove(&world->locals->by_entity, node->entity);
    }
    destroy_value(node);
    node->is_detached = true;
    if (!node->is_doomed) {
        free_node(world, node);
    }
}

static tw_status new_node(tw_world *world, tw_entity entity, const tw_local_type *type,
                          local **node) {
    TW_TRY(twi_check_writable(world));
    if (!tw_alive(world, entity)) {
        return twi_refuse_dead(entity);
    }
    if ((type->align & (type->align - 1)) != 0 || type->align > TW_MAX_ALIGN) {
        return tw_fail(TW_INVALID, "a local type's alignment must be a power of two up to %d",
                       TW_MAX_ALIGN);
    }
    if (!world->locals) {
        if (!(world->locals = twi_alloc_zeroed(twi_scratch(world), sizeof *world->locals))) {
            return TW_NO_MEMORY;
        }
        world->locals->by_entity.allocator = twi_scratch(world);
        if (world->moment & TWI_OFF_LINE) {
            twi_start_line(world);
        }
        twi_trace_ancestry(&world->locals->ancestry, world);
    }
    *node = twi_pool_take(world->heap.pool, value_offset(type) + type->size,
                          twi_max(type->align, TWI_LINE));
    if (!*node) {
        return TW_NO_MEMORY;
    }
    **node = (local){.type = type, .entity = entity, .since = twi_alive_since(world)};
    return TW_OK;
}

/* Gives the node to its entity, in place of any earlier one of its type. */
static tw_status link_node(tw_world *world, local *node) {
    node->next = first_of(world, node->entity);
    local *earlier = find(world, node->entity, node->type);
    twi_map_entry *entry = twi_map_insert(&world->locals->by_entity, node->entity);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->pointer = node;
    if (earlier) {
        detach(world, earlier);
    }
    return TW_OK;
}

tw_status tw_attach(tw_world *world, tw_entity entity, const tw_local_type *type,
                    const void *value) {
    local *node = NULL;
    TW_TRY(new_node(world, entity, type, &node));
    twi_fill(value_of(node), value, type->size, 1);
    tw_status status = link_node(world, node);
    if (status != TW_OK) {
        free_node(world, node);
    }
    return status;
}

tw_status tw_attach_with(tw_world *world, tw_entity entity, const tw_local_type *type,
                         tw_status (*construct)(void *place, void *user), void *user) {
    local *node = NULL;
    TW_TRY(new_node(world, entity, type, &node));
    tw_status status = construct(value_of(node), user);
    if (status == TW_OK) {
        /* The constructor may have used the world. */
        status = tw_alive(world, entity) ? link_node(world, node) : twi_refuse_dead(entity);
        if (status != TW_OK) {
            destroy_value(node);
        }
    }
    if (status != TW_OK) {
        free_node(world, node);
    }
    return status;
}

void *tw_attached(const tw_world *world, tw_entity entity, const tw_local_type *type) {
    local *node = find(world, entity, type);
    return node ? value_of(node) : NULL;
}

void tw_detach(tw_world *world, tw_entity entity, const tw_local_type *type) {
    local *node = find(world, entity, type);
    if (node) {
        detach(world, node);
    }
}

static void doom(tw_world *world, local *node) {
    if (!node->is_doomed) {
        node->is_doomed = world->has_doomed_locals = true;
        node->next_doomed = world->locals->doomed;
        world->locals->doomed = node;
    }
}

void twi_doom_locals(tw_world *world, tw_entity entity) {
    for (local *node = first_of(world, entity); node; node = node->next) {
        doom(world, node);
    }
}

void twi_doom_all_locals(tw_world *world) {
    for (size_t i = 0; world->locals && i < world->locals->by_entity.capacity; i++) {
        tw_entity entity = world->locals->by_entity.entries[i].key;
        if (entity != 0 && !tw_alive(world, entity)) {
            twi_doom_locals(world, entity);
        }
    }
}

void twi_destroy_doomed_locals(tw_world *world) {
    while (world->has_doomed_locals) {
        local *node = world->locals->doomed;
        world->locals->doomed = node->next_doomed;
        world->has_doomed_locals = node->next_doomed != NULL;
        node->is_doomed = false;
        if (node->is_detached) {
            free_node(world, node);
        } else if (node->is_mistaken || !tw_alive(world, node->entity)) {
            detach(world, node);
        }
    }
}

/* ---- Handles that come to mean another entity ---- */

void twi_drop_locals(tw_world *world, tw_entity entity) {
    for (local *node; (node = first_of(world, entity)) != NULL;) {
        detach(world, node);
    }
}

void twi_drop_unborn_locals(tw_world *world, uint64_t moment) {
    for (local *node = world->locals ? world->locals->doomed : NULL; node;
         node = node->next_doomed) {
        bool is_new = moment & TWI_OFF_LINE || node->since > moment;
        if (is_new && !node->is_detached && !tw_alive(world, node->entity)) {
            detach(world, node);
        }
    }
}

/* Whether the entity has in `b` all the types that it has in `a`, and perhaps their values too. */
static bool is_within(const tw_world *a, const tw_world *b, tw_entity entity, bool with_values) {
    const tw_archetype *archetype = tw_archetype_of(a, entity, NULL);
    bool within = archetype != NULL;
    twi_type_walk walk = {0};
    const tw_type *type;
    while (within && (type = twi_next_type(&a->state, archetype->shape, &walk)) != NULL) {
        if (tw_has_key(a, entity, type->key)) {
            const void *value = with_values ? tw_get_key(a, entity, type->key) : NULL;
            within = tw_has_key(b, entity, type->key) &&
                     (!value || twi_values_equal(type, value, tw_get_key(b, entity, type->key)));
        }
    }
    return within;
}

/* For a handle that may have been issued twice. */
static bool looks_the_same(const tw_world *before, const tw_world *after, tw_entity entity,
                           twi_kinship kinship) {
    switch (kinship) {
    case TWI_SAME_LINE:
    case TWI_SEQUEL:
        return true;
    case TWI_SAME_GAME:
        return is_within(before, after, entity, false) || is_within(after, before, entity, false);
    default:
        return is_within(before, after, entity, true) && is_within(after, before, entity, false);
    }
}

void twi_review_locals(tw_world *world, const tw_world *before, uint64_t moment,
                       twi_kinship kinship) {
    twi_locals *locals = world->locals;
    uint64_t shared = 0;
    bool is_related = twi_cross_to(&locals->ancestry, world, moment, &shared);
    if (is_related && kinship != TWI_SAME_LINE) {
        kinship = shared == moment ? TWI_SAME_LINE : TWI_UNKNOWN_KIN;
    }
    twi_arrive_from(world, moment);
    twi_start_line(world);
    for (size_t i = 0; i < locals->by_entity.capacity; i++) {
        const twi_map_entry *entry = &locals->by_entity.entries[i];
        for (local *node = entry->key ? entry->pointer : NULL; node; node = node->next) {
            if (is_related && node->since <= shared) {
                continue;
            }
            node->since = moment == TWI_NOWHERE ? world->moment : moment;
            if (!looks_the_same(before, world, node->entity, kinship)) {
                node->is_mistaken = true;
                doom(world, node);
            }
        }
    }
}

void twi_free_locals(tw_world *world) {
    twi_locals *locals = world->locals;
    if (!locals) {
        return;
    }
    twi_destroy_doomed_locals(world);
    for (size_t i = 0; i < locals->by_entity.capacity; i++) {
        const twi_map_entry *entry = &locals->by_entity.entries[i];
        for (local *node = entry->key ? entry->pointer : NULL; node;) {
            local *next = node->next;
            destroy_value(node);
            free_node(world, node);
            node = next;
        }
    }
    twi_map_free(&locals->by_entity);
    twi_free(twi_scratch(world), locals, sizeof *locals);
}
