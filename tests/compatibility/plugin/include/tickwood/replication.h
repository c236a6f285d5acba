/* Replication between agents that each run a world of their own, in a domain of their own.
 *
 * An agent publishes its entities that have any of the chosen types. The others adopt them under
 * the same handles, so references hold, and keep whatever other components they give them. To the
 * others, an entity that loses its last chosen type has been despawned.
 *
 * A published link takes its TwLink and TwChildOf along, and waits at the receiver until both its
 * ends are there. One that would kill or parent a source in another domain is never published.
 *
 * The transport is yours. Call these between ticks, outside any query. */
#ifndef TICKWOOD_REPLICATION_H
#define TICKWOOD_REPLICATION_H

#include "entity.h"

TW_BEGIN_C

enum { TW_MAX_WAITING_LINKS = 1 << 16 }; /* from one agent, left from its earlier messages */
enum { TW_DEFAULT_MAX_IDS = 1 << 22 };

typedef struct tw_replicator tw_replicator;

typedef struct tw_replicator_options {
    const tw_type *const *types; /* the same for every agent, in any order */
    size_t type_count;
    /* How many of its ids another agent may use: about the most entities that it has at once,
     * published or not. It can make this world hold 8 bytes for each. 0 for TW_DEFAULT_MAX_IDS. */
    uint64_t max_ids;
    uint64_t reserved[3];
} tw_replicator_options;

/* Defines the types in `world`, which must have domain bits and outlive the replicator. */
TW_API tw_status tw_replicator_create(tw_world *world, const tw_replicator_options *options,
                                      tw_replicator **replicator);

/* Clears the pointer, and leaves the entities as they are. A NULL replicator is ignored. */
TW_API void tw_replicator_destroy(tw_replicator **replicator);

/* Appends the next delta, for every other agent: what changed since the last one. Its size and its
 * cost follow what changed. */
TW_API tw_status tw_publish(tw_replicator *replicator, tw_bytes *bytes);

/* Appends all that the deltas so far add up to, for an agent that is new or has missed one. */
TW_API tw_status tw_publish_full(const tw_replicator *replicator, tw_bytes *bytes);

/* Applies either kind of message, whole or not at all. `domain` is who sent it, as the transport
 * knows. The bytes need not be trusted:
 *
 *   TW_CORRUPT       they are damaged
 *   TW_MISMATCH      the sender has other types or domain bits
 *   TW_FORBIDDEN     they would write outside `domain`
 *   TW_OUT_OF_ORDER  they came twice or late, so drop them; or early, see tw_replica_info
 *   TW_LIMIT         too many of the sender's links are waiting, or it is past `max_ids` */
TW_API tw_status tw_replicate(tw_replicator *replicator, uint32_t domain, const void *bytes,
                              size_t size);

/* Despawns the entities of an agent that has left. Its next message counts as its first. */
TW_API tw_status tw_forget_domain(tw_replicator *replicator, uint32_t domain);

typedef struct tw_replica_info {
    uint64_t sequence; /* of the last delta applied, or published; the first is 1 */
    /* A delta came early, or changed an entity that this world has despawned. Ask the sender for a
     * full state. */
    bool needs_full;
    size_t waiting_links;
    uint64_t reserved[4];
} tw_replica_info;

/* All zero for a domain that has sent nothing. */
TW_API void tw_read_replica(const tw_replicator *replicator, uint32_t domain,
                            tw_replica_info *info);

TW_END_C
#endif
