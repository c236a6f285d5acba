/* The schedule is the list of a world's processors, in running order. A scheduled processor's name,
 * source, priority and interval are state, and are saved. The code that it is bound to is not, so a
 * loaded world must be given that again. */
#ifndef TWI_SIM_SCHEDULE_H
#define TWI_SIM_SCHEDULE_H

#include "ecs/world.h"
#include "tickwood/processor.h"

typedef struct twi_code {
    twi_object object;
    tw_processor processor; /* with the world's own types, and keys filled in */
    bool looks_up;
    bool reads_events;
    bool requires_sparse;
    bool writes_what_it_looks_up;
    char strings[];
} twi_code;

typedef struct twi_scheduled {
    twi_object object;
    twi_code *code; /* NULL until it is bound */
    int32_t priority;
    uint32_t interval;
    uint32_t offset;
    uint64_t name_hash;
    const char *source;
    char name[]; /* and then the source */
} twi_scheduled;

static inline twi_scheduled *twi_scheduled_at(const twi_vector *schedule, size_t index) {
    return schedule->items[index];
}

/* NULL if there is none; `at` is then the count. */
const twi_scheduled *twi_find_scheduled(const twi_vector *schedule, const char *name, size_t *at);

/* Checks a processor and defines its types. The copy has no `release`. */
tw_status twi_code_new(tw_world *world, const tw_processor *processor, twi_code **made);

/* Retains `code`, which may be NULL. It runs in every tick. */
twi_scheduled *twi_scheduled_new(twi_pool *pool, const char *name, const char *source,
                                 int32_t priority, twi_code *code);

/* Gives the unbound processors of `state` the code of their namesakes in `bound`. */
tw_status twi_rebind(twi_pool *pool, twi_state *state, const twi_vector *bound);

/* Asks the host for any code that is missing. */
tw_status twi_bind_all(tw_world *world);

#endif
