/* The sending side of replication: the records that lead from one snapshot to another. */
#include "ecs/types/value.h"
#include "ecs/world.h"
#include "net/replicator.h"
#include "tickwood/query.h"
#include "tickwood/state.h"

typedef struct publication {
    const tw_replicator *replicator;
    const tw_world *before; /* NULL for an empty world */
    const tw_world *after;
    twi_writer writer;
    size_t type_count; /* of those that either world may have */
} publication;

static bool is_published(const tw_replicator *replicator, const tw_world *world, tw_entity entity) {
    if (!world) {
        return false;
    }
    const TwLink *link = tw_get(world, entity, TwLink);
    if (link && twi_link_trespasses(world, entity, link, tw_has(world, entity, TwChildOf))) {
        return false;
    }
    for (size_t i = 0; i < replicator->usual_type_count; i++) {
        const twi_replicated_type *each = &replicator->types.items[i];
        if (each->chosen && tw_has_key(world, entity, each->type->key)) {
            return true;
        }
    }
    return false;
}

static bool is_unchanged(const publication *p, tw_entity entity, const tw_type *type) {
    if (type->size == 0) {
        return tw_has_key(p->before, entity, type->key) == tw_has_key(p->after, entity, type->key);
    }
    const void *before = tw_get_key(p->before, entity, type->key);
    const void *after = tw_get_key(p->after, entity, type->key);
    return before == after || (before && after && twi_values_equal(type, before, after));
}

static void put_record(publication *p, tw_entity entity, twi_record_kind kind) {
    twi_writer *writer = &p->writer;
    twi_put_varint(writer, entity);
    twi_put_u8(writer, (uint8_t)kind);
    if (!twi_has_components(kind)) {
        return;
    }
    twi_put_u32(writer, 0);
    size_t start = writer->bytes->size;
    for (size_t i = 0; i < p->type_count; i++) {
        const tw_type *type = p->replicator->types.items[i].type;
        bool present = tw_has_key(p->after, entity, type->key);
        if (kind == TWI_WHOLE ? !present : is_unchanged(p, entity, type)) {
            continue;
        }
        twi_put_varint(writer, 2 * i + !present);
        if (present && type->size > 0) {
            twi_put_values(writer, type, tw_get_key(p->after, entity, type->key), 1);
        }
    }
    if (writer->status == TW_OK && writer->bytes->size - start > UINT32_MAX) {
        writer->status = tw_fail(TW_LIMIT, "a replicated entity takes more than 4 GiB");
    }
    if (writer->status == TW_OK) {
        uint32_t size = (uint32_t)(writer->bytes->size - start);
        memcpy(writer->bytes->data + start - sizeof size, &size, sizeof size);
    }
}

static bool differs(const publication *p, tw_entity entity) {
    for (size_t i = 0; i < p->type_count; i++) {
        if (!is_unchanged(p, entity, p->replicator->types.items[i].type)) {
            return true;
        }
    }
    return false;
}

/* An entity that was taken back and then came out with other types is another one. */
static bool is_another(const publication *p, tw_entity entity) {
    if (!twi_map_find(&p->replicator->unmade, entity)) {
        return false;
    }
    for (size_t i = 0; i < p->type_count; i++) {
        tw_key key = p->replicator->types.items[i].type->key;
        if (tw_has_key(p->before, entity, key) != tw_has_key(p->after, entity, key)) {
            return true;
        }
    }
    return false;
}

static tw_status put_entity(tw_entity entity, tw_change change, void *user) {
    (void)change;
    publication *p = user;
    if (tw_entity_domain(p->after, entity) != p->replicator->envelope.domain) {
        return TW_OK;
    }
    bool was = is_published(p->replicator, p->before, entity);
    bool is = is_published(p->replicator, p->after, entity);
    if (was != is) {
        put_record(p, entity, is ? TWI_WHOLE : TWI_GONE);
        const TwLink *cut = was ? tw_get(p->before, entity, TwLink) : NULL;
        if (cut && cut->cascade && is_published(p->replicator, p->after, cut->source)) {
            put_record(p, cut->source, TWI_ALIVE);
        }
    } else if (is && differs(p, entity)) {
        bool link = tw_has(p->before, entity, TwLink) || tw_has(p->after, entity, TwLink);
        put_record(p, entity, link || is_another(p, entity) ? TWI_WHOLE : TWI_PATCH);
    }
    return p->writer.status;
}

/* How many of the types, from the first, the entities of a world may have. It may be NULL. */
static size_t types_in(const tw_replicator *replicator, const tw_world *world) {
    for (size_t i = replicator->usual_type_count; world && i < replicator->types.count; i++) {
        if (twi_schema_find(world->state.schema, replicator->types.items[i].type->key)) {
            return replicator->types.count;
        }
    }
    return replicator->usual_type_count;
}

static tw_status put_records(publication *p) {
    p->type_count = twi_max(types_in(p->replicator, p->before), types_in(p->replicator, p->after));
    if (p->before) {
        unsigned all = TW_APPEARED | TW_DISAPPEARED | TW_RESHAPED | TW_MODIFIED;
        return tw_each_change(p->before, p->after, all, put_entity, p);
    }
    tw_iter iter;
    tw_status status = tw_iter_read(&iter, p->after, NULL);
    while (status == TW_OK && tw_iter_next(&iter)) {
        for (size_t i = 0; i < iter.chunk.count && status == TW_OK; i++) {
            status = put_entity(iter.chunk.entities[i], TW_APPEARED, p);
        }
    }
    tw_status closed = tw_iter_close(&iter);
    return status != TW_OK ? status : closed;
}

static tw_status put_message(publication *p, bool is_full, uint64_t sequence) {
    size_t start = twi_begin_message(&p->writer, TWI_REPLICATION, &p->replicator->envelope);
    twi_put_u8(&p->writer, is_full);
    twi_put_varint(&p->writer, sequence);
    tw_status status = p->after ? put_records(p) : TW_OK;
    if (status != TW_OK) {
        p->writer.status = status;
    }
    return twi_end_message(&p->writer, start);
}

tw_status tw_publish(tw_replicator *replicator, tw_bytes *bytes) {
    twi_replica *own = &replicator->replicas[replicator->envelope.domain];
    tw_world *now;
    TW_TRY(tw_snapshot(replicator->world, &now));
    publication delta = {replicator, replicator->published, now, {.bytes = bytes}, 0};
    tw_status status = put_message(&delta, false, own->sequence + 1);
    if (status != TW_OK) {
        tw_destroy(&now);
        return status;
    }
    tw_destroy(&replicator->published);
    replicator->published = now;
    twi_map_clear(&replicator->unmade);
    own->sequence++;
    return TW_OK;
}

tw_status tw_publish_full(const tw_replicator *replicator, tw_bytes *bytes) {
    publication full = {replicator, NULL, replicator->published, {.bytes = bytes}, 0};
    return put_message(&full, true, replicator->replicas[replicator->envelope.domain].sequence);
}
