#include "expr/machine/ledger.h"

#include "expr/agents.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/grid/roster.h"
#include "expr/machine/subject.h"
#include "tickwood/link.h"

typedef struct ledger {
    bool is_filled;
    uint64_t restructurings;     /* the machine's, when it was */
    TWI_ARRAY(twi_group) groups; /* the first has the key 0 */
    twi_map numbers;             /* of the other groups, by key */
    twi_backlog changed;

    /* Made at the first change: each member's group << 32 | position. */
    twi_map places;
    bool has_places;

    /* Links die with their ends, and nothing tells of it. */
    bool has_links;
    uint32_t link_count; /* less those that were told of */
} ledger;

/* ---- Members ---- */

static tw_status add_group(twi_machine *machine, ledger *self) {
    TW_TRY(TWI_RESERVE(machine->allocator, &self->groups, 1));
    self->groups.items[self->groups.count++] = (twi_group){0};
    return TW_OK;
}

static tw_status find_or_add_group(twi_machine *machine, ledger *self, uint64_t key,
                                   size_t *number) {
    *number = 0;
    if (key == 0) {
        return TW_OK;
    }
    twi_map_entry *entry = twi_map_insert(&self->numbers, key);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->number == 0) {
        TW_TRY(add_group(machine, self));
        entry->number = self->groups.count - 1;
    }
    *number = (size_t)entry->number;
    return TW_OK;
}

static tw_status set_place(ledger *self, size_t group, size_t position) {
    twi_map_entry *entry =
        twi_map_insert(&self->places, self->groups.items[group].members.items[position].entity);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = (uint64_t)group << 32 | position;
    return TW_OK;
}

/* The routine has just passed the entity. */
static tw_status join(twi_machine *machine, const twi_ledger_plan *plan, ledger *self,
                      tw_entity entity) {
    size_t number;
    TW_TRY(find_or_add_group(machine, self, machine->frame[plan->key].u, &number));
    twi_group *group = &self->groups.items[number];
    TW_TRY(twi_join_group(group, plan->aggregate->fold, machine->allocator,
                          (twi_group_member){entity, machine->frame[plan->value]}));
    if (machine->is_live && machine->seen->state.link_count > 0 && !plan->routine->is_of_messages) {
        self->has_links |= tw_has_key(machine->seen, entity, TW_KEY(TwLink));
    }
    return self->has_places ? set_place(self, number, group->members.count - 1) : TW_OK;
}

static tw_status look_again(twi_machine *machine, const twi_ledger_plan *plan, ledger *self,
                            tw_entity entity) {
    bool passes = twi_run_routine(machine, plan->routine, entity);
    TW_TRY(machine->status);
    const twi_map_entry *place = twi_map_find(&self->places, entity);
    if (place) {
        size_t number = (size_t)(place->number >> 32), position = (uint32_t)place->number,
               wanted = 0;
        if (passes) {
            TW_TRY(find_or_add_group(machine, self, machine->frame[plan->key].u, &wanted));
        }
        twi_group *group = &self->groups.items[number];
        if (passes && wanted == number) {
            twi_set_in_group(group, plan->aggregate->fold, position, machine->frame[plan->value]);
            return TW_OK;
        }
        twi_map_remove(&self->places, entity);
        twi_leave_group(group, plan->aggregate->fold, position);
        if (position < group->members.count) {
            TW_TRY(set_place(self, number, position));
        }
    }
    return passes ? join(machine, plan, self, entity) : TW_OK;
}

/* ---- Keeping up ---- */

static void empty(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    ledger *self = state;
    for (size_t i = 0; i < self->groups.count; i++) {
        twi_free_group(&self->groups.items[i], machine->allocator);
    }
    TWI_ARRAY_FREE(machine->allocator, &self->groups);
    TWI_ARRAY_FREE(machine->allocator, &self->changed);
    twi_map_free(&self->numbers);
    twi_map_free(&self->places);
    *self =
        (ledger){.numbers.allocator = machine->allocator, .places.allocator = machine->allocator};
}

static tw_status fill(twi_machine *machine, const twi_ledger_plan *plan, ledger *self) {
    empty(machine, plan, self);
    TW_TRY(add_group(machine, self));
    size_t first = machine->found.count;
    twi_find_candidates(machine, plan->routine);
    for (size_t i = first, end = machine->found.count; i < end && twi_spend(machine, 1); i++) {
        tw_entity entity = machine->found.items[i].who.u;
        if (twi_run_routine(machine, plan->routine, entity)) {
            TW_TRY(join(machine, plan, self, entity));
        }
    }
    machine->found.count = first;
    self->is_filled = true;
    self->restructurings = machine->restructurings;
    self->link_count = machine->seen->state.link_count - machine->noted_links;
    return machine->status;
}

