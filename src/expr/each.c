#include "expr/each.h"

#include "expr/compiler.h"
#include "expr/machine/turns.h"
#include "expr/scan.h"
#include "expr/survey.h"

tw_status twi_compile_each(const tw_world *world, const char *text, const tw_expr_space *space,
                           twi_named_texts metrics, tw_expr **expr) {
    return twi_compile_text(world, "", text, TWI_EXPR_EACH, space, metrics, expr);
}

const tw_query *twi_query_of_each(const tw_expr *expr) {
    return &expr->program->query;
}

typedef struct wanted {
    const tw_expr *expr;
    const tw_entity *entities;
    size_t count;
    void *values;
    size_t next; /* where the next entity is likely to be */
} wanted;

static void keep_value(void *user, size_t place, twi_expr_cell cell) {
    const wanted *self = user;
    if (self->expr->kind == TW_BOOL) {
        ((bool *)self->values)[place] = cell.i != 0;
    } else {
        memcpy((char *)self->values + place * sizeof cell, &cell, sizeof cell);
    }
}

/* The first place that does not hold a lower entity. */
static size_t place_of(const wanted *self, tw_entity entity) {
    if (self->next < self->count && self->entities[self->next] == entity) {
        return self->next;
    }
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (self->entities[middle] < entity) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static tw_status keep_tile(twi_run *run, void *user) {
    wanted *self = user;
    twi_operand results = twi_output_of(run, self->expr->result);
    for (size_t i = 0; i < run->count; i++) {
        tw_entity entity = run->chunk->entities[run->first + i];
        size_t place = place_of(self, entity);
        if (place < self->count && self->entities[place] == entity) {
            keep_value(self, place, twi_cell_at(results, i));
            self->next = place + 1;
        }
    }
    return TW_OK;
}

tw_status twi_evaluate_each(const tw_expr *expr, const tw_world *world, const tw_entity *entities,
                            size_t count, void *values) {
    wanted self = {expr, entities, count, values, 0};
    twi_expr_context context = twi_context_of(world, TWI_EXPRESSION_STREAM);
    twi_survey *survey;
    TW_TRY(twi_take_survey(expr, &context, &survey));
    tw_status status =
        expr->program->machine
            ? twi_evaluate_each_on_machine(expr, &context, entities, count, keep_value, &self)
            : twi_scan_query(expr->program, &context, &expr->program->query, keep_tile, &self);
    twi_free_survey(survey);
    return status;
}
