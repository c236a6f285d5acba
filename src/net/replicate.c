/* The receiving side of replication. A message is applied inside tw_atomically, in three passes:
 * despawns, so that their ids are free; then values; and, once that stands, the links. */
#include <inttypes.h>

#include "ecs/entity/index.h"
#include "ecs/storage/local.h"
#include "ecs/types/value.h"
#include "net/replicator.h"
#include "tickwood/query.h"

/* A link to a link needs one pass more than its end. Deeper ones wait for the next message. */
enum { LINK_PASSES = 8 };

typedef struct record {
    tw_entity entity;
    twi_record_kind kind;
    twi_reader components;
    const uint8_t *bytes; /* all of it */
    size_t size;
} record;

typedef struct message {
    tw_replicator *replicator;
    uint32_t domain;
    bool is_full;
    twi_reader records;
    bool lost_entity;
    size_t waiting_count; /* in replicator->next_waiting */
} message;

static tw_status malformed(tw_entity entity) {
    return tw_fail(TW_CORRUPT, "the replicated record of entity %" PRIu64 " is malformed", entity);
}

static tw_status take_record(twi_reader *reader, record *out) {
    *out = (record){.bytes = reader->at};
    out->entity = twi_take_varint(reader);
    uint8_t kind = twi_take_u8(reader);
    if (twi_has_components((twi_record_kind)kind)) {
        out->components.left = twi_take_u32(reader);
        out->components.at = twi_take(reader, out->components.left);
    }
    if (reader->failed || kind > TWI_ALIVE || out->entity == 0 || out->entity >> 53 != 0) {
        return malformed(out->entity);
    }
    out->kind = (twi_record_kind)kind;
    out->size = (size_t)(reader->at - out->bytes);
    return TW_OK;
}

/* Decodes the components into replicator->values, where a removed component has a key of 0. */
static tw_status take_components(tw_replicator *replicator, const record *from) {
    twi_reader reader = from->components;
    replicator->values.count = 0;
    for (size_t lowest = 0; reader.left > 0;) {
        size_t code = twi_take_count(&reader, 2 * replicator->types.count - 1);
        bool removed = code % 2;
        if (reader.failed || code / 2 < lowest || (removed && from->kind != TWI_PATCH)) {
            return malformed(from->entity);
        }
        const twi_replicated_type *each = &replicator->types.items[code / 2];
        if (!removed && each->value) {
            TW_TRY(twi_take_values(&reader, replicator->world, each->type, each->value, 1));
        }
        replicator->values.items[replicator->values.count++] =
            (tw_value){removed ? 0 : each->type->key, each->type, each->value};
        lowest = code / 2 + 1;
    }
    return reader.failed ? malformed(from->entity) : TW_OK;
}

static const tw_value *find_value(const tw_replicator *replicator, tw_key key) {
    for (size_t i = 0; i < replicator->values.count; i++) {
        if (replicator->values.items[i].type->key == key) {
            return &replicator->values.items[i];
        }
    }
    return NULL;
}

static const TwLink *find_link(const tw_replicator *replicator) {
    const tw_value *value = find_value(replicator, TW_KEY(TwLink));
    return value ? value->data : NULL;
}

/* Despawns a replica. Other agents' links to it go first, so that no cascade reaches a replica:
 * its owner decides whether it lives. */
static tw_status retire(tw_replicator *replicator, tw_entity entity) {
    tw_world *world = replicator->world;
    size_t count = tw_links_to(world, entity, 0, NULL, 0);
    if (count > 0) {
        TW_TRY(TWI_RESERVE(replicator->allocator, &replicator->links, count));
        tw_links_to(world, entity, 0, replicator->links.items, count);
    }
    for (size_t i = 0; i < count; i++) {
        tw_entity link = replicator->links.items[i];
        if (tw_entity_domain(world, link) != tw_domain(world) && tw_alive(world, link)) {
            TW_TRY(tw_despawn(world, link));
        }
    }
    return tw_alive(world, entity) ? tw_despawn(world, entity) : TW_OK;
}

