#include "expr/stencil.h"

#include "expr/cell_folds.h"
#include "expr/layers.h"
#include "expr/narrow.h"

enum {
    GROUP = 4, /* neighbours that one loop folds */
    VECTOR_BYTES = 32,
    MOST_COUNTED = 252,   /* in a byte, at a time */
    ONE_BLOCK_SHIFT = 30, /* past any number of cells */
};

/* An item for each cell, in blocks. */
typedef struct plane {
    uint8_t *const *blocks; /* a layer's, or else `own` alone */
    size_t shift;
    uint8_t *own;
    size_t own_bytes;
    const void *neutral; /* stands for a tile of cells that are off the grid */
} plane;

typedef struct offset {
    int64_t dx;
    int64_t along; /* dy * width + dx */
} offset;

typedef struct twi_stencil {
    int64_t width, cell_count;
    bool wraps[2];
    int64_t margins[2]; /* so many cells at each end of a row have neighbours past that end */
    TWI_ARRAY(offset) offsets;
    plane values;
    plane tested; /* a byte for each cell, which counts if that is in the range */
    twi_byte_range passing;
    twi_expr_cell neutral_values[TWI_MOST_TILE_ROWS];
    uint8_t failing_bytes[TWI_MOST_TILE_ROWS * TWI_ROWS_IN_CELL];
} twi_stencil;

/* ---- The survey ---- */

static tw_status read_radius(const twi_aggregate *aggregate, const twi_expr_context *context,
                             int64_t *radius) {
    twi_run run;
    twi_open_run(&run, aggregate->members, context);
    int64_t size[2] = {0};
    if (run.status == TW_OK) {
        *radius = twi_whole_steps(twi_output_of(&run, aggregate->radius).cells->f);
        size[0] = twi_whole_steps(twi_output_of(&run, aggregate->width).cells->f);
        size[1] = twi_whole_steps(twi_output_of(&run, aggregate->height).cells->f);
    }
    TW_TRY(twi_close_run(&run));
    return twi_check_layer_size(context->world, size);
}

/* Row by row. The offsets are those of any cell, so they reach as far each way as a corner's. */
static tw_status list_offsets(twi_stencil *stencil, const twi_lattice *lattice, int64_t radius,
                              const tw_allocator *allocator) {
    twi_vicinity box = twi_vicinity_of(lattice, twi_site_of(0, 0), radius);
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] = lattice->wraps[axis] ? box.low[axis] : -box.high[axis];
    }
    stencil->margins[0] = -box.low[0];
    stencil->margins[1] = box.high[0];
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
                    (offset){dx, dy * stencil->width + dx};
            }
        }
    }
    return TW_OK;
}

static tw_status allocate_plane(plane *to, size_t bytes, const tw_allocator *allocator) {
    to->own = twi_alloc(allocator, bytes);
    to->own_bytes = bytes;
    to->blocks = &to->own;
    to->shift = ONE_BLOCK_SHIFT;
    return to->own ? TW_OK : twi_no_memory();
}

typedef struct filling {
    const twi_aggregate *aggregate;
    twi_stencil *stencil;
} filling;

