#include "expr/machine/reach.h"

#include "expr/cells/layer_access.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/grid/cell_search.h"
#include "expr/grid/nearby.h"
#include "expr/machine/links.h"
#include "expr/machine/steps.h"

static const struct {
    const char *word;
    twi_reach_opener *open;
} reaches[] = {{"within", twi_open_within}, {"via", twi_open_via}, {"at", twi_open_at}};

const char *twi_find_reach_problem(const twi_node *call) {
    size_t count = twi_find_part(call, "by") != NULL;
    for (size_t i = 0; i < TWI_LENGTH(reaches); i++) {
        count += twi_find_part(call, reaches[i].word) != NULL;
    }
    if (twi_find_part(call, "within") && twi_find_part(call, "by")) {
        return "use \"within\" or \"by\", not both; a \"where\" can compare with self";
    }
    if (count > 1) {
        return "use only one of \"within\", \"by\", \"via\" and \"at\"";
    }
    if (twi_find_part(call, "for") && !twi_find_part(call, "by")) {
        return "\"for\" picks a group, so it needs \"by\"";
    }
    return NULL;
}

bool twi_is_near(const twi_node *call) {
    for (size_t i = 0; i < TWI_LENGTH(reaches); i++) {
        if (twi_find_part(call, reaches[i].word)) {
            return true;
        }
    }
    return false;
}

/* A complaint may come before the walk is opened, or after. */
static bool is_open(twi_scope *scope, twi_walk *walk) {
    if (scope->draft->status != TW_OK && scope->subject == &walk->subject) {
        twi_close_walk(scope, walk);
    }
    return scope->draft->status == TW_OK;
}

bool twi_open_near(twi_scope *scope, twi_walk *walk, const twi_node *call) {
    const twi_node *within = twi_find_part(call, "within");
    if (within && twi_has_cells_for_members(scope->compiler, call)) {
        twi_open_cells_around(scope, walk, within);
        return is_open(scope, walk);
    }
    for (size_t i = 0; i < TWI_LENGTH(reaches) && scope->draft->status == TW_OK; i++) {
        const twi_node *clause = twi_find_part(call, reaches[i].word);
        if (clause) {
            reaches[i].open(scope, walk, clause);
        }
    }
    return is_open(scope, walk);
}

bool twi_open_cells(twi_scope *scope, twi_walk *walk, const twi_node *call) {
    twi_check_cell_clauses(scope, call);
    if (twi_walk_cells(scope, walk, twi_find_part(call, "within"), 0, &call->spot)) {
        twi_filter_by_conditions(scope, call);
    }
    return is_open(scope, walk);
}

/* ---- Conditions ---- */

typedef enum share { ALL_OF_THEM, OF_MEMBER_ALONE, OF_PAIR } share;

/* `asker` is the scope as it was outside the brackets. */
static void filter_by(twi_scope *scope, const twi_scope *asker, const twi_node *condition,
                      share wanted) {
    if (twi_is_conjunction(condition)) {
        filter_by(scope, asker, condition->first, wanted);
        for (const twi_node *part = condition->first->next; part; part = part->next) {
            filter_by(scope, asker, part->first, wanted);
        }
    } else if (wanted == ALL_OF_THEM ||
               (wanted == OF_PAIR) == twi_depends_on_asker(asker, condition)) {
        twi_filter(scope, condition);
    }
}

/* NULL past the last. */
static const twi_node *condition_at(const twi_node *call, size_t index) {
    const twi_node *argument = twi_first_argument(call);
    index += !argument;
    return index == 0 ? argument : index == 1 ? twi_find_part(call, "where") : NULL;
}

static void filter_by_share(twi_scope *scope, const twi_scope *asker, const twi_node *call,
                            share wanted) {
    for (size_t i = 0; condition_at(call, i); i++) {
        filter_by(scope, asker, condition_at(call, i), wanted);
    }
}

void twi_filter_by_conditions(twi_scope *scope, const twi_node *call) {
    filter_by_share(scope, scope, call, ALL_OF_THEM);
}

