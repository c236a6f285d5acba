#include "net/replicator.h"

#include <stdlib.h>

#include "sim/timeline.h"
#include "tickwood/tree.h"

static tw_status append_type(tw_replicator *replicator, const tw_type *type, bool chosen) {
    for (size_t i = 0; i < replicator->types.count; i++) {
        if (replicator->types.items[i].type->key == type->key) {
            return TW_OK;
        }
    }
    TW_TRY(TWI_RESERVE(replicator->allocator, &replicator->types, 1));
    void *value = NULL;
    if (type->size > 0) {
        value =
            twi_alloc_aligned(replicator->allocator, type->size, twi_max(type->align, TWI_ALIGN));
        if (!value) {
            return twi_no_memory();
        }
        memset(value, 0, type->size);
    }
    replicator->types.items[replicator->types.count++] = (twi_replicated_type){type, chosen, value};
    return TW_OK;
}

static tw_status add_type(tw_replicator *replicator, const tw_type *type, bool chosen) {
    TW_TRY(tw_define(replicator->world, type, &type));
    return append_type(replicator, type, chosen);
}

/* Without these a prefab would arrive awake, and children out of order. They are neither defined
 * nor in the fingerprint, so a world that never uses them keeps its hash and its messages. */
static tw_status add_tree_types(tw_replicator *replicator) {
    const tw_type *types[] = {TW_TYPE(TwAttached), TW_TYPE(TwDisabled), TW_TYPE(TwPrefab)};
    replicator->usual_type_count = replicator->types.count;
    for (size_t i = 0; i < TWI_LENGTH(types); i++) {
        TW_TRY(twi_intern(replicator->world->family, types[i], &types[i]));
        TW_TRY(append_type(replicator, types[i], false));
    }
    return TW_OK;
}

static int compare_types(const void *a, const void *b) {
    const twi_replicated_type *first = a, *second = b;
    return strcmp(first->type->name, second->type->name);
}

static tw_status set_up(tw_replicator *replicator, const tw_replicator_options *options) {
    for (size_t i = 0; i < options->type_count; i++) {
        if (!options->types[i]) {
            return tw_fail(TW_INVALID, "replicated type %zu is NULL", i);
        }
        TW_TRY(add_type(replicator, options->types[i], true));
    }
    TW_TRY(add_type(replicator, TW_TYPE(TwLink), false));
    TW_TRY(add_type(replicator, TW_TYPE(TwChildOf), false));
    twi_replicated_type *types = replicator->types.items;
    qsort(types, replicator->types.count, sizeof *types, compare_types);
    for (size_t i = 0; i < replicator->types.count; i++) {
        uint64_t schema = replicator->envelope.schema + types[i].chosen;
        replicator->envelope.schema = twi_fingerprint_type(schema, types[i].type);
    }

    TW_TRY(add_tree_types(replicator));

    size_t count = (size_t)1 << replicator->envelope.domain_bits;
    replicator->replicas = twi_alloc(replicator->allocator, count * sizeof(twi_replica));
    if (!replicator->replicas) {
        return twi_no_memory();
    }
    replicator->domain_count = count;
    for (size_t i = 0; i < count; i++) {
        replicator->replicas[i] = (twi_replica){.waiting.allocator = replicator->allocator};
    }
    return TWI_RESERVE(replicator->allocator, &replicator->values, replicator->types.count);
}

static tw_status note_unmade(tw_entity entity, tw_change change, void *replicator) {
    (void)change;
    return twi_map_insert(&((tw_replicator *)replicator)->unmade, entity) ? TW_OK : TW_NO_MEMORY;
}

static tw_status find_unmade(tw_replicator *replicator, unsigned signs) {
    const tw_world *published = replicator->published;
    return published ? tw_each_change(published, replicator->world, signs, note_unmade, replicator)
                     : TW_OK;
}

static tw_status after_restore(tw_world *world, int64_t tick, void *replicator) {
    (void)world, (void)tick;
    return find_unmade(replicator, TW_DISAPPEARED);
}

static tw_status after_load(tw_world *world, int64_t tick, void *replicator) {
    (void)world, (void)tick;
    return find_unmade(replicator, TW_DISAPPEARED | TW_RESHAPED);
}

static tw_status watch_world(tw_replicator *replicator) {
    TW_TRY(twi_add_hook(replicator->world, TWI_AFTER_RESTORE, after_restore, replicator));
    return twi_add_hook(replicator->world, TWI_AFTER_LOAD, after_load, replicator);
}

tw_status tw_replicator_create(tw_world *world, const tw_replicator_options *options,
                               tw_replicator **replicator) {
    *replicator = NULL;
    if (!options || !options->types || options->type_count == 0) {
        return tw_fail(TW_INVALID, "a replicator needs at least one type");
    }
    if (tw_domain_bits(world) == 0) {
        return tw_fail(TW_INVALID, "a replicated world needs domain_bits, to tell agents apart");
    }
    const tw_allocator *allocator = tw_world_allocator(world);
    tw_replicator *made = twi_alloc(allocator, sizeof *made);
    if (!made) {
        return twi_no_memory();
    }
    *made = (tw_replicator){
        .world = world,
        .allocator = allocator,
        .envelope = {.domain_bits = tw_domain_bits(world), .domain = tw_domain(world)},
        .max_ids = options->max_ids ? options->max_ids : TW_DEFAULT_MAX_IDS,
        .unmade.allocator = allocator,
        .mentioned.allocator = allocator,
        .next_waiting.allocator = allocator,
    };
    tw_status status = set_up(made, options);
    if (status == TW_OK) {
        status = watch_world(made);
    }
    if (status != TW_OK) {
        tw_replicator_destroy(&made);
    }
    *replicator = made;
    return status;
}

void tw_replicator_destroy(tw_replicator **replicator) {
    tw_replicator *old = *replicator;
    if (!old) {
        return;
    }
    const tw_allocator *allocator = old->allocator;
    for (size_t i = 0; i < old->types.count; i++) {
        twi_free(allocator, old->types.items[i].value, old->types.items[i].type->size);
    }
    for (size_t i = 0; i < old->domain_count; i++) {
        tw_bytes_free(&old->replicas[i].waiting);
    }
    twi_free(allocator, old->replicas, old->domain_count * sizeof *old->replicas);
    TWI_ARRAY_FREE(allocator, &old->types);
    TWI_ARRAY_FREE(allocator, &old->values);
    TWI_ARRAY_FREE(allocator, &old->links);
    TWI_ARRAY_FREE(allocator, &old->stale);
    twi_remove_hooks_of(old->world, old);
    twi_map_free(&old->unmade);
    twi_map_free(&old->mentioned);
    tw_bytes_free(&old->next_waiting);
    tw_destroy(&old->published);
    twi_free(allocator, old, sizeof *old);
    *replicator = NULL;
}

void tw_read_replica(const tw_replicator *replicator, uint32_t domain, tw_replica_info *info) {
    *info = (tw_replica_info){0};
    if (domain < replicator->domain_count) {
        const twi_replica *replica = &replicator->replicas[domain];
        info->sequence = replica->sequence;
        info->needs_full = replica->lost_entity || replica->newest > replica->sequence;
        info->waiting_links = replica->waiting_count;
    }
}
