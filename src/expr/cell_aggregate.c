#include "expr/cell_aggregate.h"

#include "expr/cell_folds.h"
#include "expr/expression.h"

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

twi_value twi_compile_stencil(twi_scope *outer, twi_scope *members, twi_aggregate *aggregate,
                              const twi_stencil_request *request, const twi_spot *spot) {
    const twi_declared *grid = &outer->compiler->declared;
    aggregate->reach = TWI_OVER_STENCIL;
    aggregate->lattice =
        (twi_lattice){.wraps = {grid->wraps[0], grid->wraps[1]}, .von_neumann = grid->von_neumann};
    aggregate->radius = twi_keep(request->radius);
    aggregate->most_cells = most_cells_within(request->radius);
    prepare_values(members, aggregate);
    if (aggregate->layer && aggregate->fold != TWI_FOLD_COUNT && outer->is_root && outer->compiler->is_processor) {
        /* This keeps the layer's blocks as they stood, while the processor writes new ones. */
        twi_require(outer, aggregate->layer, TW_LOOKUP, TW_READ, spot);
    }
    return aggregate->fold == TWI_FOLD_COUNT
               ? count_around(outer, aggregate, request->asks_any)
               : fold_around(outer, aggregate, request->if_empty, spot);
}
