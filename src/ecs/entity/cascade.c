/* Despawning an entity together with its links, and with whatever cascades from those. */
#include "ecs/entity/hierarchy.h"
#include "ecs/entity/tree_walk.h"
#include "ecs/storage/row.h"

typedef struct cascade {
    TWI_ARRAY(tw_entity) doomed;
    TWI_ARRAY(tw_entity) links;
    twi_map seen;
    bool has_attached;   /* some doomed link is from tw_attach_to */
    twi_tree_walk trees; /* of the doomed, if so */
} cascade;

static tw_status doom(const tw_world *world, cascade *self, tw_entity entity) {
    if (twi_map_find(&self->seen, entity)) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->doomed, 1));
    self->doomed.items[self->doomed.count++] = entity;
    return twi_map_insert(&self->seen, entity) ? TW_OK : TW_NO_MEMORY;
}

static tw_status doom_links(const tw_world *world, cascade *self, tw_entity entity, int end) {
    size_t count = twi_list_links(world, entity, end, 0, NULL, 0);
    TW_TRY(TWI_RESERVE(twi_scratch(world), &self->links, count));
    twi_list_links(world, entity, end, 0, self->links.items, count);
    for (size_t i = 0; i < count; i++) {
        const TwLink *link = tw_get(world, self->links.items[i], TwLink);
        self->has_attached |= tw_has(world, self->links.items[i], TwAttached);
        TW_TRY(doom(world, self, self->links.items[i]));
        if (end == TWI_TARGET && link->cascade) {
            TW_TRY(doom(world, self, link->source));
        }
    }
    return TW_OK;
}

static bool is_doomed(const cascade *self, tw_entity entity) {
    return entity != 0 && twi_map_find(&self->seen, entity);
}

/* Leaves the links for last, so that each child's parent is known as it goes. */
static tw_status despawn_children_first(tw_world *world, cascade *self) {
    for (size_t i = 0; i < self->doomed.count; i++) {
        tw_entity entity = self->doomed.items[i];
        if (!tw_has(world, entity, TwLink) && !is_doomed(self, tw_parent(world, entity))) {
            TW_TRY(twi_walk_tree(world, entity, &self->trees));
        }
    }
    for (size_t i = self->trees.nodes.count; i-- > 0;) {
        tw_entity entity = self->trees.nodes.items[i].entity;
        if (is_doomed(self, entity) && tw_alive(world, entity)) {
            TW_TRY(twi_despawn_unlinked(world, entity));
        }
    }
    return TW_OK;
}

/* Breadth first, with a list in place of recursion. A link outlives its end for a moment, which is
 * safe because nothing is spawned meanwhile. */
static tw_status run_cascade(tw_world *world, cascade *self, tw_entity entity) {
    TW_TRY(doom(world, self, entity));
    for (size_t i = 0; i < self->doomed.count; i++) {
        TW_TRY(doom_links(world, self, self->doomed.items[i], TWI_SOURCE));
        TW_TRY(doom_links(world, self, self->doomed.items[i], TWI_TARGET));
    }
    if (self->has_attached) {
        TW_TRY(despawn_children_first(world, self));
    }
    for (size_t i = 0; i < self->doomed.count; i++) {
        if (tw_alive(world, self->doomed.items[i])) {
            TW_TRY(twi_despawn_unlinked(world, self->doomed.items[i]));
        }
    }
    return TW_OK;
}

tw_status twi_despawn_linked(tw_world *world, tw_entity entity) {
    cascade self = {.seen.allocator = twi_scratch(world)};
    twi_batch batch;
    twi_begin_batch(world, &batch, TWI_GUARD_MEMORY);
    tw_status status = run_cascade(world, &self, entity);
    TWI_ARRAY_FREE(twi_scratch(world), &self.doomed);
    TWI_ARRAY_FREE(twi_scratch(world), &self.links);
    twi_map_free(&self.seen);
    twi_free_tree_walk(world, &self.trees);
    return twi_end_batch(world, &batch, status);
}
