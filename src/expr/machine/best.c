#include "expr/machine/best.h"

#include <math.h>

#include "expr/expression.h"
#include "expr/machine/reach.h"

bool twi_start_scores(twi_scope *scope, const twi_node *call, bool wants_least,
                      twi_scores *scores) {
    *scores = (twi_scores){.first = call->first, .wants_least = wants_least};
    for (const twi_node *node = call->first; node && node->kind != TWI_NODE_PART;
         node = node->next) {
        scores->count++;
    }
    scores->best =
        twi_draft_alloc(scope->draft, &scope->draft->arena, 2 * scores->count * sizeof(twi_value));
    for (size_t i = 0; scores->best && i < scores->count; i++) {
        scores->best[i] = twi_new_variable(twi_float(scope, -INFINITY));
    }
    return scores->best != NULL;
}

twi_value twi_compile_score(twi_scope *scope, const twi_node *node, bool wants_least) {
    twi_value score =
        twi_convert(twi_truth_as_integer(twi_compile(scope, node)), TW_F64, &node->spot);
    return wants_least ? TWI_EMIT(scope, TW_F64, NEGATE_F, .in = {score.id}) : score;
}

static twi_value either(twi_value a, twi_value b) {
    return TWI_EMIT(a.scope, TW_BOOL, OR, .in = {a.id, b.id});
}

twi_value twi_compare_scores(twi_scope *scope, const twi_scores *scores) {
    twi_value *best = scores->best, *own = best + scores->count, is_better = twi_no_value(scope);
    const twi_node *node = scores->first;
    for (size_t i = 0; i < scores->count; i++, node = node->next) {
        own[i] = twi_compile_score(scope, node, scores->wants_least);
        if (i > 0) {
            own[i] =
                TWI_EMIT(scope, TW_F64, MAX_F, .in = {twi_float(scope, -INFINITY).id, own[i].id});
        }
        twi_value is_as_good = twi_operate(">=", own[i], best[i], &node->spot);
        twi_narrow_guard(scope, i ? either(is_better, is_as_good) : is_as_good);
        twi_value is_more = twi_operate(">", own[i], best[i], &node->spot);
        is_better = i ? either(is_better, is_more) : is_more;
    }
    for (size_t i = 0; i < scores->count; i++) {
        twi_set_variable(best[i], own[i]);
    }
    return is_better;
}

static twi_value id_of(twi_value entity) {
    twi_id id_bits = twi_integer(entity.scope, TW_I64, (int64_t)tw_entity_id(UINT64_MAX)).id;
    return TWI_EMIT(entity.scope, TW_I64, AND, .in = {entity.id, id_bits});
}

twi_value twi_compile_best(twi_scope *scope, const twi_node *call, bool wants_least) {
    const twi_spot *spot = &call->spot;
    twi_value none = twi_integer(scope, TW_ENTITY, 0), chosen = twi_new_variable(none);
    twi_scores scores;
    twi_walk walk;
    if (!twi_start_scores(scope, call, wants_least, &scores) ||
        !twi_open_members(scope, &walk, call)) {
        return twi_no_value(scope);
    }
    twi_value is_better = twi_compare_scores(scope, &scores);
    twi_value is_earlier = twi_operate("<", id_of(walk.subject.who), id_of(chosen), spot);
    twi_narrow_guard(scope,
                     either(either(is_better, is_earlier), twi_operate("==", chosen, none, spot)));
    twi_set_variable(chosen, walk.subject.who);
    twi_close_walk(scope, &walk);
    return twi_entity_or_else(scope, chosen, twi_find_part(call, "else"));
}
