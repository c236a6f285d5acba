/* A pick that is the same question for all who ask draws straight from a ledger. Any other keeps
 * the members of a walk, and draws from those. Either takes a key and the number of its draw. */
#include "expr/machine/pick.h"

#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/grid/census_call.h"
#include "expr/machine/reach.h"

/* So that no sum of weights is infinite. */
static const double HEAVIEST = 1e290;

static tw_rng rng_of(const twi_machine *machine, const twi_machine_step *step) {
    return (tw_rng){twi_input(machine, step, 1).u, twi_input(machine, step, 2).u};
}

/* ---- From a walk ---- */

static twi_expr_cell pick_kept(twi_machine *machine, const twi_machine_step *step) {
    size_t count;
    const twi_found *kept = twi_kept(machine, step, &count);
    tw_rng rng = rng_of(machine, step);
    return count ? kept[tw_random_below(&rng, (uint32_t)count)].who : (twi_expr_cell){0};
}

static twi_expr_cell pick_kept_by_weight(twi_machine *machine, const twi_machine_step *step) {
    size_t count;
    const twi_found *kept = twi_kept(machine, step, &count);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += kept[i].a.f;
    }
    tw_rng rng = rng_of(machine, step);
    double point = tw_random(&rng) * total;
    size_t chosen = 0;
    while (chosen + 1 < count && point >= kept[chosen].a.f) {
        point -= kept[chosen++].a.f;
    }
    return count ? kept[chosen].who : (twi_expr_cell){0};
}

/* ---- From a ledger ----
 *
 * If the first draw gives the asker, a second is made among the others. Together they give each of
 * those its fair share, with no need to know beforehand whether the asker is a member. */

static twi_expr_cell pick_in_group(twi_machine *machine, const twi_machine_step *step) {
    const twi_group *group = twi_current_group(machine, step->data, twi_input(machine, step, 0).u);
    uint32_t count = group ? (uint32_t)group->members.count : 0;
    if (count == 0) {
        return (twi_expr_cell){0};
    }
    tw_rng rng = rng_of(machine, step);
    uint32_t chosen = tw_random_below(&rng, count);
    if (group->members.items[chosen].entity == twi_input(machine, step, 3).u) {
        if (count == 1) {
            return (twi_expr_cell){0};
        }
        uint32_t other = tw_random_below(&rng, count - 1);
        chosen = other + (other >= chosen);
    }
    return (twi_expr_cell){.u = group->members.items[chosen].entity};
}

/* False if nothing has weight. */
static bool draw_by_weight(twi_machine *machine, twi_group *group, tw_rng *rng, size_t *position) {
    twi_total total = {0};
    twi_machine_check(machine, twi_group_total(group, TWI_FOLD_SUM_F, machine->allocator, &total));
    if (total.value.f > 0) {
        *position = twi_group_position_at(group, tw_random(rng) * total.value.f);
    }
    return total.value.f > 0;
}

static twi_expr_cell pick_in_group_by_weight(twi_machine *machine, const twi_machine_step *step) {
    twi_group *group = twi_current_group(machine, step->data, twi_input(machine, step, 0).u);
    tw_rng rng = rng_of(machine, step);
    size_t chosen = 0;
    bool has_one = group && draw_by_weight(machine, group, &rng, &chosen);
    if (has_one && group->members.items[chosen].entity == twi_input(machine, step, 3).u) {
        size_t own = chosen;
        twi_expr_cell weight = group->members.items[own].value;
        twi_set_in_group(group, TWI_FOLD_SUM_F, own, (twi_expr_cell){0});
        has_one = draw_by_weight(machine, group, &rng, &chosen);
        twi_set_in_group(group, TWI_FOLD_SUM_F, own, weight);
    }
    return (twi_expr_cell){.u = has_one ? group->members.items[chosen].entity : 0};
}

/* ---- Compiling ---- */

