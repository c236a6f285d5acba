/* Which stored ticks are still needed. A live world needs every tick that it can read, its own and
 * its ancestors', except those that it has given up by a thinning. A tick without rows is reached
 * by replay, so it also needs the ticks back to the last that has rows. A removed world needs
 * nothing. A tick that no world needs, and that has not been dropped yet, is called doomed. */
#ifndef TWI_STORE_COLLECT_NEEDS_H
#define TWI_STORE_COLLECT_NEEDS_H

#include "store/catalog/dropped.h"
#include "store/worlds.h"

/* A world, as the owner of the ticks that are stored under its id. */
typedef struct twi_owner_of_ticks {
    int64_t serial;
    size_t parent;     /* its place among the owners, plus 1; or 0 */
    twi_tick_span own; /* empty unless it has started */
    int64_t every;     /* its record_every */
    bool is_removed;
    bool has_heirs;       /* a world that stays descends from it */
    int64_t limit;        /* only the ticks up to this one may be doomed */
    int64_t kept_until;   /* a world that was never thinned reads its ticks up to this one */
    int64_t lent_until;   /* and any other live world, up to this one */
    size_t claims;        /* the first of the thinned worlds' claims on it, plus 1; or 0 */
    int64_t dropped_from; /* for drop.c */
} twi_owner_of_ticks;

/* Start from all zero but for the first group, and free it even after a failure. */
typedef struct twi_tick_needs {
    twi_thinning asked; /* counts as if the catalog had it, and limits what is doomed to its world's
                         * ticks; or all zero */
    bool ignores_others; /* only that world's needs count */

    TWI_ARRAY(twi_owner_of_ticks) owners; /* oldest first */
    TWI_ARRAY(twi_thinning) thinnings;
    TWI_ARRAY(struct twi_tick_claim) claims;
} twi_tick_needs;

/* Takes in the worlds that it does not know yet. What the others have done since only makes them
 * need less. */
tw_status twi_load_needs(twi_tick_needs *needs, twi_db *db);
void twi_free_needs(twi_tick_needs *needs);

/* The owner's first doomed ticks from `tick` on. If there are none, `doomed->first` is INT64_MAX.
 */
tw_status twi_find_doomed(const twi_tick_needs *needs, twi_db *db, const twi_owner_of_ticks *owner,
                          int64_t tick, twi_tick_span *doomed);

/* How many ticks are doomed in all. */
tw_status twi_count_doomed(const twi_tick_needs *needs, twi_db *db, uint64_t *count);

/* The newest of the owner's ticks up to `tick` that has rows. */
int64_t twi_full_tick_of(const twi_owner_of_ticks *owner, int64_t tick);

/* Whether gc is to forget the world altogether. */
static inline bool twi_is_forgettable(const twi_tick_needs *needs,
                                      const twi_owner_of_ticks *owner) {
    return !needs->asked.world && owner->is_removed && !owner->has_heirs;
}

#endif
