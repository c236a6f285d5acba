#include "ecs/validate.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/entity/link.h"
#include "ecs/event_list.h"
#include "ecs/query/forest.h"
#include "ecs/resource.h"
#include "ecs/storage/cache.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"

#define REQUIRE(condition, fault)                                                                  \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return tw_fail(TW_CORRUPT, "the world is unsound: %s", fault);                         \
        }                                                                                          \
    } while (0)

typedef struct audit {
    const tw_world *world;
    twi_map blobs; /* those that something keeps alive */
    size_t rows;
    size_t link_rows;
    size_t listed_links[TWI_ENDS];
} audit;

static bool is_held(const void *object) {
    return atomic_load(&((twi_object *)object)->references) > 0;
}

static bool is_in_schema(const twi_state *state, const tw_type *type) {
    return twi_schema_find(state->schema, type->key) == type;
}

static tw_status note_blob(audit *self, const twi_blob *blob) {
    return !blob || twi_map_insert(&self->blobs, (uintptr_t)blob) ? TW_OK : TW_NO_MEMORY;
}

/* A family keeps the default texts of all its types, and a state lists the rest. */
static tw_status note_kept_blobs(audit *self) {
    const twi_map *types = &self->world->family->types;
    for (size_t i = 0; i < types->capacity; i++) {
        const twi_type *facts = types->entries[i].key ? types->entries[i].pointer : NULL;
        for (; facts; facts = facts->next) {
            for (size_t f = 0; facts->defaults && f < facts->type.field_count; f++) {
                const tw_field *field = &facts->type.fields[f];
                TW_TRY(note_blob(self, field->kind == TW_TEXT
                                           ? twi_blob_at(facts->defaults + field->offset)
                                           : NULL));
            }
        }
    }
    for (const twi_blob_page *page = self->world->state.blobs.newest; page; page = page->older) {
        for (size_t i = 0; i < page->count; i++) {
            TW_TRY(note_blob(self, page->blobs[i]));
        }
    }
    return TW_OK;
}

static tw_status check_blobs(const audit *self, const tw_type *type, const uint8_t *value) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        const twi_blob *blob = twi_is_blob_field(field) ? twi_blob_at(value + field->offset) : NULL;
        REQUIRE(!blob || twi_map_find(&self->blobs, (uintptr_t)blob),
                "nothing keeps a text or a list alive");
    }
    return TW_OK;
}

/* The column has `count` items. Where `stamped` bears the state's claim, it can be written as is.
 */
static tw_status check_column(const twi_state *state, const twi_column *column, size_t count,
                              const twi_column *stamped) {
    for (size_t first = 0, block = 0, run; first < count; first += run, block++) {
        run = twi_column_run(column, first, count - first);
        REQUIRE(twi_column_peek(column, first + run - 1), "a column is shorter than its rows");
        const twi_block *header = twi_block_of(column->blocks[block]);
        REQUIRE(is_held(column) && is_held(header), "a column or a block has no reference");
        const twi_block *stamp = twi_block_of(stamped->blocks[block]);
        REQUIRE((stamp->claim != state->claim && header->claim != state->claim) ||
                    (twi_may_write_as_is(column, column->blocks[block]) &&
                     (stamp->claim != state->claim || stamp->claimed <= header->capacity)),
                "a block that bears the claim is not writable");
    }
    return TW_OK;
}

/* Each link in an entity's lists ends at it, and points back to the one before. */
static tw_status check_links(audit *self, twi_slot slot, tw_entity entity) {
    const twi_state *state = &self->world->state;
    const twi_link_node *own = twi_column_peek(state->link_nodes[slot.side], slot.index);
    for (int end = 0; own && end < TWI_ENDS; end++) {
        for (uint32_t id = own->first[end], previous = 0; id; self->listed_links[end]++) {
            twi_slot at = twi_slot_of(state, id);
            const twi_link_node *node =
                at.side == TWI_SIDES ? NULL : twi_column_peek(state->link_nodes[at.side], at.index);
            REQUIRE(node && node->previous[end] == previous, "a list of links is broken");
            const TwLink *link = tw_get(self->world, twi_handle_of(state, id), TwLink);
            REQUIRE(link && twi_end_of(link, end) == entity, "a link is in the wrong list");
            previous = id;
            id = node->next[end];
        }
    }
    return TW_OK;
}

