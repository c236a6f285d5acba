/* Changes to whole trees: attaching, enabling and cloning. */
#include <inttypes.h>

#include "ecs/change/defer.h"
#include "ecs/entity/hierarchy.h"
#include "ecs/entity/tree_walk.h"
#include "ecs/storage/row.h"
#include "tickwood/resource.h"

/* A resource: the highest order that was given to a link. */
TW_COMPONENT(TwLastAttached, (uint64_t, order));

/* A world without the resource may still have imported such links. */
static TwAttached last_attached(const tw_world *world) {
    const TwLastAttached *known = tw_resource(world, TwLastAttached);
    TwAttached last = {known ? known->order : 0};
    for (size_t i = 0; !known && i < twi_archetype_count(&world->state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(&world->state, i);
        size_t rows = twi_find_member(archetype->shape, TW_KEY(TwAttached)) ? archetype->rows : 0;
        for (size_t row = 0; row < rows; row++) {
            const TwAttached *each = tw_get(world, twi_entity_in_row(archetype, row), TwAttached);
            last = each->order > last.order ? *each : last;
        }
    }
    return last;
}

/* Nothing undoes this inside an open query, but a number that goes unused changes no order. */
static tw_status note_attached(tw_world *world, TwAttached last) {
    if (!tw_resource(world, TwLastAttached)) {
        return tw_set_resource(world, TW_NEW(TwLastAttached, last.order));
    }
    TwLastAttached *known = tw_resource_mut(world, TwLastAttached);
    if (!known) {
        return TW_NO_MEMORY;
    }
    known->order = last.order;
    return TW_OK;
}

/* A root whose spawn is still waiting has no tree yet but itself. */
static tw_status list_members(tw_world *world, tw_entity root, twi_tree_walk *tree) {
    if (tw_alive(world, root)) {
        return twi_walk_tree(world, root, tree);
    }
    TW_TRY(twi_check_will_be_alive(world, root));
    TW_TRY(TWI_RESERVE(twi_scratch(world), &tree->nodes, 1));
    tree->nodes.items[tree->nodes.count++] = (twi_tree_node){root, 0};
    return TW_OK;
}

static tw_status tag_members(tw_world *world, const twi_tree_walk *tree, tw_value tag, bool adds) {
    for (size_t i = 0; i < tree->nodes.count; i++) {
        tw_entity entity = tree->nodes.items[i].entity;
        TW_TRY(adds ? tw_add(world, entity, tag) : tw_remove_key(world, entity, tag.key));
    }
    return TW_OK;
}

tw_status tw_enable(tw_world *world, tw_entity root, bool enabled) {
    TW_TRY(twi_check_writable(world));
    twi_tree_walk tree = {0};
    tw_status status = list_members(world, root, &tree);
    if (status == TW_OK) {
        twi_batch batch;
        twi_begin_batch(world, &batch, twi_guard_for(world, tree.nodes.count, 1));
        status = twi_end_batch(world, &batch,
                               tag_members(world, &tree, TW_DEFAULT(TwDisabled), !enabled));
    }
    twi_free_tree_walk(world, &tree);
    return status;
}

/* ---- Attaching ---- */

static tw_status attach(tw_world *world, tw_entity child, tw_entity parent,
                        const twi_tree_walk *prefabs) {
    TwAttached attached = {last_attached(world).order + 1};
    TW_TRY(tag_members(world, prefabs, TW_DEFAULT(TwPrefab), true));
    TW_TRY(note_attached(world, attached));
    return twi_replace_parent(world, child, parent, &attached);
}

tw_status tw_attach_to(tw_world *world, tw_entity child, tw_entity parent) {
    if (parent == 0) {
        return tw_set_parent(world, child, 0);
    }
    TW_TRY(twi_prepare_parent(world, child, parent, true));
    twi_tree_walk prefabs = {0};
    tw_status status = twi_has_or_awaits(world, parent, TW_KEY(TwPrefab))
                           ? list_members(world, child, &prefabs)
                           : TW_OK;
    if (status == TW_OK) {
        twi_batch batch;
        twi_begin_batch(world, &batch, twi_guard_for(world, 1 + prefabs.nodes.count, 2));
        status = twi_end_batch(world, &batch, attach(world, child, parent, &prefabs));
    }
    twi_free_tree_walk(world, &prefabs);
    return status;
}

/* ---- Cloning ---- */

typedef struct cloning {
    tw_world *world;
    const tw_value *overrides;
    size_t override_count;
    tw_key left_out;
    twi_tree_walk tree;
    TWI_ARRAY(tw_entity) links; /* that start in the tree */
    twi_map copies;             /* the handle that each original's copy will get */
    TWI_ARRAY(tw_value) values; /* of the copy at hand */
    tw_buffer scratch;          /* where those are rewritten */
} cloning;

/* Handles are issued in a known order, so a field can name a copy that is yet to be spawned. */
static tw_status foresee_copy(cloning *self, tw_entity original) {
    const twi_deferral *deferral = self->world->deferral;
    size_t ahead = self->copies.count + (deferral ? deferral->log.spawn_count : 0);
    twi_map_entry *entry = twi_map_insert(&self->copies, original);
    return entry ? twi_peek_handle(&self->world->state, ahead, &entry->number) : TW_NO_MEMORY;
}

static tw_entity copy_of(const void *context, tw_entity entity) {
    const cloning *self = context;
    const twi_map_entry *entry = entity ? twi_map_find(&self->copies, entity) : NULL;
    return entry ? entry->number : entity;
}

/* A link needs its ends alive, and links are spawned last. */
static tw_status check_not_link(const tw_world *world, tw_entity entity) {
    if (tw_has(world, entity, TwLink)) {
        return tw_fail(
            TW_UNSUPPORTED,
            "cannot clone a tree that holds or links to a link, as entity %" PRIu64 " is", entity);
    }
    return TW_OK;
}

static tw_status plan_links_from(cloning *self, tw_entity source, tw_entity left_out) {
    const tw_world *world = self->world;
    size_t count = tw_links_from(world, source, 0, NULL, 0);
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->links, count + 1));
    tw_entity *found = self->links.items + self->links.count;
    tw_links_from(world, source, 0, found, count);
    for (size_t i = 0; i < count; i++) {
        tw_entity link = found[i];
        if (link != left_out) {
            TW_TRY(check_not_link(world, tw_get(world, link, TwLink)->target));
            TW_TRY(foresee_copy(self, link));
            self->links.items[self->links.count++] = link;
        }
    }
    return TW_OK;
}

