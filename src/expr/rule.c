/* Rules, as processors and as spawn rules. */
#include <stdio.h>

#include "base/error.h"
#include "ecs/world.h"
#include "expr/expression.h"
#include "expr/machine/turns.h"
#include "expr/rule_text.h"
#include "expr/survey.h"
#include "sim/step.h"
#include "tickwood/archetype.h"
#include "tickwood/threads.h"

/* ---- Processors ---- */

/* Runs the unit on a chunk's rows from `first` on. */
static void run_rows(const tw_expr *unit, const tw_chunk *chunk, size_t first,
                     twi_expr_context *context) {
    twi_survey *survey = chunk->prepared;
    context->world = chunk->world;
    context->processor_chunk = chunk;
    context->tallies = survey ? survey->tallies : NULL;
    context->tick = chunk->tick;
    twi_run run;
    twi_open_run(&run, unit->program, context);
    twi_run_chunk(&run, chunk, first, unit->program->effects.count ? twi_defer_effects : NULL,
                  NULL);
    tw_status status = twi_close_run(&run);
    if (status != TW_OK) {
        tw_fail_row(chunk, 0, tw_error());
    }
}

static void run_plain(const tw_chunk *chunk) {
    run_rows(chunk->user, chunk, 0, &(twi_expr_context){.stream = chunk->stream});
}

static void run_avx2(const tw_chunk *chunk) {
    run_rows(chunk->user, chunk, 0, &(twi_expr_context){.stream = chunk->stream, .avx2 = true});
}

static tw_status survey_for(const tw_expr *unit, twi_expr_context context, void **prepared) {
    twi_survey *survey;
    TW_TRY(twi_take_survey(unit, &context, &survey));
    *prepared = survey;
    return TW_OK;
}

static tw_status prepare(const tw_world *world, void *user, void **prepared) {
    const tw_expr *unit = user;
    return survey_for(unit, twi_context_of(world, unit->name), prepared);
}

static void finish(void *prepared) {
    twi_free_survey(prepared);
}

static tw_status run_machine(tw_world *world, void *user) {
    const tw_expr *unit = user;
    const twi_scheduled *running = world->step ? world->step->running : NULL;
    if (running && running->code->processor.user == unit) {
        return twi_run_on_machine(unit, world, twi_stream(&world->state, running->name_hash), true);
    }
    return twi_run_on_machine(unit, world, tw_stream(world, unit->name), false);
}

const tw_expr *twi_unit_of_processor(const tw_processor *code) {
    return code && (code->run == run_plain || code->run_world == run_machine) ? code->user : NULL;
}

static void release(void *user) {
    tw_expr *unit = user;
    tw_expr_destroy(&unit);
}

static tw_status compile_processor(const tw_world *world, const tw_expr_rule *rule,
                                   const twi_meanings *meanings, tw_processor *processor) {
    tw_expr *unit;
    TW_TRY(twi_compile_rule(world, rule, meanings, TWI_AS_PROCESSOR, &unit));
    bool has_aggregates = unit->aggregates.count > 0; /* only then, as `prepare` ends fusion */
    *processor = (tw_processor){.name = unit->name,
                                .source = unit->source,
                                .run = run_plain,
                                .run_avx2 = run_avx2,
                                .prepare = has_aggregates ? prepare : NULL,
                                .finish = has_aggregates ? finish : NULL,
                                .release = release,
                                .user = unit,
                                .query = unit->program->query};
    if (unit->program->machine) {
        processor->run = processor->run_avx2 = NULL;
        processor->run_world = run_machine;
        processor->reserved[0] = TWI_ALL_OR_NOTHING;
    }
    return TW_OK;
}

tw_status tw_expr_compile_processor(const tw_world *world, const tw_expr_rule *rule,
                                    tw_processor *processor) {
    if (!processor) {
        return tw_fail(TW_INVALID, "compiling a rule needs a processor to fill in");
    }
    return compile_processor(world, rule, NULL, processor);
}

tw_status twi_compile_source(const tw_world *world, const char *name, const char *source,
                             tw_processor *processor) {
    tw_bytes storage = {.allocator = tw_world_allocator(world)};
    tw_expr_rule rule;
    twi_meanings meanings;
    tw_status status = twi_read_source(name, source, &storage, &rule, &meanings);
    if (status == TW_OK) {
        status = compile_processor(world, &rule, &meanings, processor);
    }
    tw_bytes_free(&storage);
    return status;
}

static tw_status release_unless_taken(const tw_processor *processor, tw_status status) {
    if (status != TW_OK) {
        release(processor->user);
    }
    return status;
}

