#include "expr/machine/fold.h"

#include "expr/statistics.h"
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

static void fold_members(twi_machine *machine, const twi_machine_step *step,
                         const twi_expr_cell *const *in, twi_expr_cell *out TW_I_UNUSED,
                         size_t count) {
    const twi_aggregate *aggregate = step->data;
    twi_total total;
    memcpy(&total, total_of(machine, step), sizeof total);
    for (size_t i = 0; i < count; i++) {
        twi_fold_in(aggregate->fold, &total, in[1][i], in[2][i].u);
    }
    memcpy(total_of(machine, step), &total, sizeof total);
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
        twi_with_batch_code(TWI_INVOKE(scope, TW_BOOL, .operation = &folding, .data = aggregate,
                                       .in = {total.id, value, scope->subject->who.id}),
                            fold_members);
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

/* The kept members' own memory takes their values, side by side. */
static twi_expr_cell reduce_to_statistic(twi_machine *machine, const twi_machine_step *step) {
    twi_fold fold = ((const twi_aggregate *)step->data)->fold;
    size_t kept_count, count = 0;
    twi_found *kept = twi_kept(machine, step, &kept_count);
    double *values = (void *)kept;
    for (size_t i = 0; i < kept_count; i++) {
        double value = kept[i].a.f;
        values[count] = value;
        count += value == value;
    }
    double argument = twi_input(machine, step, 2).f;
    twi_expr_cell result = twi_statistic_of_nothing(fold, argument, twi_input(machine, step, 1));
    if (count > 0) {
        twi_machine_check(machine, twi_compute_statistic(fold, values, count, argument, &result));
    }
    return result;
}

twi_value twi_statistic_of_kept(twi_walk *walk, const twi_aggregate *aggregate, twi_value if_empty,
                                twi_id argument) {
    static const twi_operation reducing = {reduce_to_statistic, TWI_READS_NOTED};
    return twi_reduce_kept(
        if_empty.scope, walk, if_empty.type,
        (twi_invocation){&reducing, aggregate, {0, if_empty.id, argument}, NULL});
}
