/* Scalars, conditions and filters. */
#include "expr/agents.h"
#include "expr/cells/over_cells.h"
#include "expr/each.h"
#include "expr/expression.h"
#include "expr/machine/flow.h"
#include "expr/machine/steps.h"
#include "expr/machine/turns.h"
#include "expr/scan.h"
#include "expr/survey.h"
#include "tickwood/tick.h"

static bool is_for_entities(tw_expr_use use) {
    return use == TW_EXPR_FILTER || use == TWI_EXPR_EACH;
}

static twi_value compile_for(tw_expr_use use, twi_scope *root, const twi_node *tree) {
    if (is_for_entities(use)) {
        twi_cell_search search = {.compiler = root->compiler};
        twi_search_for_cells(&search, tree);
        if (search.found) {
            twi_go_over_cells(root, &tree->spot);
        }
    }
    if (use == TW_EXPR_FILTER) {
        twi_filter(root, tree);
        root->compiler->unit->passed_over = twi_find_passed_over(root, &tree->spot);
        return twi_guard_value(root);
    }
    if (use == TW_EXPR_CONDITION) {
        return twi_compile_as(root, tree, TW_BOOL);
    }
    twi_value value = twi_compile(root, tree);
    if (value.type == TW_TEXT || value.type == TWI_SITE) {
        twi_complain(root->draft, &tree->spot, "expected a number, but this is %s",
                     twi_describe_type(value.type));
    }
    return value;
}

static void compile_tree(twi_scope *root, const twi_node *tree, tw_expr_use use) {
    tw_expr *unit = root->compiler->unit;
    twi_routine_draft routine;
    if (root->is_machine) {
        twi_open_main(root, &routine);
    }
    twi_value result = compile_for(use, root, tree);
    unit->use = use;
    unit->kind = result.type;
    unit->result = twi_keep(result);
    if (root->is_machine) {
        root->machine->main = twi_close_routine(root, &routine);
    }
}

tw_status twi_compile_text(const tw_world *world, const char *label, const char *text,
                           tw_expr_use use, const tw_expr_space *space, twi_named_texts metrics,
                           tw_expr **expr) {
    twi_attempt attempt = {0};
    tw_status status;
    do {
        twi_compiler compiler;
        twi_scope root;
        TW_TRY(twi_start_unit(&compiler, world, space, &attempt,
                              is_for_entities(use) ? TWI_SCOPE_ENTITIES : TWI_SCOPE_WORLD, &root));
        compiler.metrics = metrics;
        const twi_node *tree = twi_parse_expression(&compiler.draft, label, text);
        if (tree) {
            compile_tree(&root, tree, use);
        }
        status = twi_finish_unit(&root, expr);
    } while (twi_must_repeat(&attempt));
    return status;
}

tw_status twi_compile_with_metrics(const tw_world *world, const char *text, tw_expr_use use,
                                   const tw_expr_space *space, twi_named_texts metrics,
                                   tw_expr **expr) {
    if (!world || !text || !expr || (unsigned)use > TW_EXPR_FILTER) {
        return tw_fail(TW_INVALID,
                       "compiling needs a world, a text, a use and a place for the result");
    }
    *expr = NULL;
    return twi_compile_text(world, "", text, use, space, metrics, expr);
}

tw_status tw_expr_compile(const tw_world *world, const char *text, tw_expr_use use,
                          const tw_expr_space *space, tw_expr **expr) {
    return twi_compile_with_metrics(world, text, use, space, (twi_named_texts){0}, expr);
}

void tw_expr_destroy(tw_expr **expr) {
    if (expr && *expr) {
        twi_expr_close_arena(&(*expr)->arena);
        twi_free((*expr)->arena.source, *expr, sizeof **expr);
        *expr = NULL;
    }
}

tw_kind tw_expr_kind(const tw_expr *expr) {
    return expr->kind;
}

/* ---- Scalars ---- */

static tw_expr_value value_of(tw_kind kind, twi_expr_cell cell) {
    int64_t integer = kind == TW_F64 ? 0 : kind == TW_BOOL ? cell.i != 0 : cell.i;
    return (tw_expr_value){kind, integer, kind == TW_F64 ? cell.f : (double)integer};
}

