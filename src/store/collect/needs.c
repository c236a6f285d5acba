#include "store/collect/needs.h"

#include <stdlib.h>

#include "tickwood/interrupt.h"

/* A thinned world reads an owner's ticks up to `until`, less those that its thinnings give up. */
typedef struct twi_tick_claim {
    int64_t until;
    size_t first_thinning;
    size_t thinning_count;
    size_t next; /* of the same owner, plus 1; or 0 */
} twi_tick_claim;

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static twi_owner_of_ticks *parent_of(const twi_tick_needs *needs, const twi_owner_of_ticks *owner) {
    return owner->parent ? &needs->owners.items[owner->parent - 1] : NULL;
}

int64_t twi_full_tick_of(const twi_owner_of_ticks *owner, int64_t tick) {
    return later(owner->own.first, tick - (tick + 1) % owner->every);
}

/* ---- Loading ---- */

static tw_status add_thinning(twi_tick_needs *needs, twi_thinning thinning) {
    TW_TRY(TWI_RESERVE(NULL, &needs->thinnings, 1));
    needs->thinnings.items[needs->thinnings.count++] = thinning;
    return TW_OK;
}

static tw_status load_thinnings(twi_tick_needs *needs, twi_db *db, int64_t world) {
    twi_query query = {.db = db};
    for (twi_thinning thinning; twi_next_thinning(&query, world, &thinning);) {
        query.status = add_thinning(needs, thinning);
    }
    TW_TRY(twi_end_query(&query));
    return world == needs->asked.world ? add_thinning(needs, needs->asked) : TW_OK;
}

/* Notes what a live world reads of itself and of each ancestor. That includes the tick at which it
 * forked, which a fork reads until it starts, and a replay afterwards. */
static tw_status add_reader(twi_tick_needs *needs, twi_db *db, twi_owner_of_ticks *reader) {
    twi_tick_claim claim = {INT64_MAX, .first_thinning = needs->thinnings.count};
    TW_TRY(load_thinnings(needs, db, reader->serial));
    claim.thinning_count = needs->thinnings.count - claim.first_thinning;
    for (twi_owner_of_ticks *owner = reader; owner; owner = parent_of(needs, owner)) {
        if (owner != reader) {
            if (earlier(owner->kept_until, owner->lent_until) >= claim.until) {
                break; /* another reader has been this way, and needs at least as much */
            }
            owner->has_heirs = true;
            owner->lent_until = later(owner->lent_until, claim.until);
        }
        if (claim.thinning_count == 0) {
            owner->kept_until = later(owner->kept_until, claim.until);
        } else {
            TW_TRY(TWI_RESERVE(NULL, &needs->claims, 1));
            claim.next = owner->claims;
            needs->claims.items[needs->claims.count++] = claim;
            owner->claims = needs->claims.count;
        }
        claim.until = earlier(claim.until, owner->own.first);
    }
    return TW_OK;
}

/* A limit within an ancestor's ticks must leave the later ones the rows that they are replayed
 * from.
 */
static void limit_to(const twi_tick_needs *needs, twi_owner_of_ticks *world) {
    int64_t until = INT64_MAX;
    for (twi_owner_of_ticks *owner = world; owner; owner = parent_of(needs, owner)) {
        bool is_within = until >= owner->own.first && until < owner->own.last;
        owner->limit = is_within ? twi_full_tick_of(owner, until + 1) - 1 : until;
        until = earlier(until, owner->own.first);
    }
}

static int compare_serials(const void *serial, const void *owner) {
    int64_t a = *(const int64_t *)serial, b = ((const twi_owner_of_ticks *)owner)->serial;
    return (a > b) - (a < b);
}

static tw_status add_owner(twi_tick_needs *needs, twi_db *db, const twi_stored *stored) {
    const tw_stored_info *info = &stored->info;
    TW_TRY(tw_check_interrupt());
    TW_TRY(TWI_RESERVE(NULL, &needs->owners, 1));
    twi_owner_of_ticks *owners = needs->owners.items;
    const twi_owner_of_ticks *parent =
        bsearch(&stored->parent, owners, needs->owners.count, sizeof *owners, compare_serials);
    if (stored->parent && !parent) {
        return tw_fail(TW_CORRUPT, "the catalog has lost the parent of world \"%s\"",
                       twi_label(stored));
    }
    twi_owner_of_ticks *owner = &owners[needs->owners.count++];
    *owner =
        (twi_owner_of_ticks){.serial = stored->serial,
                             .parent = parent ? (size_t)(parent - owners) + 1 : 0,
                             .own = {info->forked_at, info->started ? info->last_tick : INT64_MIN},
                             .every = info->record_every,
                             .is_removed = info->removed,
                             .limit = needs->asked.world ? INT64_MIN : INT64_MAX,
                             .kept_until = INT64_MIN,
                             .lent_until = INT64_MIN,
                             .dropped_from = INT64_MAX};
    bool is_asked = stored->serial == needs->asked.world;
    if (is_asked) {
        limit_to(needs, owner);
    }
    if (info->removed || (needs->ignores_others && !is_asked)) {
        return TW_OK;
    }
    return add_reader(needs, db, owner);
}

