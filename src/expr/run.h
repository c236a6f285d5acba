/* A run steps one program through tiles of rows, with a frame of registers on its stack. */
#ifndef TWI_EXPR_RUN_H
#define TWI_EXPR_RUN_H

#include "expr/program.h"
#include "tickwood/interrupt.h"
#include "tickwood/random.h"
#include "tickwood/tick.h"

/* What is the same for all programs of one evaluation. */
typedef struct twi_expr_context {
    const tw_world *world;
    const tw_chunk *processor_chunk; /* NULL outside a processor */
    struct twi_tally *tallies;
    uint64_t stream;
    int64_t tick;
    size_t first_index; /* the row at which `index` is 0, which may have wrapped below 0 */
    bool avx2;
} twi_expr_context;

/* The names of random streams. No processor's name has a space, so none has these. */
#define TWI_EXPRESSION_STREAM "an expression"
#define TWI_SPAWN_STREAM "spawn %s"

/* For running outside a chunk processor, with the random stream of that name. */
twi_expr_context twi_context_of(const tw_world *world, const char *stream);

/* The value of a scalar. */
tw_status twi_evaluate(const tw_expr *expr, twi_expr_context context, tw_expr_value *value);

/* The entities that a filter tests, among those of `query`, which may be NULL. */
tw_status twi_query_of_filter(const tw_expr *expr, const tw_query *query, tw_query *both);

enum { TWI_STACK_CELLS = 2560 };

struct twi_run {
    const twi_program *program;
    const twi_expr_context *context;
    const tw_chunk *chunk;
    size_t first, count; /* the tile's rows in the chunk */
    bool is_skipped;     /* no row of the tile passed the `where` */
    tw_status status;
    size_t work;                   /* since it asked whether to stop */
    const struct twi_pairs *pairs; /* in place of a chunk, for a program over neighbours */
    twi_expr_cell *frame;
    _Alignas(64) twi_expr_cell stack[TWI_STACK_CELLS]; /* the frame, unless that is larger */
};

/* Computes the uniform values. Close the run even after a failure: that returns the first. */
void twi_open_run(twi_run *run, const twi_program *program, const twi_expr_context *context);
tw_status twi_close_run(twi_run *run);

/* Work is counted in steps on a tile. So many take some milliseconds at most. */
enum { TWI_WORK_BETWEEN_CHECKS = 512 };

/* Counts work, and fails the run if an interrupt is wanted. */
static inline void twi_count_work(twi_run *run, size_t work) {
    run->work += work;
    if (TWI_UNLIKELY(run->work > TWI_WORK_BETWEEN_CHECKS)) {
        run->work = 0;
        if (tw_check_interrupt() != TW_OK) {
            run->status = TW_STOPPED;
            run->is_skipped = true;
        }
    }
}

/* Runs one tile. False after a failure. */
bool twi_run_tile(twi_run *run, size_t first, size_t count);

/* Runs the chunk's rows from `first` on, and calls `visit`, which may be NULL, on each tile. */
typedef tw_status twi_tile_visitor(twi_run *run, void *user);
void twi_run_chunk(twi_run *run, const tw_chunk *chunk, size_t first, twi_tile_visitor *visit,
                   void *user);

/* The same for every chunk of a query whose first terms are the program's. */
tw_status twi_run_query(const twi_program *program, const twi_expr_context *context,
                        const tw_query *query, twi_tile_visitor *visit, void *user);

/* gcc leaves short loops rolled. */
#if defined(__GNUC__) && !defined(__clang__)
#define TWI_UNROLLED _Pragma("GCC unroll 4")
#else
#define TWI_UNROLLED
#endif

/* Makes an inline function into two kernels, without AVX2 and with. */
#define TWI_BOTH_KERNELS(name)                                                                     \
    static void name##_plain(const twi_expr_step *step, twi_run *run) {                            \
        name(step, run);                                                                           \
    }                                                                                              \
    TW_I_AVX2 static void name##_avx2(const twi_expr_step *step, twi_run *run) {                   \
        name(step, run);                                                                           \
    }

#define TWI_KERNEL_OF(name, avx2) ((avx2) ? name##_avx2 : name##_plain)

/* A register, found in its frame. */
typedef struct twi_operand {
    const twi_expr_cell *cells;
    size_t mask;
} twi_operand;

static inline twi_operand twi_operand_of(const twi_run *run, twi_register where) {
    return (twi_operand){run->frame + where.offset, where.mask};
}

static inline twi_operand twi_output_of(const twi_run *run, twi_output output) {
    return twi_operand_of(run, run->program->outputs[output]);
}

static inline twi_expr_cell twi_cell_at(twi_operand cells, size_t row) {
    return cells.cells[row & cells.mask];
}

static inline const char *twi_text_of(twi_expr_cell cell) {
    return cell.p ? cell.p : "";
}

/* Whether any of the first `count` rows is true. */
bool twi_any_true(twi_operand mask, size_t count);

/* One item of a field, to and from a cell. An integer must fit. */
twi_expr_cell twi_read_cell(tw_kind kind, const void *item);
tw_status twi_write_cell(const tw_world *world, tw_kind kind, void *item, twi_expr_cell cell);

/* The value of a resource; or NULL, with a failure in `status`. */
const void *twi_need_resource(const tw_world *world, const tw_type *type, tw_status *status);

/* One row of a program's outputs, in either driver's frame. */
typedef struct twi_output_row {
    const tw_world *world;
    const twi_program *program;
    twi_expr_cell *frame;
    size_t row;
    tw_entity entity;
} twi_output_row;

static inline twi_expr_cell twi_output_in(const twi_output_row *row, twi_output output) {
    twi_register where = row->program->outputs[output];
    return row->frame[where.offset + (row->row & where.mask)];
}

/* An effect's components, which last until the next call; and its message. The first fails if the
 * target is a cell. */
tw_status twi_effect_values(const twi_output_row *row, const twi_effect *effect, tw_value *values);
tw_message twi_effect_message(const twi_output_row *row, const twi_effect *effect);

tw_status twi_record_effect(const twi_output_row *row, const twi_effect *effect, tw_buffer *later);

tw_status twi_refuse_crowd(size_t count, double radius);

/* Fails if one `within` has found too many. */
static inline tw_status twi_check_crowd(size_t count, double radius) {
    return count > TW_MAX_NEIGHBOURS ? twi_refuse_crowd(count, radius) : TW_OK;
}

/* A visitor that records a processor's deferred changes. */
tw_status twi_defer_effects(twi_run *run, void *user);

#endif