tw_status tw_expr_add_processor(tw_world *world, const tw_expr_rule *rule, int32_t priority) {
    tw_processor processor = {0};
    TW_TRY(tw_expr_compile_processor(world, rule, &processor));
    return release_unless_taken(&processor, tw_add_processor_from(world, &processor, priority));
}

tw_status tw_expr_bind(tw_world *world, const char *name, const char *source,
                       void *user TW_I_UNUSED) {
    if (!world) {
        return tw_fail(TW_INVALID, "binding a processor needs a world");
    }
    tw_processor processor = {0};
    TW_TRY(twi_compile_source(world, name, source, &processor));
    return release_unless_taken(&processor, tw_bind_processor(world, &processor));
}

/* ---- Spawn rules ---- */

typedef struct spawning {
    const tw_expr *unit;
    twi_expr_context context;
    size_t count;
    size_t first_row; /* of the new entities, in their archetype */
} spawning;

/* A chunk's own first_row will not do, since sparse types make a query skip rows or follow a set.
 */
static size_t row_in_archetype(const tw_chunk *chunk, size_t i) {
    size_t row;
    tw_archetype_of(chunk->world, chunk->entities[i], &row);
    return row;
}

static void run_spawned(const tw_chunk *chunk) {
    const spawning *job = chunk->user;
    size_t last_row = row_in_archetype(chunk, chunk->count - 1);
    if (last_row < job->first_row) {
        return;
    }
    size_t so_far = last_row - job->first_row + 1; /* new entities, up to the chunk's end */
    twi_expr_context context = job->context;
    context.first_index = chunk->first_row + chunk->count - so_far;
    run_rows(job->unit, chunk, chunk->count - twi_min(so_far, chunk->count), &context);
}

static tw_status prepare_spawned(const tw_world *world TW_I_UNUSED, void *user, void **prepared) {
    const spawning *job = user;
    return survey_for(job->unit, job->context, prepared);
}

/* New entities are the last rows of their archetype and of their sparse sets, so the statements run
 * as a processor that matches their types exactly and passes over the rows that were there. */
static tw_status spawn_and_run(tw_world *world, void *user) {
    spawning *job = user;
    if (job->unit->program->machine) {
        return twi_spawn_on_machine(job->unit, world, job->context.stream, job->count);
    }
    tw_processor processor = {.name = "spawn",
                              .run = run_spawned,
                              .prepare = prepare_spawned,
                              .finish = finish,
                              .user = job,
                              .query = job->unit->program->query};
    processor.query.exact = true;
    tw_value defaults[TW_MAX_TERMS];
    size_t default_count = 0;
    for (size_t i = 0; i < processor.query.term_count; i++) {
        const tw_term *term = &processor.query.terms[i];
        if (term->match == TW_ALL) {
            defaults[default_count++] = (tw_value){.key = term->key, .type = term->type};
        }
    }
    tw_entity first;
    TW_TRY(twi_peek_handle(&world->state, 0, &first));
    TW_TRY(tw_spawn_copies(world, job->count, NULL, defaults, default_count));
    tw_archetype_of(world, first, &job->first_row);
    return tw_apply_processor(world, &processor);
}

static tw_status evaluate_count(const tw_world *world, const tw_expr_rule *rule, const char *text,
                                twi_spawner *spawner, size_t *count) {
    char label[TWI_LABEL_BYTES];
    snprintf(label, sizeof label, "spawn rule \"%.*s\", count, ", TW_MAX_NAME, rule->name);
    if (!spawner->count) {
        TW_TRY(twi_compile_text(world, label, text, TW_EXPR_SCALAR, &rule->space,
                                (twi_named_texts){0}, &spawner->count));
    }
    tw_expr_value value;
    TW_TRY(twi_evaluate(spawner->count, twi_context_of(world, label), &value));
    if (value.number > TW_MAX_ROWS) {
        return tw_fail(TW_LIMIT, "%s%g is past the limit of %d entities", label, value.number,
                       TW_MAX_ROWS);
    }
    if (!(value.number >= 0) || value.number != (double)(size_t)value.number) {
        return tw_fail(TW_INVALID, "%s%g is not a whole number from 0 up", label, value.number);
    }
    *count = (size_t)value.number;
    return TW_OK;
}

static spawning spawning_of(const tw_world *world, const tw_expr *unit) {
    char stream[TWI_LABEL_BYTES];
    snprintf(stream, sizeof stream, TWI_SPAWN_STREAM, unit->name);
    return (spawning){.unit = unit, .context = twi_context_of(world, stream), .count = 1};
}

