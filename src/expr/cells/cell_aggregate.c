#include "expr/cells/cell_aggregate.h"

#include "expr/cells/cell_folds.h"
#include "expr/cells/layers.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/machine/flow.h"

static bool is_float_fold(twi_fold fold) {
    return fold >= TWI_FOLD_SUM_F;
}

static const tw_type *loaded_layer(const twi_scope *members, const twi_instruction *load) {
    return members->program->query.terms[load->detail.column.term].type;
}

static bool loads(const twi_instruction *instruction, tw_kind kind) {
    return instruction->op == TWI_OP_LOAD && instruction->detail.column.kind == kind;
}

/* The load in a comparison of a u8 with a constant, which holds from `low` to `high`; or NULL. */
static const twi_instruction *compared_byte(const twi_instruction *code,
                                            const twi_instruction *test, int64_t *low,
                                            int64_t *high) {
    size_t side = loads(&code[test->in[1]], TW_U8);
    const twi_instruction *load = &code[test->in[side]], *limit = &code[test->in[1 - side]];
    if (!loads(load, TW_U8) || limit->op != TWI_OP_CONSTANT ||
        limit->detail.constant.u > UINT8_MAX) {
        return NULL;
    }
    int64_t number = limit->detail.constant.i, margin = test->op == TWI_OP_LESS_I;
    bool is_equality = test->op == TWI_OP_EQUAL_I;
    *low = is_equality || side == 1 ? number + margin : 0;
    *high = is_equality || side == 0 ? number - margin : UINT8_MAX;
    return is_equality || test->op == TWI_OP_LESS_I || test->op == TWI_OP_AT_MOST_I ? load : NULL;
}

/* Most counts test one layer of bytes, as in `tree == 2`. Those need no program: the test is made
 * while the layer is read. It must pass some bytes, and not all. */
static void find_tested_layer(const twi_scope *members, twi_aggregate *aggregate) {
    const twi_instruction *code = members->code.instructions.items, *test = &code[members->guard];
    bool is_negated = false;
    for (; test->op == TWI_OP_NOT; test = &code[test->in[0]]) {
        is_negated = !is_negated;
    }
    int64_t low = 1, high = UINT8_MAX;
    const twi_instruction *load =
        loads(test, TW_BOOL) ? test : compared_byte(code, test, &low, &high);
    int64_t span = high - low;
    if (load && span >= 0 && span < UINT8_MAX) {
        aggregate->layer = loaded_layer(members, load);
        aggregate->tested = is_negated
                                ? (twi_byte_range){(uint8_t)(high + 1), (uint8_t)(254 - span)}
                                : (twi_byte_range){(uint8_t)low, (uint8_t)span};
    }
}

/* Has each cell give a value that can be folded without asking whether the cell counts. */
static void prepare_values(twi_scope *members, twi_aggregate *aggregate) {
    if (members->draft->status != TW_OK) {
        return;
    }
    if (aggregate->fold == TWI_FOLD_COUNT) {
        members->program->may_be_narrow = true;
        find_tested_layer(members, aggregate);
        return;
    }
    twi_id value = members->code.outputs.items[aggregate->value];
    const twi_instruction *load = &members->code.instructions.items[value];
    if (members->guard) {
        twi_value neutral = twi_integer(members, TW_I64, twi_neutral_value(aggregate->fold).i);
        aggregate->value =
            twi_keep(TWI_EMIT(members, TW_I64, SELECT, .in = {members->guard, value, neutral.id}));
    } else if (load->op == TWI_OP_LOAD &&
               tw_kind_size(load->detail.column.kind) == sizeof(twi_expr_cell)) {
        aggregate->layer = loaded_layer(members, load);
    }
}

void twi_total_by_lanes(twi_scope *members, twi_aggregate *aggregate) {
    if (members->is_over_cells && aggregate->reach == TWI_OVER_WORLD &&
        aggregate->fold <= TWI_FOLD_MAX_F) {
        aggregate->reach = TWI_OVER_ALL_CELLS;
        prepare_values(members, aggregate);
    }
}

/* ---- Stencils ---- */

static int64_t most_cells_within(twi_value radius) {
    const twi_instruction *written = &radius.scope->code.instructions.items[radius.id];
    int64_t steps = written->op == TWI_OP_CONSTANT ? twi_whole_steps(written->detail.constant.f)
                                                   : TWI_ANY_STEPS;
    return steps < TW_MAX_NEIGHBOURS ? 4 * steps * (steps + 1) : TW_MAX_NEIGHBOURS;
}

static twi_value count_around(twi_scope *outer, twi_aggregate *aggregate, bool asks_any) {
    aggregate->counts_cells = true;
    return asks_any ? TWI_EMIT(outer, TW_BOOL, STENCIL_ANY, .detail.aggregate = aggregate)
                    : TWI_EMIT(outer, TW_I64, STENCIL_COUNT, .detail.aggregate = aggregate);
}

static twi_value fold_around(twi_scope *outer, twi_aggregate *aggregate, twi_value if_empty,
                             const twi_spot *spot) {
    twi_fold fold = aggregate->fold;
    twi_value total = TWI_EMIT(outer, is_float_fold(fold) ? TW_F64 : TW_I64, STENCIL,
                               .detail.aggregate = aggregate);
    if (!if_empty.id) {
        return total;
    }
    if (fold == TWI_FOLD_MEAN) {
        aggregate->fold = TWI_FOLD_SUM_F;
        twi_value count = count_around(outer, aggregate, false);
        twi_value is_empty = twi_operate("==", count, twi_integer(outer, TW_I64, 0), spot);
        return twi_select(is_empty, if_empty, twi_operate("/", total, count, spot), spot);
    }
    bool is_nan_if_empty = fold == TWI_FOLD_MIN_F || fold == TWI_FOLD_MAX_F;
    twi_value has_any = is_nan_if_empty ? twi_operate("==", total, total, spot)
                                        : count_around(outer, aggregate, true);
    return twi_select(has_any, total, if_empty, spot);
}

