#include "expr/rule_text.h"

#include <stdio.h>

#include "base/error.h"
#include "expr/agents.h"
#include "expr/cells/layers.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/grid/move.h"
#include "expr/machine/subject.h"
#include "expr/name.h"
#include "expr/networks.h"

/* Each is NULL if the rule has none. */
typedef struct trees {
    const twi_node *order, *where, *statements;
} trees;

static bool is_complete(const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!texts || !texts[i]) {
            return false;
        }
    }
    return true;
}

static tw_status check_rule(const tw_world *world, const tw_expr_rule *rule) {
    if (!world || !rule || !rule->name) {
        return tw_fail(TW_INVALID, "a rule needs a world and a name");
    }
    if (!is_complete(rule->with, rule->with_count) ||
        !is_complete(rule->without, rule->without_count) ||
        !is_complete(rule->statements, rule->statement_count)) {
        return tw_fail(TW_INVALID, "rule \"%s\" has NULL for a component or a statement",
                       rule->name);
    }
    return TW_OK;
}

/* ---- Parsing ---- */

/* Such as `processor "move", statement 2, `. A `number` of 0 is left out. */
static const char *label_of(twi_compiler *compiler, const tw_expr_rule *rule, const char *part,
                            size_t number) {
    char label[TWI_LABEL_BYTES];
    int size = snprintf(label, sizeof label, "%s \"%.*s\", %s%.0zu%s",
                        compiler->is_spawn ? "spawn rule" : "processor", TW_MAX_NAME, rule->name,
                        part, number, *part ? ", " : "");
    return twi_draft_copy(&compiler->draft, &compiler->draft.arena, label, (size_t)size);
}

static const char *where_key(const twi_compiler *compiler) {
    return compiler->is_spawn && compiler->has_order && !compiler->is_once ? "each" : "where";
}

static tw_status parse_part(twi_compiler *compiler, const tw_expr_rule *rule, const char *key,
                            const char *text, const twi_node **tree) {
    if (text && compiler->draft.status == TW_OK) {
        *tree = twi_parse_expression(&compiler->draft, label_of(compiler, rule, key, 0), text);
        return twi_in_member(compiler->draft.status, key);
    }
    return compiler->draft.status;
}

static tw_status parse_texts(twi_compiler *compiler, const tw_expr_rule *rule, trees *parsed) {
    twi_draft *draft = &compiler->draft;
    TW_TRY(parse_part(compiler, rule, "order", rule->order, &parsed->order));
    TW_TRY(parse_part(compiler, rule, where_key(compiler), rule->where, &parsed->where));
    size_t count = twi_min(rule->statement_count, TW_MAX_EXPR_BYTES + 1); /* each counts a byte */
    const char **labels = twi_draft_alloc(draft, &draft->arena, count * sizeof *labels);
    for (size_t i = 0; labels && i < count; i++) {
        labels[i] = label_of(compiler, rule, "statement ", i + 1);
    }
    parsed->statements = twi_parse_statements(draft, labels, rule->statements, count);
    return draft->status;
}

/* ---- Compiling ---- */

static tw_status require_all(twi_scope *root, const char *label, const char *const *names,
                             size_t count, tw_match match) {
    for (size_t i = 0; i < count && root->draft->status == TW_OK; i++) {
        twi_spot spot = {label, names[i], names[i], 0};
        const tw_type *type = twi_need_type(root->compiler, names[i], &spot);
        if (type) {
            twi_require(root, type, match, TW_FILTER, &spot);
        }
    }
    return root->draft->status;
}

static void choose_rows(twi_scope *root, const tw_expr_rule *rule, const trees *parsed) {
    const tw_world *world = root->compiler->world;
    if ((root->compiler->is_spawn && !root->compiler->has_order) || root->compiler->is_once ||
        !twi_cell_type(world)) {
        return;
    }
    twi_cell_search search = {.compiler = root->compiler};
    twi_search_for_cells(&search, parsed->order);
    twi_search_for_cells(&search, parsed->where);
    twi_search_for_cells(&search, parsed->statements);
    bool is_over_cells = search.found;
    for (size_t i = 0; i < rule->with_count; i++) {
        const tw_type *type = tw_find_type(world, rule->with[i]);
        is_over_cells |= type && twi_is_of_cells(world, type);
    }
    if (is_over_cells) {
        twi_go_over_cells(root, &parsed->statements->spot);
    }
}

