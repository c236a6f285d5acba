/* Steps a program through tiles, chunks and queries. */
#include "expr/run.h"

twi_expr_context twi_context_of(const tw_world *world, const char *stream) {
    return (twi_expr_context){.world = world,
                              .stream = tw_stream(world, stream),
                              .tick = tw_tick(world),
                              .avx2 = twi_has_avx2()};
}

static size_t frame_bytes(const twi_program *program) {
    return program->frame_cells * sizeof(twi_expr_cell) + program->scratch_bytes;
}

void twi_open_run(twi_run *run, const twi_program *program, const twi_expr_context *context) {
    memset(run, 0, offsetof(twi_run, stack));
    run->program = program;
    run->context = context;
    run->count = 1;
    run->frame = run->stack;
    if (frame_bytes(program) > sizeof run->stack) {
        const tw_allocator *allocator = tw_world_allocator(context->world);
        run->frame = twi_alloc_aligned(allocator, frame_bytes(program), 64);
        if (!run->frame) {
            run->status = TW_NO_MEMORY;
            return;
        }
    }
    for (size_t i = 0; i < program->uniform_count; i++) {
        const twi_expr_step *step = &program->steps[i];
        step->kernels[context->avx2](step, run);
        twi_expr_cell *out = run->frame + step->out.offset;
        uint64_t bits = out->u;
        for (size_t lane = 0; lane < TWI_LANES; lane++) {
            out[lane].u = bits;
        }
    }
}

tw_status twi_close_run(twi_run *run) {
    if (run->frame != run->stack) {
        twi_free(tw_world_allocator(run->context->world), run->frame, frame_bytes(run->program));
    }
    return run->status;
}

bool twi_run_tile(twi_run *run, size_t first, size_t count) {
    const twi_program *program = run->program;
    const twi_expr_step *end = program->steps + program->step_count;
    size_t spare_lanes = program->is_narrow ? 0 : twi_round_up(count, TWI_LANES) - count;
    bool avx2 = run->context->avx2;
    run->first = first;
    run->count = count;
    run->is_skipped = run->status != TW_OK;
    twi_count_work(run, program->step_count + 1);
    for (const twi_expr_step *step = program->steps + program->uniform_count;
         step < end && !run->is_skipped; step++) {
        if (spare_lanes && step->out.mask) {
            /* Later steps compute on whole blocks, so these must hold something. */
            memset(run->frame + step->out.offset + count, 0, spare_lanes * sizeof(twi_expr_cell));
        }
        step->kernels[avx2](step, run);
    }
    return run->status == TW_OK;
}

void twi_run_chunk(twi_run *run, const tw_chunk *chunk, size_t first, twi_tile_visitor *visit,
                   void *user) {
    const twi_program *program = run->program;
    size_t end = chunk->count * program->spread;
    run->chunk = chunk;
    for (size_t row = first * program->spread; row < end; row += program->tile_rows) {
        if (!twi_run_tile(run, row, twi_min(program->tile_rows, end - row))) {
            return;
        }
        if (visit && !run->is_skipped) {
            run->status = visit(run, user);
        }
    }
}

tw_status twi_run_query(const twi_program *program, const twi_expr_context *context,
                        const tw_query *query, twi_tile_visitor *visit, void *user) {
    twi_run run;
    tw_iter iter;
    twi_open_run(&run, program, context);
    tw_iter_read(&iter, context->world, query);
    while (run.status == TW_OK && tw_iter_next(&iter)) {
        twi_run_chunk(&run, &iter.chunk, 0, visit, user);
    }
    tw_status closed = tw_iter_close(&iter);
    TW_TRY(twi_close_run(&run));
    return closed;
}

bool twi_any_true(twi_operand mask, size_t count) {
    uint64_t any = mask.cells->u;
    size_t row = mask.mask ? 0 : count;
    for (; !any && row + TWI_LANES <= count; row += TWI_LANES) {
        for (size_t lane = 0; lane < TWI_LANES; lane++) {
            any |= mask.cells[row + lane].u;
        }
    }
    for (; !any && row < count; row++) {
        any = mask.cells[row].u;
    }
    return any != 0;
}
