#include "expr/machine/power.h"

#include "expr/machine/flow.h"
#include "tickwood/maths.h"

enum { FIRST_BITS = 7, MOST_DOUBLINGS = 6 };

/* The result is kept with the bits of 1 flipped, so that all zeros says that 0 ** 0 is 1. */
typedef struct known_power {
    uint64_t base, exponent, result;
} known_power;

/* The table grows while it often misses, so that a short run has little to clear. */
typedef struct power_table {
    known_power *grown; /* or NULL */
    unsigned doublings;
    size_t misses;
    known_power first[1 << FIRST_BITS];
} power_table;

static const twi_expr_cell float_one = {.f = 1};

static size_t table_size(const power_table *table) {
    return (size_t)1 << (FIRST_BITS + table->doublings);
}

static void close_table(twi_machine *machine, const void *data TW_I_UNUSED, void *state) {
    power_table *table = state;
    twi_free(machine->allocator, table->grown, table_size(table) * sizeof(known_power));
}

static TWI_NOINLINE void grow_table(twi_machine *machine, power_table *table) {
    known_power *grown =
        twi_alloc_zeroed(machine->allocator, 4 * table_size(table) * sizeof *grown);
    if (twi_machine_check(machine, grown ? TW_OK : TW_NO_MEMORY)) {
        close_table(machine, NULL, table);
        table->grown = grown;
        table->doublings += 2;
    }
}

TW_INLINE void raise_all(twi_machine *machine, const twi_machine_step *step,
                         const twi_expr_cell *bases, const twi_expr_cell *exponents,
                         twi_expr_cell *out, size_t count) {
    power_table *table = machine->attached[twi_input(machine, step, 2).u];
    if (TWI_UNLIKELY(table->misses > table_size(table)) && table->doublings < MOST_DOUBLINGS) {
        grow_table(machine, table);
    }
    known_power *places = table->grown ? table->grown : table->first;
    unsigned shift = 64 - FIRST_BITS - table->doublings;
    for (size_t i = 0; i < count; i++) {
        twi_expr_cell base = bases[i], exponent = exponents[i];
        known_power *known =
            &places[((base.u >> 32 ^ base.u) + exponent.u) * UINT64_C(0x9e3779b97f4a7c15) >> shift];
        if (known->base != base.u || known->exponent != exponent.u) {
            twi_expr_cell result = {.f = tw_pow(base.f, exponent.f)};
            *known = (known_power){base.u, exponent.u, result.u ^ float_one.u};
            table->misses++;
        }
        out[i].u = known->result ^ float_one.u;
    }
}

static twi_expr_cell run_power(twi_machine *machine, const twi_machine_step *step) {
    twi_expr_cell result;
    raise_all(machine, step, &machine->frame[step->in[0]], &machine->frame[step->in[1]], &result,
              1);
    return result;
}

static void run_powers(twi_machine *machine, const twi_machine_step *step,
                       const twi_expr_cell *const *in, twi_expr_cell *out, size_t count) {
    raise_all(machine, step, in[0], in[1], out, count);
}

twi_value twi_remembered_power(twi_value base, twi_value exponent) {
    static const twi_attachment_kind powers = {.size = sizeof(power_table), .close = close_table};
    static const twi_operation power = {run_power, TWI_IS_PURE};
    twi_scope *scope = base.scope;
    twi_value attachment = twi_integer(scope, TW_I64, twi_attach(scope, &powers, NULL));
    return twi_with_batch_code(
        TWI_INVOKE(scope, TW_F64, .operation = &power, .in = {base.id, exponent.id, attachment.id}),
        run_powers);
}
