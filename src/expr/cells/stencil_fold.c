#include "expr/cells/stencil_fold.h"

#include "ecs/storage/object.h"
#include "expr/cells/cell_folds.h"
#include "expr/cells/stencil.h"

enum {
    GROUP = 4, /* neighbours that one loop folds */
    VECTOR_BYTES = 32,
    MOST_COUNTED = 252 /* in a byte, at a time */
};

/* Some of the neighbours of a run of cells. */
typedef struct task {
    const twi_stencil *stencil;
    const twi_stencil_offset *offsets;
    size_t offset_count;
    int64_t first;
    size_t count;
} task;

/* ---- Finding neighbours ---- */

/* These two give the items from an index that may be off the top or the bottom. They lower `count`
 * to the number that lie together. */
TW_INLINE const void *values_at(const twi_stencil *stencil, int64_t index, size_t *count) {
    int64_t end = stencil->cell_count;
    if (TWI_UNLIKELY((uint64_t)index >= (uint64_t)end)) {
        if (!stencil->wraps[1]) {
            *count = index < 0 ? twi_min(*count, (size_t)-index) : *count;
            return stencil->neutral;
        }
        index = twi_wrap_step(index, end);
    }
    size_t block_items = (size_t)1 << stencil->shift, within = (size_t)index & (block_items - 1);
    *count = twi_min(*count, twi_min(block_items - within, (size_t)(end - index)));
    return stencil->blocks[index >> stencil->shift] + within * sizeof(twi_expr_cell);
}

TW_INLINE const void *masks_at(const twi_stencil *stencil, int64_t index,
                               size_t *count TW_I_UNUSED) {
    return stencil->masks + index;
}

/* How far along the neighbour of a cell in column `x` is. False if it is off the grid's side. */
TW_INLINE bool find_way(const twi_stencil *stencil, int64_t x, twi_stencil_offset to,
                        int64_t *along) {
    *along = to.along;
    if ((uint64_t)(x + to.dx) < (uint64_t)stencil->width) {
        return true;
    }
    *along += to.dx < 0 ? stencil->width : -stencil->width;
    return stencil->wraps[0];
}

/* The columns at the edges, in turn: after the left margin comes the right one. */
TW_INLINE int64_t edge_column_from(const twi_stencil *stencil, int64_t x) {
    int64_t right = stencil->width - stencil->margins[1];
    return x >= stencil->margins[0] && x < right ? right : x;
}

/* ---- Folding ---- */

