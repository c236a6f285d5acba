/* Moves values between a chunk's columns and registers. */
#include "ecs/storage/sparse.h"
#include "expr/operations.h"
#include "expr/run.h"
#include "tickwood/text.h"

/* ---- Single items ---- */

twi_expr_cell twi_read_cell(tw_kind kind, const void *item) {
    twi_expr_cell cell = {0};
    switch (kind) {
#define READ(KIND, Type, member)                                                                   \
    case TW_##KIND:                                                                                \
        cell.member = *(const Type *)item; /* NOLINT(bugprone-signed-char-misuse) */               \
        break;
        TWI_NUMBER_KINDS(READ)
    case TW_BOOL:
        cell.i = -(int64_t)(*(const uint8_t *)item != 0);
        break;
    case TW_TEXT:
        cell.p = tw_text_string(item);
        break;
    default:
        break;
    }
    return cell;
}

tw_status twi_write_cell(const tw_world *world, tw_kind kind, void *item, twi_expr_cell cell) {
    switch (kind) {
#define WRITE(KIND, Type, member)                                                                  \
    case TW_##KIND:                                                                                \
        *(Type *)item = (Type)cell.member;                                                         \
        break;
        TWI_NUMBER_KINDS(WRITE)
    case TW_BOOL:
        *(bool *)item = cell.u != 0;
        break;
    case TW_TEXT:
        if (cell.p != tw_text_string(item) &&
            strcmp(twi_text_of(cell), tw_text_string(item)) != 0) {
            return tw_make_text(world, twi_text_of(cell), item);
        }
        break;
    default:
        break;
    }
    return TW_OK;
}

/* ---- Columns of numbers ---- */

static inline void *tile_start(const twi_run *run, const twi_expr_column *column) {
    return (char *)run->chunk->columns[column->term] + run->first * column->stride + column->offset;
}

/* Vector code needs to know the distance between items, so the common ones get loops of their own.
 */
#define BY_PITCH(pitch, loop, ...)                                                                 \
    switch (pitch) {                                                                               \
    case 1:                                                                                        \
        loop(1, __VA_ARGS__);                                                                      \
        break;                                                                                     \
    case 2:                                                                                        \
        loop(2, __VA_ARGS__);                                                                      \
        break;                                                                                     \
    default:                                                                                       \
        loop(pitch, __VA_ARGS__);                                                                  \
    }