static tw_status compile_body(twi_scope *root, const tw_expr_rule *rule, const trees *parsed) {
    twi_compiler *compiler = root->compiler;
    choose_rows(root, rule, parsed);
    const char *label = label_of(compiler, rule, "with", 0);
    TW_TRY(twi_in_member(require_all(root, label, rule->with, rule->with_count, TW_ALL), "with"));
    label = label_of(compiler, rule, "without", 0);
    TW_TRY(twi_in_member(require_all(root, label, rule->without, rule->without_count, TW_NONE),
                         "without"));
    if (parsed->where) {
        twi_filter(root, parsed->where);
    }
    TW_TRY(twi_in_member(root->draft->status, where_key(compiler)));
    if (root->guard && !root->is_machine) {
        TWI_EMIT(root, TW_BOOL, SKIP_IF_NONE, .in = {root->guard});
    }
    if (root->guard && root->is_machine) {
        root->machine->waits_to_write = true;
        TWI_EMIT(root, TW_BOOL, ALLOW_WRITES, .in = {0});
    }
    twi_compile_block(root, parsed->statements);
    if (root->subject && root->draft->status == TW_OK) {
        root->subject->is_named |= root->subject->needs->list.count > 0;
    }
    if (!compiler->is_spawn || compiler->has_order) {
        twi_keep_to_agents(root, &(twi_spot){label, "", "", 0});
    } else if (root->draft->status == TW_OK) {
        const tw_query *made = twi_query_of(root);
        for (size_t i = 0; i < made->term_count; i++) {
            twi_note_placing(root, made->terms[i].type, NULL, &(twi_spot){label, "", "", 0});
            twi_refuse_network(compiler, made->terms[i].type, &(twi_spot){label, "", "", 0});
        }
    }
    root->program->may_be_narrow = root->is_over_cells && root->program->effects.count == 0;
    return root->draft->status;
}

static bool is_word(const twi_node *order, const char *word) {
    return order && order->kind == TWI_NODE_NAME && twi_is_named(order, word);
}

/* It comes first, since what the statements may do depends on it. */
static tw_status read_order(twi_scope *root, const tw_expr_rule *rule, const twi_node *order) {
    twi_compiler *compiler = root->compiler;
    if (is_word(order, "once")) {
        root->kind = TWI_SCOPE_WORLD;
        compiler->is_once = root->machine->is_once = true;
        if (rule->with_count + rule->without_count > 0) {
            twi_complain(root->draft, &order->spot,
                         "a rule that runs once has no entity of its own, so it takes no \"%s\"",
                         rule->with_count ? "with" : "without");
        }
    } else if (order && order->kind == TWI_NODE_NAME && !is_word(order, "random") &&
               !twi_is_taken_name(compiler, order->name) && !strstr(order->name, TWI_COLUMN_MARK) &&
               !tw_find_type(compiler->world, order->name)) {
        twi_complain(root->draft, &order->spot, "unknown order \"%.60s\"; " TWI_ORDER_ADVICE,
                     order->name);
    }
    return twi_in_member(root->draft->status, "order");
}

/* Such a rule would write once for each entity there happens to be, or make an empty one. */
static void refuse_unmeant_turns(twi_compiler *compiler, const twi_subject *agent) {
    if (compiler->resource_write && !agent->is_named && !compiler->is_rebuilt) {
        twi_complain(&compiler->draft, compiler->resource_write,
                     "this writes a resource, but the rule names no entity to run for; give it "
                     "\"order: once\" to run it once, or name a component in \"%s\"",
                     compiler->is_spawn && compiler->has_order ? "each" : "with");
    }
}

