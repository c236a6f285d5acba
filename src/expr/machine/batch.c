#include "expr/machine/batch.h"

#include "expr/machine/route.h"

/* Arithmetic takes whole blocks, so whatever fills a column pads it to the end of one. */
enum { ROWS = 64, BLOCK = 8 };

typedef twi_expr_cell batch_column[ROWS + BLOCK];

TW_INLINE void fill_block(twi_expr_cell *block, uint64_t value) {
    for (size_t i = 0; i < BLOCK; i++) {
        block[i].u = value;
    }
}

TW_INLINE void spread(twi_expr_cell *out, twi_expr_cell value, size_t count) {
    for (size_t i = 0; i < count; i += BLOCK) {
        fill_block(out + i, value.u);
    }
}

/* ---- Members ---- */

/* Drops the rows whose value is from `low` to `low + span`, and returns how many are left. */
static size_t filter(batch_column *columns, uint64_t moved, const twi_expr_cell *values,
                     uint64_t low, uint64_t span, size_t count) {
    size_t first_gap = 0;
    while (first_gap < count && values[first_gap].u - low > span) {
        first_gap++;
    }
    if (first_gap == count) {
        return count;
    }
    uint8_t sources[ROWS + BLOCK];
    size_t later = 0;
    for (size_t i = first_gap + 1; i < count; i++) {
        sources[later] = (uint8_t)i;
        later += values[i].u - low > span;
    }
    memset(sources + later, 0, BLOCK);
    for (; moved; moved &= moved - 1) {
        twi_expr_cell *column = columns[tw_i_first_bit(moved)], *gap = column + first_gap;
        for (size_t i = 0; i < later; i += 4) {
            for (size_t k = 0; k < 4; k++) {
                gap[i + k] = column[sources[i + k]];
            }
        }
    }
    return first_gap + later;
}

/* Returns whether any entity is dead. */
static TWI_NOINLINE bool find_records(const twi_state *state, const twi_expr_cell *entities,
                                      twi_expr_cell *restrict records, size_t count) {
    bool has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        records[i].u = twi_find(state, entities[i].u);
        if (TWI_UNLIKELY(!records[i].u)) {
            has_gaps = true;
        }
    }
    return has_gaps;
}

/* Clears the records of the entities that the need refuses, and returns whether there are any. */
static TWI_NOINLINE bool find_addresses(twi_machine *machine, const twi_need *need,
                                        const twi_expr_cell *entities, twi_expr_cell *records,
                                        twi_expr_cell *addresses, size_t count) {
    bool has_gaps = false;
    for (size_t i = 0; i < count;) {
        twi_record record = records[i].u;
        const twi_column_route *routes = twi_routes_of(machine, record);
        size_t first = i;
        addresses[i++].p =
            record ? twi_follow(machine, routes, entities[first].u, record, need->slot) : NULL;
        const twi_column_route route = routes[need->slot]; /* it serves those that are alike */
        for (; route.blocks && i < count &&
               twi_record_archetype(records[i].u) == twi_record_archetype(record);
             i++) {
            addresses[i].p = twi_end_of_route(&route, twi_record_row(records[i].u));
        }
        if (need->refusal == (twi_refusal)(addresses[first].p != NULL)) {
            memset(records + first, 0, (i - first) * sizeof *records);
            has_gaps = true;
        }
    }
    return has_gaps;
}