tw_status twi_evaluate(const tw_expr *expr, twi_expr_context context, tw_expr_value *value) {
    if (expr->program->machine) {
        twi_expr_cell result = {0};
        TW_TRY(twi_evaluate_on_machine(expr, &context, &result));
        *value = value_of(expr->kind, result);
        return TW_OK;
    }
    twi_tally few[4]; /* a metric is read on every tick, and seldom has more */
    twi_survey *survey = NULL;
    bool has_few = expr->aggregates.count <= TWI_LENGTH(few);
    TW_TRY(has_few ? twi_take_tallies(expr, &context, few)
                   : twi_take_survey(expr, &context, &survey));
    twi_run run;
    twi_open_run(&run, expr->program, &context);
    if (run.status == TW_OK) {
        *value = value_of(expr->kind, twi_cell_at(twi_output_of(&run, expr->result), 0));
    }
    twi_free_tallies(few, has_few ? expr->aggregates.count : 0);
    twi_free_survey(survey);
    return twi_close_run(&run);
}

tw_status tw_expr_evaluate(const tw_expr *expr, const tw_world *world, tw_expr_value *value) {
    if (!expr || !world || !value || expr->use == TW_EXPR_FILTER) {
        return tw_fail(TW_INVALID, "evaluating needs a scalar or a condition, and a world");
    }
    return twi_evaluate(expr, twi_context_of(world, TWI_EXPRESSION_STREAM), value);
}

tw_status tw_expr_holds(const tw_expr *expr, const tw_world *world, bool *holds) {
    if (!expr || !world || !holds || expr->use == TW_EXPR_FILTER || expr->kind != TW_BOOL) {
        return tw_fail(TW_INVALID, "testing needs a condition and a world");
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    tw_world *settled = NULL;
    tw_status status = TW_OK;
    if (stats.pending_changes > 0) {
        TW_TRY(tw_fork(world, NULL, &settled));
        status = tw_apply_pending(settled);
    }
    tw_expr_value value = {0};
    if (status == TW_OK) {
        status = tw_expr_evaluate(expr, settled ? settled : world, &value);
    }
    tw_destroy(&settled);
    *holds = value.integer != 0;
    return status;
}

/* ---- Filters ---- */

typedef struct selection {
    const tw_expr *expr;
    tw_bytes *entities;
} selection;

static tw_status select_tile(twi_run *run, void *user) {
    const selection *into = user;
    twi_operand passes = twi_output_of(run, into->expr->result);
    tw_entity chosen[TWI_MOST_TILE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++) {
        chosen[count] = run->chunk->entities[run->first + i];
        count += twi_cell_at(passes, i).u & 1;
    }
    return count ? tw_bytes_append(into->entities, chosen, count * sizeof *chosen) : TW_OK;
}

static tw_status narrow_query(tw_query *query, const tw_query *other) {
    if (other->term_count > TW_MAX_TERMS - query->term_count) {
        return tw_fail(TW_LIMIT, "the filter and its query are past the limit of %d terms",
                       TW_MAX_TERMS);
    }
    query->exact = other->exact;
    query->changed_since = other->changed_since;
    for (size_t i = 0; i < other->term_count; i++) {
        tw_term term = other->terms[i];
        term.access = term.access == TW_WRITE ? TW_READ : term.access;
        query->terms[query->term_count++] = term;
    }
    return TW_OK;
}

static tw_status keep_to_agents(tw_query *query, const twi_passed_over *passed) {
    for (size_t i = 0; i < TWI_LENGTH(passed->marks) && !twi_requires_component(query); i++) {
        if (passed->marks[i]) {
            TW_TRY(tw_query_add(query, passed->marks[i], TW_NONE, TW_FILTER));
        }
    }
    return TW_OK;
}

tw_status twi_query_of_filter(const tw_expr *expr, const tw_query *query, tw_query *both) {
    *both = expr->program->query;
    if (query) {
        TW_TRY(narrow_query(both, query));
    }
    return keep_to_agents(both, &expr->passed_over);
}

tw_status tw_expr_select(const tw_expr *expr, const tw_world *world, const tw_query *query,
                         tw_bytes *entities) {
    if (!expr || !world || !entities || expr->use != TW_EXPR_FILTER) {
        return tw_fail(TW_INVALID,
                       "selecting needs a filter, a world and a place for the entities");
    }
    tw_query both;
    TW_TRY(twi_query_of_filter(expr, query, &both));
    twi_expr_context context = twi_context_of(world, TWI_EXPRESSION_STREAM);
    twi_survey *survey;
    TW_TRY(twi_take_survey(expr, &context, &survey));
    size_t size = entities->size;
    tw_status status = expr->program->machine
                           ? twi_select_on_machine(expr, &context, &both, entities)
                           : twi_scan_query(expr->program, &context, &both, select_tile,
                                            &(selection){expr, entities});
    twi_free_survey(survey);
    if (status != TW_OK) {
        entities->size = size;
    }
    return status;
}