/* Passes over the members whose weight is not above zero. */
static twi_value compile_weight(twi_scope *scope, const twi_node *node) {
    if (!node) {
        return twi_no_value(scope);
    }
    twi_value weight =
        twi_convert(twi_truth_as_integer(twi_compile(scope, node)), TW_F64, &node->spot);
    twi_narrow_guard(scope, twi_operate(">", weight, twi_float(scope, 0), &node->spot));
    twi_id heaviest = twi_float(scope, HEAVIEST).id;
    return TWI_EMIT(scope, TW_F64, MIN_F, .in = {weight.id, heaviest});
}

static twi_invocation drawing(twi_scope *scope, const twi_operation *operation,
                              const twi_node *call) {
    twi_id key = twi_random_key(scope, &call->spot).id;
    twi_id draw = twi_integer(scope, TW_I64, (int64_t)scope->compiler->draws).id;
    scope->compiler->draws += 2;
    return (twi_invocation){operation, NULL, {0, key, draw}, &call->spot};
}

static twi_value from_walk(twi_scope *scope, const twi_node *call, const twi_node *weight) {
    static const twi_operation picks[] = {{pick_kept, TWI_READS_NOTED},
                                          {pick_kept_by_weight, TWI_READS_NOTED}};
    twi_walk walk;
    twi_value picked;
    if (!weight && twi_pick_on_grid(scope, call, &picked)) {
        return picked;
    }
    if (!twi_open_others(scope, &walk, call)) {
        return twi_no_value(scope);
    }
    twi_keep_member(scope, &walk, compile_weight(scope, weight), twi_no_value(scope));
    twi_close_walk(scope, &walk);
    return twi_reduce_kept(scope, &walk, TW_ENTITY, drawing(scope, &picks[weight != NULL], call));
}

static twi_value from_ledger(twi_scope *scope, const twi_node *call, const twi_node *weight) {
    static const twi_operation picks[] = {{pick_in_group, TWI_READS_NOTED},
                                          {pick_in_group_by_weight, TWI_READS_NOTED}};
    twi_aggregate *sum = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *sum);
    if (!sum) {
        return twi_no_value(scope);
    }
    twi_ledger_draft ledger;
    twi_open_ledger(scope, &ledger, TWI_SUBJECT_ENTITY, call);
    twi_filter_by_conditions(scope, call);
    sum->fold = weight ? TWI_FOLD_SUM_F : TWI_FOLD_COUNT;
    sum->value = twi_keep(compile_weight(scope, weight));
    twi_value key = twi_close_ledger(scope, &ledger, sum);
    twi_invocation pick = drawing(scope, &picks[weight != NULL], call);
    pick.data = ledger.plan;
    pick.in[0] = key.id;
    pick.in[3] = twi_asking_entity(scope).id;
    return twi_invoke(scope, TW_ENTITY, pick);
}

twi_value twi_compile_pick(twi_scope *scope, const twi_node *call) {
    const char *problem = scope->compiler->in_space ? "a space cannot depend on a pick"
                                                    : twi_find_reach_problem(call);
    if (!problem && twi_has_cells_for_members(scope->compiler, call)) {
        problem = "this picks an agent, but names a layer; random_cell() picks a cell";
    }
    if (problem) {
        twi_complain(scope->draft, &call->spot, "%s", problem);
    }
    twi_count_aggregate(scope, &call->spot);
    if (!twi_need_machine(scope)) {
        return twi_no_value(scope);
    }
    const twi_node *weight = twi_find_part(call, "weighted"),
                   *otherwise = twi_find_part(call, "else");
    bool is_for_all = !twi_is_near(call) && !twi_conditions_depend_on_asker(scope, call) &&
                      !(weight && twi_depends_on_asker(scope, weight));
    twi_value picked =
        is_for_all ? from_ledger(scope, call, weight) : from_walk(scope, call, weight);
    return twi_entity_or_else(scope, picked, otherwise);
}