#define FOLD_CELLS(NAME, Type, formula, items_at, none)                                            \
    TW_INLINE Type NAME##_with(Type a, Type b) {                                                   \
        return (Type)(formula);                                                                    \
    }                                                                                              \
    TW_INLINE void NAME##_span(Type *restrict out, bool is_first, Type start,                      \
                               const Type *const from[GROUP], size_t first, size_t end) {          \
        const Type *a = from[0], *b = from[1], *c = from[2], *d = from[3];                         \
        for (size_t i = first; i < end; i++) {                                                     \
            Type half = NAME##_with(NAME##_with(is_first ? start : out[i], a[i]), b[i]);           \
            out[i] = NAME##_with(NAME##_with(half, c[i]), d[i]);                                   \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void NAME##_group(Type *out, bool is_first, Type start,                              \
                                const Type *const from[GROUP], size_t count) {                     \
        const size_t lanes = VECTOR_BYTES / sizeof(Type);                                          \
        if (!is_first) {                                                                           \
            NAME##_span(out, false, start, from, 0, count);                                        \
        } else if (count < lanes) {                                                                \
            NAME##_span(out, true, start, from, 0, count);                                         \
        } else { /* the last vector overlaps the one before */                                     \
            NAME##_span(out, true, start, from, 0, (count - 1) / lanes * lanes);                   \
            NAME##_span(out, true, start, from, count - lanes, count);                             \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void NAME##_runs(const task *t, Type *out) {                                         \
        const Type *neutral = (const Type *)t->stencil->none, *from[GROUP];                        \
        for (size_t k = 0; k == 0 || k < t->offset_count; k += GROUP) {                            \
            for (size_t done = 0, count; (count = t->count - done) > 0; done += count) {           \
                int64_t index = t->first + (int64_t)done;                                          \
                for (size_t i = 0; i < GROUP; i++) {                                               \
                    from[i] = k + i < t->offset_count                                              \
                                  ? items_at(t->stencil, index + t->offsets[k + i].along, &count)  \
                                  : neutral;                                                       \
                }                                                                                  \
                NAME##_group(out + done, k == 0, *neutral, from, count);                           \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    /* The task's cells in column `x`, of which the first is its number `top`. */                  \
    TW_INLINE void NAME##_column(const task *t, Type *restrict out, int64_t x, size_t top) {       \
        size_t width = (size_t)t->stencil->width;                                                  \
        for (size_t i = top; i < t->count; i += width) {                                           \
            Type total = *(const Type *)t->stencil->none;                                          \
            for (size_t k = 0; k < t->offset_count; k++) {                                         \
                int64_t along;                                                                     \
                if (find_way(t->stencil, x, t->offsets[k], &along)) {                              \
                    const Type *item =                                                             \
                        items_at(t->stencil, t->first + (int64_t)i + along, &(size_t){1});         \
                    total = NAME##_with(total, *item);                                             \
                }                                                                                  \
            }                                                                                      \
            out[i] = total;                                                                        \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void NAME##_cells(const task *t, Type *out) {                                        \
        NAME##_runs(t, out);                                                                       \
        int64_t width = t->stencil->width, left = (uint32_t)t->first % (uint32_t)width;            \
        for (int64_t x = 0; (x = edge_column_from(t->stencil, x)) < width; x++) {                  \
            NAME##_column(t, out, x, (size_t)(x < left ? x + width - left : x - left));            \
        }                                                                                          \
    }

#define FOLD_VALUES(NAME, Type, formula) FOLD_CELLS(NAME, Type, formula, values_at, neutral)
TWI_CELL_FOLDS(FOLD_VALUES)
FOLD_CELLS(ANY, uint8_t, a | b, masks_at, no_masks)
FOLD_CELLS(COUNT, uint8_t, a - b, masks_at, no_masks)

/* ---- Kernels ---- */

TW_INLINE task task_of(const twi_expr_step *step, twi_run *run) {
    const twi_stencil *stencil = run->context->tallies[step->detail.aggregate->index].stencil;
    twi_count_work(run, stencil->offsets.count / GROUP);
    return (task){.stencil = stencil,
                  .offsets = stencil->offsets.items,
                  .offset_count = stencil->offsets.count,
                  .first = (int64_t)(run->chunk->first_row + run->first),
                  .count = run->count};
}

/* The last neighbour's values have not been read yet. Those of the next tile load while the rest of
 * this one's program runs. */
TW_INLINE void prefetch_next_tile(const task *t) {
    size_t count = t->count;
    int64_t along = t->offset_count > 0 ? t->offsets[t->offset_count - 1].along : 0;
    const char *values = values_at(t->stencil, t->first + (int64_t)t->count + along, &count);
    for (size_t at = 0; at < count * sizeof(twi_expr_cell); at += TWI_LINE) {
        TWI_PREFETCH(values + at);
    }
}

TW_INLINE void fold_values(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run);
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
    prefetch_next_tile(&t);
}

TW_INLINE void any_in_bytes(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run);
    ANY_cells(&t, (uint8_t *)(run->frame + step->out.offset));
}

TW_INLINE void count_in_bytes(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run);
    COUNT_cells(&t, (uint8_t *)(run->frame + step->out.offset));
}

TW_INLINE void any_in_cells(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run);
    twi_expr_cell *out = run->frame + step->out.offset;
    uint8_t masks[TWI_MOST_TILE_ROWS];
    ANY_cells(&t, masks);
    for (size_t i = 0; i < t.count; i++) {
        out[i].i = -(int64_t)(masks[i] & 1);
    }
}

TW_INLINE void count_in_cells(const twi_expr_step *step, twi_run *run) {
    task t = task_of(step, run);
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
