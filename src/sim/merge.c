/* Puts what the threads of a pass deferred into the order that one thread would have made it in. */
#include <stdlib.h>

#include "ecs/types/twin.h"
#include "sim/pass.h"
#include "sim/step.h"

typedef struct ticket {
    uint64_t origin;
    uint32_t worker;
    uint32_t change;
    size_t spawn; /* its number among that worker's spawns */
} ticket;

typedef struct merge {
    twi_pass *pass;
    TWI_ARRAY(ticket) tickets;
    size_t value_count;
    bool has_spawns;
    const tw_type *mail_types[2];
} merge;

/* The changes of one origin all come from one worker, in the order it made them. */
static int compare_tickets(const void *a, const void *b) {
    const ticket *first = a;
    const ticket *second = b;
    return first->origin != second->origin ? twi_order(first->origin, second->origin)
                                           : twi_order(first->change, second->change);
}

static tw_buffer *log_of(const merge *self, size_t worker) {
    return &self->pass->workers.items[worker].log;
}

static tw_status sort_tickets(merge *self) {
    bool is_sorted = true;
    for (uint32_t w = 0; w < self->pass->workers.count; w++) {
        tw_buffer *log = log_of(self, w);
        TW_TRY(TWI_RESERVE(twi_scratch(self->pass->world), &self->tickets, log->changes.count));
        TW_TRY(TWI_RESERVE(&log->allocator, &log->resolved, log->spawn_count));
        self->value_count += log->values.count;
        self->has_spawns |= log->spawn_count > 0;
        for (uint32_t i = 0; i < log->changes.count; i++) {
            ticket *next = &self->tickets.items[self->tickets.count++];
            *next = (ticket){log->changes.items[i].origin, w, i, log->resolved.count};
            log->resolved.count += log->changes.items[i].kind == TWI_SPAWN;
            is_sorted &= next == self->tickets.items || compare_tickets(next - 1, next) < 0;
        }
    }
    if (!is_sorted) {
        qsort(self->tickets.items, self->tickets.count, sizeof(ticket), compare_tickets);
    }
    return TW_OK;
}

static tw_entity renumber(const void *context, tw_entity entity) {
    const merge *self = context;
    if (!(entity & TWI_PROVISIONAL)) {
        return entity;
    }
    uint32_t owner = twi_provisional_owner(entity);
    const tw_buffer *log = owner < self->pass->workers.count ? log_of(self, owner) : NULL;
    uint64_t spawn = twi_provisional_spawn(entity);
    return log && spawn < log->resolved.count ? log->resolved.items[spawn] : 0;
}

/* What waits for the next tick is state, so it must have the world's own types. */
static tw_status adopt_types(merge *self, tw_buffer *log, const twi_change *change) {
    tw_world *world = self->pass->world;
    for (size_t i = 0; i < change->value_count; i++) {
        tw_value *value = &log->values.items[change->first_value + i];
        if (!twi_is_mail(change->kind)) {
            TW_TRY(twi_define_deferred(world, value));
        } else {
            const tw_type **known = &self->mail_types[change->kind - TWI_MESSAGE];
            if (!*known) {
                TW_TRY(twi_intern(world->family, value->type, known));
            }
            value->type = *known;
        }
    }
    return TW_OK;
}

static tw_status append(merge *self, tw_buffer *from, const twi_change *change, tw_buffer *to) {
    if (self->has_spawns) {
        TW_TRY(twi_buffer_map_values(from, change, renumber, self));
    }
    tw_entity entity = renumber(self, change->entity);
    const tw_value *values = twi_change_values(from, change);
    if (change->kind < TWI_MESSAGE &&
        twi_try_recording(to, self->pass->world->state.schema, change->kind, entity, values,
                          change->value_count)) {
        return TW_OK;
    }
    TW_TRY(adopt_types(self, from, change));
    return twi_buffer_record(to, change->kind, entity, values, change->value_count);
}

static tw_status append_all(merge *self, tw_buffer *to) {
    TW_TRY(TWI_RESERVE(&to->allocator, &to->changes, self->tickets.count));
    TW_TRY(TWI_RESERVE(&to->allocator, &to->values, self->value_count));
    size_t spawns = to->spawn_count;
    for (size_t i = 0; self->has_spawns && i < self->tickets.count; i++) {
        const ticket *next = &self->tickets.items[i];
        tw_buffer *from = log_of(self, next->worker);
        if (from->changes.items[next->change].kind == TWI_SPAWN) {
            from->resolved.items[next->spawn] = twi_provisional(0, spawns++);
        }
    }
    for (size_t i = 0; i < self->tickets.count; i++) {
        const ticket *next = &self->tickets.items[i];
        tw_buffer *from = log_of(self, next->worker);
        const twi_change *change = &from->changes.items[next->change];
        if (self->pass->may_stop && (i + 1) % TWI_ITEMS_BETWEEN_CHECKS == 0 &&
            twi_should_stop(&self->pass->stop)) {
            return tw_set_error(TW_STOPPED, NULL);
        }
        TW_TRY(append(self, from, change, to));
    }
    return TW_OK;
}

tw_status twi_merge_logs(twi_pass *pass, tw_buffer *log) {
    merge self = {.pass = pass};
    tw_status status = sort_tickets(&self);
    if (status == TW_OK && self.tickets.count > 0 && !log) {
        status = twi_own_pending(pass->world, &log);
    }
    if (status == TW_OK && self.tickets.count > 0) {
        size_t before = log->changes.count;
        status = append_all(&self, log);
        if (status != TW_OK) {
            twi_buffer_truncate(log, before);
        }
    }
    TWI_ARRAY_FREE(twi_scratch(pass->world), &self.tickets);
    return status;
}
