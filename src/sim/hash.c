/* The state hash, version 1.
 *
 * A column is hashed in leaves of 128 rows, the smallest chunk, and its hash is the sum of each
 * leaf's mixed with its position. So a block of any size can keep its share of the sum, and only
 * blocks that were written are read again. A leaf is its rows' fields, packed, with text and lists
 * standing as their own hashes. Everything else is folded in order with twi_mix: the sparse sets
 * that have members follow the archetypes, by name, each after a mark. Events and intervals count
 * only where there are some. */
#include "sim/hash.h"

#include "base/hash.h"
#include "ecs/change/buffer.h"
#include "ecs/event_list.h"
#include "ecs/resource.h"
#include "ecs/storage/sparse.h"
#include "ecs/storage/values.h"
#include "ecs/types/value.h"
#include "sim/schedule.h"
#include "tickwood/state.h"

enum { LEAF_ROWS = 1 << TWI_LEAST_SHIFT, SPARSE_MARK = 1 };

/* A NULL type stands for handles. */
static uint64_t hash_leaves(const tw_type *type, const uint8_t *data, size_t first_row,
                            size_t rows) {
    uint64_t sum = 0;
    for (size_t row = 0; row < rows; row += LEAF_ROWS) {
        size_t count = twi_min(LEAF_ROWS, rows - row);
        uint64_t leaf =
            type ? twi_hash_values(type, data + row * type->size, count)
                 : twi_hash_bytes(data + row * sizeof(tw_entity), count * sizeof(tw_entity));
        sum += twi_mix(leaf, first_row + row);
    }
    return sum;
}

/* Only the first `kept_rows` lie in blocks whose number of rows cannot change without a write. */
static uint64_t hash_column(const tw_world *world, const twi_column *column, const tw_type *type,
                            size_t first_row, size_t rows, size_t kept_rows) {
    /* Whoever has a query open may go on writing through its pointers. */
    bool may_keep = !world->open && world->mode != TWI_IN_PASS;
    if (may_keep) {
        twi_drop_claims(&world->state); /* a write under a claim would not clear the hash */
    }
    uint64_t sum = 0;
    for (size_t row = first_row, run; row < rows; row += run) {
        run = twi_column_run(column, row, rows - row);
        const uint8_t *data = twi_column_at(column, row);
        _Atomic uint64_t *kept = row < kept_rows ? &twi_block_of(data)->hash : NULL;
        uint64_t share = kept ? atomic_load_explicit(kept, memory_order_relaxed) : 0;
        if (share == 0) {
            share = hash_leaves(type, data, row, run);
            if (kept && may_keep) {
                atomic_store_explicit(kept, share, memory_order_relaxed);
            }
        }
        sum += share;
    }
    return sum;
}

uint64_t twi_hash_chunk(const tw_world *world, const tw_archetype *archetype, size_t type_index,
                        size_t first_row) {
    size_t end = first_row + ((size_t)1 << archetype->shape->shift);
    return hash_column(world, archetype->columns[archetype->shape->places[type_index].column],
                       archetype->shape->types[type_index], first_row, end, end);
}

uint64_t twi_hash_type_column(const tw_world *world, const tw_archetype *archetype,
                              size_t type_index) {
    return hash_column(world, archetype->columns[archetype->shape->places[type_index].column],
                       archetype->shape->types[type_index], 0, archetype->rows, archetype->rows);
}

static uint64_t hash_scattered(const tw_world *world, const tw_archetype *archetype, size_t index) {
    uint64_t sum = 0;
    for (size_t first = 0; first < archetype->rows; first += LEAF_ROWS) {
        twi_hasher hasher;
        twi_hasher_start(&hasher);
        for (size_t row = first; row < twi_min(first + LEAF_ROWS, archetype->rows); row++) {
            twi_hasher_add_value(&hasher, archetype->shape->types[index],
                                 twi_value_at(&world->state, archetype, index, row));
        }
        sum += twi_mix(twi_hasher_finish(&hasher), first);
    }
    return sum;
}