bool twi_conditions_depend_on_asker(const twi_scope *scope, const twi_node *call) {
    bool depends = false;
    for (size_t i = 0; condition_at(call, i); i++) {
        depends |= twi_depends_on_asker(scope, condition_at(call, i));
    }
    return depends;
}

/* ---- The world and groups ---- */

twi_value twi_asking_entity(twi_scope *scope) {
    const twi_subject *asker = twi_find_subject(scope, TWI_SUBJECT_ENTITY);
    return asker ? asker->who : twi_integer(scope, TW_ENTITY, 0);
}

static twi_expr_cell find_group(twi_machine *machine, const twi_machine_step *step) {
    const twi_group *group = twi_current_group(machine, step->data, twi_input(machine, step, 0).u);
    twi_found *found = group ? twi_room_for_found(machine, group->members.count) : NULL;
    size_t count = 0;
    for (size_t i = 0; found && i < group->members.count; i++) {
        found[count] = (twi_found){.who.u = group->members.items[i].entity};
        count += found[count].who.u != twi_input(machine, step, 1).u;
    }
    machine->found.count += count;
    return (twi_expr_cell){0};
}

static const twi_operation finding = {find_group, TWI_READS_NOTED};

/* The ledger tests what it can of each member alone, and the walk tests the rest. */
bool twi_open_others(twi_scope *scope, twi_walk *walk, const twi_node *call) {
    if (twi_has_cells_for_members(scope->compiler, call)) {
        twi_complain(scope->draft, &call->spot,
                     "this is over agents, but names a layer; cells() is over cells");
        return false;
    }
    if (twi_is_near(call)) {
        if (!twi_open_near(scope, walk, call)) {
            return false;
        }
        twi_filter_by_conditions(scope, call);
        return true;
    }
    twi_aggregate *count =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *count);
    if (!count) {
        return false;
    }
    const twi_scope asker = *scope;
    twi_ledger_draft ledger;
    twi_open_ledger(scope, &ledger, TWI_SUBJECT_ENTITY, call);
    filter_by_share(scope, &asker, call, OF_MEMBER_ALONE);
    count->value = twi_keep(twi_no_value(scope));
    twi_value key = twi_close_ledger(scope, &ledger, count);
    twi_invocation supplier = {
        &finding, ledger.plan, {key.id, twi_asking_entity(scope).id}, &call->spot};
    twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY, supplier);
    if (walk->subject.needs) {
        walk->subject.needs->supplier = ledger.routine.subject.needs;
    }
    filter_by_share(scope, &asker, call, OF_PAIR);
    return true;
}

bool twi_open_members(twi_scope *scope, twi_walk *walk, const twi_node *call) {
    const twi_node *where = twi_find_part(call, "where");
    if (twi_is_near(call)) {
        bool is_opened = twi_open_near(scope, walk, call);
        if (is_opened && where) {
            twi_filter(scope, where);
        }
        return is_opened;
    }
    twi_aggregate *count =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *count);
    if (!count) {
        return false;
    }
    twi_ledger_draft ledger;
    twi_open_ledger(scope, &ledger, TWI_SUBJECT_ENTITY, call);
    if (where) {
        twi_filter(scope, where);
    }
    twi_compile(scope, call->first); /* for the components that it names, which may be a link's */
    count->value = twi_keep(twi_no_value(scope));
    twi_value key = twi_close_ledger(scope, &ledger, count);
    twi_id nobody = twi_integer(scope, TW_ENTITY, 0).id;
    twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY,
                  (twi_invocation){&finding, ledger.plan, {key.id, nobody}, &call->spot});
    walk->subject.is_shared = true; /* so that all who ask draw alike */
    return true;
}

twi_value twi_entity_or_else(twi_scope *scope, twi_value found, const twi_node *otherwise) {
    if (!otherwise) {
        return found;
    }
    twi_value result = twi_new_variable(found);
    twi_id guard = twi_narrow_guard(
        scope, twi_operate("==", result, twi_integer(scope, TW_ENTITY, 0), &otherwise->spot));
    twi_set_variable(result, twi_compile_as(scope, otherwise, TW_ENTITY));
    twi_widen_guard(scope, guard);
    return result;
}