/* Returns how many of the members have what the walk needs. */
TW_INLINE size_t gather(twi_machine *machine, const twi_needs *needs, const twi_found *members,
                        size_t count, batch_column *restrict columns) {
    for (size_t i = 0; i < count; i++) {
        columns[TWI_COLUMN_WHO][i] = members[i].who;
        columns[TWI_COLUMN_A][i] = members[i].a;
        columns[TWI_COLUMN_B][i] = members[i].b;
    }
    size_t column_count = TWI_FIRST_ADDRESS_COLUMN + needs->list.count;
    for (size_t i = 0; i < column_count; i++) {
        fill_block(columns[i] + count, 0);
    }
    if (!needs->is_entity) {
        return count;
    }
    twi_expr_cell records[ROWS];
    bool has_gaps = find_records(&machine->seen->state, columns[TWI_COLUMN_WHO], records, count);
    for (size_t i = 0; TWI_UNLIKELY(machine->may_have_dormant) && i < count; i++) {
        if (twi_passes_over(machine, needs, records[i].u)) {
            records[i].u = 0;
            has_gaps = true;
        }
    }
    for (size_t i = 0; i < needs->list.count; i++) {
        has_gaps |= find_addresses(machine, &needs->list.items[i], columns[TWI_COLUMN_WHO], records,
                                   columns[TWI_FIRST_ADDRESS_COLUMN + i], count);
    }
    return has_gaps ? filter(columns, (UINT64_C(1) << column_count) - 1, records, 0, 0, count)
                    : count;
}

TW_INLINE void keep(twi_machine *machine, twi_expr_cell *walk, const twi_expr_cell *who,
                    const twi_expr_cell *a, const twi_expr_cell *b, size_t count) {
    twi_found *kept = machine->found.items + walk[TWI_WALK_KEPT].u;
    for (size_t i = 0; i < count; i++) {
        kept[i] = (twi_found){who[i], a[i], b[i]};
    }
    walk[TWI_WALK_KEPT].u += count;
}

/* ---- Values ---- */

#define a (first[i])
#define b (second[i])
#define c (third[i])
#define COMPUTE_CASE(NAME, member, formula)                                                        \
    case TWI_STEP_##NAME:                                                                          \
        for (size_t block = 0; block < count; block += BLOCK) {                                    \
            for (size_t lane = 0; lane < BLOCK; lane++) {                                          \
                size_t i = block + lane;                                                           \
                out[i].member = formula;                                                           \
            }                                                                                      \
        }                                                                                          \
        break;

TW_INLINE void compute(uint32_t op, const twi_expr_cell *first, const twi_expr_cell *second,
                       const twi_expr_cell *third, twi_expr_cell *restrict out, size_t count) {
    switch (op) {
        TWI_CHEAP_OPERATIONS(COMPUTE_CASE)
    default:
        break;
    }
}
#undef a

#define ACCUMULATE_CASE(NAME, member, formula)                                                     \
    case TWI_STEP_##NAME:                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            a.member = formula;                                                                    \
        }                                                                                          \
        return (twi_expr_cell){.member = a.member};

static twi_expr_cell accumulate(uint32_t op, twi_expr_cell total, const twi_expr_cell *second,
                                const twi_expr_cell *third, size_t count) {
    struct {
        double f; /* apart, so that it stays in a register for floats */
        union {
            int64_t i;
            uint64_t u;
        };
    } a = {.f = total.f, .u = total.u};
    switch (op) {
        TWI_CHEAP_OPERATIONS(ACCUMULATE_CASE)
    default:
        return total;
    }
}
#undef b
#undef c

#define FIELD(Type) (*(const Type *)(const void *)((const char *)addresses[i].p + offset))
#define FETCH_CASE(KIND, Type, member)                                                             \
    case TW_##KIND:                                                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            /* NOLINTNEXTLINE(bugprone-signed-char-misuse) */                                      \
            out[i].member = TWI_LIKELY(addresses[i].p) ? FIELD(Type) : 0;                          \
        }                                                                                          \
        break;

static void fetch(tw_kind kind, size_t offset, const twi_expr_cell *addresses,
                  twi_expr_cell *restrict out, size_t count) {
    switch (kind) {
        TWI_NUMBER_KINDS(FETCH_CASE)
    default:
        for (size_t i = 0; i < count; i++) {
            out[i].i = TWI_MASK(addresses[i].p && FIELD(uint8_t));
        }
    }
}

/* For an operation that has no code for batches. */
static void call_for_each(twi_machine *machine, const twi_machine_step *step,
                          const twi_expr_cell *const *in, twi_expr_cell *out, size_t count) {
    for (size_t i = 0; i < count && machine->status == TW_OK; i++) {
        for (size_t k = 0; k < TWI_OPERANDS; k++) {
            if (step->in[k]) {
                machine->frame[step->in[k]] = in[k][i];
            }
        }
        out[i] = step->run(machine, step);
    }
}

