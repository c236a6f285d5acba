/* Everything that a fork shares with its parent. Copying this struct and retaining its objects is a
 * fork, a snapshot, a tick of history and the undo of a failed call alike. */
#ifndef TWI_ECS_STATE_H
#define TWI_ECS_STATE_H

#include "ecs/storage/blob.h"
#include "ecs/storage/column.h"
#include "ecs/types/type.h"

/* Ids of the world's own domain are dense; those adopted from other domains are sparse. */
enum { TWI_HOME, TWI_FOREIGN, TWI_SIDES };

typedef struct twi_state {
    /* Accessors read the first three; see tickwood/detail/directory.h. */
    uint32_t first_id;              /* of this domain */
    uint32_t issued;                /* how many ids of this domain were ever used */
    twi_column *records[TWI_SIDES]; /* where each id's entity is; see index.h */
    twi_vector *archetypes;         /* the first page, by the number in a record; 0 is never used */
    twi_vector *later_archetypes;   /* the other pages; see archetype_list.h */
    /* A block that bears this number was made writable, all the way from here, and nothing has been
     * shared or hashed since. No two states have the same one, except 0, which claims nothing. */
    uint64_t claim;
    uint32_t free_count;
    uint32_t entity_count;
    twi_column *free_handles;  /* a stack of the handles to issue next */
    twi_column *foreign_table; /* see foreign.c */
    uint32_t foreign_places;
    uint32_t foreign_groups;
    struct twi_layout *layout;
    twi_schema *schema;
    struct twi_sparse_sets *sparse; /* NULL until some entity has a sparse type */

    twi_vector *resources; /* of twi_resource, by name */
    struct twi_pending *pending;
    twi_vector *events;   /* see event_list.h */
    twi_vector *schedule; /* the processors, in running order */
    int64_t tick;
    uint64_t seed;
    uint8_t domain_bits;
    bool has_new_handles; /* not state: any was issued since the last fork or restore; lineage.h */

    bool has_local_index;
    uint32_t link_count;
    struct twi_local_index *local_index; /* NULL until some entity has one */
    twi_vector *stables;                 /* a column per stable type */
    twi_column *link_nodes[TWI_SIDES];   /* see link.c */
    twi_blob_list blobs;
} twi_state;

/* The state's claim, which is made now if it was 0. */
uint64_t twi_take_claim(twi_pool *pool, twi_state *state);

/* Marks the first `items` of a writable block as claimed. */
void twi_stamp(twi_pool *pool, twi_state *state, uint8_t *block, size_t items);

/* A snapshot has no claims, so this never writes to one that other threads are reading. */
static inline void twi_drop_claims(const twi_state *state) {
    if (state->claim != 0) {
        ((twi_state *)state)->claim = 0;
    }
}

void twi_state_copy(twi_state *copy, const twi_state *state);
void twi_state_release(twi_pool *pool, twi_state *state);

/* Whether neither has been written since one was copied from the other. */
bool twi_state_is_shared(const twi_state *a, const twi_state *b);

#endif