/* A gc that is under way never forgets a world that it met late, even a removed one, so it must not
 * forget that world's ancestors. */
static void spare_ancestors(const twi_tick_needs *needs, const twi_owner_of_ticks *late) {
    for (twi_owner_of_ticks *owner = parent_of(needs, late); owner && !owner->has_heirs;
         owner = parent_of(needs, owner)) {
        owner->has_heirs = true;
    }
}

tw_status twi_load_needs(twi_tick_needs *needs, twi_db *db) {
    size_t count = needs->owners.count;
    int64_t newest = count ? needs->owners.items[count - 1].serial : 0;
    twi_query worlds = {.db = db};
    for (twi_stored stored; twi_next_world_after(&worlds, newest, &stored);) {
        worlds.status = add_owner(needs, db, &stored);
    }
    for (size_t i = count; count > 0 && i < needs->owners.count; i++) {
        spare_ancestors(needs, &needs->owners.items[i]);
    }
    return twi_end_query(&worlds);
}

void twi_free_needs(twi_tick_needs *needs) {
    TWI_ARRAY_FREE(NULL, &needs->owners);
    TWI_ARRAY_FREE(NULL, &needs->thinnings);
    TWI_ARRAY_FREE(NULL, &needs->claims);
}

/* ---- Asking ---- */

/* The first tick from `tick` on that the thinning leaves. */
static int64_t next_spared(const twi_thinning *thinning, int64_t tick) {
    if (tick > thinning->last_tick) {
        return tick;
    }
    if (thinning->every == 0) {
        return thinning->last_tick + 1;
    }
    int64_t wait = (thinning->every - (tick + 1) % thinning->every) % thinning->every;
    return earlier(tick + wait, thinning->last_tick + 1);
}

/* The first tick from `tick` on that the claim wants, or INT64_MAX. */
static int64_t next_claimed(const twi_tick_needs *needs, const twi_tick_claim *claim,
                            int64_t tick) {
    const twi_thinning *thinnings = needs->thinnings.items + claim->first_thinning;
    for (int64_t before = INT64_MIN; tick != before && tick <= claim->until;) {
        before = tick;
        for (size_t i = 0; i < claim->thinning_count; i++) {
            tick = next_spared(&thinnings[i], tick);
        }
    }
    return tick <= claim->until ? tick : INT64_MAX;
}

static int64_t next_wanted(const twi_tick_needs *needs, const twi_owner_of_ticks *owner,
                           int64_t tick) {
    int64_t wanted = INT64_MAX;
    for (size_t i = owner->claims; i && wanted > tick; i = needs->claims.items[i - 1].next) {
        wanted = earlier(wanted, next_claimed(needs, &needs->claims.items[i - 1], tick));
    }
    return wanted;
}

tw_status twi_find_doomed(const twi_tick_needs *needs, twi_db *db, const twi_owner_of_ticks *owner,
                          int64_t tick, twi_tick_span *doomed) {
    int64_t end = earlier(owner->own.last, owner->limit);
    *doomed = (twi_tick_span){INT64_MAX, INT64_MAX};
    if (owner->kept_until >= end) {
        return TW_OK;
    }
    for (tick = later(later(tick, owner->own.first), owner->kept_until + 1); tick <= end;) {
        int64_t wanted = next_wanted(needs, owner, tick);
        int64_t needed = wanted <= owner->own.last ? twi_full_tick_of(owner, wanted) : INT64_MAX;
        if (needed <= tick) {
            tick = wanted + 1;
            continue;
        }
        twi_tick_span gap;
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_find_gap(db, owner->serial, tick, &gap));
        if (gap.first > tick) {
            *doomed = (twi_tick_span){tick, earlier(earlier(needed, gap.first) - 1, end)};
            break;
        }
        tick = gap.last + 1;
    }
    return TW_OK;
}

tw_status twi_count_doomed(const twi_tick_needs *needs, twi_db *db, uint64_t *count) {
    *count = 0;
    for (size_t i = 0; i < needs->owners.count; i++) {
        twi_tick_span doomed;
        TW_TRY(twi_find_doomed(needs, db, &needs->owners.items[i], INT64_MIN, &doomed));
        while (doomed.first != INT64_MAX) {
            *count += (uint64_t)(doomed.last - doomed.first + 1);
            TW_TRY(twi_find_doomed(needs, db, &needs->owners.items[i], doomed.last + 1, &doomed));
        }
    }
    return TW_OK;
}
