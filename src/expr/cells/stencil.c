#include "expr/cells/stencil.h"

#include "ecs/entity/index.h"
#include "expr/cells/cell_folds.h"
#include "expr/cells/layers.h"

/* ---- Which cells are neighbours ---- */

/* Row by row. The offsets are those of any cell, so they reach as far each way as a corner's. */
static tw_status list_offsets(twi_stencil *stencil, const twi_lattice *lattice, int64_t radius,
                              const tw_allocator *allocator) {
    twi_vicinity box = twi_vicinity_of(lattice, twi_site_of(0, 0), radius);
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] = lattice->wraps[axis] ? box.low[axis] : -box.high[axis];
    }
    stencil->margins[0] = -box.low[0];
    stencil->margins[1] = box.high[0];
    stencil->spare_masks = (size_t)((box.high[1] + 1) * stencil->width);
    for (int64_t dy = box.low[1]; dy <= box.high[1]; dy++) {
        twi_strip strip = twi_strip_of(&box, dy);
        if (stencil->offsets.count + (size_t)strip.length > TW_MAX_NEIGHBOURS + 1) {
            return tw_fail(TW_LIMIT, "within %lld is past the limit of %d cells around each",
                           (long long)radius, TW_MAX_NEIGHBOURS);
        }
        TW_TRY(TWI_RESERVE(allocator, &stencil->offsets, (size_t)strip.length));
        for (int64_t dx = strip.dx; dx < strip.dx + strip.length; dx++) {
            if (dx != 0 || dy != 0) {
                stencil->offsets.items[stencil->offsets.count++] =
                    (twi_stencil_offset){dx, dy * stencil->width + dx};
            }
        }
    }
    return TW_OK;
}

static tw_status list_shift(twi_stencil *stencil, const twi_lattice *lattice,
                            const int64_t shift[2], const tw_allocator *allocator) {
    int64_t way[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = lattice->size[axis];
        way[axis] = lattice->wraps[axis]
                        ? twi_way_along(lattice, axis, 0, twi_wrap_step(shift[axis], size))
                        : shift[axis];
        if (way[axis] <= -size || way[axis] >= size) {
            return TW_OK;
        }
    }
    stencil->margins[way[0] > 0] = way[0] > 0 ? way[0] : -way[0];
    TW_TRY(TWI_RESERVE(allocator, &stencil->offsets, 1));
    stencil->offsets.items[stencil->offsets.count++] =
        (twi_stencil_offset){way[0], way[1] * stencil->width + way[0]};
    return TW_OK;
}

/* From the uniform values of the members' program. */
static tw_status find_neighbours(twi_stencil *stencil, const twi_aggregate *aggregate,
                                 const twi_run *run, const twi_layers *layers) {
    const tw_world *world = run->context->world;
    int64_t size[2] = {twi_whole_steps(twi_output_of(run, aggregate->width).cells->f),
                       twi_whole_steps(twi_output_of(run, aggregate->height).cells->f)};
    TW_TRY(twi_check_layer_size(world, size));
    twi_lattice lattice = aggregate->lattice;
    memcpy(lattice.size, layers->size, sizeof lattice.size);
    memcpy(stencil->wraps, lattice.wraps, sizeof lattice.wraps);
    stencil->width = layers->size[0];
    stencil->cell_count = layers->size[0] * layers->size[1];
    if (aggregate->is_shift) {
        int64_t shift[2] = {twi_output_of(run, aggregate->shift[0]).cells->i,
                            twi_output_of(run, aggregate->shift[1]).cells->i};
        return list_shift(stencil, &lattice, shift, tw_world_allocator(world));
    }
    int64_t radius = twi_whole_steps(twi_output_of(run, aggregate->radius).cells->f);
    return radius < 0 ? TW_OK : list_offsets(stencil, &lattice, radius, tw_world_allocator(world));
}

/* ---- What they add ---- */

static size_t mask_bytes(const twi_stencil *stencil) {
    return (size_t)stencil->cell_count + 2 * stencil->spare_masks;
}

static size_t value_bytes(const twi_stencil *stencil) {
    return (size_t)stencil->cell_count * sizeof(twi_expr_cell);
}

static tw_status allocate_masks(twi_stencil *stencil, const tw_allocator *allocator) {
    uint8_t *bytes = twi_alloc(allocator, mask_bytes(stencil));
    if (!bytes) {
        return twi_no_memory();
    }
    stencil->masks = bytes + stencil->spare_masks;
    return TW_OK;
}

static tw_status allocate_values(twi_stencil *stencil, const tw_allocator *allocator) {
    stencil->own_block = twi_alloc(allocator, value_bytes(stencil));
    stencil->blocks = &stencil->own_block;
    stencil->shift = TWI_ROW_BITS;
    return stencil->own_block ? TW_OK : twi_no_memory();
}

