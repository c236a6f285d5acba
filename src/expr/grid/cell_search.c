#include "expr/grid/cell_search.h"

#include "expr/expression.h"
#include "expr/grid/nearby.h"
#include "expr/grid/occupancy.h"
#include "expr/grid/site.h"
#include "expr/machine/best.h"
#include "expr/machine/reach.h"

/* The centre of a search of the whole grid matters only if it is left out. An agent that is being
 * made has no cell yet. */
static twi_value centre_of_everywhere(twi_scope *scope, unsigned skips, const twi_spot *spot) {
    const twi_subject *asker = twi_find_subject(scope, TWI_SUBJECT_ENTITY);
    twi_value centre = twi_candidate(scope);
    if (!centre.id && skips & TWI_SKIP_CENTRE && asker && scope->compiler->declared.position) {
        centre = twi_settled_site(asker->who, spot);
    }
    return centre.id ? centre : twi_integer(scope, TWI_SITE, 0);
}

/* Fills in all of `search` but its operation. NULL after a complaint. */
static twi_search_plan *plan_search(twi_scope *scope, const twi_node *within, unsigned skips,
                                    const twi_spot *spot, twi_invocation *search) {
    const twi_grid_plan *grid = twi_plan_grid(scope, spot);
    twi_search_plan *plan =
        twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (!grid || !plan) {
        return NULL;
    }
    *plan = (twi_search_plan){.grid = grid, .skips = skips, .is_everywhere = !within};
    *search = (twi_invocation){.data = plan, .spot = spot};
    search->in[0] =
        (within ? twi_centre(scope, spot) : centre_of_everywhere(scope, skips, spot)).id;
    search->in[1] = within ? twi_compile_as(scope, within, TW_F64).id : 0;
    search->in[2] = twi_asking_entity(scope).id;
    return scope->draft->status == TW_OK ? plan : NULL;
}

static void open_search(twi_scope *scope, twi_walk *walk, const twi_search_plan *plan,
                        twi_invocation search) {
    twi_open_walk(scope, walk, TWI_SUBJECT_CELL, search);
    walk->subject.who.type = TWI_SITE;
    if (!plan->is_everywhere) {
        twi_name_offsets(walk, plan->grid);
    }
}

bool twi_walk_cells(twi_scope *scope, twi_walk *walk, const twi_node *within, unsigned skips,
                    const twi_spot *spot) {
    static const twi_operation supplier = {twi_supply_cells, TWI_READS};
    twi_invocation search;
    const twi_search_plan *plan = plan_search(scope, within, skips, spot, &search);
    if (plan) {
        search.operation = &supplier;
        open_search(scope, walk, plan, search);
    }
    return plan != NULL;
}

size_t twi_check_cell_clauses(twi_scope *scope, const twi_node *call) {
    size_t count = 0;
    for (const twi_node *child = call->first; child; child = child->next) {
        if (child->kind != TWI_NODE_PART) {
            count++;
        } else if (!twi_is_named(child, "where") && !twi_is_named(child, "within") &&
                   !twi_is_named(child, "else")) {
            twi_complain(scope->draft, &child->spot, "%s() takes no \"%s\"", call->name,
                         child->name);
        }
    }
    return count;
}

static twi_value or_else(twi_scope *scope, const twi_node *call, twi_value site) {
    const twi_node *otherwise = twi_find_part(call, "else");
    if (!otherwise) {
        return site;
    }
    twi_value chosen = twi_new_variable(site);
    twi_value is_none = twi_operate("==", site, twi_integer(scope, TWI_SITE, 0), &call->spot);
    twi_id guard = twi_narrow_guard(scope, is_none);
    twi_set_variable(chosen, twi_compile_site(scope, otherwise));
    twi_widen_guard(scope, guard);
    return chosen;
}

