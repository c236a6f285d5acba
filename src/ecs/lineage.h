/* Whether one world's state lies in another's past. Local components need to know: along one line
 * of changes a handle is never issued twice, but two lines that part issue the same ones.
 *
 * Every world has a *moment*: the number of its line, and how often it has been copied on that
 * line. A snapshot keeps the moment at which it was taken. A world that is forked, restored or
 * loaded is *off its line*: it keeps the moment that it came from, until it needs a line of its
 * own. Later lines have higher numbers, so along any one past the moments rise. None of this is
 * state. */
#ifndef TWI_ECS_LINEAGE_H
#define TWI_ECS_LINEAGE_H

#include "ecs/world.h"

enum { TWI_OFF_LINE = 1, TWI_ONE_COPY = 2, TWI_LINE_SHIFT = 34 };

/* The moment of a state that came from outside the family. No world is ever on its line. */
#define TWI_NOWHERE UINT64_MAX

static inline void twi_start_line(tw_world *world) {
    uint64_t line = atomic_fetch_add_explicit(&world->family->lines, 1, memory_order_relaxed) + 1;
    world->moment = line << TWI_LINE_SHIFT;
}

/* The moment for a copy of the world's state. A live world's own is later from then on. */
static inline uint64_t twi_copy_moment(const tw_world *world) {
    uint64_t moment = world->moment;
    if (world->mode != TWI_SNAPSHOT && !(moment & TWI_OFF_LINE)) {
        ((tw_world *)world)->moment += TWI_ONE_COPY;
    }
    return moment;
}

enum { TWI_KEPT_LINES = 64 };

/* The moments at which a world's past left each of its earlier lines, oldest first. */
typedef struct twi_ancestry {
    size_t count;
    uint64_t left_at[TWI_KEPT_LINES];
} twi_ancestry;

/* Adds the line that the world has left at `moment`. When full, it forgets the second oldest. */
void twi_leave_line(twi_ancestry *ancestry, uint64_t moment);

/* Cuts the past back to the last moment that it shares with that of a state at `moment`, and gives
 * that one; false, and no past, if none is known. */
bool twi_part_from(twi_ancestry *ancestry, uint64_t moment, uint64_t *shared);

#endif