static tw_status check_row(audit *self, uint32_t number, size_t row) {
    const twi_state *state = &self->world->state;
    const tw_archetype *archetype = twi_archetype_at(state, number);
    const twi_shape *shape = archetype->shape;
    tw_entity entity = twi_entity_in_row(archetype, row);
    REQUIRE(twi_find(state, entity) == twi_make_record(entity, number, row),
            "an entity's record does not lead to its row");
    uint32_t local = tw_local_index(self->world, entity);
    REQUIRE(!state->has_local_index || tw_entity_at(self->world, local) == entity,
            "a local index does not lead back to its entity");
    for (size_t t = 0; !shape->is_plain && t < shape->count; t++) {
        REQUIRE(shape->places[t].storage != TWI_STORAGE_STABLE ||
                    tw_stable_page_key(self->world, shape->types[t]->key, local / TW_PAGE_VALUES),
                "a stable value has no page");
        TW_TRY(check_blobs(self, shape->types[t], twi_value_at(state, archetype, t, row)));
    }
    return check_links(self, twi_slot_of(state, entity), entity);
}

static tw_status check_columns(const twi_state *state, const tw_archetype *archetype) {
    const twi_shape *shape = archetype->shape;
    REQUIRE(is_held(archetype) && is_held(shape), "an archetype has no reference");
    for (size_t c = 0; c < shape->column_count; c++) {
        const twi_format *format = &archetype->columns[c]->format;
        size_t size = c == TWI_HANDLES ? sizeof(tw_entity) : shape->column_types[c]->size;
        REQUIRE(format->item_size == size && format->shift == shape->shift,
                "a column is laid out for another type");
        TW_TRY(check_column(state, archetype->columns[c], archetype->rows,
                            archetype->columns[TWI_HANDLES]));
    }
    return TW_OK;
}

static tw_status check_archetype(audit *self, uint32_t number) {
    const twi_state *state = &self->world->state;
    const tw_archetype *archetype = twi_archetype_at(state, number);
    const twi_shape *shape = archetype->shape;
    REQUIRE(twi_find_shape(self->world, shape) == number,
            "an archetype is not found by its signature");
    for (size_t t = 0; t < shape->count; t++) {
        REQUIRE(is_in_schema(state, shape->types[t]), "an archetype's type is not the schema's");
        REQUIRE(t == 0 || twi_compare_names(shape->types[t - 1]->name, shape->types[t]->name) < 0,
                "an archetype's types are out of order");
        REQUIRE(!twi_is_sparse(shape->types[t]->key), "an archetype has a sparse type");
    }
    TW_TRY(check_columns(state, archetype));
    for (size_t row = 0; row < archetype->rows; row++) {
        TW_TRY(check_row(self, number, row));
    }
    self->rows += archetype->rows;
    self->link_rows += shape->is_link ? archetype->rows : 0;
    return TW_OK;
}

/* Adds to `used` the places that are not 0. */
static tw_status check_places(const twi_state *state, const twi_sparse_set *set,
                              const twi_column *places, size_t *used) {
    for (size_t page = 0; page < places->count; page++) {
        const uint8_t *data = places->blocks[page];
        REQUIRE(!data || !twi_bears_claim(data, state->claim) ||
                    (twi_is_sole(state->sparse) && twi_is_sole(set) &&
                     twi_may_write_as_is(places, data)),
                "a page of places that bears the claim is not writable");
        for (size_t i = 0; data && i <= TWI_PLACE_MASK; i++) {
            *used += ((const uint32_t *)data)[i] != 0;
        }
    }
    return TW_OK;
}

static tw_status check_tail(const twi_state *state, const twi_sparse_set *set) {
    const twi_sparse_tail *tail = &set->tail;
    twi_column *const *columns = set->rows->columns;
    size_t chunk = tail->first_row >> TWI_FULL_SHIFT;
    REQUIRE(tail->claim != state->claim ||
                (twi_is_claimed(columns[TWI_HANDLES], chunk, tail->room - 1, state->claim) &&
                 (uint8_t *)tail->handles == columns[TWI_HANDLES]->blocks[chunk] &&
                 tail->handle_blocks == columns[TWI_HANDLES]->blocks &&
                 (set->type->size == 0 || tail->value_blocks == columns[TWI_FIRST_VALUES]->blocks)),
            "a sparse set's tail is out of date");
    return TW_OK;
}

static tw_status check_set(const audit *self, const twi_sparse_set *set) {
    const twi_state *state = &self->world->state;
    const tw_archetype *rows = set->rows;
    REQUIRE(is_held(set) && twi_is_sole(rows), "a sparse set does not hold its rows alone");
    REQUIRE(is_in_schema(state, set->type) && twi_is_sparse_shape(rows->shape) &&
                rows->shape->types[0] == set->type,
            "a sparse set's type is not a sparse one of the schema");
    REQUIRE(twi_find_sparse(state, set->type->key) == set, "a sparse set is not found by its key");
    TW_TRY(check_columns(state, rows));
    for (size_t row = 0; row < rows->rows; row++) {
        tw_entity entity = twi_entity_in_row(rows, row);
        REQUIRE(tw_alive(self->world, entity), "a sparse set has a dead entity");
        REQUIRE(twi_place_of_slot(set, twi_slot_of(state, entity)) == row + 1,
                "an entity's place does not lead to its row");
        TW_TRY(check_blobs(self, set->type, twi_sparse_value(set, row)));
    }
    TW_TRY(check_tail(state, set));
    size_t used = 0;
    for (size_t side = 0; side < TWI_SIDES; side++) {
        TW_TRY(check_places(state, set, set->places[side], &used));
    }
    REQUIRE(used == rows->rows, "an id has a place in a sparse set, but no row");
    return TW_OK;
}