tw_status twi_spawn_with(twi_spawner *spawner, tw_world *world, const tw_expr_rule *rule,
                         const char *count, size_t *spawned) {
    if (!spawner->unit) {
        TW_TRY(twi_compile_rule(world, rule, NULL, TWI_AS_SPAWN_RULE, &spawner->unit));
    }
    spawning job = spawning_of(world, spawner->unit);
    if (count) {
        TW_TRY(twi_in_member(evaluate_count(world, rule, count, spawner, &job.count), "count"));
    }
    if (job.count > 0) {
        TW_TRY(tw_atomically(world, spawn_and_run, &job));
    }
    if (spawned) {
        *spawned = job.count;
    }
    return TW_OK;
}

void twi_free_spawner(twi_spawner *spawner) {
    tw_expr_destroy(&spawner->unit);
    tw_expr_destroy(&spawner->count);
}

tw_status tw_expr_spawn(tw_world *world, const tw_expr_rule *rule, const char *count,
                        size_t *spawned) {
    twi_spawner spawner = {0};
    tw_status status = twi_spawn_with(&spawner, world, rule, count, spawned);
    twi_free_spawner(&spawner);
    return status;
}

static tw_status run_each(tw_world *world, void *user) {
    const spawning *job = user;
    return twi_run_on_machine(job->unit, world, job->context.stream, false);
}

tw_status twi_run_for_each(twi_spawner *spawner, tw_world *world, const tw_expr_rule *rule) {
    if (!spawner->unit) {
        TW_TRY(twi_compile_rule(world, rule, NULL, TWI_AS_EACH, &spawner->unit));
        spawner->is_each = true;
    }
    spawning job = spawning_of(world, spawner->unit);
    return tw_atomically(world, run_each, &job);
}

static twi_rule_use use_of_item(const tw_expr_rule *rule) {
    return rule->where || rule->order ? TWI_AS_EACH : TWI_AS_SPAWN_RULE;
}

/* ---- Components that are given ---- */

static bool gives(const tw_expr *unit, const tw_type *type) {
    bool found = false;
    for (size_t i = 0; i < unit->given.count; i++) {
        found |= unit->given.items[i]->key == type->key;
    }
    return found;
}

bool twi_processor_may_give(const tw_processor *code, const tw_type *type) {
    const tw_expr *unit = twi_unit_of_processor(code);
    return !unit || gives(unit, type);
}

tw_status twi_spawn_may_give(const tw_world *world, const tw_expr_rule *rule, const tw_type *type,
                             bool *may_give) {
    tw_expr *unit;
    TW_TRY(twi_compile_rule(world, rule, NULL, use_of_item(rule), &unit));
    *may_give = gives(unit, type);
    const tw_query *made = &unit->program->query;
    for (size_t i = 0; use_of_item(rule) == TWI_AS_SPAWN_RULE && i < made->term_count; i++) {
        *may_give |= made->terms[i].match == TW_ALL && made->terms[i].key == type->key;
    }
    tw_expr_destroy(&unit);
    return TW_OK;
}

/* ---- Parameters that are read ---- */

static void add_reads(const tw_expr *unit, twi_field_set *params) {
    for (size_t i = 0; i < TWI_LENGTH(params->words); i++) {
        params->words[i] |= unit->params_read.words[i];
    }
}

tw_status twi_processor_reads(const tw_world *world, const tw_processor_info *info,
                              twi_field_set *params) {
    if (twi_unit_of_processor(info->code)) {
        add_reads(info->code->user, params);
        return TW_OK;
    }
    tw_processor compiled = {0};
    TW_TRY(twi_compile_source(world, info->name, info->source, &compiled));
    add_reads(compiled.user, params);
    release(compiled.user);
    return TW_OK;
}

tw_status twi_spawn_reads(const tw_world *world, const tw_expr_rule *rule, const char *count,
                          twi_field_set *params) {
    tw_expr *unit;
    TW_TRY(twi_compile_rule(world, rule, NULL, use_of_item(rule), &unit));
    add_reads(unit, params);
    tw_expr_destroy(&unit);
    return twi_text_reads(world, count, TW_EXPR_SCALAR, &rule->space, params);
}

tw_status twi_text_reads(const tw_world *world, const char *text, tw_expr_use use,
                         const tw_expr_space *space, twi_field_set *params) {
    if (text) {
        tw_expr *unit;
        TW_TRY(tw_expr_compile(world, text, use, space, &unit));
        add_reads(unit, params);
        tw_expr_destroy(&unit);
    }
    return TW_OK;
}