static tw_status compile_order(twi_scope *root, const twi_node *order, twi_subject *agent) {
    twi_machine_program *program = root->machine;
    if (is_word(order, "random")) {
        program->is_shuffled = true;
        return TW_OK;
    }
    twi_routine_draft routine;
    twi_open_main(root, &routine);
    routine.subject.is_over_cells = agent->is_over_cells;
    twi_value key = twi_truth_as_integer(twi_compile(root, order));
    program->order_is_float = key.type == TW_F64;
    if (key.type == TW_ENTITY) { /* by its id, and not by its generation */
        twi_id id_bits = twi_integer(root, TW_I64, (int64_t)tw_entity_id(UINT64_MAX)).id;
        key = TWI_EMIT(root, TW_I64, AND, .in = {key.id, id_bits});
    }
    program->order_key = twi_hold(twi_as_number(key, &order->spot));
    program->order = twi_close_routine(root, &routine);
    if (routine.subject.needs) {
        routine.subject.needs->may_meet_dormant = false; /* it ranks whom the rule's query found */
    }
    agent->is_named |= root->draft->status == TW_OK && program->order->needs->list.count > 0;
    return twi_in_member(root->draft->status, "order");
}

static tw_status compile_texts(twi_scope *root, const tw_expr_rule *rule) {
    trees parsed = {0};
    TW_TRY(parse_texts(root->compiler, rule, &parsed));
    if (!root->is_machine) {
        return compile_body(root, rule, &parsed);
    }
    TW_TRY(read_order(root, rule, parsed.order));
    twi_note_assigned_names(root->compiler, parsed.statements);
    twi_routine_draft routine;
    twi_open_main(root, &routine);
    if (root->draft->status == TW_OK) {
        compile_body(root, rule, &parsed);
    }
    root->machine->main = twi_close_routine(root, &routine);
    if (root->compiler->is_once || root->draft->status != TW_OK) {
        return root->draft->status;
    }
    if (parsed.order) {
        TW_TRY(compile_order(root, parsed.order, &routine.subject));
    }
    refuse_unmeant_turns(root->compiler, &routine.subject);
    return root->draft->status;
}

static tw_status attempt_rule(const tw_world *world, const tw_expr_rule *rule,
                              const twi_meanings *meanings, twi_rule_use use, twi_attempt *attempt,
                              tw_expr **unit) {
    twi_compiler compiler;
    twi_scope root;
    TW_TRY(twi_start_unit(&compiler, world, &rule->space, attempt, TWI_SCOPE_ENTITIES, &root));
    compiler.is_processor = true;
    compiler.is_spawn = use == TWI_AS_SPAWN_RULE || use == TWI_AS_EACH;
    if (use == TWI_AS_ONCE_ON_TILES) {
        compiler.is_once = true;
        root.kind = TWI_SCOPE_WORLD;
    }
    compiler.has_order = rule->order != NULL;
    compiler.is_live = root.is_machine && (compiler.is_spawn || compiler.has_order);
    compiler.label_head = compiler.is_spawn ? NULL : label_of(&compiler, rule, "", 0);
    if (meanings) {
        compiler.meanings = *meanings;
        compiler.is_rebuilt = true;
    }
    tw_expr *made = compiler.unit;
    tw_bytes source = {.allocator = &made->arena.allocator};
    if (compile_texts(&root, rule) == TW_OK) {
        twi_draft_note(&compiler.draft, twi_write_source(rule, &compiler.meanings, &source));
    }
    made->source = (const char *)source.data;
    made->name = twi_draft_copy(&compiler.draft, &made->arena, rule->name, strlen(rule->name));
    return twi_finish_unit(&root, unit);
}

tw_status twi_compile_rule(const tw_world *world, const tw_expr_rule *rule,
                           const twi_meanings *meanings, twi_rule_use use, tw_expr **unit) {
    TW_TRY(check_rule(world, rule));
    if (use == TWI_AS_SPAWN_RULE && rule->order) {
        return tw_fail(TW_INVALID, "spawn rule \"%s\" cannot have an order", rule->name);
    }
    tw_expr_rule whole = *rule;
    if (use == TWI_AS_EACH && !rule->order) {
        whole.order = "entity_id";
    }
    twi_attempt attempt = {.is_machine = whole.order && use != TWI_AS_ONCE_ON_TILES};
    tw_status status;
    do {
        status = attempt_rule(world, &whole, meanings, use, &attempt, unit);
    } while (twi_must_repeat(&attempt));
    return status;
}
