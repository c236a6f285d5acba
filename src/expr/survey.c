/* Aggregates over the world, over groups and over messages. One thread visits the members in query
 * order, so no result depends on threads or chunks. */
#include "expr/survey.h"

#include "expr/cells/cell_census.h"
#include "expr/cells/stencil.h"
#include "expr/scan.h"
#include "expr/statistics.h"
#include "tickwood/tick.h"

typedef struct census {
    const twi_aggregate *aggregate;
    twi_tally *tally;
    double earlier_runs; /* of a float sum; the tally holds the present run */
} census;

static bool is_float_sum(twi_fold fold) {
    return fold == TWI_FOLD_SUM_F || fold == TWI_FOLD_MEAN;
}

static tw_entity entity_at(const twi_run *run, size_t row) {
    return run->chunk->entities ? run->chunk->entities[run->first + row] : 0;
}

TW_INLINE void fold_tile(twi_fold fold, const twi_run *run, const census *taken) {
    twi_operand passes = twi_output_of(run, taken->aggregate->passes);
    twi_operand values = twi_output_of(run, taken->aggregate->value);
    twi_total total = taken->tally->total;
    for (size_t i = 0; i < run->count; i++) {
        if (twi_cell_at(passes, i).u) {
            twi_fold_in(fold, &total, twi_cell_at(values, i), entity_at(run, i));
        }
    }
    taken->tally->total = total;
}

static tw_status add_to_world(twi_run *run, void *user) {
    census *taken = user;
    twi_fold fold = taken->aggregate->fold;
    if (is_float_sum(fold)) {
        /* Tiles and chunks are powers of two, so none straddles the start of a run. */
        if ((run->chunk->first_row + run->first) % TW_CHUNK_ROWS == 0) {
            taken->earlier_runs += taken->tally->total.value.f;
            taken->tally->total.value.f = 0;
        }
        fold_tile(TWI_FOLD_SUM_F, run, taken);
    } else if (fold != TWI_FOLD_COUNT) {
        fold_tile(fold, run, taken);
    } else {
        twi_operand passes = twi_output_of(run, taken->aggregate->passes);
        int64_t count = passes.mask ? 0 : -passes.cells->i * (int64_t)run->count;
        for (size_t i = 0; passes.mask && i < run->count; i++) {
            count -= passes.cells[i].i;
        }
        taken->tally->total.count += count;
    }
    return TW_OK;
}

/* NULL when out of memory. */
static twi_total *find_or_add_group(twi_tally *tally, uint64_t key) {
    if (key == 0) {
        return &tally->total;
    }
    twi_map_entry *entry = twi_map_insert(&tally->groups, key);
    if (!entry || TWI_RESERVE(tally->groups.allocator, &tally->totals, 1) != TW_OK) {
        return NULL;
    }
    if (entry->number == 0) {
        tally->totals.items[tally->totals.count++] = (twi_total){0};
        entry->number = tally->totals.count;
    }
    return &tally->totals.items[entry->number - 1];
}

static tw_status add_to_groups(twi_run *run, void *user) {
    const census *taken = user;
    twi_operand passes = twi_output_of(run, taken->aggregate->passes);
    twi_operand values = twi_output_of(run, taken->aggregate->value);
    twi_operand keys = twi_output_of(run, taken->aggregate->key);
    for (size_t i = 0; i < run->count; i++) {
        if (twi_cell_at(passes, i).u) {
            twi_total *total = find_or_add_group(taken->tally, twi_cell_at(keys, i).u);
            if (!total) {
                return twi_no_memory();
            }
            twi_fold_in(taken->aggregate->fold, total, twi_cell_at(values, i), entity_at(run, i));
        }
    }
    return TW_OK;
}

/* ---- Statistics ---- */

/* Group 0 is the world, or the key 0. */
static twi_total *numbered_group(twi_tally *tally, size_t number) {
    return number == 0 ? &tally->total : &tally->totals.items[number - 1];
}

