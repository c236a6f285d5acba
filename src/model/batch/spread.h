/* A batch's threads, and a loop that uses them when that pays. */
#ifndef TWI_MODEL_BATCH_SPREAD_H
#define TWI_MODEL_BATCH_SPREAD_H

#include "tickwood/threads.h"

/* The threads start when they are first needed, and last until it is closed. It must not move. */
typedef struct twi_crew {
    tw_executor executor;
    tw_world *holder;        /* an empty world, whose pool they are */
    struct twi_pool *memory; /* of the family that most worlds are of */
} twi_crew;

/* 0 threads is one for each CPU. */
tw_status twi_open_crew(twi_crew *crew, uint32_t threads);
void twi_close_crew(twi_crew *crew);

/* How long a unit of some work took the last time; 0 if that is not known. */
typedef struct twi_pace {
    double nanoseconds;
} twi_pace;

typedef struct twi_spread_loop {
    tw_status (*run)(size_t index, void *user);
    void *user;
    size_t count;
    twi_pace *pace;
    double units; /* of that work, for each index */
} twi_spread_loop;

/* Runs each index, with the caller's interrupt. Of several failures it returns the one with the
 * lowest index, and sets `failed` to that; higher ones may not have run. */
tw_status twi_spread(twi_crew *crew, const twi_spread_loop *loop, size_t *failed);

#endif
