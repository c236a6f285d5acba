#include "model/batch/sheaf/sheaf.h"

#include <stdlib.h>

#include "base/hash.h"
#include "ecs/resource.h"
#include "ecs/types/value.h"
#include "expr/cells/layers.h"
#include "expr/rule.h"
#include "sim/hash.h"
#include "sim/schedule.h"
#include "tickwood/archetype.h"

/* ---- Values ----
 *
 * Text and lists belong to a family of worlds, so a stalk always has the pattern's. The other
 * fields are plain. */

static bool is_plain(const tw_field *field) {
    return field->kind != TW_TEXT && field->form != TW_LIST;
}

static size_t bytes_of(const tw_field *field) {
    return twi_field_items(field) * tw_kind_size(field->kind);
}

static void copy_plain_fields(const tw_type *type, uint8_t *to, const uint8_t *from) {
    if (!twi_facts(type)->has_blobs) {
        memcpy(to, from, type->size);
        return;
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (is_plain(field)) {
            memcpy(to + field->offset, from + field->offset, bytes_of(field));
        }
    }
}

static bool have_same_plain_fields(const tw_type *type, const void *a, const void *b) {
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (is_plain(field) && !twi_fields_equal(field, a, b)) {
            return false;
        }
    }
    return true;
}

static const void *value_in_world(const tw_world *world, const twi_stalk_part *part) {
    return part->entity ? tw_get_key(world, part->entity, part->type->key)
                        : tw_resource_key(world, part->type->key);
}

static const void *value_in_stalk(const twi_stalk *stalk, const twi_stalk_part *part) {
    return part->offset ? (const uint8_t *)stalk + part->offset : part->value;
}

/* ---- What worlds must share ---- */

static tw_status check_simple(const tw_world *world) {
    const twi_state *state = &world->state;
    if (state->entity_count > TWI_MOST_STALK_ENTITIES) {
        return tw_fail(TW_UNSUPPORTED, "a world has more than %d entities",
                       TWI_MOST_STALK_ENTITIES);
    }
    if (world->observers || twi_vector_count(world->opaques) > 0) {
        return tw_fail(TW_UNSUPPORTED, "a world has observers, or resources that are not state");
    }
    if (twi_hash_pending(world) != 0 || twi_hash_events(world) != 0) {
        return tw_fail(TW_UNSUPPORTED, "a world has changes, messages or events on their way");
    }
    if (state->link_count > 0) {
        return tw_fail(TW_UNSUPPORTED, "a world has links");
    }
    for (size_t i = 0; i < twi_vector_count(state->schedule); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(state->schedule, i);
        if (!scheduled->code || !twi_unit_of_processor(&scheduled->code->processor)) {
            return tw_fail(TW_UNSUPPORTED, "processor \"%s\" is not a rule of the language",
                           scheduled->name);
        }
    }
    return TW_OK;
}

/* Defaults and labels count too, since a world that is taken out has the pattern's. */
static tw_status hash_types(const tw_world *world, uint64_t *hash) {
    tw_bytes bytes = {0};
    twi_writer writer = {.bytes = &bytes};
    *hash = 0;
    for (size_t i = 0; i < tw_type_count(world); i++) {
        twi_put_type(&writer, tw_type_at(world, i));
        *hash = twi_mix(*hash, tw_type_at(world, i)->key);
    }
    if (writer.status == TW_OK && bytes.size > 0) {
        *hash = twi_mix(*hash, twi_hash(bytes.data, bytes.size));
    }
    tw_bytes_free(&bytes);
    return writer.status;
}

static uint64_t mix_shared_fields(uint64_t hash, const tw_type *type, const void *value) {
    twi_hasher hasher;
    twi_hasher_start(&hasher);
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (!is_plain(field)) {
            twi_hasher_add_field(&hasher, field, value);
        }
    }
    return twi_mix(twi_mix(hash, type->key), twi_hasher_finish(&hasher));
}