static uint64_t hash_archetype(const tw_world *world, const tw_archetype *archetype) {
    size_t rows = archetype->rows;
    uint64_t hash =
        twi_mix(rows, hash_column(world, archetype->columns[TWI_HANDLES], NULL, 0, rows, rows));
    for (size_t i = 0; i < archetype->shape->count; i++) {
        const tw_type *type = archetype->shape->types[i];
        hash = twi_mix(hash, twi_facts(type)->layout_hash);
        const twi_type_place *place = &archetype->shape->places[i];
        if (place->storage == TWI_STORAGE_COLUMN) {
            hash = twi_mix(
                hash, hash_column(world, archetype->columns[place->column], type, 0, rows, rows));
        } else if (twi_is_scattered(place)) {
            hash = twi_mix(hash, hash_scattered(world, archetype, i));
        }
    }
    return hash;
}

uint64_t twi_hash_rows(const tw_world *world) {
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_archetype_count(&world->state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(&world->state, i);
        if (archetype->rows > 0) {
            hash = twi_mix(hash, hash_archetype(world, archetype));
        }
    }
    for (size_t i = 0; i < twi_sparse_count(&world->state); i++) {
        const tw_archetype *members = twi_sparse_in_order(&world->state, i)->rows;
        if (members->rows > 0) {
            hash = twi_mix(twi_mix(hash, SPARSE_MARK), hash_archetype(world, members));
        }
    }
    return hash;
}

uint64_t twi_hash_ids(const tw_world *world) {
    const twi_state *state = &world->state;
    size_t in_full_blocks = state->free_count >> TWI_PAGE_SHIFT << TWI_PAGE_SHIFT;
    uint64_t hash = twi_mix(twi_mix(state->domain_bits, state->first_id), state->issued);
    return twi_mix(
        hash, hash_column(world, state->free_handles, NULL, 0, state->free_count, in_full_blocks));
}

static uint64_t mix_value(uint64_t hash, const tw_type *type, const void *value) {
    hash = twi_mix(hash, twi_facts(type)->layout_hash);
    return value && type->size > 0 ? twi_mix(hash, twi_hash_values(type, value, 1)) : hash;
}

static uint64_t hash_resources(const tw_world *world) {
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_vector_count(world->state.resources); i++) {
        const twi_resource *resource = world->state.resources->items[i];
        hash = mix_value(hash, resource->type, resource->value);
    }
    return hash;
}

uint64_t twi_hash_pending(const tw_world *world) {
    const tw_buffer *log = world->state.pending ? &world->state.pending->log : NULL;
    uint64_t hash = 0;
    for (size_t i = 0; log && i < log->changes.count; i++) {
        const twi_change *change = &log->changes.items[i];
        hash = twi_mix(twi_mix(hash, change->kind), change->entity);
        for (size_t v = 0; v < change->value_count; v++) {
            const tw_value *value = &twi_change_values(log, change)[v];
            hash = mix_value(hash, value->type, value->data);
        }
    }
    return hash;
}

uint64_t twi_hash_schedule(const tw_world *world) {
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_vector_count(world->state.schedule); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(world->state.schedule, i);
        hash = twi_mix(twi_mix(hash, scheduled->name_hash), (uint32_t)scheduled->priority);
        hash = twi_mix(hash, scheduled->source ? twi_hash_string(scheduled->source) : 0);
        if (scheduled->interval > 1) {
            hash = twi_mix(hash, (uint64_t)scheduled->interval << 32 | scheduled->offset);
        }
    }
    return hash;
}

