/* Finding which processor wrote a place, by running a tick again one processor at a time. */
#include <stdio.h>

#include "base/hash.h"
#include "ecs/types/value.h"
#include "sim/hash.h"
#include "sim/step.h"
#include "tickwood/resource.h"

typedef struct search {
    tw_difference *difference;
    uint64_t fingerprint;
    bool saw_change;
    bool saw_declaration;
} search;

static uint64_t fingerprint_value(const tw_type *type, const void *value, const char *field_name) {
    char name[TW_MAX_NAME + 1];
    snprintf(name, sizeof name, "%.*s", (int)twi_min(strcspn(field_name, "["), TW_MAX_NAME),
             field_name);
    const tw_field *field = tw_find_field(type, name);
    if (!value || !field) {
        return value != NULL;
    }
    twi_hasher hasher;
    twi_hasher_start(&hasher);
    twi_hasher_add_field(&hasher, field, value);
    return twi_hasher_finish(&hasher);
}

/* A number that changes when the place does. */
static uint64_t fingerprint(const tw_world *world, const tw_difference *place) {
    const tw_type *type = tw_find_type(world, place->component);
    switch (place->kind) {
    case TW_DIFFERENT_ENTITY:
        return tw_alive(world, place->entity);
    case TW_DIFFERENT_COMPONENT:
        return type && tw_has_key(world, place->entity, type->key);
    case TW_DIFFERENT_FIELD:
        return type ? fingerprint_value(type, tw_get_key(world, place->entity, type->key),
                                        place->field)
                    : 0;
    case TW_DIFFERENT_RESOURCE:
        return type ? fingerprint_value(type, tw_resource_key(world, type->key), place->field) : 0;
    default:
        if (strcmp(place->field, "events") == 0) {
            return twi_hash_events(world);
        }
        return strcmp(place->field, "pending") == 0
                   ? twi_hash_pending(world)
                   : twi_mix(twi_hash_ids(world), twi_hash_schedule(world));
    }
}

static bool declares_write(const twi_scheduled *scheduled, const char *component) {
    const tw_query *query = &scheduled->code->processor.query;
    for (size_t i = 0; i < query->term_count; i++) {
        if (query->terms[i].access == TW_WRITE &&
            strcmp(query->terms[i].type->name, component) == 0) {
            return true;
        }
    }
    return false;
}

static void watch(const tw_world *world, const twi_scheduled *scheduled, void *user) {
    search *self = user;
    tw_difference *difference = self->difference;
    uint64_t now = fingerprint(world, difference);
    bool changed = now != self->fingerprint;
    self->fingerprint = now;
    if (!scheduled) {
        return;
    }
    /* A world processor could have written anything, so it is the weakest suspect. */
    bool could = declares_write(scheduled, difference->component) ||
                 (!self->saw_declaration &&
                  (scheduled->code->processor.run_world || difference->kind == TW_DIFFERENT_OTHER));
    if (changed || (could && !self->saw_change)) {
        snprintf(difference->processor, sizeof difference->processor, "%s", scheduled->name);
    }
    self->saw_change |= changed;
    self->saw_declaration |= declares_write(scheduled, difference->component);
}

tw_status tw_find_writer(const tw_world *before, const tw_command *commands, size_t count,
                         tw_difference *difference) {
    difference->processor[0] = '\0';
    tw_world *fork;
    TW_TRY(tw_fork(before, NULL, &fork));
    fork->furthest_tick = fork->state.tick + 1;
    twi_step step = {.is_replay = true,
                     .replayed = commands,
                     .replayed_count = count,
                     .watch = watch,
                     .watch_user = &(search){.difference = difference}};
    tw_status status = twi_run_step(fork, &step);
    tw_destroy(&fork);
    return status;
}