static tw_status retire_unmentioned(tw_replicator *replicator, uint32_t domain) {
    replicator->stale.count = 0;
    tw_iter iter;
    tw_status status = tw_iter_read(&iter, replicator->world, NULL);
    while (status == TW_OK && tw_iter_next(&iter)) {
        status = TWI_RESERVE(replicator->allocator, &replicator->stale, iter.chunk.count);
        for (size_t i = 0; i < iter.chunk.count && status == TW_OK; i++) {
            tw_entity entity = iter.chunk.entities[i];
            if (tw_entity_domain(replicator->world, entity) == domain &&
                !twi_map_find(&replicator->mentioned, entity)) {
                replicator->stale.items[replicator->stale.count++] = entity;
            }
        }
    }
    tw_status closed = tw_iter_close(&iter);
    TW_TRY(status);
    for (size_t i = 0; i < replicator->stale.count; i++) {
        TW_TRY(retire(replicator, replicator->stale.items[i]));
    }
    return closed;
}

/* The entity index keeps room for every id that it has seen, so a sender's ids are bounded. */
static tw_status check_entity(const message *m, tw_entity entity) {
    const tw_replicator *replicator = m->replicator;
    uint32_t domain = tw_entity_domain(replicator->world, entity);
    if (domain != m->domain) {
        return tw_fail(TW_FORBIDDEN, "domain %u cannot write entity %" PRIu64 " of domain %u",
                       m->domain, entity, domain);
    }
    uint32_t before_first = domain << (TWI_ID_BITS - replicator->envelope.domain_bits);
    if (tw_entity_id(entity) - before_first > replicator->max_ids) {
        return tw_fail(TW_LIMIT, "domain %u uses more than %" PRIu64 " ids; raise max_ids", domain,
                       replicator->max_ids);
    }
    return TW_OK;
}

static tw_status apply_despawns(const message *m) {
    tw_replicator *replicator = m->replicator;
    twi_map_clear(&replicator->mentioned);
    for (twi_reader reader = m->records; reader.left > 0;) {
        record each;
        TW_TRY(take_record(&reader, &each));
        TW_TRY(check_entity(m, each.entity));
        if (each.kind == TWI_ALIVE && !m->is_full) {
            continue;
        }
        twi_map_entry *mention = twi_map_insert(&replicator->mentioned, each.entity);
        if (!mention) {
            return twi_no_memory();
        }
        if (mention->number++ > 0 || (m->is_full && each.kind != TWI_WHOLE)) {
            return malformed(each.entity);
        }
        if (each.kind == TWI_GONE) {
            TW_TRY(retire(replicator, each.entity));
        }
    }
    return m->is_full ? retire_unmentioned(replicator, m->domain) : TW_OK;
}

/* Writes only what differs, so that observers hear nothing of a full state that changes nothing. */
static tw_status update(tw_replicator *replicator, const record *from) {
    tw_world *world = replicator->world;
    for (size_t i = 0; from->kind == TWI_WHOLE && i < replicator->types.count; i++) {
        tw_key key = replicator->types.items[i].type->key;
        if (tw_has_key(world, from->entity, key) && !find_value(replicator, key)) {
            TW_TRY(tw_remove_key(world, from->entity, key));
        }
    }
    for (size_t i = 0; i < replicator->values.count; i++) {
        const tw_value *value = &replicator->values.items[i];
        if (value->key == 0) {
            TW_TRY(tw_remove_key(world, from->entity, value->type->key));
        } else if (!tw_has_key(world, from->entity, value->key) ||
                   (value->data &&
                    !twi_values_equal(value->type, value->data,
                                      tw_get_key(world, from->entity, value->key)))) {
            TW_TRY(tw_add_values(world, from->entity, value, 1));
        }
    }
    return TW_OK;
}

static tw_status adopt(tw_replicator *replicator, tw_entity entity) {
    return tw_adopt(replicator->world, entity, replicator->values.items, replicator->values.count);
}

static tw_status keep_waiting(message *m, const record *link) {
    m->waiting_count++;
    return tw_bytes_append(&m->replicator->next_waiting, link->bytes, link->size);
}

