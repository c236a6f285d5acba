#include "ecs/lineage.h"

static uint64_t line_of(uint64_t moment) {
    return moment >> TWI_LINE_SHIFT;
}

void twi_start_line(tw_world *world) {
    twi_genealogy *genealogy = &world->family->genealogy;
    twi_spin_lock(&genealogy->lock);
    uint64_t line = ++genealogy->lines;
    genealogy->origins[line % TWI_KEPT_ORIGINS] =
        world->moment == TWI_NOWHERE ? TWI_NOWHERE : world->moment & ~(uint64_t)TWI_OFF_LINE;
    twi_spin_unlock(&genealogy->lock);
    world->moment = line << TWI_LINE_SHIFT;
}

/* The moment from which a moment's line set out, if that is remembered. */
static uint64_t origin_of(twi_family *family, uint64_t moment) {
    twi_genealogy *genealogy = &family->genealogy;
    uint64_t line = line_of(moment);
    twi_spin_lock(&genealogy->lock);
    bool is_known = line > 0 && genealogy->lines - line < TWI_KEPT_ORIGINS;
    uint64_t origin = is_known ? genealogy->origins[line % TWI_KEPT_ORIGINS] : TWI_NOWHERE;
    twi_spin_unlock(&genealogy->lock);
    return origin;
}

uint64_t twi_alive_since(const tw_world *world) {
    uint64_t origin =
        world->state.has_new_handles ? TWI_NOWHERE : origin_of(world->family, world->moment);
    return origin == TWI_NOWHERE ? world->moment : origin;
}

/* ---- Saves ---- */

static twi_known_save *find_save(twi_genealogy *genealogy, uint64_t hash) {
    for (size_t i = 0; i < twi_min(genealogy->save_count, TWI_KEPT_SAVES); i++) {
        if (genealogy->saves[i].hash == hash) {
            return &genealogy->saves[i];
        }
    }
    return NULL;
}

void twi_remember_save(const tw_world *world, uint64_t hash) {
    if (world->holds > 0 || world->mode == TWI_IN_PASS) { /* what it holds may yet be undone */
        return;
    }
    uint64_t moment = twi_mark_moment(world);
    if (moment == TWI_NOWHERE) {
        return;
    }
    twi_genealogy *genealogy = &world->family->genealogy;
    twi_spin_lock(&genealogy->lock);
    twi_known_save *save = find_save(genealogy, hash);
    if (!save) {
        save = &genealogy->saves[genealogy->save_count++ % TWI_KEPT_SAVES];
    }
    *save = (twi_known_save){hash, moment};
    twi_spin_unlock(&genealogy->lock);
}

uint64_t twi_recall_save(twi_family *family, uint64_t hash) {
    twi_spin_lock(&family->genealogy.lock);
    const twi_known_save *save = find_save(&family->genealogy, hash);
    uint64_t moment = save ? save->moment : TWI_NOWHERE;
    twi_spin_unlock(&family->genealogy.lock);
    return moment;
}

/* ---- One world's past ---- */

/* When full, it forgets one in the middle: programs go back to their start, or not far. */
static void leave_line(twi_ancestry *ancestry, uint64_t moment) {
    if (ancestry->count == TWI_KEPT_LINES) {
        ancestry->count--;
        uint64_t *middle = ancestry->left_at + TWI_KEPT_LINES / 2;
        memmove(middle, middle + 1, (TWI_KEPT_LINES / 2 - 1) * sizeof *middle);
    }
    ancestry->left_at[ancestry->count++] = moment;
}

/* Goes back from `moment` until it meets a line of the ancestry, and puts that way in place of the
 * ancestry's own from there on. */
static bool graft(twi_ancestry *ancestry, twi_family *family, uint64_t moment, uint64_t *shared) {
    uint64_t way[TWI_KEPT_LINES];
    size_t steps = 0;
    bool has_met = false;
    for (; !has_met && moment != TWI_NOWHERE && steps < TWI_KEPT_LINES;
         moment = origin_of(family, moment)) {
        way[steps++] = moment;
        while (ancestry->count > 0 && !has_met &&
               line_of(ancestry->left_at[ancestry->count - 1]) >= line_of(moment)) {
            uint64_t left_at = ancestry->left_at[--ancestry->count];
            has_met = line_of(left_at) == line_of(moment);
            *shared = left_at < moment ? left_at : moment;
        }
    }
    if (!has_met) {
        ancestry->count = 0;
    }
    while (steps > 0) {
        leave_line(ancestry, way[--steps]);
    }
    return has_met;
}

void twi_trace_ancestry(twi_ancestry *ancestry, const tw_world *world) {
    uint64_t shared;
    graft(ancestry, world->family, origin_of(world->family, world->moment), &shared);
}

bool twi_cross_to(twi_ancestry *ancestry, const tw_world *world, uint64_t moment,
                  uint64_t *shared) {
    leave_line(ancestry, world->moment);
    return graft(ancestry, world->family, moment, shared);
}
