/* Runs a unit that was compiled for the machine: who runs, and in what order. */
#ifndef TWI_EXPR_MACHINE_TURNS_H
#define TWI_EXPR_MACHINE_TURNS_H

#include "expr/run.h"

/* A processor, or an `each` of a spawn list. If its entities act at once, what they defer waits
 * for the next tick when `is_in_tick`, and is otherwise applied before this returns. */
tw_status twi_run_on_machine(const tw_expr *unit, tw_world *world, uint64_t stream,
                             bool is_in_tick);

/* Spawns one entity and runs the rule on it, `count` times. */
tw_status twi_spawn_on_machine(const tw_expr *unit, tw_world *world, uint64_t stream, size_t count);

tw_status twi_evaluate_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                  twi_expr_cell *result);

/* Gives `keep` the value for each entity, with its place in the list. */
tw_status twi_evaluate_each_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                       const tw_entity *entities, size_t count,
                                       void (*keep)(void *user, size_t place, twi_expr_cell value),
                                       void *user);

/* Appends the entities of the query that pass the filter. */
tw_status twi_select_on_machine(const tw_expr *unit, const twi_expr_context *context,
                                const tw_query *query, tw_bytes *entities);

#endif
