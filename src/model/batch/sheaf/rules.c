#include "model/batch/sheaf/rules.h"

#include <stdio.h>

#include "base/hash.h"
#include "expr/rule_text.h"
#include "model/batch/sheaf/once.h"
#include "sim/schedule.h"

void twi_free_sheaf_rules(twi_sheaf_rules *rules) {
    for (size_t i = 0; i < rules->on_tiles.count; i++) {
        tw_expr_destroy(&rules->on_tiles.items[i]);
    }
    twi_expr_close_arena(&rules->arena);
    *rules = (twi_sheaf_rules){0};
    twi_expr_open_arena(&rules->arena, NULL);
}

static tw_status add_rule(twi_sheaf_rules *rules, const twi_sheaf *sheaf, const twi_unrolling *what,
                          twi_sheaf_rule rule) {
    TW_TRY(TWI_RESERVE(&rules->arena.allocator, &rules->list, 1));
    TW_TRY(twi_unroll(sheaf, what, &rules->arena, &rule.unrolled));
    rules->list.items[rules->list.count++] = rule;
    return TW_OK;
}

/* ---- Processors ---- */

static const tw_expr *unit_of(const twi_scheduled *scheduled) {
    return twi_unit_of_processor(&scheduled->code->processor);
}

/* It may move the stalks, so it comes before any unrolling. */
static tw_status compile_once_rules(twi_sheaf_rules *rules, twi_sheaf *sheaf) {
    const twi_vector *schedule = sheaf->pattern->state.schedule;
    for (size_t i = 0; i < twi_vector_count(schedule); i++) {
        TW_TRY(TWI_RESERVE(&rules->arena.allocator, &rules->on_tiles, 1));
        TW_TRY(twi_compile_once_for_sheaf(sheaf, unit_of(twi_scheduled_at(schedule, i)),
                                          &rules->on_tiles.items[rules->on_tiles.count++]));
    }
    return TW_OK;
}

static tw_status add_processor(twi_sheaf_rules *rules, const twi_sheaf *sheaf,
                               const twi_scheduled *scheduled, const tw_expr *once) {
    twi_unrolling what = {"processor", scheduled->name, once ? once : unit_of(scheduled),
                          .stream = scheduled->name_hash};
    twi_entity_list entities;
    if (!once) {
        TW_TRY(twi_match_in_sheaf(sheaf, &what.unit->program->query, &entities));
        what.entities = &entities;
    }
    twi_sheaf_rule rule = {.interval = scheduled->interval, .offset = scheduled->offset};
    return add_rule(rules, sheaf, &what, rule);
}

tw_status twi_unroll_processors(twi_sheaf_rules *rules, twi_sheaf *sheaf) {
    if (rules->stalk_size == sheaf->stalk_size) {
        return TW_OK;
    }
    twi_free_sheaf_rules(rules);
    TW_TRY(compile_once_rules(rules, sheaf));
    const twi_vector *schedule = sheaf->pattern->state.schedule;
    for (size_t i = 0; i < twi_vector_count(schedule); i++) {
        TW_TRY(
            add_processor(rules, sheaf, twi_scheduled_at(schedule, i), rules->on_tiles.items[i]));
    }
    rules->stalk_size = sheaf->stalk_size;
    return TW_OK;
}

/* A tile's worlds may be at different ticks. */
static tw_status run_where_due(twi_sheaf_tile *tile, const twi_sheaf_rule *rule) {
    if (rule->interval == 1) {
        return twi_run_unrolled(tile, &rule->unrolled, tile->stalks, tile->count);
    }
    twi_stalk *due[TWI_TILE_WORLDS];
    size_t count = 0;
    for (size_t i = 0; i < tile->count; i++) {
        due[count] = tile->stalks[i];
        count += tile->stalks[i]->tick % rule->interval == rule->offset;
    }
    return count > 0 ? twi_run_unrolled(tile, &rule->unrolled, due, count) : TW_OK;
}

tw_status twi_step_tile(twi_sheaf_tile *tile, const twi_sheaf_rules *processors, int64_t steps) {
    for (int64_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < processors->list.count; i++) {
            TW_TRY(run_where_due(tile, &processors->list.items[i]));
        }
        for (size_t i = 0, count = tile->count; i < count; i++) {
            tile->stalks[i]->tick++;
        }
        twi_count_work(&tile->run.run, 1);
        TW_TRY(tile->run.run.status);
    }
    return TW_OK;
}

