#include "expr/scope.h"

#include "base/error.h"
#include "expr/cells/over_cells.h"
#include "expr/machine/assemble.h"
#include "expr/machine/subject.h"

static void parse_space(twi_compiler *compiler, const tw_expr_space *space) {
    static const char *const labels[2][4] = {
        {"space x, ", "space y, ", "space width, ", "space height, "},
        {"grid x, ", "grid y, ", "grid width, ", "grid height, "}};
    twi_draft *draft = &compiler->draft;
    const char *lines = space->declarations ? space->declarations : "";
    bool is_grid = strncmp(lines, "grid ", 5) == 0 || strstr(lines, "\ngrid ");
    if (!space->x != !space->y || (!space->x && !is_grid && (space->width || space->height))) {
        twi_draft_note(draft, tw_fail(TW_INVALID, "a space needs both x and y"));
        return;
    }
    const char *texts[] = {space->x, space->y, space->width, space->height};
    memcpy(draft->space, texts, sizeof texts);
    for (size_t i = 0; i < TWI_LENGTH(texts); i++) {
        const twi_node **node = i < 2 ? &compiler->axes[i] : &compiler->periods[i - 2];
        *node = texts[i] ? twi_parse_expression(draft, labels[is_grid][i], texts[i]) : NULL;
    }
    if (space->declarations) {
        twi_read_declarations(compiler, space->declarations);
    }
}

tw_status twi_start_unit(twi_compiler *compiler, const tw_world *world, const tw_expr_space *space,
                         twi_attempt *attempt, twi_scope_kind kind, twi_scope *root) {
    const tw_allocator *allocator = tw_world_allocator(world);
    *compiler = (twi_compiler){
        .world = world, .attempt = attempt, .unit = twi_alloc_zeroed(allocator, sizeof(tw_expr))};
    if (!compiler->unit) {
        return twi_no_memory();
    }
    twi_expr_open_arena(&compiler->unit->arena, allocator);
    twi_expr_open_arena(&compiler->draft.arena, allocator);
    compiler->params = tw_find_type(world, "Params");
    if (space) {
        parse_space(compiler, space);
        compiler->draft.bytes_parsed = 0; /* a space has an allowance of its own */
    }
    if (!twi_open_scope(root, compiler, kind)) {
        twi_expr_close_arena(&compiler->draft.arena);
        tw_expr_destroy(&compiler->unit);
    }
    root->is_root = true;
    return compiler->draft.status;
}

tw_status twi_finish_unit(twi_scope *root, tw_expr **unit) {
    twi_compiler *compiler = root->compiler;
    compiler->attempt->must_repeat &=
        !twi_is_temporary(compiler->draft.status) && compiler->attempt->repeats < TWI_MOST_REPEATS;
    if (compiler->attempt->must_repeat) {
        twi_draft_note(&compiler->draft, TW_UNSUPPORTED);
    }
    twi_close_scope(root);
    compiler->unit->program = root->program;
    twi_expr_close_arena(&compiler->draft.arena);
    if (compiler->draft.status != TW_OK) {
        tw_expr_destroy(&compiler->unit);
    }
    *unit = compiler->unit;
    return compiler->draft.status;
}

bool twi_open_scope(twi_scope *scope, twi_compiler *compiler, twi_scope_kind kind) {
    *scope = (twi_scope){.compiler = compiler, .draft = &compiler->draft, .kind = kind};
    scope->program = twi_draft_alloc(scope->draft, &compiler->unit->arena, sizeof(twi_program));
    twi_open_code(&scope->code, scope->draft);
    if (compiler->attempt->is_machine) {
        scope->is_machine = scope->code.is_machine = true;
        scope->machine =
            twi_draft_alloc(scope->draft, &compiler->unit->arena, sizeof *scope->machine);
    }
    return scope->draft->status == TW_OK;
}

void twi_close_scope(twi_scope *scope) {
    for (size_t i = 0; i < scope->assigned.count; i++) {
        const twi_assigned *field = &scope->assigned.items[i];
        if (field->value) {
            TWI_EMIT(scope, TW_BOOL, STORE, .in = {field->value}, .detail.column = field->column);
        }
    }
    if (scope->draft->status == TW_OK) {
        twi_gather_reads(scope);
    }
    if (scope->draft->status == TW_OK && scope->is_machine) {
        twi_assemble(scope);
    } else if (scope->draft->status == TW_OK) {
        twi_plan(&scope->code, &scope->compiler->unit->arena, scope->program);
    }
}

