/* Whether one world's state lies in another's past. Local components need to know: along one line
 * of changes a handle is never issued twice, but two lines that part issue the same ones.
 *
 * Every world has a *moment*: the number of its line, and how often it has been copied on that
 * line. A snapshot keeps the moment at which it was taken, and the family remembers those of its
 * latest saves. A world that is forked, restored or loaded is *off its line*: it keeps the moment
 * that it came from, until it needs a line of its own. Later lines have higher numbers, so along
 * any one past the moments rise. None of this is state. */
#ifndef TWI_ECS_LINEAGE_H
#define TWI_ECS_LINEAGE_H

#include "ecs/world.h"

enum { TWI_OFF_LINE = 1, TWI_ONE_COPY = 2, TWI_LINE_SHIFT = 34 };

/* The moment of a state that came from outside the family. No world is ever on its line. */
#define TWI_NOWHERE UINT64_MAX

/* What the caller knows of a state that takes the place of a world's. */
typedef enum twi_kinship {
    TWI_SAME_LINE, /* one of the two led to the other */
    TWI_SEQUEL,    /* so it is presumed, unless their moments show that they have parted */
    TWI_SAME_GAME, /* unless their moments say more, it is presumed to be another run of the game */
    TWI_UNKNOWN_KIN
} twi_kinship;

/* Gives a world that is off its line a new one. */
void twi_start_line(tw_world *world);

/* The moment for a copy of the world's state. A live world's own is later from then on. */
static inline uint64_t twi_copy_moment(const tw_world *world) {
    uint64_t moment = world->moment;
    if (world->mode != TWI_SNAPSHOT && !(moment & TWI_OFF_LINE)) {
        ((tw_world *)world)->moment += TWI_ONE_COPY;
    }
    return moment;
}

/* The same, but on a line, so that the world will know the copy again. */
static inline uint64_t twi_mark_moment(const tw_world *world) {
    if (world->mode != TWI_SNAPSHOT && world->moment & TWI_OFF_LINE) {
        twi_start_line((tw_world *)world);
    }
    return twi_copy_moment(world);
}

/* For a world that has just been given a copy of the state at `moment`. */
static inline void twi_arrive_from(tw_world *world, uint64_t moment) {
    world->state.has_new_handles &= (moment & TWI_OFF_LINE) != 0;
    world->moment = moment | TWI_OFF_LINE;
}

/* The earliest moment at which all the world's entities are known to have been alive. */
uint64_t twi_alive_since(const tw_world *world);

/* Notes that the save with this hash holds the world's present entities. */
void twi_remember_save(const tw_world *world, uint64_t hash);

/* The moment of that save, or TWI_NOWHERE. */
uint64_t twi_recall_save(twi_family *family, uint64_t hash);

enum { TWI_KEPT_LINES = 64 };

/* The moments at which a world's past left each of its earlier lines, oldest first. */
typedef struct twi_ancestry {
    size_t count;
    uint64_t left_at[TWI_KEPT_LINES];
} twi_ancestry;

/* Fills an empty ancestry with what the family remembers of a world that is on its line. */
void twi_trace_ancestry(twi_ancestry *ancestry, const tw_world *world);

/* Turns the world's past into that of a state at `moment`. Gives the last moment that the two
 * share, or false if none is known. */
bool twi_cross_to(twi_ancestry *ancestry, const tw_world *world, uint64_t moment, uint64_t *shared);

#endif