#define LOAD(KIND, Type, member)                                                                   \
    TW_INLINE void load_##KIND##_loop(size_t pitch, twi_expr_cell *restrict out,                   \
                                      const Type *restrict items, size_t count) {                  \
        TWI_UNROLLED for (size_t i = 0; i < count; i++) {                                          \
            out[i].member = items[i * pitch]; /* NOLINT(bugprone-signed-char-misuse) */            \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void load_##KIND(const twi_expr_step *step, twi_run *run) {                          \
        const twi_expr_column *column = &step->detail.column;                                      \
        BY_PITCH(column->stride / sizeof(Type), load_##KIND##_loop, run->frame + step->out.offset, \
                 tile_start(run, column), run->count)                                              \
    }                                                                                              \
    TWI_BOTH_KERNELS(load_##KIND)
TWI_NUMBER_KINDS(LOAD)

#define STORE(KIND, Type, member)                                                                  \
    TW_INLINE void store_##KIND##_loop(size_t pitch, Type *restrict items,                         \
                                       const twi_expr_cell *restrict in, size_t count) {           \
        TWI_UNROLLED for (size_t i = 0; i < count; i++) {                                          \
            items[i * pitch] = (Type)in[i].member;                                                 \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void store_##KIND(const twi_expr_step *step, twi_run *run) {                         \
        Type *items = tile_start(run, &step->detail.column);                                       \
        size_t pitch = step->detail.column.stride / sizeof(Type);                                  \
        twi_operand in = twi_operand_of(run, step->in[0]);                                         \
        size_t block = in.mask ? run->count : TWI_LANES;                                           \
        for (size_t i = 0; i < run->count; i += block) {                                           \
            BY_PITCH(pitch, store_##KIND##_loop, items + i * pitch, in.cells,                      \
                     twi_min(block, run->count - i))                                               \
        }                                                                                          \
    }                                                                                              \
    TWI_BOTH_KERNELS(store_##KIND)
TWI_NUMBER_KINDS(STORE)

#define ADVANCE(KIND, Type)                                                                        \
    TW_INLINE void advance_##KIND##_loop(size_t pitch, Type *restrict items, size_t rate_pitch,    \
                                         const Type *restrict rates, double factor,                \
                                         size_t count) {                                           \
        TWI_UNROLLED for (size_t i = 0; i < count; i++) {                                          \
            items[i * pitch] = (Type)(items[i * pitch] + rates[i * rate_pitch] * factor);          \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void shift_##KIND##_loop(size_t pitch, Type *items, double amount, size_t count) {   \
        TWI_UNROLLED for (size_t i = 0; i < count; i++) {                                          \
            items[i * pitch] = (Type)(items[i * pitch] + amount);                                  \
        }                                                                                          \
    }                                                                                              \
    TW_INLINE void advance_##KIND(const twi_expr_step *step, twi_run *run) {                       \
        const twi_expr_column *source = &step->detail.source;                                      \
        Type *items = tile_start(run, &step->detail.column);                                       \
        size_t pitch = step->detail.column.stride / sizeof(Type);                                  \
        size_t rate_pitch = source->stride / sizeof(Type);                                         \
        double factor = run->frame[step->in[0].offset].f;                                          \
        if (rate_pitch == 0) {                                                                     \
            BY_PITCH(pitch, shift_##KIND##_loop, items, factor, run->count)                        \
        } else if (pitch == 1 && rate_pitch == 1) {                                                \
            advance_##KIND##_loop(1, items, 1, tile_start(run, source), factor, run->count);       \
        } else {                                                                                   \
            advance_##KIND##_loop(pitch, items, rate_pitch, tile_start(run, source), factor,       \
                                  run->count);                                                     \
        }                                                                                          \
    }                                                                                              \
    TWI_BOTH_KERNELS(advance_##KIND)
ADVANCE(F32, float)
ADVANCE(F64, double)

/* A count that would overflow is first brought to where it ends up at the limit. */
TW_INLINE void bump_loop(size_t pitch, int32_t *restrict counts, const twi_expr_cell *restrict mask,
                         int32_t amount, size_t count) {
    int32_t low = amount < 0 ? INT32_MIN - amount : INT32_MIN;
    int32_t high = amount > 0 ? INT32_MAX - amount : INT32_MAX;
    for (size_t i = 0; i < count; i++) {
        int32_t old = counts[i * pitch];
        int32_t above = old > low ? old : low;
        int32_t bumped = (above < high ? above : high) + amount;
        counts[i * pitch] = old ^ ((old ^ bumped) & (int32_t)mask[i].i);
    }
}

TW_INLINE void bump(const twi_expr_step *step, twi_run *run) {
    int32_t *counts = tile_start(run, &step->detail.column);
    size_t pitch = step->detail.column.stride / sizeof *counts;
    twi_operand mask = twi_operand_of(run, step->in[0]);
    size_t block = mask.mask ? run->count : TWI_LANES;
    for (size_t i = 0; i < run->count; i += block) {
        BY_PITCH(pitch, bump_loop, counts + i * pitch, mask.cells, (int32_t)step->detail.constant.i,
                 twi_min(block, run->count - i))
    }
}
TWI_BOTH_KERNELS(bump)

/* ---- The rest ---- */

static void fail_run(twi_run *run, tw_status status) {
    if (status != TW_OK) {
        run->status = status;
        run->is_skipped = true;
    }
}

static void load_items(const twi_expr_step *step, twi_run *run) {
    const twi_expr_column *column = &step->detail.column;
    const char *items = tile_start(run, column);
    for (size_t i = 0; i < run->count; i++) {
        run->frame[step->out.offset + i] = twi_read_cell(column->kind, items + i * column->stride);
    }
}

static void store_items(const twi_expr_step *step, twi_run *run) {
    const twi_expr_column *column = &step->detail.column;
    char *items = tile_start(run, column);
    twi_operand in = twi_operand_of(run, step->in[0]);
    for (size_t i = 0; i < run->count && !run->is_skipped; i++) {
        char *item = items + i * column->stride;
        if (column->kind == TW_TEXT && i > 0 && twi_cell_at(in, i).p == twi_cell_at(in, i - 1).p) {
            memcpy(item, item - column->stride, sizeof(tw_text)); /* rows can share one copy */
        } else {
            fail_run(run,
                     twi_write_cell(run->context->world, column->kind, item, twi_cell_at(in, i)));
        }
    }
}

static void put(const twi_expr_step *step, twi_run *run) {
    twi_operand addresses = twi_operand_of(run, step->in[0]);
    twi_operand values = twi_operand_of(run, step->in[1]);
    twi_operand guard = twi_operand_of(run, step->in[2]);
    for (size_t i = 0; i < run->count; i++) {
        void *item = (void *)twi_cell_at(addresses, i).p;
        if (item && twi_cell_at(guard, i).u) {
            fail_run(run, twi_write_cell(run->context->world, step->detail.column.kind, item,
                                         twi_cell_at(values, i)));
        }
    }
}

static void addresses(const twi_expr_step *step, twi_run *run) {
    const char *values = tile_start(run, &step->detail.column);
    for (size_t i = 0; i < run->count; i++) {
        run->frame[step->out.offset + i] =
            (twi_expr_cell){.p = values + i * step->detail.column.stride};
    }
}

static void entities(const twi_expr_step *step, twi_run *run) {
    memcpy(run->frame + step->out.offset, run->chunk->entities + run->first,
           run->count * sizeof(tw_entity));
}

static void row_numbers(const twi_expr_step *step, twi_run *run) {
    size_t first = run->chunk->first_row + run->first - run->context->first_index;
    for (size_t i = 0; i < run->count; i++) {
        run->frame[step->out.offset + i].u = first + i;
    }
}

static void has_sparse(const twi_expr_step *step, twi_run *run) {
    const twi_state *state = &run->context->world->state;
    const twi_sparse_set *set = twi_find_sparse(state, step->detail.type->key);
    const tw_entity *handles = run->chunk->entities + run->first;
    for (size_t i = 0; i < run->count; i++) {
        bool found = set && twi_place_of_slot(set, twi_slot_of(state, handles[i])) != 0;
        run->frame[step->out.offset + i].i = -(int64_t)found;
    }
}

/* Unless its handles are an archetype's own, a chunk may follow a sparse set through several. */
static void has(const twi_expr_step *step, twi_run *run) {
    const tw_world *world = run->context->world;
    const tw_entity *handles = run->chunk->entities + run->first;
    twi_expr_cell *out = run->frame + step->out.offset;
    tw_key key = step->detail.type->key;
    size_t row;
    const tw_archetype *archetype = tw_archetype_of(world, handles[0], &row);
    if (twi_column_at(archetype->columns[TWI_HANDLES], row) == (const uint8_t *)handles) {
        memset(out, twi_find_member(archetype->shape, key) ? 0xff : 0, run->count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < run->count; i++) {
        uint32_t number = twi_record_archetype(twi_find(&world->state, handles[i]));
        const twi_shape *shape = twi_archetype_at(&world->state, number)->shape;
        out[i].i = -(int64_t)(twi_find_member(shape, key) != NULL);
    }
}

static void skip_if_none(const twi_expr_step *step, twi_run *run) {
    run->is_skipped = !twi_any_true(twi_operand_of(run, step->in[0]), run->count);
}

twi_kernel *twi_column_kernel(twi_op op, const twi_detail *detail, bool avx2) {
#define LOADS(KIND, Type, member) [TW_##KIND] = {load_##KIND##_plain, load_##KIND##_avx2},
#define STORES(KIND, Type, member) [TW_##KIND] = {store_##KIND##_plain, store_##KIND##_avx2},
    static twi_kernel *const loads[TW_TEXT + 1][2] = {TWI_NUMBER_KINDS(LOADS)};
    static twi_kernel *const stores[TW_TEXT + 1][2] = {TWI_NUMBER_KINDS(STORES)};
    static twi_kernel *const advances[2][2] = {{advance_F32_plain, advance_F32_avx2},
                                               {advance_F64_plain, advance_F64_avx2}};
    tw_kind kind = detail->column.kind;
    switch (op) {
    case TWI_OP_LOAD:
        return loads[kind][avx2] && twi_has_whole_pitch(&detail->column) ? loads[kind][avx2]
                                                                         : load_items;
    case TWI_OP_STORE:
        return stores[kind][avx2] && twi_has_whole_pitch(&detail->column) ? stores[kind][avx2]
                                                                          : store_items;
    case TWI_OP_ADVANCE:
        return advances[kind == TW_F64][avx2];
    case TWI_OP_BUMP:
        return avx2 ? bump_avx2 : bump_plain;
    case TWI_OP_PUT:
        return put;
    case TWI_OP_ADDRESS:
        return addresses;
    case TWI_OP_ENTITY:
        return entities;
    case TWI_OP_ROW:
        return row_numbers;
    case TWI_OP_HAS:
        return detail->type->storage == TW_SPARSE ? has_sparse : has;
    case TWI_OP_SKIP_IF_NONE:
        return skip_if_none;
    default:
        return NULL;
    }
}