static tw_status copy_to_planes(twi_run *run, void *user) {
    const filling *into = user;
    size_t first = run->chunk->first_row + run->first, count = run->count;
    if (into->stencil->tested.own) {
        uint8_t *masks = into->stencil->tested.own + first;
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
    if (into->stencil->values.own) {
        twi_expr_cell *to = (twi_expr_cell *)into->stencil->values.own + first;
        twi_operand values = twi_output_of(run, into->aggregate->value);
        if (values.mask) {
            memcpy(to, values.cells, count * sizeof *to);
        } else {
            twi_fill(to, values.cells, sizeof *to, count);
        }
    }
    return TW_OK;
}

static tw_status make_planes(twi_stencil *stencil, const twi_aggregate *aggregate,
                             const twi_expr_context *context, const twi_layers *layers) {
    const tw_allocator *allocator = tw_world_allocator(context->world);
    size_t count = (size_t)stencil->cell_count;
    const twi_column *column =
        aggregate->layer ? twi_layer_column(context->world, layers, aggregate->layer) : NULL;
    bool is_count = aggregate->fold == TWI_FOLD_COUNT;
    if (column) {
        plane *direct = is_count ? &stencil->tested : &stencil->values;
        direct->blocks = column->blocks;
        direct->shift = column->format.shift;
    }
    if (aggregate->counts_cells && !stencil->tested.blocks) {
        TW_TRY(allocate_plane(&stencil->tested, count, allocator));
    }
    if (!is_count && !stencil->values.blocks) {
        TW_TRY(allocate_plane(&stencil->values, count * sizeof(twi_expr_cell), allocator));
    }
    stencil->passing = stencil->tested.own ? (twi_byte_range){UINT8_MAX, 0} : aggregate->tested;
    stencil->tested.neutral = memset(stencil->failing_bytes, (uint8_t)(stencil->passing.low - 1),
                                     sizeof stencil->failing_bytes);
    stencil->values.neutral = stencil->neutral_values;
    twi_expr_cell neutral = twi_neutral_value(aggregate->fold);
    for (size_t i = 0; neutral.u && i < TWI_MOST_TILE_ROWS; i++) {
        stencil->neutral_values[i] = neutral;
    }
    if (!stencil->tested.own && !stencil->values.own) {
        return TW_OK;
    }
    return twi_run_query(aggregate->members, context, &aggregate->members->query, copy_to_planes,
                         &(filling){aggregate, stencil});
}

tw_status twi_prepare_stencil(const twi_aggregate *aggregate, const twi_expr_context *context,
                              twi_tally *tally) {
    const tw_allocator *allocator = tw_world_allocator(context->world);
    twi_layers layers;
    int64_t radius = -1;
    TW_TRY(twi_find_cells(context->world, &layers));
    TW_TRY(read_radius(aggregate, context, &radius));
    twi_stencil *stencil = tally->stencil = twi_alloc_zeroed(allocator, sizeof *stencil);
    if (!stencil) {
        return twi_no_memory();
    }
    twi_lattice lattice = aggregate->lattice;
    memcpy(lattice.size, layers.size, sizeof lattice.size);
    memcpy(stencil->wraps, lattice.wraps, sizeof lattice.wraps);
    stencil->width = layers.size[0];
    stencil->cell_count = layers.size[0] * layers.size[1];
    if (radius >= 0) {
        TW_TRY(list_offsets(stencil, &lattice, radius, allocator));
    }
    return make_planes(stencil, aggregate, context, &layers);
}

void twi_free_stencil(const tw_allocator *allocator, twi_stencil *stencil) {
    if (stencil) {
        TWI_ARRAY_FREE(allocator, &stencil->offsets);
        twi_free(allocator, stencil->tested.own, stencil->tested.own_bytes);
        twi_free(allocator, stencil->values.own, stencil->values.own_bytes);
        twi_free(allocator, stencil, sizeof *stencil);
    }
}

/* ---- Folding ---- */

/* Some of the neighbours of a run of cells. */
typedef struct task {
    const twi_stencil *stencil;
    plane plane;
    const offset *offsets;
    size_t offset_count;
    int64_t first;
    size_t count;
} task;

/* The items from an index that may be off the top or the bottom. Lowers `count` to the number that
 * lie together. */
TW_INLINE const void *items_at(const task *t, size_t item_size, int64_t index, size_t *count) {
    int64_t end = t->stencil->cell_count;
    if (TWI_UNLIKELY((uint64_t)index >= (uint64_t)end)) {
        if (!t->stencil->wraps[1]) {
            *count = index < 0 ? twi_min(*count, (size_t)-index) : *count;
            return t->plane.neutral;
        }
        index = twi_wrap_step(index, end);
    }
    size_t block_items = (size_t)1 << t->plane.shift, within = (size_t)index & (block_items - 1);
    *count = twi_min(*count, twi_min(block_items - within, (size_t)(end - index)));
    return t->plane.blocks[index >> t->plane.shift] + within * item_size;
}

/* The same for one neighbour of the task's cells from `done` on. A group may lack its last few. */
TW_INLINE const void *run_of(const task *t, size_t item_size, size_t neighbour, size_t done,
                             size_t *count) {
    if (neighbour >= t->offset_count) {
        return t->plane.neutral;
    }
    return items_at(t, item_size, t->first + (int64_t)done + t->offsets[neighbour].along, count);
}

/* The neighbour of the cell at `index`, which is in column `x`. */
TW_INLINE const void *neighbour_of(const task *t, size_t item_size, int64_t index, int64_t x,
                                   offset to) {
    int64_t width = t->stencil->width;
    if ((uint64_t)(x + to.dx) >= (uint64_t)width) {
        if (!t->stencil->wraps[0]) {
            return t->plane.neutral;
        }
        index += to.dx < 0 ? width : -width;
    }
    return items_at(t, item_size, index + to.along, &(size_t){1});
}

typedef struct edge_walk {
    int64_t index, x;
} edge_walk;

TW_INLINE edge_walk start_edges(const task *t) {
    return (edge_walk){t->first, (uint32_t)t->first % (uint32_t)t->stencil->width};
}

/* Goes on to the first cell that is in a margin. False if the task has no more. */
TW_INLINE bool next_edge(const task *t, edge_walk *at) {
    const twi_stencil *stencil = t->stencil;
    int64_t right = stencil->width - stencil->margins[1];
    at->x = at->x == stencil->width ? 0 : at->x;
    if (at->x >= stencil->margins[0] && at->x < right) {
        at->index += right - at->x;
        at->x = right == stencil->width ? 0 : right;
    }
    return at->index < t->first + (int64_t)t->count;
}

/* NAME_cells first folds as if each row went on into the next, and then does the cells again for
 * which that is wrong. Both take the neighbours in the same order. */
#define FOLD_CELLS(NAME, Type, START, formula)                                                     \
    TW_INLINE Type NAME##_with(Type a, Type b, twi_byte_range passing TW_I_UNUSED) {               \
        return (Type)(formula);                                                                    \
    }                                                                                              \
    TW_INLINE void NAME##_span(Type *restrict out, bool is_first, Type start,                      \
                               twi_byte_range passing, const Type *const from[GROUP],              \
                               size_t first, size_t end) {                                         \
        const Type *a = from[0], *b = from[1], *c = from[2], *d = from[3];                         \
        for (size_t i = first; i < end; i++) {                                                     \
            Type total = NAME##_with(is_first ? start : out[i], a[i], passing);                    \
            total = NAME##_with(NAME##_with(total, b[i], passing), c[i], passing);                 \
            out[i] = NAME##_with(total, d[i], passing);                                            \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void NAME##_group(const task *t, Type *out, bool is_first,                           \
                                const Type *const from[GROUP], size_t count) {                     \
        const size_t lanes = VECTOR_BYTES / sizeof(Type);                                          \
        twi_byte_range passing = t->stencil->passing;                                              \
        if (!is_first) {                                                                           \
            NAME##_span(out, false, START, passing, from, 0, count);                               \
        } else if (count < lanes) {                                                                \
            NAME##_span(out, true, START, passing, from, 0, count);                                \
        } else { /* the last vector overlaps the one before */                                     \
            NAME##_span(out, true, START, passing, from, 0, (count - 1) / lanes * lanes);          \
            NAME##_span(out, true, START, passing, from, count - lanes, count);                    \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void NAME##_cells(const task *t, Type *out) {                                        \
        for (size_t k = 0; k == 0 || k < t->offset_count; k += GROUP) {                            \
            for (size_t done = 0, count; (count = t->count - done) > 0; done += count) {           \
                const Type *from[GROUP];                                                           \
                for (size_t i = 0; i < GROUP; i++) {                                               \
                    from[i] = run_of(t, sizeof(Type), k + i, done, &count);                        \
                }                                                                                  \
                NAME##_group(t, out + done, k == 0, from, count);                                  \
            }                                                                                      \
        }                                                                                          \
        for (edge_walk at = start_edges(t); next_edge(t, &at); at.index++, at.x++) {               \
            Type total = START;                                                                    \
            for (size_t k = 0; k < t->offset_count; k++) {                                         \
                const Type *item = neighbour_of(t, sizeof(Type), at.index, at.x, t->offsets[k]);   \
                total = NAME##_with(total, *item, t->stencil->passing);                            \
            }                                                                                      \
            out[at.index - t->first] = total;                                                      \
        }                                                                                          \
    }

#define FOLD_VALUES(NAME, Type, formula)                                                           \
    FOLD_CELLS(NAME, Type, *(const Type *)t->plane.neutral, formula)
TWI_CELL_FOLDS(FOLD_VALUES)
FOLD_CELLS(ANY, uint8_t, 0, a | twi_is_in_range(b, passing))
FOLD_CELLS(COUNT, uint8_t, 0, a - twi_is_in_range(b, passing))

/* ---- Kernels ---- */

TW_INLINE task task_of(const twi_expr_step *step, twi_run *run, bool is_count) {
    const twi_stencil *stencil = run->context->tallies[step->detail.aggregate->index].stencil;
    twi_count_work(run, stencil->offsets.count / GROUP);
    return (task){.stencil = stencil,
                  .plane = is_count ? stencil->tested : stencil->values,
                  .offsets = stencil->offsets.items,
                  .offset_count = stencil->offsets.count,
                  .first = (int64_t)(run->chunk->first_row + run->first),
                  .count = run->count};
}

TW_INLINE void fold_values(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run, false);
    void *out = run->frame + step->out.offset;
    switch (step->detail.aggregate->fold) {
#define CASE(NAME, Type, formula)                                                                  \
    case TWI_FOLD_##NAME:                                                                          \
        NAME##_cells(&t, out);                                                                     \
        break;
        TWI_CELL_FOLDS(CASE)
#undef CASE
    default:
        break;
    }
}

TW_INLINE void any_in_bytes(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run, true);
    ANY_cells(&t, (uint8_t *)(run->frame + step->out.offset));
}

