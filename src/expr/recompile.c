#include "expr/recompile.h"

#include "base/error.h"
#include "ecs/world.h"
#include "sim/schedule.h"
#include "tickwood/expr.h"
#include "tickwood/state.h"

tw_status twi_recompile_rules(tw_world *world, uint64_t old_schema) {
    if (tw_schema_hash(world) == old_schema) {
        return TW_OK;
    }
    twi_vector *schedule = twi_retain(world->state.schedule); /* binding replaces its items */
    tw_status status = TW_OK;
    for (size_t i = 0; !twi_is_temporary(status) && i < twi_vector_count(schedule); i++) {
        const twi_scheduled *scheduled = twi_scheduled_at(schedule, i);
        if (scheduled->code && tw_expr_is_source(scheduled->source)) {
            status = tw_expr_bind(world, scheduled->name, scheduled->source, NULL);
        }
    }
    twi_release(world->heap.pool, schedule);
    return twi_is_temporary(status) ? status : TW_OK;
}