TW_INLINE void test_layer(uint8_t *restrict masks, const twi_column *layer, size_t rows,
                          twi_byte_range range) {
    for (size_t row = 0, count; row < rows; row += count) {
        count = twi_column_run(layer, row, rows - row);
        const uint8_t *restrict bytes = twi_column_at(layer, row);
        for (size_t i = 0; i < count; i++) {
            masks[row + i] = twi_is_in_range(bytes[i], range);
        }
    }
}

static void test_layer_plain(uint8_t *masks, const twi_column *layer, size_t rows,
                             twi_byte_range range) {
    test_layer(masks, layer, rows, range);
}

TW_I_AVX2 static void test_layer_avx2(uint8_t *masks, const twi_column *layer, size_t rows,
                                      twi_byte_range range) {
    test_layer(masks, layer, rows, range);
}

typedef struct filling {
    const twi_aggregate *aggregate;
    twi_stencil *stencil;
} filling;

static tw_status keep_outputs(twi_run *run, void *user) {
    const filling *into = user;
    size_t first = run->chunk->first_row + run->first, count = run->count;
    if (into->stencil->masks) {
        uint8_t *masks = into->stencil->masks + first;
        twi_operand passes = twi_output_of(run, into->aggregate->passes);
        if (!passes.mask) {
            memset(masks, (uint8_t)passes.cells->u, count);
        } else if (run->program->is_narrow) {
            memcpy(masks, passes.cells, count);
        } else {
            for (size_t i = 0; i < count; i++) {
                masks[i] = (uint8_t)passes.cells[i].u;
            }
        }
    }
    if (into->stencil->own_block) {
        twi_expr_cell *to = (twi_expr_cell *)into->stencil->own_block + first;
        twi_operand values = twi_output_of(run, into->aggregate->value);
        if (values.mask) {
            memcpy(to, values.cells, count * sizeof *to);
        } else {
            twi_fill(to, values.cells, sizeof *to, count);
        }
    }
    return TW_OK;
}

static tw_status survey_cells(twi_stencil *stencil, const twi_aggregate *aggregate,
                              const twi_expr_context *context, const twi_layers *layers) {
    const tw_allocator *allocator = tw_world_allocator(context->world);
    const twi_column *layer =
        aggregate->layer ? twi_layer_column(context->world, layers, aggregate->layer) : NULL;
    twi_expr_cell neutral = twi_neutral_value(aggregate->fold);
    twi_fill(stencil->neutral, &neutral, sizeof neutral, TWI_MOST_TILE_ROWS);
    if (aggregate->counts_cells) {
        TW_TRY(allocate_masks(stencil, allocator));
    }
    if (!layer) {
        if (aggregate->fold != TWI_FOLD_COUNT) {
            TW_TRY(allocate_values(stencil, allocator));
        }
        return twi_run_query(aggregate->members, context, &aggregate->members->query, keep_outputs,
                             &(filling){aggregate, stencil});
    }
    size_t rows = (size_t)stencil->cell_count;
    if (aggregate->fold == TWI_FOLD_COUNT) {
        TWI_KERNEL_OF(test_layer, context->avx2)(stencil->masks, layer, rows, aggregate->tested);
        return TW_OK;
    }
    stencil->blocks = layer->blocks;
    stencil->shift = layer->format.shift;
    if (stencil->masks) {
        memset(stencil->masks, UINT8_MAX, rows);
    }
    return TW_OK;
}

static void add_rows_beyond(twi_stencil *stencil) {
    size_t spare = stencil->spare_masks;
    uint8_t *first = stencil->masks, *end = first + stencil->cell_count;
    if (stencil->wraps[1]) {
        memcpy(first - spare, end - spare, spare);
        memcpy(end, first, spare);
    } else {
        memset(first - spare, 0, spare);
        memset(end, 0, spare);
    }
}

tw_status twi_prepare_stencil(const twi_aggregate *aggregate, const twi_expr_context *context,
                              twi_tally *tally) {
    const tw_allocator *allocator = tw_world_allocator(context->world);
    twi_layers layers;
    TW_TRY(twi_find_cells(context->world, &layers));
    twi_stencil *stencil = tally->stencil = twi_alloc_zeroed(allocator, sizeof *stencil);
    if (!stencil) {
        return twi_no_memory();
    }
    twi_run run;
    twi_open_run(&run, aggregate->members, context);
    if (run.status == TW_OK) {
        run.status = find_neighbours(stencil, aggregate, &run, &layers);
    }
    TW_TRY(twi_close_run(&run));
    TW_TRY(survey_cells(stencil, aggregate, context, &layers));
    if (stencil->masks) {
        add_rows_beyond(stencil);
    }
    return TW_OK;
}

void twi_free_stencil(const tw_allocator *allocator, twi_stencil *stencil) {
    if (!stencil) {
        return;
    }
    if (stencil->masks) {
        twi_free(allocator, stencil->masks - stencil->spare_masks, mask_bytes(stencil));
    }
    twi_free(allocator, stencil->own_block, value_bytes(stencil));
    TWI_ARRAY_FREE(allocator, &stencil->offsets);
    twi_free(allocator, stencil, sizeof *stencil);
}
