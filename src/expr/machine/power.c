#include "expr/machine/power.h"

#include "expr/machine/flow.h"
#include "tickwood/maths.h"

enum { PLACE_BITS = 7 };

/* The result is kept with the bits of 1 flipped, so that all zeros says that 0 ** 0 is 1. */
typedef struct known_power {
    uint64_t base, exponent, result;
} known_power;

static twi_expr_cell run_power(twi_machine *machine, const twi_machine_step *step) {
    twi_expr_cell base = twi_input(machine, step, 0), exponent = twi_input(machine, step, 1);
    const twi_expr_cell one = {.f = 1};
    known_power *known = machine->attached[twi_input(machine, step, 2).u];
    known +=
        ((base.u >> 32 ^ base.u) + exponent.u) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLACE_BITS);
    if (known->base != base.u || known->exponent != exponent.u) {
        twi_expr_cell result = {.f = tw_pow(base.f, exponent.f)};
        *known = (known_power){base.u, exponent.u, result.u ^ one.u};
    }
    return (twi_expr_cell){.u = known->result ^ one.u};
}

twi_value twi_remembered_power(twi_value base, twi_value exponent) {
    static const twi_attachment_kind powers = {.size = sizeof(known_power) << PLACE_BITS};
    static const twi_operation power = {run_power, TWI_IS_PURE};
    twi_scope *scope = base.scope;
    twi_value attachment = twi_integer(scope, TW_I64, twi_attach(scope, &powers, NULL));
    return TWI_INVOKE(scope, TW_F64, .operation = &power,
                      .in = {base.id, exponent.id, attachment.id});
}