const tw_query *twi_query_of(const twi_scope *scope) {
    return scope->is_machine ? &scope->subject->needs->query : &scope->program->query;
}

uint32_t twi_require_in(twi_draft *draft, tw_query *query, tw_term wanted, const twi_spot *spot) {
    for (uint32_t i = 0; i < query->term_count; i++) {
        tw_term *term = &query->terms[i];
        if (term->type == wanted.type &&
            (term->match == TW_LOOKUP) == (wanted.match == TW_LOOKUP)) {
            if (term->match == TW_OPTIONAL) {
                term->match = wanted.match;
            } else if (term->match != wanted.match && wanted.match != TW_OPTIONAL) {
                twi_complain(draft, spot, "%s is both required and excluded", term->type->name);
            }
            term->access = wanted.access > term->access ? wanted.access : term->access;
            return i;
        }
    }
    if (query->term_count == TW_MAX_TERMS) {
        twi_complain_of_limit(draft, spot, TW_MAX_TERMS, "components in a query");
        return 0;
    }
    query->terms[query->term_count] = wanted;
    return query->term_count++;
}

uint32_t twi_require(twi_scope *scope, const tw_type *type, tw_match match, tw_access access,
                     const twi_spot *spot) {
    if (scope->is_machine) {
        twi_require_of(scope, twi_find_subject(scope, TWI_SUBJECT_ENTITY), type, match, spot);
        return 0;
    }
    if (match == TW_ALL || (match == TW_NONE && scope->is_over_cells)) {
        twi_check_holder(scope->compiler, scope->is_over_cells, type, spot);
    }
    return twi_require_in(scope->draft, &scope->program->query,
                          (tw_term){type->key, type, match, access}, spot);
}

twi_value twi_emit(twi_scope *scope, tw_kind type, twi_instruction instruction) {
    if (!scope->is_machine) {
        instruction.in[TWI_GUARD] = scope->guard;
    }
    return (twi_value){scope, twi_write_instruction(&scope->code, instruction), type, NULL};
}

twi_value twi_integer(twi_scope *scope, tw_kind type, int64_t value) {
    return TWI_EMIT(scope, type, CONSTANT, .detail.constant.i = value);
}

twi_value twi_float(twi_scope *scope, double value) {
    return TWI_EMIT(scope, TW_F64, CONSTANT, .detail.constant.f = value);
}

twi_id twi_narrow_guard(twi_scope *scope, twi_value condition) {
    twi_id before = scope->guard;
    if (scope->is_machine) {
        twi_id label = twi_new_guard(scope);
        TWI_EMIT(scope, TW_BOOL, JUMP_UNLESS, .in = {condition.id, label}, .detail.number = true);
        return before;
    }
    scope->guard =
        before ? TWI_EMIT(scope, TW_BOOL, AND, .in = {before, condition.id}).id : condition.id;
    return before;
}

void twi_widen_guard(twi_scope *scope, twi_id before) {
    while (scope->is_machine && scope->guard != before && scope->draft->status == TW_OK) {
        twi_place_guard(scope, scope->guard);
        scope->guard = (twi_id)scope->code.instructions.items[scope->guard].detail.number;
    }
    scope->guard = before;
}

twi_value twi_guard_value(twi_scope *scope) {
    return scope->guard && !scope->is_machine ? (twi_value){scope, scope->guard, TW_BOOL, NULL}
                                              : twi_integer(scope, TW_BOOL, -1);
}

twi_value twi_bring(twi_scope *scope, twi_value value) {
    if (value.scope == scope) {
        return value;
    }
    twi_op op = value.scope == scope->outer ? TWI_OP_OF_SELF : TWI_OP_OF_NEIGHBOUR;
    twi_value brought =
        twi_emit(scope, value.type, (twi_instruction){.op = op, .detail.number = twi_keep(value)});
    brought.labelled = value.labelled;
    return brought;
}