static void plan_stencil(twi_scope *outer, twi_scope *members, twi_aggregate *aggregate,
                         const twi_spot *spot) {
    const twi_compiler *compiler = outer->compiler;
    const twi_declared *grid = &compiler->declared;
    outer->program->has_stencil = true;
    aggregate->reach = TWI_OVER_STENCIL;
    aggregate->lattice =
        (twi_lattice){.wraps = {grid->wraps[0], grid->wraps[1]}, .von_neumann = grid->von_neumann};
    aggregate->width = twi_keep(twi_compile_size(members, compiler->periods[0]));
    aggregate->height = twi_keep(twi_compile_size(members, compiler->periods[1]));
    prepare_values(members, aggregate);
    if (aggregate->layer && aggregate->fold != TWI_FOLD_COUNT && outer->is_root &&
        compiler->is_processor) {
        /* This keeps the layer's blocks as they stood, while the processor writes new ones. */
        twi_require(outer, aggregate->layer, TW_LOOKUP, TW_READ, spot);
    }
}

twi_value twi_compile_stencil(twi_scope *outer, twi_scope *members, twi_aggregate *aggregate,
                              const twi_stencil_request *request, const twi_spot *spot) {
    aggregate->radius = twi_keep(request->radius);
    aggregate->most_cells = most_cells_within(request->radius);
    plan_stencil(outer, members, aggregate, spot);
    return aggregate->fold == TWI_FOLD_COUNT
               ? count_around(outer, aggregate, request->asks_any)
               : fold_around(outer, aggregate, request->if_empty, spot);
}

/* ---- Shifted layers ---- */

/* Whether it is the cell's own coordinate, perhaps with some terms added. */
static bool is_shifted_axis(const twi_scope *scope, const twi_node *node, const char *axis) {
    if (node && node->kind == TWI_NODE_CHAIN) {
        return (twi_is_named(node->last, "+") || twi_is_named(node->last, "-")) &&
               !twi_depends_on_asker(scope, node) && is_shifted_axis(scope, node->first, axis);
    }
    return node && node->kind == TWI_NODE_MEMBER && twi_is_named(node, axis) &&
           node->first->kind == TWI_NODE_NAME && twi_is_named(node->first, "cell") &&
           !twi_find_local(scope->compiler, "cell");
}

bool twi_is_shifted_layer(const twi_scope *scope, const twi_node *node) {
    const twi_compiler *compiler = scope->compiler;
    const twi_node *call = node->kind == TWI_NODE_MEMBER ? node->first : NULL;
    return scope->is_over_cells && compiler->declared.has_grid && call &&
           call->kind == TWI_NODE_CALL && twi_is_named(call, "cell_at") &&
           is_shifted_axis(scope, call->first, "x") &&
           is_shifted_axis(scope, call->first->next, "y") && call->first->next == call->last &&
           twi_find_layer(compiler->world, node->name);
}

static twi_value sum_of_terms(twi_scope *members, const twi_node *node) {
    if (node->kind != TWI_NODE_CHAIN) {
        return twi_integer(members, TW_I64, 0);
    }
    twi_value sum = sum_of_terms(members, node->first);
    for (const twi_node *part = node->first->next; part; part = part->next) {
        sum =
            twi_operate(part->name, sum, twi_compile_as(members, part->first, TW_I64), &part->spot);
    }
    return sum;
}

/* A sum of whole numbers gives the one neighbour's bits as they are, and zero if there is none. */
twi_value twi_compile_shifted_layer(twi_scope *scope, const twi_node *node) {
    twi_compiler *compiler = scope->compiler;
    twi_count_aggregate(scope, &node->spot);
    twi_aggregate *aggregate =
        twi_draft_alloc(scope->draft, &compiler->unit->arena, sizeof *aggregate);
    twi_scope members;
    if (!aggregate || !twi_open_scope(&members, compiler, TWI_SCOPE_ENTITIES)) {
        return twi_no_value(scope);
    }
    twi_go_over_cells(&members, &node->spot);
    for (size_t axis = 0; axis < 2; axis++) {
        twi_value shift =
            sum_of_terms(&members, axis == 0 ? node->first->first : node->first->last);
        if (!twi_is_uniform(&members.code, shift.id)) {
            twi_need_machine(scope);
        }
        aggregate->shift[axis] = twi_keep(shift);
    }
    const tw_type *layer = twi_find_layer(compiler->world, node->name);
    twi_reference own = {
        TWI_REFERS_TO_FIELD, TWI_OF_ROW, twi_no_value(&members), layer, layer->fields, NULL, NULL};
    twi_value value = twi_read_field(&own, &node->spot);
    aggregate->is_shift = true;
    aggregate->fold = TWI_FOLD_SUM_I;
    aggregate->value = twi_keep(value);
    plan_stencil(scope, &members, aggregate, &node->spot);
    twi_close_members(&members, aggregate, &node->spot);
    return TWI_EMIT(scope, value.type, STENCIL, .detail.aggregate = aggregate);
}
