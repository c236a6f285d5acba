#include "expr/cells/cell_census.h"

#include "expr/cells/cell_folds.h"
#include "expr/cells/layers.h"

typedef struct cell_census {
    const twi_aggregate *aggregate;
    twi_fold fold; /* a mean is a sum */
    int64_t count;
    _Alignas(64) twi_expr_cell lanes[TWI_LANES];
} cell_census;

/* A run of values begins at lane 0, since tiles and chunks are multiples of the lanes. */
#define FOLD_RUN(NAME, Type, formula)                                                              \
    TW_INLINE Type NAME##_of(Type a, Type b) {                                                     \
        return formula;                                                                            \
    }                                                                                              \
    TW_INLINE void NAME##_run(void *lanes, const Type *restrict values, size_t count) {            \
        Type totals[TWI_LANES];                                                                    \
        memcpy(totals, lanes, sizeof totals);                                                      \
        for (; count >= TWI_LANES; count -= TWI_LANES, values += TWI_LANES) {                      \
            for (size_t lane = 0; lane < TWI_LANES; lane++) {                                      \
                totals[lane] = NAME##_of(totals[lane], values[lane]);                              \
            }                                                                                      \
        }                                                                                          \
        memcpy(lanes, totals, sizeof totals);                                                      \
        for (size_t lane = 0; lane < count; lane++) {                                              \
            ((Type *)lanes)[lane] = NAME##_of(((Type *)lanes)[lane], values[lane]);                \
        }                                                                                          \
    }
TWI_CELL_FOLDS(FOLD_RUN)

/* A chunk has too few rows for a lane's byte to overflow. */
TW_INLINE int64_t count_in_range(const uint8_t *bytes, size_t count, twi_byte_range range) {
    enum { LANES = 32, DEPTH = 4 };
    uint8_t lanes[LANES] = {0};
    uint32_t total = 0;
    for (; count >= (size_t)LANES * DEPTH;
         count -= (size_t)LANES * DEPTH, bytes += (size_t)LANES * DEPTH) {
        for (size_t lane = 0; lane < LANES; lane++) {
            uint8_t masks = 0;
            for (size_t i = 0; i < DEPTH; i++) {
                masks = (uint8_t)(masks + twi_is_in_range(bytes[i * LANES + lane], range));
            }
            lanes[lane] = (uint8_t)(lanes[lane] - masks);
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        total += lanes[lane];
    }
    for (size_t i = 0; i < count; i++) {
        total += twi_is_in_range(bytes[i], range) & 1;
    }
    return total;
}

TW_INLINE void fold_run(cell_census *census, const void *values, size_t count) {
    switch (census->fold) {
#define CASE(NAME, Type, formula)                                                                  \
    case TWI_FOLD_##NAME:                                                                          \
        NAME##_run(census->lanes, values, count);                                                  \
        break;
        TWI_CELL_FOLDS(CASE)
#undef CASE
    default:
        break;
    }
}

TW_INLINE tw_status add_tile(twi_run *run, cell_census *census) {
    twi_operand passes = twi_output_of(run, census->aggregate->passes);
    twi_operand values = twi_output_of(run, census->aggregate->value);
    int64_t count = 0;
    if (!passes.mask) {
        count = passes.cells->u ? (int64_t)run->count : 0;
    } else if (run->program->is_narrow) {
        count = count_in_range((const uint8_t *)passes.cells, run->count,
                               (twi_byte_range){UINT8_MAX, 0});
    } else {
        for (size_t i = 0; i < run->count; i++) {
            count -= passes.cells[i].i;
        }
    }
    census->count += count;
    size_t block = values.mask ? run->count : TWI_LANES;
    for (size_t i = 0; census->fold != TWI_FOLD_COUNT && i < run->count; i += block) {
        fold_run(census, values.cells, twi_min(block, run->count - i));
    }
    return TW_OK;
}

static tw_status add_tile_plain(twi_run *run, void *census) {
    return add_tile(run, census);
}

TW_I_AVX2 static tw_status add_tile_avx2(twi_run *run, void *census) {
    return add_tile(run, census);
}

TW_INLINE void add_column(cell_census *census, const twi_column *column, size_t rows) {
    for (size_t row = 0, count; row < rows; row += count) {
        count = twi_column_run(column, row, rows - row);
        const uint8_t *items = twi_column_at(column, row);
        if (census->fold == TWI_FOLD_COUNT) {
            census->count += count_in_range(items, count, census->aggregate->tested);
        } else {
            fold_run(census, items, count);
            census->count += (int64_t)count;
        }
    }
}

static void add_column_plain(cell_census *census, const twi_column *column, size_t rows) {
    add_column(census, column, rows);
}

TW_I_AVX2 static void add_column_avx2(cell_census *census, const twi_column *column, size_t rows) {
    add_column(census, column, rows);
}

tw_status twi_total_cells(const twi_aggregate *aggregate, const twi_expr_context *context,
                          twi_total *total) {
    twi_layers layers;
    TW_TRY(twi_find_cells(context->world, &layers));
    cell_census census = {.aggregate = aggregate,
                          .fold =
                              aggregate->fold == TWI_FOLD_MEAN ? TWI_FOLD_SUM_F : aggregate->fold};
    for (size_t lane = 0; lane < TWI_LANES; lane++) {
        census.lanes[lane] = twi_neutral_value(census.fold);
    }
    const twi_column *column =
        aggregate->layer ? twi_layer_column(context->world, &layers, aggregate->layer) : NULL;
    if (column) {
        TWI_KERNEL_OF(add_column, context->avx2)
        (&census, column, (size_t)(layers.size[0] * layers.size[1]));
    } else {
        TW_TRY(twi_run_query(aggregate->members, context, &aggregate->members->query,
                             TWI_KERNEL_OF(add_tile, context->avx2), &census));
    }
    *total = (twi_total){0};
    for (size_t lane = 0; census.fold != TWI_FOLD_COUNT && lane < TWI_LANES; lane++) {
        twi_fold_in(census.fold, total, census.lanes[lane], 0);
    }
    bool has_only_nan = census.fold != TWI_FOLD_COUNT && total->count == 0;
    total->count = has_only_nan ? 0 : census.count;
    return TW_OK;
}