uint64_t twi_hash_events(const tw_world *world) {
    uint64_t hash = 0;
    for (size_t i = 0; i < twi_vector_count(world->state.events); i++) {
        const twi_event_list *list = twi_event_list_at(world->state.events, i);
        if (list->count > 0) {
            hash = twi_mix(hash, twi_facts(list->type)->layout_hash);
            hash = twi_mix(twi_mix(hash, list->count), list->waiting);
            hash = twi_mix(hash, twi_hash_values(list->type, list->values, list->count));
        }
    }
    return hash;
}

uint64_t tw_hash(const tw_world *world) {
    uint64_t parts[] = {(uint64_t)world->state.tick, world->state.seed,     twi_hash_ids(world),
                        twi_hash_rows(world),        hash_resources(world), twi_hash_pending(world),
                        twi_hash_schedule(world)};
    uint64_t hash = TW_HASH_VERSION;
    for (size_t i = 0; i < TWI_LENGTH(parts); i++) {
        hash = twi_mix(hash, parts[i]);
    }
    uint64_t events = twi_hash_events(world);
    return events != 0 ? twi_mix(hash, events) : hash;
}

static void add_without_ids(twi_hasher *hasher, const tw_type *type, const uint8_t *value) {
    twi_hasher_add_bytes(hasher, &twi_facts(type)->layout_hash, sizeof(uint64_t));
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (field->kind != TW_ENTITY) {
            twi_hasher_add_field(hasher, field, value);
            continue;
        }
        size_t count = twi_field_items(field);
        const tw_entity *entities = (const tw_entity *)(value + field->offset);
        if (field->form == TW_LIST) {
            entities = tw_list_items((const tw_list *)entities, TW_ENTITY, &count);
        }
        for (size_t i = 0; i <= count; i++) {
            uint8_t mark = i == count ? 2 : entities[i] != 0;
            twi_hasher_add_bytes(hasher, &mark, 1);
        }
    }
}

/* Its values go in by name, so it makes no difference which of them are sparse. */
static uint64_t hash_content(const twi_state *state, const tw_archetype *archetype, size_t row) {
    twi_hasher hasher;
    twi_hasher_start(&hasher);
    twi_type_walk walk = {0};
    for (const tw_type *type; (type = twi_next_type(state, archetype->shape, &walk)) != NULL;) {
        if (type->storage != TW_SPARSE) {
            add_without_ids(&hasher, type, twi_value_at(state, archetype, walk.in_shape - 1, row));
            continue;
        }
        const twi_sparse_set *set = twi_sparse_in_order(state, walk.in_sets - 1);
        uint32_t place = twi_place_in(state, set, twi_entity_in_row(archetype, row));
        if (place != 0) {
            add_without_ids(&hasher, type, twi_sparse_value(set, place - 1));
        }
    }
    return twi_hasher_finish(&hasher);
}

uint64_t tw_content_hash(const tw_world *world) {
    const twi_state *state = &world->state;
    twi_hasher hasher;
    uint64_t sum = 0;
    for (size_t i = 0; i < twi_archetype_count(state); i++) {
        const tw_archetype *archetype = twi_archetype_in_order(state, i);
        for (size_t row = 0; row < archetype->rows; row++) {
            sum += twi_mix(1, hash_content(state, archetype, row));
        }
    }
    twi_hasher_start(&hasher);
    for (size_t i = 0; i < twi_vector_count(state->resources); i++) {
        const twi_resource *resource = state->resources->items[i];
        add_without_ids(&hasher, resource->type, resource->value);
    }
    return twi_mix(twi_mix(TW_HASH_VERSION, sum), twi_hasher_finish(&hasher));
}

uint64_t tw_schema_hash(const tw_world *world) {
    uint64_t hash = TW_HASH_VERSION;
    for (size_t i = 0; i < tw_type_count(world); i++) {
        const tw_type *type = tw_type_at(world, i);
        hash = twi_mix(hash, twi_facts(type)->layout_hash);
        if (type->storage == TW_SPARSE) {
            hash = twi_mix(hash, SPARSE_MARK);
        }
    }
    return hash;
}