static tw_status sample_world(twi_run *run, void *user) {
    const census *taken = user;
    twi_tally *tally = taken->tally;
    twi_operand passes = twi_output_of(run, taken->aggregate->passes);
    twi_operand values = twi_output_of(run, taken->aggregate->value);
    TW_TRY(TWI_RESERVE(tally->groups.allocator, &tally->samples, run->count));
    double *next = tally->samples.items + tally->samples.count;
    for (size_t i = 0, count = run->count; i < count; i++) {
        double value = twi_cell_at(values, i).f;
        *next = value;
        next += twi_cell_at(passes, i).u & (value == value);
    }
    tally->samples.count = (size_t)(next - tally->samples.items);
    tally->total.count = (int64_t)tally->samples.count;
    return TW_OK;
}

static tw_status sample_groups(twi_run *run, void *user) {
    const census *taken = user;
    twi_tally *tally = taken->tally;
    twi_operand passes = twi_output_of(run, taken->aggregate->passes);
    twi_operand values = twi_output_of(run, taken->aggregate->value);
    twi_operand keys = twi_output_of(run, taken->aggregate->key);
    TW_TRY(TWI_RESERVE(tally->groups.allocator, &tally->samples, run->count));
    TW_TRY(TWI_RESERVE(tally->groups.allocator, &tally->sampled, run->count));
    for (size_t i = 0; i < run->count; i++) {
        double value = twi_cell_at(values, i).f;
        if (!twi_cell_at(passes, i).u || value != value) {
            continue;
        }
        twi_total *total = find_or_add_group(tally, twi_cell_at(keys, i).u);
        if (!total) {
            return twi_no_memory();
        }
        total->count++;
        tally->samples.items[tally->samples.count++] = value;
        tally->sampled.items[tally->sampled.count++] =
            total == &tally->total ? 0 : (uint32_t)(total - tally->totals.items) + 1;
    }
    return TW_OK;
}

/* Copies the samples, group by group, to after the last of them. */
static tw_status gather_groups(twi_tally *tally) {
    size_t count = tally->sampled.count, end = count;
    TW_TRY(TWI_RESERVE(tally->groups.allocator, &tally->samples, count));
    for (size_t i = 0; i <= tally->totals.count; i++) {
        twi_total *total = numbered_group(tally, i);
        end += (size_t)total->count;
        total->value.u = end;
    }
    for (size_t i = count; i-- > 0;) {
        twi_total *total = numbered_group(tally, tally->sampled.items[i]);
        tally->samples.items[--total->value.u] = tally->samples.items[i];
    }
    return TW_OK;
}

static tw_status prepare_groups(twi_fold fold, twi_tally *tally) {
    if (tally->sampled.count > 0) {
        TW_TRY(gather_groups(tally));
    }
    for (size_t i = 0; i <= tally->totals.count; i++) {
        const twi_total *total = numbered_group(tally, i);
        if (total->count > 0) {
            TW_TRY(twi_prepare_statistic(fold, tally->samples.items + total->value.u,
                                         (size_t)total->count));
        }
    }
    return TW_OK;
}

/* ---- Surveys ---- */

/* The inbox poses as one chunk with one column. */
static tw_status run_messages(const twi_program *program, const twi_expr_context *context,
                              twi_tile_visitor *visit, void *user) {
    tw_chunk chunk = {.world = context->world};
    chunk.columns[0] = (void *)tw_inbox(context->world, &chunk.count);
    twi_run run;
    twi_open_run(&run, program, context);
    twi_run_chunk(&run, &chunk, 0, visit, user);
    return twi_close_run(&run);
}

static tw_status take_census(const twi_aggregate *aggregate, const twi_expr_context *context,
                             twi_tally *tally) {
    TW_TRY(tw_check_interrupt());
    if (aggregate->reach == TWI_OVER_NEIGHBOURS) {
        return twi_index_neighbours(aggregate, context, tally);
    }
    if (aggregate->reach == TWI_OVER_STENCIL) {
        return twi_prepare_stencil(aggregate, context, tally);
    }
    if (aggregate->reach == TWI_OVER_ALL_CELLS) {
        return twi_total_cells(aggregate, context, &tally->total);
    }
    census taken = {.aggregate = aggregate, .tally = tally};
    const twi_program *members = aggregate->members;
    twi_tile_visitor *visit = aggregate->reach == TWI_OVER_WORLD ? add_to_world : add_to_groups;
    tally->is_only_total = visit == add_to_world && !twi_is_statistic(aggregate->fold);
    if (twi_is_statistic(aggregate->fold)) {
        visit = aggregate->reach == TWI_OVER_WORLD ? sample_world : sample_groups;
    }
    if (aggregate->of_messages) {
        TW_TRY(run_messages(members, context, visit, &taken));
    } else {
        TW_TRY(twi_scan_query(members, context, &members->query, visit, &taken));
    }
    if (is_float_sum(aggregate->fold)) {
        tally->total.value.f += taken.earlier_runs;
    }
    return twi_is_statistic(aggregate->fold) ? prepare_groups(aggregate->fold, tally) : TW_OK;
}