/* A sender that rewinds can issue a handle again, for another link or for no link. */
static bool is_other_link(const tw_world *world, tw_entity entity, const TwLink *link,
                          bool is_child) {
    const TwLink *known = tw_get(world, entity, TwLink);
    if (!known || !link) {
        return known != link;
    }
    return known->source != link->source || known->target != link->target ||
           known->cascade != link->cascade || tw_has(world, entity, TwChildOf) != is_child;
}

static tw_status apply_record(message *m, const record *from) {
    tw_replicator *replicator = m->replicator;
    tw_world *world = replicator->world;
    TW_TRY(take_components(replicator, from));
    const TwLink *link = find_link(replicator);
    bool is_child = find_value(replicator, TW_KEY(TwChildOf)) != NULL;
    if (link ? from->kind != TWI_WHOLE : is_child) {
        return malformed(from->entity);
    }
    if (link && twi_link_trespasses(world, from->entity, link, is_child)) {
        return tw_fail(TW_FORBIDDEN,
                       "domain %u cannot bind entity %" PRIu64 " of another domain with a link",
                       m->domain, link->source);
    }
    if (from->kind == TWI_WHOLE && is_other_link(world, from->entity, link, is_child)) {
        TW_TRY(retire(replicator, from->entity));
    }
    if (tw_alive(world, from->entity)) {
        if (from->kind == TWI_WHOLE && !link && !m->is_full) {
            twi_drop_locals(world, from->entity); /* its sender has issued the handle again */
        }
        return update(replicator, from);
    }
    if (from->kind == TWI_PATCH) {
        m->lost_entity = true;
        return TW_OK;
    }
    return link ? keep_waiting(m, from) : adopt(replicator, from->entity);
}

/* Carries over the links that were waiting, but for those of which the message has news. */
static tw_status carry_waiting(message *m) {
    const tw_bytes *waiting = &m->replicator->replicas[m->domain].waiting;
    for (twi_reader reader = {.at = waiting->data, .left = waiting->size}; reader.left > 0;) {
        record link;
        TW_TRY(take_record(&reader, &link));
        if (!twi_map_find(&m->replicator->mentioned, link.entity)) {
            TW_TRY(keep_waiting(m, &link));
        }
    }
    if (m->waiting_count > TW_MAX_WAITING_LINKS) {
        return tw_fail(TW_LIMIT, "more than %d links of domain %u wait for their ends",
                       TW_MAX_WAITING_LINKS, m->domain);
    }
    return TW_OK;
}

static tw_status apply_message(tw_world *world, void *user) {
    message *m = user;
    m->replicator->next_waiting.size = 0;
    TW_TRY(apply_despawns(m));
    if (!m->is_full) {
        TW_TRY(carry_waiting(m));
    }
    for (twi_reader reader = m->records; reader.left > 0;) {
        record each;
        TW_TRY(take_record(&reader, &each));
        if (twi_has_components(each.kind)) {
            TW_TRY(apply_record(m, &each));
        } else if (each.kind == TWI_ALIVE && !tw_alive(world, each.entity)) {
            m->lost_entity = true;
        }
    }
    return TW_OK;
}

static bool make_link(tw_replicator *replicator, const record *from) {
    if (take_components(replicator, from) != TW_OK) {
        return false;
    }
    const TwLink *link = find_link(replicator);
    return link && tw_alive(replicator->world, link->source) &&
           tw_alive(replicator->world, link->target) && adopt(replicator, from->entity) == TW_OK;
}

/* Returns whether it made any. A link that the world refuses, as a cycle say, goes on waiting. */
static bool make_links_of(tw_replicator *replicator, twi_replica *replica) {
    size_t before = replica->waiting_count;
    twi_reader reader = {.at = replica->waiting.data, .left = replica->waiting.size};
    size_t kept = 0;
    record link;
    while (reader.left > 0 && take_record(&reader, &link) == TW_OK) {
        if (make_link(replicator, &link)) {
            replica->waiting_count--;
        } else {
            memmove(replica->waiting.data + kept, link.bytes, link.size);
            kept += link.size;
        }
    }
    replica->waiting.size = kept;
    return replica->waiting_count < before;
}

static void make_links(tw_replicator *replicator) {
    bool progress = true;
    for (int pass = 0; progress && pass < LINK_PASSES; pass++) {
        progress = false;
        for (size_t i = 0; i < replicator->domain_count; i++) {
            if (replicator->replicas[i].waiting_count > 0) {
                progress |= make_links_of(replicator, &replicator->replicas[i]);
            }
        }
    }
}

