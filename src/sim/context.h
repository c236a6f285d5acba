/* What a world gets from the program around it, and passes on to its forks. */
#ifndef TWI_SIM_CONTEXT_H
#define TWI_SIM_CONTEXT_H

#include "ecs/world.h"
#include "tickwood/threads.h"
#include "tickwood/tick.h"

typedef struct twi_context {
    twi_object object;
    tw_host host;
    tw_executor executor;
    struct twi_thread_pool *thread_pool; /* the built-in pool, if that is the executor */
} twi_context;

/* The world's context, made its own; NULL when out of memory. */
twi_context *twi_own_context(tw_world *world);

#endif
