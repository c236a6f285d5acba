/* A replicator's parts. The body of its messages, inside envelope.h:
 *
 *     is_full u8, sequence varint, then records to the end
 *     record:  entity varint, twi_record_kind u8, size u32 and values (if whole or a patch)
 *     value:   varint 2 * type + 1 for a component that was removed,
 *              or varint 2 * type and its value, as in ecs/types/value.h
 *
 * `type` counts through the replicator's types by name, and then through those of TwAttached,
 * TwDisabled and TwPrefab that were not chosen. It rises within a record. */
#ifndef TWI_NET_REPLICATOR_H
#define TWI_NET_REPLICATOR_H

#include "base/map.h"
#include "net/envelope.h"
#include "tickwood/link.h"
#include "tickwood/replication.h"

typedef enum twi_record_kind {
    TWI_GONE,
    TWI_WHOLE, /* all of an entity's replicated components; a link is always sent whole */
    TWI_PATCH, /* only those that differ */
    TWI_ALIVE  /* no news but that it lives, for a receiver whose own cascade may have killed it */
} twi_record_kind;

static inline bool twi_has_components(twi_record_kind kind) {
    return kind == TWI_WHOLE || kind == TWI_PATCH;
}

typedef struct twi_replicated_type {
    const tw_type *type; /* the family's own */
    bool chosen;         /* false for one of Tickwood's own that only goes along */
    void *value;         /* room to decode one; NULL for a tag */
} twi_replicated_type;

/* What is known of one domain. */
typedef struct twi_replica {
    uint64_t sequence;
    uint64_t newest; /* the highest sequence seen, applied or not */
    bool lost_entity;
    tw_bytes waiting; /* the records of links that could not be made yet */
    size_t waiting_count;
} twi_replica;

struct tw_replicator {
    tw_world *world;
    const tw_allocator *allocator;
    twi_envelope envelope;
    TWI_ARRAY(twi_replicated_type) types;
    size_t usual_type_count; /* the others matter only in a world that has learnt one of them */
    tw_world *published;     /* the world at the last delta; NULL before the first */
    twi_map unmade; /* entities of that one whose handles a restore or a load has freed or reused */
    twi_replica *replicas;
    size_t domain_count;
    uint64_t max_ids;
    bool busy; /* applying a message, so an observer must not apply another */

    /* Scratch, kept so that a steady stream of messages allocates nothing. */
    TWI_ARRAY(tw_value) values;
    TWI_ARRAY(tw_entity) links;
    TWI_ARRAY(tw_entity) stale;
    twi_map mentioned;
    tw_bytes next_waiting;
};

/* Whether a link would reach into its source's life, from outside that entity's domain. */
static inline bool twi_link_trespasses(const tw_world *world, tw_entity entity, const TwLink *link,
                                       bool is_child) {
    return (link->cascade || is_child) &&
           tw_entity_domain(world, link->source) != tw_entity_domain(world, entity);
}

#endif
