#include "expr/scan.h"

#include "ecs/storage/column.h"

enum { ROOM_BYTES = 16 << 10, LONG_RUN = 2 * TWI_LANES };

typedef struct copied_column {
    uint32_t term;
    uint32_t size;
} copied_column;

typedef struct scan {
    twi_run run;
    twi_tile_visitor *visit;
    void *user;
    tw_chunk copies;
    size_t capacity; /* rows; 0 if not even one fits */
    size_t column_count;
    copied_column columns[TW_MAX_TERMS];
    tw_entity entities[TWI_MOST_TILE_ROWS];
    _Alignas(TWI_LINE) uint8_t room[ROOM_BYTES];
} scan;

static bool has_sparse_term(const tw_query *query) {
    for (size_t i = 0; i < query->term_count; i++) {
        if (query->terms[i].match != TW_LOOKUP && query->terms[i].type &&
            query->terms[i].type->storage == TW_SPARSE) {
            return true;
        }
    }
    return false;
}

/* Shares the room out among the columns that the program reads. */
static void lay_out(scan *self, const twi_program *program) {
    size_t row_bytes = 0;
    self->column_count = 0;
    for (uint32_t i = 0; i < program->query.term_count; i++) {
        const tw_term *term = &program->query.terms[i];
        if (term->match == TW_ALL && term->access != TW_FILTER && term->type->size > 0) {
            self->columns[self->column_count++] = (copied_column){i, term->type->size};
            row_bytes += term->type->size;
        }
    }
    size_t usable = ROOM_BYTES - self->column_count * TWI_LINE;
    self->capacity = twi_min(program->tile_rows, usable / twi_max(row_bytes, 1));
    self->copies = (tw_chunk){.entities = self->entities, .world = self->run.context->world};
    uint8_t *next = self->room;
    for (size_t c = 0; c < self->column_count; c++) {
        self->copies.columns[self->columns[c].term] = next;
        next += twi_round_up(self->capacity * self->columns[c].size, TWI_LINE);
    }
}

static void run_copies(scan *self) {
    twi_run_chunk(&self->run, &self->copies, 0, self->visit, self->user);
    self->copies.count = 0;
}

static void take_rows(scan *self, const tw_chunk *rows) {
    tw_chunk *copies = &self->copies;
    bool is_long = rows->count >= LONG_RUN || rows->count > self->capacity;
    if (is_long || copies->count + rows->count > self->capacity ||
        rows->first_row % TW_CHUNK_ROWS == 0) {
        run_copies(self);
    }
    if (is_long) {
        twi_run_chunk(&self->run, rows, 0, self->visit, self->user);
        return;
    }
    if (copies->count == 0) {
        copies->first_row = rows->first_row;
    }
    twi_copy_item(self->entities + copies->count, rows->entities, rows->count * sizeof(tw_entity));
    for (size_t c = 0; c < self->column_count; c++) {
        copied_column column = self->columns[c];
        twi_copy_item((uint8_t *)copies->columns[column.term] + copies->count * column.size,
                      rows->columns[column.term], rows->count * column.size);
    }
    copies->count += rows->count;
}

static TWI_NOINLINE tw_status scan_copying(const twi_program *program,
                                           const twi_expr_context *context, const tw_query *query,
                                           twi_tile_visitor *visit, void *user) {
    scan self;
    tw_iter iter;
    self.visit = visit;
    self.user = user;
    twi_open_run(&self.run, program, context);
    lay_out(&self, program);
    tw_iter_read(&iter, context->world, query);
    while (self.run.status == TW_OK && tw_iter_next(&iter)) {
        take_rows(&self, &iter.chunk);
    }
    run_copies(&self);
    tw_status closed = tw_iter_close(&iter);
    TW_TRY(twi_close_run(&self.run));
    return closed;
}

tw_status twi_scan_query(const twi_program *program, const twi_expr_context *context,
                         const tw_query *query, twi_tile_visitor *visit, void *user) {
    if (has_sparse_term(query) && program->has_stencil) {
        return tw_fail(TW_UNSUPPORTED, "a stencil needs its cells in order, so a filter with one "
                                       "cannot be joined to a sparse component");
    }
    if (has_sparse_term(query)) {
        return scan_copying(program, context, query, visit, user);
    }
    return twi_run_query(program, context, query, visit, user);
}