/* ---- Spawn rules ---- */

static bool is_same_for_any_seed(const tw_expr *count) {
    const twi_program *program = count->program;
    bool is_same = !program->machine && count->aggregates.count == 0;
    for (size_t i = 0; is_same && i < program->step_count; i++) {
        twi_op op = program->steps[i].op;
        is_same = op != TWI_OP_STREAM && (op < TWI_OP_ALIVE || op > TWI_OP_LOOKUP);
    }
    return is_same;
}

static tw_status count_spawned(const twi_sheaf *sheaf, const twi_spawner *spawner, size_t *count) {
    tw_expr_value value = {.number = 1};
    if (spawner->count && !is_same_for_any_seed(spawner->count)) {
        return tw_fail(TW_UNSUPPORTED, "the count of spawn rule \"%s\" may depend on the seed",
                       spawner->unit->name);
    }
    if (spawner->count) {
        TW_TRY(tw_expr_evaluate(spawner->count, sheaf->pattern, &value));
    }
    *count = (size_t)value.number;
    return TW_OK;
}

/* A new world issues its handles in order, so each rule made the next few of `unmade`. */
static tw_status add_spawn_rule(twi_sheaf_rules *rules, const twi_sheaf *sheaf,
                                const twi_spawner *spawner, twi_entity_list *unmade) {
    twi_entity_list made;
    TW_TRY(count_spawned(sheaf, spawner, &made.count));
    if (made.count == 0) {
        return TW_OK;
    }
    unmade->count -= made.count;
    memcpy(made.items, unmade->items, made.count * sizeof *made.items);
    memmove(unmade->items, unmade->items + made.count, unmade->count * sizeof *made.items);

    char stream[TWI_LABEL_BYTES];
    snprintf(stream, sizeof stream, TWI_SPAWN_STREAM, spawner->unit->name);
    twi_unrolling what = {"spawn rule",      spawner->unit->name,
                          spawner->unit,     twi_hash_string(stream),
                          .entities = &made, .newest = made.items[made.count - 1]};
    return add_rule(rules, sheaf, &what, (twi_sheaf_rule){.interval = 1});
}

/* Only then do the first world's entities show what each rule makes. */
static tw_status check_plain_spawning(const twi_batch_origin *origin) {
    if (origin->native) {
        return tw_fail(TW_UNSUPPORTED, "the model is written in C");
    }
    for (size_t i = 0; i < origin->spawner_count; i++) {
        const tw_expr *unit = origin->spawners[i].unit;
        if (!unit || unit->program->machine || unit->program->effects.count > 0) {
            return tw_fail(TW_UNSUPPORTED,
                           "spawn[%zu] does more than make entities and set their fields at once",
                           i);
        }
    }
    return TW_OK;
}

tw_status twi_unroll_spawn_rules(twi_sheaf_rules *rules, const twi_sheaf *sheaf,
                                 const twi_batch_origin *origin) {
    if (rules->stalk_size == sheaf->stalk_size) {
        return TW_OK;
    }
    TW_TRY(check_plain_spawning(origin));
    twi_free_sheaf_rules(rules);
    twi_entity_list unmade = sheaf->entities;
    twi_sort_entity_list(&unmade);
    for (size_t i = 0; i < origin->spawner_count; i++) {
        TW_TRY(add_spawn_rule(rules, sheaf, &origin->spawners[i], &unmade));
    }
    rules->blank = twi_alloc(&rules->arena.allocator, sheaf->stalk_size);
    if (!rules->blank) {
        return TW_NO_MEMORY;
    }
    twi_fill_stalk(sheaf, origin->is_model, rules->blank);
    rules->stalk_size = sheaf->stalk_size;
    return TW_OK;
}

tw_status twi_reset_tile(twi_sheaf_tile *tile, const twi_sheaf_rules *spawn_rules,
                         const uint64_t *seeds) {
    for (size_t i = 0; i < tile->count; i++) {
        twi_copy_stalk(tile->stalks[i], spawn_rules->blank, spawn_rules->stalk_size);
        tile->stalks[i]->seed = seeds[tile->first + i];
    }
    for (size_t i = 0; i < spawn_rules->list.count; i++) {
        TW_TRY(run_where_due(tile, &spawn_rules->list.items[i]));
    }
    return TW_OK;
}