static tw_status catch_up(twi_machine *machine, const twi_ledger_plan *plan, ledger *self) {
    for (size_t number = 0; !self->has_places && number < self->groups.count; number++) {
        for (size_t i = 0; i < self->groups.items[number].members.count; i++) {
            TW_TRY(set_place(self, number, i));
        }
    }
    self->has_places = true;
    for (size_t i = 0; i < self->changed.count; i++) {
        TW_TRY(look_again(machine, plan, self, self->changed.items[i]));
    }
    self->changed.count = 0;
    return TW_OK;
}

static tw_status note_change(twi_machine *machine, const void *data, void *state,
                             tw_entity entity) {
    const twi_routine *routine = ((const twi_ledger_plan *)data)->routine;
    const twi_state *world = &machine->seen->state;
    ledger *self = state;
    if (!entity || (routine->follows_handles && self->restructurings != machine->restructurings) ||
        self->changed.count > world->entity_count ||
        (self->has_links && self->link_count != world->link_count - machine->noted_links)) {
        self->is_filled = false;
    }
    if (self->is_filled && !routine->is_of_messages) {
        TW_TRY(twi_add_to_backlog(machine->allocator, &self->changed, entity));
    }
    return TW_OK;
}

twi_group *twi_current_group(twi_machine *machine, const twi_ledger_plan *plan, uint64_t key) {
    ledger *self = machine->attached[plan->attachment];
    if (!self->is_filled || self->changed.count > 0) {
        if (!twi_machine_check(machine, (self->is_filled ? catch_up : fill)(machine, plan, self))) {
            return NULL;
        }
    }
    if (key == 0) {
        return &self->groups.items[0];
    }
    const twi_map_entry *entry = twi_map_find(&self->numbers, key);
    return entry ? &self->groups.items[entry->number] : NULL;
}

/* ---- Compiling ---- */

void twi_open_ledger(twi_scope *scope, twi_ledger_draft *draft, twi_subject_kind kind,
                     const twi_node *call) {
    draft->call = call;
    draft->plan = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *draft->plan);
    twi_note_read_of_structure(scope); /* for a ledger around this one */
    twi_open_routine(scope, &draft->routine, kind);
    if (kind == TWI_SUBJECT_ENTITY) {
        twi_choose_members(scope, call);
    }
}

twi_value twi_close_ledger(twi_scope *scope, twi_ledger_draft *draft,
                           const twi_aggregate *aggregate) {
    const twi_node *call = draft->call;
    static const twi_attachment_kind kind = {
        .size = sizeof(ledger), .close = empty, .changed = note_change};
    const twi_node *by = twi_find_part(call, "by"), *chosen = twi_find_part(call, "for");
    twi_value own_key = by ? twi_compile_key(scope, by) : twi_no_value(scope);
    uint32_t key_register = twi_hold(own_key);
    twi_keep_to_agents(scope, &call->spot);
    const twi_routine *routine = twi_close_routine(scope, &draft->routine);
    if (scope->draft->status != TW_OK) {
        return twi_no_value(scope);
    }
    *draft->plan =
        (twi_ledger_plan){routine, aggregate, scope->code.outputs.items[aggregate->value],
                          key_register, twi_attach(scope, &kind, draft->plan)};
    twi_watch_routine(scope, draft->plan->attachment, routine);
    if (!by) {
        return twi_integer(scope, TW_I64, 0);
    }
    const twi_node *node = chosen ? chosen : by;
    twi_value key = twi_compile_key(scope, node);
    twi_unify(&own_key, &key, &node->spot);
    return key;
}

static twi_expr_cell read_total(twi_machine *machine, const twi_machine_step *step) {
    const twi_ledger_plan *plan = step->data;
    twi_group *group = twi_current_group(machine, plan, twi_input(machine, step, 0).u);
    twi_total total = {0};
    if (group) {
        twi_machine_check(
            machine, twi_group_total(group, plan->aggregate->fold, machine->allocator, &total));
    }
    return twi_total_result(plan->aggregate->fold, &total, twi_input(machine, step, 1));
}

static twi_expr_cell read_group_statistic(twi_machine *machine, const twi_machine_step *step) {
    const twi_ledger_plan *plan = step->data;
    twi_fold fold = plan->aggregate->fold;
    twi_group *group = twi_current_group(machine, plan, twi_input(machine, step, 0).u);
    double argument = twi_input(machine, step, 2).f;
    twi_expr_cell result = twi_statistic_of_nothing(fold, argument, twi_input(machine, step, 1));
    if (group) {
        twi_machine_check(machine,
                          twi_group_statistic(group, fold, machine->allocator, argument, &result));
    }
    return result;
}

twi_value twi_ledger_total(twi_scope *scope, const twi_ledger_draft *draft, twi_value key,
                           twi_value if_empty, twi_id argument) {
    static const twi_operation readings[] = {{read_total, TWI_READS_NOTED},
                                             {read_group_statistic, TWI_READS_NOTED}};
    bool is_statistic =
        scope->draft->status == TW_OK && twi_is_statistic(draft->plan->aggregate->fold);
    return TWI_INVOKE(scope, if_empty.type, .operation = &readings[is_statistic],
                      .data = draft->plan, .in = {key.id, if_empty.id, argument},
                      .spot = &draft->call->spot);
}