/* All of the state but the types, the tick, the seed and the plain fields. */
static tw_status hash_rest(const tw_world *world, twi_entity_list *entities, uint64_t *hash) {
    TW_TRY(check_simple(world));
    TW_TRY(
        tw_list_entities(world, NULL, entities->items, TWI_MOST_STALK_ENTITIES, &entities->count));
    *hash = twi_mix(twi_hash_ids(world), twi_hash_schedule(world));
    for (size_t i = 0; i < entities->count; i++) {
        tw_entity entity = entities->items[i];
        size_t count;
        const tw_type *const *types =
            tw_archetype_types(tw_archetype_of(world, entity, NULL), &count);
        *hash = twi_mix(*hash, entity);
        for (size_t t = 0; t < count; t++) {
            const void *value = types[t]->size ? tw_get_key(world, entity, types[t]->key) : NULL;
            *hash = mix_shared_fields(*hash, types[t], value);
        }
    }
    for (size_t i = 0; i < twi_vector_count(world->state.resources); i++) {
        const twi_resource *resource = world->state.resources->items[i];
        *hash = mix_shared_fields(*hash, resource->type, resource->value);
    }
    return TW_OK;
}

static tw_status refuse_unlike(void) {
    return tw_fail(TW_UNSUPPORTED, "a world differs from the batch's first in its entities, types, "
                                   "processors, text or lists");
}

static tw_status check_like_pattern(const twi_sheaf *sheaf, const tw_world *world) {
    uint64_t types_hash = sheaf->types_hash, rest_hash;
    twi_entity_list entities;
    TW_TRY(hash_rest(world, &entities, &rest_hash));
    if (world->state.schema != sheaf->pattern->state.schema) {
        TW_TRY(hash_types(world, &types_hash));
    }
    if (types_hash != sheaf->types_hash || rest_hash != sheaf->rest_hash) {
        return refuse_unlike();
    }
    return TW_OK;
}

/* ---- Laying out ---- */

static tw_status check_types(const tw_world *world) {
    if (twi_cell_type(world)) {
        return tw_fail(TW_UNSUPPORTED, "the model has layers");
    }
    for (size_t i = 0; i < tw_type_count(world); i++) {
        const tw_type *type = tw_type_at(world, i);
        if (type->storage != TW_CHUNKED) {
            return tw_fail(TW_UNSUPPORTED, "%s is a sparse or a stable component", type->name);
        }
    }
    return TW_OK;
}

static tw_status add_part(twi_sheaf *sheaf, tw_entity entity, const tw_type *type) {
    if (type->size == 0) {
        return TW_OK;
    }
    twi_stalk_part part = {.type = type, .entity = entity};
    part.value = value_in_world(sheaf->pattern, &part);
    if (entity) {
        part.offset = (uint32_t)sheaf->stalk_size;
        sheaf->stalk_size += twi_round_up(type->size, sizeof(uint64_t));
    }
    TW_TRY(TWI_RESERVE(NULL, &sheaf->parts, 1));
    sheaf->parts.items[sheaf->parts.count++] = part;
    return TW_OK;
}

static tw_status list_parts(twi_sheaf *sheaf) {
    const tw_world *pattern = sheaf->pattern;
    for (size_t i = 0; i < sheaf->entities.count; i++) {
        tw_entity entity = sheaf->entities.items[i];
        size_t count;
        const tw_type *const *types =
            tw_archetype_types(tw_archetype_of(pattern, entity, NULL), &count);
        for (size_t t = 0; t < count && sheaf->stalk_size <= TWI_MOST_STALK_BYTES; t++) {
            TW_TRY(add_part(sheaf, entity, types[t]));
        }
    }
    for (size_t i = 0; i < twi_vector_count(pattern->state.resources); i++) {
        const twi_resource *resource = pattern->state.resources->items[i];
        TW_TRY(add_part(sheaf, 0, resource->type));
    }
    return TW_OK;
}