static tw_status plan_copies(cloning *self, tw_entity root) {
    TW_TRY(twi_walk_tree(self->world, root, &self->tree));
    if (!twi_schema_find(self->world->state.schema, TW_KEY(TwAttached))) {
        TW_TRY(twi_check_agrees(self->world, TW_TYPE(TwAttached)));
    }
    const twi_tree_node *nodes = self->tree.nodes.items;
    for (size_t i = 0; i < self->tree.nodes.count; i++) {
        TW_TRY(check_not_link(self->world, nodes[i].entity));
        TW_TRY(foresee_copy(self, nodes[i].entity));
    }
    tw_entity left_out = twi_parent_link(self->world, root);
    for (size_t i = 0; i < self->tree.nodes.count; i++) {
        TW_TRY(plan_links_from(self, nodes[i].entity, left_out));
    }
    return TW_OK;
}

static tw_status spawn_copy(cloning *self, tw_entity original, const tw_value *overrides,
                            size_t override_count) {
    tw_world *world = self->world;
    size_t listed = tw_list_values(world, original, NULL, 0);
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->values, listed + override_count + 1));
    tw_value *values = self->values.items;
    tw_list_values(world, original, values, listed);

    tw_buffer_clear(&self->scratch);
    TW_TRY(twi_buffer_record(&self->scratch, TWI_SPAWN, 0, values, listed));
    TW_TRY(twi_buffer_map_values(&self->scratch, self->scratch.changes.items, copy_of, self));
    size_t count = 0;
    for (size_t i = 0; i < listed; i++) {
        if (self->scratch.values.items[i].key != self->left_out) {
            values[count++] = self->scratch.values.items[i];
        }
    }
    count = twi_override_values(values, count, overrides, override_count);
    return tw_spawn_values(world, NULL, values, count);
}

/* Every copied child is attached anew, since its handle need not keep it in its place. */
static tw_status spawn_copies(cloning *self) {
    tw_world *world = self->world;
    for (size_t i = 0; i < self->tree.nodes.count; i++) {
        TW_TRY(spawn_copy(self, self->tree.nodes.items[i].entity, self->overrides,
                          i == 0 ? self->override_count : 0));
    }
    bool has_children = self->tree.nodes.count > 1;
    TwAttached attached = has_children ? last_attached(world) : (TwAttached){0};
    tw_value place = TW_VALUE(TwAttached, &attached);
    for (size_t i = 0; i < self->links.count; i++) {
        size_t places = tw_has(world, self->links.items[i], TwChildOf) ? 1 : 0;
        attached.order += places;
        TW_TRY(spawn_copy(self, self->links.items[i], &place, places));
    }
    return has_children ? note_attached(world, attached) : TW_OK;
}

static tw_status clone_tree(cloning self, tw_entity root, tw_entity *copy) {
    tw_world *world = self.world;
    TW_TRY(twi_check_writable(world));
    self.copies.allocator = twi_scratch(world);
    twi_buffer_init(&self.scratch, world->heap.pool);
    tw_status status = plan_copies(&self, root);
    if (status == TW_OK) {
        twi_batch batch;
        twi_begin_batch(world, &batch, twi_guard_for(world, self.copies.count, 3));
        status = twi_end_batch(world, &batch, spawn_copies(&self));
    }
    if (status == TW_OK && copy) {
        *copy = copy_of(&self, root);
    }
    twi_buffer_free(&self.scratch);
    TWI_ARRAY_FREE(twi_scratch(world), &self.values);
    twi_map_free(&self.copies);
    TWI_ARRAY_FREE(twi_scratch(world), &self.links);
    twi_free_tree_walk(world, &self.tree);
    return status;
}

tw_status tw_clone_tree(tw_world *world, tw_entity root, tw_entity *copy, const tw_value *overrides,
                        size_t override_count) {
    cloning self = {.world = world, .overrides = overrides, .override_count = override_count};
    return clone_tree(self, root, copy);
}

tw_status tw_instantiate(tw_world *world, tw_entity prefab, tw_entity *copy,
                         const tw_value *overrides, size_t override_count) {
    cloning self = {.world = world,
                    .overrides = overrides,
                    .override_count = override_count,
                    .left_out = TW_KEY(TwPrefab)};
    return clone_tree(self, prefab, copy);
}