static twi_value first_to_pass(twi_scope *scope, twi_search_plan *plan, twi_invocation search,
                               const twi_node *const conditions[2]) {
    static const twi_operation supplier = {twi_supply_shuffled_cells, TWI_READS};
    twi_value zero = twi_integer(scope, TW_I64, 0), none = twi_integer(scope, TWI_SITE, 0);
    twi_value chosen = twi_new_variable(none), round = twi_new_variable(zero);
    plan->round = twi_hold(round);
    twi_id again = twi_new_label(scope);
    twi_place_label(scope, again);
    twi_walk walk;
    search.operation = &supplier;
    open_search(scope, &walk, plan, search);
    for (size_t i = 0; i < 2; i++) {
        if (conditions[i]) {
            twi_filter(scope, conditions[i]);
        }
    }
    twi_set_variable(chosen, walk.subject.who);
    twi_jump(scope, walk.done);
    twi_close_walk(scope, &walk);

    twi_id guard = twi_narrow_guard(scope, twi_operate(">", round, zero, search.spot));
    twi_narrow_guard(scope, twi_operate("==", chosen, none, search.spot));
    twi_jump(scope, again);
    twi_widen_guard(scope, guard);
    return chosen;
}

twi_value twi_compile_random_cell(twi_scope *scope, const twi_node *call) {
    static const twi_operation draws[] = {{twi_draw_cell_nearby, TWI_READS},
                                          {twi_draw_cell, TWI_READS}};
    size_t count = twi_check_cell_clauses(scope, call);
    if (count > 1) {
        twi_complain(scope->draft, &call->first->next->spot,
                     "random_cell() takes one condition; join them with \"and\"");
    }
    twi_invocation search;
    twi_search_plan *plan = plan_search(scope, twi_find_part(call, "within"),
                                        TWI_SKIP_CENTRE | TWI_SKIP_FULL, &call->spot, &search);
    if (!plan) {
        return twi_no_value(scope);
    }
    plan->draw = scope->compiler->draws++;
    search.in[3] = twi_random_key(scope, &call->spot).id;
    search.operation = &draws[plan->is_everywhere];
    const twi_node *conditions[] = {count ? call->first : NULL, twi_find_part(call, "where")};
    return or_else(scope, call,
                   conditions[0] || conditions[1] ? first_to_pass(scope, plan, search, conditions)
                                                  : twi_invoke(scope, TWI_SITE, search));
}

/* A score and one cheap tie-breaker are kept as they are, so that the walk can run in batches. With
 * more, cells are compared as they come, and their score is how often the best has changed. */
static void keep_candidate(twi_scope *scope, twi_walk *walk, const twi_scores *scores,
                           twi_value changes) {
    const twi_node *breaker = scores->count > 1 ? scores->first->next : NULL;
    if (scores->count <= 2 && !(breaker && twi_has_aggregate(breaker))) {
        twi_value score = twi_compile_score(scope, scores->first, false);
        twi_keep_member(scope, walk, score,
                        breaker ? twi_compile_score(scope, breaker, false) : score);
        return;
    }
    twi_value is_better = twi_compare_scores(scope, scores); /* true is -1 */
    twi_set_variable(changes,
                     TWI_EMIT(scope, TW_I64, SUBTRACT_I, .in = {changes.id, is_better.id}));
    twi_value score = TWI_EMIT(scope, TW_F64, TO_FLOAT, .in = {twi_use_spare_variable(changes).id});
    twi_keep_member(scope, walk, score, score);
}

twi_value twi_compile_best_cell(twi_scope *scope, const twi_node *call) {
    static const twi_operation draw = {twi_draw_among_best, TWI_READS};
    size_t count = twi_check_cell_clauses(scope, call);
    if (count == 0) {
        twi_complain(scope->draft, &call->spot, "best_cell() needs a value to make the most of");
    }
    twi_scores best;
    if (!twi_plan_grid(scope, &call->spot) || !twi_start_scores(scope, call, false, &best)) {
        return twi_no_value(scope);
    }
    twi_value changes = twi_new_spare_variable(twi_integer(scope, TW_I64, 0));
    twi_walk walk;
    if (!twi_walk_cells(scope, &walk, twi_find_part(call, "within"), TWI_SKIP_FULL, &call->spot)) {
        return twi_no_value(scope);
    }
    if (twi_find_part(call, "where")) {
        twi_filter(scope, twi_find_part(call, "where"));
    }
    keep_candidate(scope, &walk, &best, changes);
    twi_close_walk(scope, &walk);
    twi_value key = twi_random_key(scope, &call->spot);
    twi_value number = twi_integer(scope, TW_I64, (int64_t)scope->compiler->draws++);
    twi_invocation choice = {&draw, NULL, {0, key.id, number.id}, NULL};
    return or_else(scope, call, twi_reduce_kept(scope, &walk, TWI_SITE, choice));
}
