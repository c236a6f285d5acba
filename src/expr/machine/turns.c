#include "expr/machine/turns.h"

#include <stdlib.h>

#include "ecs/types/value.h"
#include "expr/machine/route.h"
#include "sim/mail.h"

enum { FEW_AGENTS = 16384, AGENTS_FORESEEN = 32 };

typedef TWI_ARRAY(tw_entity) roster;

static void list_entities(twi_machine *machine, const tw_query *query, roster *agents) {
    tw_iter iter;
    tw_iter_read(&iter, machine->seen, query);
    while (machine->status == TW_OK && tw_iter_next(&iter) &&
           twi_machine_check(machine, TWI_RESERVE(machine->allocator, agents, iter.chunk.count))) {
        memcpy(agents->items + agents->count, iter.chunk.entities,
               iter.chunk.count * sizeof(tw_entity));
        agents->count += iter.chunk.count;
    }
    twi_machine_check(machine, tw_iter_close(&iter));
}

static bool run_for(twi_machine *machine, const twi_routine *routine, tw_entity agent) {
    return twi_begin_turn(machine, agent) && twi_run_routine(machine, routine, agent);
}

/* ---- Order ---- */

typedef struct ranked {
    uint64_t key;
    tw_entity entity;
} ranked;

/* Bits that sort as the number does. The two zeros are equal, and NaN comes last. */
static uint64_t sortable(twi_expr_cell key, bool is_float) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (!is_float) {
        return key.u ^ sign;
    }
    return key.f != key.f ? UINT64_MAX : key.f < 0 ? ~key.u : key.u | sign;
}

static int compare_ranked(const void *a, const void *b) {
    const ranked *first = a, *second = b;
    return first->key != second->key
               ? twi_order(first->key, second->key)
               : twi_order(tw_entity_id(first->entity), tw_entity_id(second->entity));
}

static void sort_agents(twi_machine *machine, roster *agents) {
    const twi_machine_program *program = machine->program;
    TWI_ARRAY(ranked) ranks = {0};
    bool is_sorted = true;
    twi_machine_check(machine, TWI_RESERVE(machine->allocator, &ranks, agents->count));
    for (size_t i = 0; i < agents->count && machine->status == TW_OK; i++) {
        if (run_for(machine, program->order, agents->items[i])) {
            ranked *next = &ranks.items[ranks.count++];
            *next = (ranked){sortable(machine->frame[program->order_key], program->order_is_float),
                             agents->items[i]};
            is_sorted &= next == ranks.items || compare_ranked(next - 1, next) < 0;
        }
    }
    if (!is_sorted) {
        qsort(ranks.items, ranks.count, sizeof(ranked), compare_ranked);
    }
    for (agents->count = 0; agents->count < ranks.count; agents->count++) {
        agents->items[agents->count] = ranks.items[agents->count].entity;
    }
    TWI_ARRAY_FREE(machine->allocator, &ranks);
}

/* ---- Processors ---- */

/* Agents in no order would each wait for memory in turn. Asked for together, the waits overlap. */
static void foresee(const twi_machine *machine, const tw_entity *agents, size_t count) {
    const twi_machine_program *program = machine->program;
    const twi_needs *needs = program->main->needs;
    twi_record records[AGENTS_FORESEEN];
    for (size_t i = 0; i < count; i++) {
        records[i] = twi_find(&machine->seen->state, agents[i]);
    }
    for (size_t k = 0; k < needs->list.count; k++) {
        uint32_t slot = needs->list.items[k].slot;
        for (size_t i = 0; program->slots.items[slot].type->size > 0 && i < count; i++) {
            const twi_column_route *route = twi_routes_of(machine, records[i]) + slot;
            if (route->blocks) {
                TWI_PREFETCH(twi_end_of_route(route, twi_record_row(records[i])));
            }
        }
    }
    for (size_t i = 0; i < program->attachments.count; i++) {
        const twi_attachment *attachment = &program->attachments.items[i];
        if (attachment->kind->foresee) {
            attachment->kind->foresee(machine, attachment->data, machine->attached[i], agents,
                                      count);
        }
    }
}

static void give_turns(twi_machine *machine, const roster *agents) {
    const twi_machine_program *program = machine->program;
    bool looks_ahead = agents->count > FEW_AGENTS && (program->is_shuffled || program->order);
    size_t stride = looks_ahead ? AGENTS_FORESEEN : agents->count;
    machine->queue.routine = program->main;
    for (size_t first = 0; first < agents->count && machine->status == TW_OK; first += stride) {
        size_t end = twi_min(first + stride, agents->count);
        if (looks_ahead) {
            foresee(machine, agents->items + first, end - first);
        }
        machine->queue.next = agents->items + first + 1;
        machine->queue.end = agents->items + end;
        run_for(machine, program->main, agents->items[first]);
    }
}

static tw_status run_once(const tw_expr *unit, const twi_expr_context *context, tw_world *world) {
    twi_machine machine;
    twi_open_machine(&machine, unit->program, context, world);
    run_for(&machine, machine.program->main, 0);
    return twi_close_machine(&machine);
}

