#include "ecs/storage/local.h"

#include "ecs/lineage.h"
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
            twi_leave_line(&world->locals->ancestry, world->moment);
            twi_start_line(world);
        }
    }
    *node = twi_pool_take(world->heap.pool, value_offset(type) + type->size,
                          twi_max(type->align, TWI_LINE));
    if (!*node) {
        return TW_NO_MEMORY;
    }
    **node = (local){.type = type, .entity = entity, .since = world->moment};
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

static bool is_unchanged(const tw_world *before, const tw_world *after, tw_entity entity) {
    const tw_archetype *archetype = tw_archetype_of(before, entity, NULL);
    bool same = archetype &&
                tw_list_values(before, entity, NULL, 0) == tw_list_values(after, entity, NULL, 0);
    twi_type_walk walk = {0};
    const tw_type *type;
    while (same && (type = twi_next_type(&before->state, archetype->shape, &walk)) != NULL) {
        const void *was = tw_get_key(before, entity, type->key);
        same = tw_has_key(before, entity, type->key) == tw_has_key(after, entity, type->key) &&
               (!was || twi_values_equal(type, was, tw_get_key(after, entity, type->key)));
    }
    return same;
}

void twi_review_locals(tw_world *world, const tw_world *before, uint64_t moment,
                       bool is_continuous) {
    twi_locals *locals = world->locals;
    uint64_t shared = 0;
    twi_leave_line(&locals->ancestry, world->moment);
    bool is_related = twi_part_from(&locals->ancestry, moment, &shared);
    is_continuous = is_continuous || (is_related && shared == moment);
    twi_leave_line(&locals->ancestry, moment);
    twi_start_line(world);
    for (size_t i = 0; i < locals->by_entity.capacity; i++) {
        const twi_map_entry *entry = &locals->by_entity.entries[i];
        for (local *node = entry->key ? entry->pointer : NULL; node; node = node->next) {
            if (is_related && node->since <= shared) {
                continue;
            }
            node->since = moment & TWI_OFF_LINE ? world->moment : moment;
            if (!is_continuous && !is_unchanged(before, world, node->entity)) {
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