static tw_status allocate_stalks(size_t count, size_t size, uint8_t **stalks) {
    if (size > TWI_MOST_STALK_BYTES) {
        return tw_fail(TW_UNSUPPORTED, "a world has more than %d bytes of its own",
                       TWI_MOST_STALK_BYTES);
    }
    *stalks = count <= SIZE_MAX / size ? twi_alloc_aligned(NULL, count * size, 64) : NULL;
    if (!*stalks) {
        return twi_no_memory();
    }
    memset(*stalks, 0, count * size);
    return TW_OK;
}

tw_status twi_open_sheaf(twi_sheaf *sheaf, const tw_world *pattern, size_t count) {
    *sheaf = (twi_sheaf){.count = count, .stalk_size = sizeof(twi_stalk)};
    TW_TRY(check_types(pattern));
    TW_TRY(hash_rest(pattern, &sheaf->entities, &sheaf->rest_hash));
    TW_TRY(hash_types(pattern, &sheaf->types_hash));
    TW_TRY(tw_snapshot(pattern, &sheaf->pattern));
    TW_TRY(list_parts(sheaf));
    sheaf->stalk_size = twi_round_up(sheaf->stalk_size, sizeof(twi_stalk));
    return allocate_stalks(count, sheaf->stalk_size, &sheaf->stalks);
}

void twi_close_sheaf(twi_sheaf *sheaf) {
    twi_free(NULL, sheaf->stalks, sheaf->count * sheaf->stalk_size);
    TWI_ARRAY_FREE(NULL, &sheaf->parts);
    tw_destroy(&sheaf->pattern);
}

tw_status twi_unshare_part(twi_sheaf *sheaf, twi_stalk_part *part) {
    if (part->offset) {
        return TW_OK;
    }
    size_t old_size = sheaf->stalk_size;
    size_t size = old_size + twi_round_up(part->type->size, sizeof(twi_stalk));
    uint8_t *stalks = NULL;
    TW_TRY(allocate_stalks(sheaf->count, size, &stalks));
    for (size_t i = 0; i < sheaf->count; i++) {
        memcpy(stalks + i * size, twi_stalk_at(sheaf, i), old_size);
        memcpy(stalks + i * size + old_size, part->value, part->type->size);
    }
    twi_free(NULL, sheaf->stalks, sheaf->count * old_size);
    sheaf->stalks = stalks;
    sheaf->stalk_size = size;
    part->offset = (uint32_t)old_size;
    return TW_OK;
}

twi_stalk_part *twi_find_value(const twi_sheaf *sheaf, tw_entity entity, tw_key key) {
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        twi_stalk_part *part = &sheaf->parts.items[i];
        if (part->entity == entity && part->type->key == key) {
            return part;
        }
    }
    return NULL;
}

void twi_sort_entity_list(twi_entity_list *list) {
    qsort(list->items, list->count, sizeof *list->items, twi_compare_u64);
}

tw_status twi_match_in_sheaf(const twi_sheaf *sheaf, const tw_query *query,
                             twi_entity_list *found) {
    tw_query filter = {0};
    for (size_t i = 0; i < query->term_count; i++) {
        const tw_type *type = query->terms[i].type;
        const tw_type *own = type ? tw_find_type(sheaf->pattern, type->name) : NULL;
        if (own && own->key != type->key) {
            return tw_fail(TW_UNSUPPORTED, "%s has changed since a rule was compiled", own->name);
        }
        if (query->terms[i].match != TW_LOOKUP) {
            filter.terms[filter.term_count] = query->terms[i];
            filter.terms[filter.term_count++].access = TW_FILTER;
        }
    }
    return tw_list_entities(sheaf->pattern, &filter, found->items, TWI_MOST_STALK_ENTITIES,
                            &found->count);
}

/* ---- Worlds in and out ---- */