TW_INLINE void count_in_bytes(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run, true);
    COUNT_cells(&t, (uint8_t *)(run->frame + step->out.offset));
}

TW_INLINE void any_in_cells(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run, true);
    twi_expr_cell *out = run->frame + step->out.offset;
    uint8_t masks[TWI_MOST_TILE_ROWS];
    ANY_cells(&t, masks);
    for (size_t i = 0; i < t.count; i++) {
        out[i].i = -(int64_t)(masks[i] & 1);
    }
}

TW_INLINE void count_in_cells(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run, true);
    twi_expr_cell *out = run->frame + step->out.offset;
    uint8_t counts[TWI_MOST_TILE_ROWS];
    memset(out, 0, t.count * sizeof *out);
    for (size_t k = 0; k < t.stencil->offsets.count; k += MOST_COUNTED) {
        t.offsets = t.stencil->offsets.items + k;
        t.offset_count = twi_min(MOST_COUNTED, t.stencil->offsets.count - k);
        COUNT_cells(&t, counts);
        for (size_t i = 0; i < t.count; i++) {
            out[i].u += counts[i];
        }
    }
}

TWI_BOTH_KERNELS(fold_values)
TWI_BOTH_KERNELS(any_in_bytes)
TWI_BOTH_KERNELS(count_in_bytes)
TWI_BOTH_KERNELS(any_in_cells)
TWI_BOTH_KERNELS(count_in_cells)

twi_kernel *twi_stencil_kernel(twi_op op, bool is_narrow, bool avx2) {
    switch (op) {
    case TWI_OP_STENCIL:
        return TWI_KERNEL_OF(fold_values, avx2);
    case TWI_OP_STENCIL_ANY:
        return is_narrow ? TWI_KERNEL_OF(any_in_bytes, avx2) : TWI_KERNEL_OF(any_in_cells, avx2);
    case TWI_OP_STENCIL_COUNT:
        return is_narrow ? TWI_KERNEL_OF(count_in_bytes, avx2)
                         : TWI_KERNEL_OF(count_in_cells, avx2);
    default:
        return NULL;
    }
}