static tw_status run_agents(const tw_expr *unit, const twi_expr_context *context, tw_world *world,
                            tw_buffer *later) {
    const twi_machine_program *program = unit->program->machine;
    twi_machine machine;
    roster agents = {0};
    twi_open_machine(&machine, unit->program, context, world);
    machine.later = later;
    list_entities(&machine, &unit->program->query, &agents);
    if (program->is_shuffled) {
        tw_rng rng = tw_rng_for(context->stream, 0); /* no entity has this key */
        tw_shuffle(&rng, agents.items, agents.count);
    } else if (program->order) {
        sort_agents(&machine, &agents);
    }
    give_turns(&machine, &agents);
    TWI_ARRAY_FREE(machine.allocator, &agents);
    return twi_close_machine(&machine);
}

/* What waits for the next tick is state, so it must have the world's own types. */
static tw_status add_to_pending(tw_world *world, tw_buffer *later) {
    tw_buffer *pending;
    TW_TRY(twi_own_pending(world, &pending));
    for (size_t i = 0; i < later->values.count; i++) {
        TW_TRY(twi_define_value(world, &later->values.items[i], &later->values.items[i].type));
    }
    for (size_t i = 0; i < later->changes.count; i++) {
        const twi_change *change = &later->changes.items[i];
        TW_TRY(twi_buffer_record(pending, change->kind, change->entity,
                                 twi_change_values(later, change), change->value_count));
    }
    return TW_OK;
}

static twi_expr_context context_for(const tw_world *seen, uint64_t stream) {
    return (twi_expr_context){.world = seen, .stream = stream, .tick = seen->state.tick};
}

static tw_status run_at_once(const tw_expr *unit, tw_world *world, uint64_t stream,
                             bool is_in_tick) {
    tw_world seen;
    tw_buffer later;
    twi_open_view(&seen, world);
    twi_buffer_init(&later, world->heap.pool);
    twi_expr_context context = context_for(&seen, stream);
    tw_status status = run_agents(unit, &context, world, &later);
    twi_close_world(&seen);
    if (status == TW_OK && later.changes.count > 0) {
        status = is_in_tick ? add_to_pending(world, &later) : twi_play_and_send(world, &later);
    }
    twi_buffer_free(&later);
    return status;
}

tw_status twi_run_on_machine(const tw_expr *unit, tw_world *world, uint64_t stream,
                             bool is_in_tick) {
    TW_TRY(twi_check_closed(world, "run a rule on"));
    twi_expr_context context = context_for(world, stream);
    if (unit->program->machine->is_once) {
        return twi_settle(world, run_once(unit, &context, world));
    }
    return twi_settle(world, unit->program->machine->is_live
                                 ? run_agents(unit, &context, world, NULL)
                                 : run_at_once(unit, world, stream, is_in_tick));
}

/* ---- Spawn rules ---- */

tw_status twi_spawn_on_machine(const tw_expr *unit, tw_world *world, uint64_t stream,
                               size_t count) {
    TW_TRY(twi_check_closed(world, "run a rule on"));
    const tw_query *query = &unit->program->query;
    tw_value defaults[TW_MAX_TERMS];
    size_t default_count = 0;
    for (const tw_term *term = query->terms; term != query->terms + query->term_count; term++) {
        if (term->match == TW_ALL) {
            defaults[default_count++] = (tw_value){.key = term->key, .type = term->type};
        }
    }
    twi_expr_context context = context_for(world, stream);
    twi_machine machine;
    twi_open_machine(&machine, unit->program, &context, world);
    machine.budget += (int64_t)count * TWI_VISITS_PER_ENTITY;
    machine.is_spawning = true;
    for (; machine.index < count && machine.status == TW_OK; machine.index++) {
        twi_begin_restructuring(&machine);
        tw_status status = tw_spawn_values(world, &machine.agent, defaults, default_count);
        if (twi_end_restructuring(&machine, status, machine.agent)) {
            run_for(&machine, machine.program->main, machine.agent);
        }
    }
    machine.is_spawning = false;
    return twi_settle(world, twi_close_machine(&machine));
}

/* ---- Metrics and filters ---- */

tw_status twi_evaluate_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                  twi_expr_cell *result) {
    twi_machine machine;
    twi_open_machine(&machine, unit->program, context, NULL);
    if (machine.status == TW_OK && run_for(&machine, machine.program->main, 0)) {
        *result = machine.frame[unit->program->outputs[unit->result].offset];
    }
    return twi_close_machine(&machine);
}

tw_status twi_evaluate_each_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                       const tw_entity *entities, size_t count,
                                       void (*keep)(void *user, size_t place, twi_expr_cell value),
                                       void *user) {
    twi_machine machine;
    twi_open_machine(&machine, unit->program, context, NULL);
    for (size_t i = 0; i < count && machine.status == TW_OK; i++) {
        bool has_value = run_for(&machine, machine.program->main, entities[i]);
        size_t result = unit->program->outputs[unit->result].offset;
        keep(user, i, has_value ? machine.frame[result] : (twi_expr_cell){0});
    }
    return twi_close_machine(&machine);
}

tw_status twi_select_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                const tw_query *query, tw_bytes *entities) {
    twi_machine machine;
    roster candidates = {0};
    twi_open_machine(&machine, unit->program, context, NULL);
    list_entities(&machine, query, &candidates);
    for (size_t i = 0; i < candidates.count && machine.status == TW_OK; i++) {
        if (run_for(&machine, machine.program->main, candidates.items[i])) {
            twi_machine_check(&machine,
                              tw_bytes_append(entities, &candidates.items[i], sizeof(tw_entity)));
        }
    }
    TWI_ARRAY_FREE(machine.allocator, &candidates);
    return twi_close_machine(&machine);
}