/* All are emptied first, since finding a space's size runs every uniform step of a program,
 * and so reads tallies that are not yet taken. */
tw_status twi_take_tallies(const tw_expr *unit, twi_expr_context *context, twi_tally *tallies) {
    context->tallies = tallies;
    for (size_t i = 0; i < unit->aggregates.count; i++) {
        tallies[i] = (twi_tally){.groups.allocator = tw_world_allocator(context->world)};
    }
    for (size_t i = 0; i < unit->aggregates.count; i++) {
        tw_status status = take_census(unit->aggregates.items[i], context, &tallies[i]);
        if (status != TW_OK) {
            twi_free_tallies(tallies, i + 1);
            return status;
        }
    }
    return TW_OK;
}

void twi_free_tallies(twi_tally *tallies, size_t count) {
    for (twi_tally *tally = tallies; tally != tallies + count; tally++) {
        const tw_allocator *allocator = tally->groups.allocator;
        if (tally->is_only_total) {
            continue;
        }
        twi_map_free(&tally->groups);
        tw_space_destroy(&tally->space);
        twi_free_stencil(allocator, tally->stencil);
        TWI_ARRAY_FREE(allocator, &tally->totals);
        TWI_ARRAY_FREE(allocator, &tally->samples);
        TWI_ARRAY_FREE(allocator, &tally->sampled);
        TWI_ARRAY_FREE(allocator, &tally->members);
        TWI_ARRAY_FREE(allocator, &tally->marks);
    }
}

static size_t survey_bytes(size_t count) {
    return sizeof(twi_survey) + count * sizeof(twi_tally);
}

tw_status twi_take_survey(const tw_expr *unit, twi_expr_context *context, twi_survey **survey) {
    *survey = NULL;
    if (unit->aggregates.count == 0) {
        return TW_OK;
    }
    const tw_allocator *allocator = tw_world_allocator(context->world);
    twi_survey *made = twi_alloc(allocator, survey_bytes(unit->aggregates.count));
    if (!made) {
        return twi_no_memory();
    }
    made->allocator = allocator;
    made->count = unit->aggregates.count;
    tw_status status = twi_take_tallies(unit, context, made->tallies);
    if (status != TW_OK) {
        twi_free(allocator, made, survey_bytes(made->count));
        return status;
    }
    *survey = made;
    return TW_OK;
}

void twi_free_survey(twi_survey *survey) {
    if (survey) {
        twi_free_tallies(survey->tallies, survey->count);
        twi_free(survey->allocator, survey, survey_bytes(survey->count));
    }
}

twi_expr_cell twi_group_result(const twi_aggregate *aggregate, const twi_expr_context *context,
                               uint64_t key, twi_expr_cell if_empty, twi_expr_cell argument) {
    static const twi_total nothing;
    const twi_tally *tally = &context->tallies[aggregate->index];
    const twi_total *total = &tally->total;
    if (key != 0) {
        const twi_map_entry *entry = twi_map_find(&tally->groups, key);
        total = entry ? &tally->totals.items[entry->number - 1] : &nothing;
    }
    if (!twi_is_statistic(aggregate->fold)) {
        return twi_total_result(aggregate->fold, total, if_empty);
    }
    if (total->count == 0) {
        return twi_statistic_of_nothing(aggregate->fold, argument.f, if_empty);
    }
    return twi_read_statistic(aggregate->fold, tally->samples.items + total->value.u,
                              (size_t)total->count, argument.f);
}