/* ---- Running ---- */

/* Pads or spreads what a step has found row by row. */
TW_INLINE void finish_column(const twi_batch_step *step, twi_expr_cell *out, size_t count) {
    if (step->is_same_for_all) {
        spread(out, out[0], count);
    } else {
        fill_block(out + count, 0);
    }
}

/* Returns the number of members that are left, which is 0 after a failure. */
TW_INLINE size_t run_step(twi_machine *machine, const twi_batch_step *step, twi_expr_cell *walk,
                          batch_column *columns, size_t count) {
    const uint8_t *in = step->in;
    twi_expr_cell *out = columns[step->out];
    switch (step->action) {
    case TWI_BATCH_SPREAD:
        spread(out, machine->frame[step->which], count);
        break;
    case TWI_BATCH_COMPUTE:
        compute(step->which, columns[in[0]], columns[in[1]], columns[in[2]], out, count);
        break;
    case TWI_BATCH_ACCUMULATE: {
        twi_expr_cell *total = &machine->frame[step->step->out];
        *total = accumulate(step->which, *total, columns[in[1]], columns[in[2]], count);
        break;
    }
    case TWI_BATCH_FETCH:
        fetch((tw_kind)step->which, step->step->offset, columns[in[0]], out,
              step->is_same_for_all ? 1 : count);
        finish_column(step, out, count);
        break;
    case TWI_BATCH_CALL: {
        const twi_expr_cell *inputs[] = {columns[in[0]], columns[in[1]], columns[in[2]],
                                         columns[in[3]]};
        (step->run ? step->run : call_for_each)(machine, step->step, inputs, out,
                                                step->is_same_for_all ? 1 : count);
        if (machine->status != TW_OK) {
            return 0;
        }
        finish_column(step, out, count);
        break;
    }
    case TWI_BATCH_FILTER:
        return filter(columns, step->moved, columns[in[0]], step->low, step->span, count);
    case TWI_BATCH_KEEP:
        keep(machine, walk, columns[TWI_COLUMN_WHO], columns[in[1]], columns[in[2]], count);
        break;
    }
    return count;
}

TW_INLINE const twi_machine_step *run_batches(twi_machine *machine, const twi_batch_plan *batch) {
    _Alignas(TWI_ALIGN) batch_column columns[TWI_BATCH_COLUMNS];
    twi_expr_cell *walk = &machine->frame[batch->next->in[0]];
    const twi_batch_step *end = batch->steps + batch->step_count;
    while (walk[TWI_WALK_AT].u < walk[TWI_WALK_END].u) {
        size_t first = (size_t)walk[TWI_WALK_AT].u;
        size_t count = twi_min((size_t)walk[TWI_WALK_END].u - first, ROWS);
        walk[TWI_WALK_AT].u += count;
        count = gather(machine, batch->next->data, machine->found.items + first, count, columns);
        if (machine->status != TW_OK) {
            return batch->next;
        }
        const twi_batch_step *step = batch->steps;
        for (; step != end && count > 0; step++) {
            count = run_step(machine, step, walk, columns, count);
        }
        if (TWI_UNLIKELY(machine->status != TW_OK)) {
            return step[-1].step;
        }
    }
    return NULL;
}

TW_I_AVX2 static const twi_machine_step *run_with_avx2(twi_machine *machine,
                                                       const twi_batch_plan *batch) {
    return run_batches(machine, batch);
}

static TWI_NOINLINE const twi_machine_step *run_plainly(twi_machine *machine,
                                                        const twi_batch_plan *batch) {
    return run_batches(machine, batch);
}

const twi_machine_step *twi_run_batches(twi_machine *machine, const twi_batch_plan *batch) {
    return (twi_has_avx2() ? run_with_avx2 : run_plainly)(machine, batch);
}