static tw_status check_domain(const tw_replicator *replicator, uint32_t domain) {
    if (domain >= replicator->domain_count) {
        return tw_fail(TW_INVALID, "domain %u does not fit in %u bits", domain,
                       replicator->envelope.domain_bits);
    }
    if (domain == replicator->envelope.domain) {
        return tw_fail(TW_FORBIDDEN, "domain %u is this world's own", domain);
    }
    if (replicator->busy) {
        return tw_fail(TW_BUSY, "the replicator is applying another message");
    }
    return TW_OK;
}

static tw_status check_envelope(const message *m, const twi_envelope *theirs) {
    const twi_envelope *ours = &m->replicator->envelope;
    if (theirs->domain_bits != ours->domain_bits) {
        return tw_fail(TW_MISMATCH, "the sender has %u domain bits, and this world has %u",
                       theirs->domain_bits, ours->domain_bits);
    }
    if (theirs->domain != m->domain) {
        return tw_fail(TW_FORBIDDEN, "domain %u sent a message in the name of domain %u", m->domain,
                       theirs->domain);
    }
    if (theirs->schema != ours->schema) {
        return tw_fail(TW_MISMATCH, "domain %u replicates other types or fields", m->domain);
    }
    return TW_OK;
}

/* A full state of the present sequence is welcome: it brings back what this world lost. */
static tw_status check_sequence(const message *m, uint64_t sequence) {
    twi_replica *replica = &m->replicator->replicas[m->domain];
    if (sequence < replica->sequence || (sequence == replica->sequence && !m->is_full)) {
        return tw_fail(TW_OUT_OF_ORDER,
                       "%s %" PRIu64 " of domain %u came %s: %" PRIu64 " is applied already",
                       m->is_full ? "full state" : "delta", sequence, m->domain,
                       sequence == replica->sequence ? "twice" : "late", replica->sequence);
    }
    if (!m->is_full && sequence - replica->sequence > 1) {
        replica->newest = sequence > replica->newest ? sequence : replica->newest;
        return tw_fail(TW_OUT_OF_ORDER,
                       "delta %" PRIu64 " of domain %u came early: %" PRIu64 " is missing",
                       sequence, m->domain, replica->sequence + 1);
    }
    return TW_OK;
}

static tw_status apply(message *m, uint64_t sequence) {
    tw_replicator *replicator = m->replicator;
    replicator->busy = true;
    tw_status status = tw_atomically(replicator->world, apply_message, m);
    if (status == TW_OK) {
        twi_replica *replica = &replicator->replicas[m->domain];
        tw_bytes spare = replica->waiting;
        replica->waiting = replicator->next_waiting;
        replicator->next_waiting = spare;
        replica->waiting_count = m->waiting_count;
        replica->lost_entity = !m->is_full && (replica->lost_entity || m->lost_entity);
        replica->sequence = sequence;
        make_links(replicator);
    }
    replicator->busy = false;
    return status;
}

tw_status tw_replicate(tw_replicator *replicator, uint32_t domain, const void *bytes, size_t size) {
    TW_TRY(check_domain(replicator, domain));
    message m = {.replicator = replicator, .domain = domain};
    twi_envelope envelope;
    TW_TRY(twi_open_message(bytes, size, TWI_REPLICATION, &envelope, &m.records));
    TW_TRY(check_envelope(&m, &envelope));
    m.is_full = twi_take_count(&m.records, 1);
    uint64_t sequence = twi_take_varint(&m.records);
    if (m.records.failed) {
        return tw_fail(TW_CORRUPT, "the replication message has a malformed header");
    }
    TW_TRY(check_sequence(&m, sequence));
    return apply(&m, sequence);
}

tw_status tw_forget_domain(tw_replicator *replicator, uint32_t domain) {
    TW_TRY(check_domain(replicator, domain));
    message nothing = {.replicator = replicator, .domain = domain, .is_full = true};
    TW_TRY(apply(&nothing, 0));
    replicator->replicas[domain].newest = 0;
    return TW_OK;
}
