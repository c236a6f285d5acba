#include "model/batch/sheaf/once.h"

#include "base/error.h"
#include "expr/machine/steps.h"
#include "expr/rule_text.h"
#include "expr/statistics.h"

/* Leaves NULL if tiles cannot express the rule. */
static tw_status compile_for_tiles(const tw_world *world, const tw_expr *rule, tw_expr **on_tiles) {
    tw_bytes storage = {0};
    tw_expr_rule texts;
    twi_meanings meanings;
    tw_status status = twi_read_source(rule->name, rule->source, &storage, &texts, &meanings);
    if (status == TW_OK) {
        status = twi_compile_rule(world, &texts, &meanings, TWI_AS_ONCE_ON_TILES, on_tiles);
    }
    tw_bytes_free(&storage);
    return twi_is_temporary(status) ? status : TW_OK;
}

static bool reads_resource(const twi_program *program, const tw_type *type) {
    for (size_t i = 0; i < program->step_count; i++) {
        if (program->steps[i].op == TWI_OP_RESOURCE && program->steps[i].detail.type == type) {
            return true;
        }
    }
    return false;
}

/* The machine adds floats in a way of its own, and its aggregates see what the rule has written. */
static const char *find_difference(const tw_expr *unit) {
    if (!unit || unit->program->machine || unit->program->effects.count > 0) {
        return "does more than set resources with no loop or pick";
    }
    for (size_t a = 0; a < unit->aggregates.count; a++) {
        const twi_aggregate *aggregate = unit->aggregates.items[a];
        twi_fold fold = aggregate->fold;
        if (fold == TWI_FOLD_SUM_F || fold == TWI_FOLD_MEAN || twi_is_statistic(fold) ||
            aggregate->reach == TWI_OVER_NEIGHBOURS) {
            return "takes a sum of floats, a mean, a statistic or a within";
        }
        for (size_t i = 0; i < unit->written_resources.count; i++) {
            if (reads_resource(aggregate->members, unit->written_resources.items[i])) {
                return "has an aggregate that reads a resource which the rule writes";
            }
        }
    }
    return NULL;
}

tw_status twi_compile_once_for_sheaf(twi_sheaf *sheaf, const tw_expr *rule, tw_expr **on_tiles) {
    *on_tiles = NULL;
    if (!rule->program->machine || !rule->program->machine->is_once) {
        return TW_OK;
    }
    TW_TRY(compile_for_tiles(sheaf->pattern, rule, on_tiles));
    const tw_expr *unit = *on_tiles;
    const char *difference = find_difference(unit);
    if (difference) {
        return tw_fail(TW_UNSUPPORTED, "processor \"%s\" runs once, and %s", rule->name,
                       difference);
    }
    for (size_t i = 0; i < unit->written_resources.count; i++) {
        twi_stalk_part *part = twi_find_value(sheaf, 0, unit->written_resources.items[i]->key);
        if (part) { /* unrolling refuses one that is missing */
            TW_TRY(twi_unshare_part(sheaf, part));
        }
    }
    return TW_OK;
}