void twi_fill_stalk(const twi_sheaf *sheaf, bool is_blank, twi_stalk *stalk) {
    *stalk = (twi_stalk){tw_tick(sheaf->pattern), tw_seed(sheaf->pattern)};
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        const twi_stalk_part *part = &sheaf->parts.items[i];
        uint8_t *place = (uint8_t *)stalk + part->offset;
        if (is_blank && part->entity) {
            tw_read_defaults(part->type, place);
        } else if (part->offset) {
            memcpy(place, part->value, part->type->size);
        }
    }
}

static tw_status unshare_unless_same(twi_sheaf *sheaf, twi_stalk_part *part, const void *value) {
    if (part->offset || have_same_plain_fields(part->type, part->value, value)) {
        return TW_OK;
    }
    return twi_unshare_part(sheaf, part);
}

static void put_value(twi_stalk *stalk, const twi_stalk_part *part, const void *value) {
    if (!part->offset) {
        return;
    }
    uint8_t *place = (uint8_t *)stalk + part->offset;
    if (twi_facts(part->type)->has_blobs) {
        memcpy(place, part->value, part->type->size);
    }
    copy_plain_fields(part->type, place, value);
}

tw_status twi_put_in_sheaf(twi_sheaf *sheaf, size_t slot, const tw_world *world) {
    TW_TRY(check_like_pattern(sheaf, world));
    twi_stalk_part *parts = sheaf->parts.items;
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        TW_TRY(unshare_unless_same(sheaf, &parts[i], value_in_world(world, &parts[i])));
    }
    twi_stalk *stalk = twi_stalk_at(sheaf, slot);
    *stalk = (twi_stalk){tw_tick(world), tw_seed(world)};
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        put_value(stalk, &parts[i], value_in_world(world, &parts[i]));
    }
    return TW_OK;
}

static tw_status write_stalk(const twi_sheaf *sheaf, const twi_stalk *stalk, tw_world *world) {
    world->state.tick = stalk->tick;
    world->state.seed = stalk->seed;
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        const twi_stalk_part *part = &sheaf->parts.items[i];
        const void *value = value_in_stalk(stalk, part);
        if (have_same_plain_fields(part->type, value, part->value)) {
            continue; /* so that it stays shared with the pattern */
        }
        void *place = part->entity ? tw_get_mut_key(world, part->entity, part->type->key)
                                   : tw_resource_mut_key(world, part->type->key);
        if (!place) {
            return twi_no_memory();
        }
        copy_plain_fields(part->type, place, value);
    }
    return TW_OK;
}

tw_status twi_take_from_sheaf(const twi_sheaf *sheaf, size_t slot, tw_world **world) {
    TW_TRY(tw_fork(sheaf->pattern, NULL, world));
    tw_status status = write_stalk(sheaf, twi_stalk_at(sheaf, slot), *world);
    if (status != TW_OK) {
        tw_destroy(world);
    }
    return status;
}

tw_status twi_copy_between_sheaves(twi_sheaf *sheaf, const uint32_t *slots, const twi_sheaf *source,
                                   const uint32_t *parents, size_t count) {
    if (source->types_hash != sheaf->types_hash || source->rest_hash != sheaf->rest_hash) {
        return refuse_unlike();
    }
    twi_stalk_part *parts = sheaf->parts.items;
    const twi_stalk_part *theirs = source->parts.items;
    for (size_t i = 0; i < sheaf->parts.count; i++) {
        TW_TRY(theirs[i].offset ? twi_unshare_part(sheaf, &parts[i])
                                : unshare_unless_same(sheaf, &parts[i], theirs[i].value));
    }
    for (size_t w = 0; w < count; w++) {
        twi_stalk *stalk = twi_stalk_at(sheaf, slots[w]);
        const twi_stalk *parent = twi_stalk_at(source, parents[w]);
        *stalk = *parent;
        for (size_t i = 0; i < sheaf->parts.count; i++) {
            put_value(stalk, &parts[i], value_in_stalk(parent, &theirs[i]));
        }
    }
    return TW_OK;
}