/* Sums of hashes compare the ids that are marked free with those on the stack. */
static tw_status check_ids(const twi_state *state) {
    const size_t counts[] = {state->issued, (size_t)state->foreign_groups << TWI_GROUP_SHIFT};
    size_t alive = 0;
    uint64_t balance = 0;
    for (uint32_t side = 0; side < TWI_SIDES; side++) {
        TW_TRY(check_column(state, state->records[side], counts[side], state->records[side]));
        for (uint32_t i = 0; i < counts[side]; i++) {
            twi_record record = *twi_record_at(state, (twi_slot){side, i});
            alive += twi_record_archetype(record) != 0;
            balance += record == TWI_FREE ? twi_mix(side, state->first_id + i) : 0;
        }
    }
    TW_TRY(check_column(state, state->free_handles, state->free_count, state->free_handles));
    for (size_t i = 0; i < state->free_count; i++) {
        balance -=
            twi_mix(TWI_HOME, tw_entity_id(*(tw_entity *)twi_column_at(state->free_handles, i)));
    }
    REQUIRE(balance == 0, "the free handles are not the ids that are marked free");
    REQUIRE(alive == state->entity_count, "the count of entities is not that of the records");
    return TW_OK;
}

static tw_status check_events(const audit *self) {
    const twi_state *state = &self->world->state;
    for (size_t i = 0; i < twi_vector_count(state->events); i++) {
        const twi_event_list *list = twi_event_list_at(state->events, i);
        const tw_type *type = list->type;
        REQUIRE(is_in_schema(state, type), "an event's type is not the schema's");
        REQUIRE(i == 0 || twi_compare_names(twi_event_list_at(state->events, i - 1)->type->name,
                                            type->name) < 0,
                "the lists of events are out of order");
        REQUIRE(list->waiting <= list->count, "more events wait than there are");
        for (size_t at = 0; twi_facts(type)->has_blobs && at < list->count; at++) {
            TW_TRY(check_blobs(self, type, list->values + at * type->size));
        }
    }
    return TW_OK;
}

static tw_status check_state(audit *self) {
    const twi_state *state = &self->world->state;
    TW_TRY(check_ids(state));
    REQUIRE(twi_is_cache_right(self->world), "a directory is out of date");
    REQUIRE(twi_is_forest_right(self->world), "the list of trees is out of date");
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        REQUIRE(i == 0 || twi_compare_shapes(twi_archetype_in_order(state, i - 1)->shape,
                                             twi_archetype_in_order(state, i)->shape) < 0,
                "the archetypes are out of order");
        TW_TRY(check_archetype(self, state->layout->order[i]));
    }
    for (size_t i = 0; i < twi_sparse_count(state); i++) {
        REQUIRE(i == 0 || twi_compare_names(twi_sparse_in_order(state, i - 1)->type->name,
                                            twi_sparse_in_order(state, i)->type->name) < 0,
                "the sparse sets are out of order");
        TW_TRY(check_set(self, twi_sparse_in_order(state, i)));
    }
    REQUIRE(self->rows == state->entity_count, "an entity has no row");
    REQUIRE(self->link_rows == state->link_count &&
                self->listed_links[TWI_SOURCE] == state->link_count &&
                self->listed_links[TWI_TARGET] == state->link_count,
            "a link is not counted, or not listed at both ends");
    const twi_local_index *locals = twi_local_index_of(state);
    REQUIRE(!state->has_local_index || self->rows + locals->free_count == locals->end,
            "a local index is neither used nor free");
    for (size_t i = 0; i < twi_vector_count(state->resources); i++) {
        const twi_resource *resource = state->resources->items[i];
        REQUIRE(is_in_schema(state, resource->type), "a resource's type is not the schema's");
        TW_TRY(check_blobs(self, resource->type, resource->value));
    }
    return check_events(self);
}

/* Its memory is the C library's, so that it does not count against a world's allocator. */
tw_status twi_validate(const tw_world *world) {
    audit self = {.world = world};
    twi_spin_lock(&world->family->types_lock);
    tw_status status = note_kept_blobs(&self);
    twi_spin_unlock(&world->family->types_lock);
    if (status == TW_OK) {
        status = check_state(&self);
    }
    twi_map_free(&self.blobs);
    return status;
}
