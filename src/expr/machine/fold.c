#include "expr/machine/fold.h"

#include "expr/survey.h"

enum { TOTAL_REGISTERS = sizeof(twi_total) / sizeof(twi_expr_cell) };

static twi_expr_cell *total_of(const twi_machine *machine, const twi_machine_step *step) {
    return &machine->frame[step->in[0]];
}

static twi_expr_cell clear_total(twi_machine *machine, const twi_machine_step *step) {
    memset(total_of(machine, step), 0, sizeof(twi_total));
    return (twi_expr_cell){0};
}

static twi_expr_cell fold_member(twi_machine *machine, const twi_machine_step *step) {
    const twi_aggregate *aggregate = step->data;
    twi_total total;
    memcpy(&total, total_of(machine, step), sizeof total);
    twi_fold_in(aggregate->fold, &total, twi_input(machine, step, 1),
                twi_input(machine, step, 2).u);
    memcpy(total_of(machine, step), &total, sizeof total);
    return (twi_expr_cell){0};
}

static twi_expr_cell read_total(twi_machine *machine, const twi_machine_step *step) {
    const twi_aggregate *aggregate = step->data;
    twi_total total;
    memcpy(&total, total_of(machine, step), sizeof total);
    return twi_total_result(aggregate->fold, &total, twi_input(machine, step, 1));
}

twi_value twi_start_total(twi_scope *scope, bool is_count) {
    static const twi_operation clearing = {clear_total, TWI_ACTS};
    if (is_count) {
        return twi_new_variable(twi_integer(scope, TW_I64, 0));
    }
    twi_value first = twi_new_register(scope, TW_I64);
    for (size_t i = 1; i < TOTAL_REGISTERS; i++) {
        twi_new_register(scope, TW_I64);
    }
    TWI_INVOKE(scope, TW_BOOL, .operation = &clearing, .in = {first.id});
    return first;
}

void twi_add_to_total(twi_scope *scope, twi_value total, const twi_aggregate *aggregate) {
    static const twi_operation folding = {fold_member, TWI_ACTS};
    if (aggregate->fold == TWI_FOLD_COUNT) {
        twi_id one = twi_integer(scope, TW_I64, 1).id;
        twi_set_variable(total, TWI_EMIT(scope, TW_I64, ADD_I, .in = {total.id, one}));
    } else if (scope->draft->status == TW_OK) {
        twi_id value = scope->code.outputs.items[aggregate->value];
        TWI_INVOKE(scope, TW_BOOL, .operation = &folding, .data = aggregate,
                   .in = {total.id, value, scope->subject->who.id});
    }
}

twi_value twi_total_value(twi_value total, const twi_aggregate *aggregate, twi_value if_empty) {
    static const twi_operation reading = {read_total, TWI_IS_PURE};
    if (aggregate->fold == TWI_FOLD_COUNT) {
        return total;
    }
    return TWI_INVOKE(total.scope, if_empty.type, .operation = &reading, .data = aggregate,
                      .in = {total.id, if_empty.id});
}
