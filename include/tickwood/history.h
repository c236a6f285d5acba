/* Past ticks. Stored tick T is the world as tick T left it, so its tw_tick is T + 1. The first step
 * also stores the state it started from: tick -1 in a new world. */
#ifndef TICKWOOD_HISTORY_H
#define TICKWOOD_HISTORY_H

#include "state.h"
#include "tick.h"

TW_BEGIN_C

/* Keeps the last so many ticks in memory, and the state before them. 0 drops them all. */
TW_API tw_status tw_set_history(tw_world *world, uint32_t ticks);

/* The oldest and the newest tick in memory; false if there is none. */
TW_API bool tw_history_range(const tw_world *world, int64_t *first, int64_t *last);

/* A snapshot of a stored tick, from memory or from the recorder. The caller destroys it, and forks
 * it to go on from there. */
TW_API tw_status tw_past(const tw_world *world, int64_t tick, tw_world **snapshot);

/* Makes the world's state that of `source`, in place, and forgets the ticks after it. `source` is a
 * snapshot or a fork of any relative. Observers, hooks and opaque resources stay as they are, and
 * hear nothing; tw_each_change tells what differs. A world with a recorder refuses to change its
 * tick this way: fork it instead. */
TW_API tw_status tw_restore(tw_world *world, const tw_world *source);

/* Restores a tick that is in memory. `notify` may be NULL; it hears, afterwards, of each entity
 * that was removed (TW_DISAPPEARED) or revived (TW_APPEARED). */
TW_API tw_status tw_rewind(tw_world *world, int64_t tick,
                           void (*notify)(tw_entity entity, tw_change change, void *user),
                           void *user);

/* Whether the tick that is running, or is next, has run before a restore. */
TW_API bool tw_is_rerun(const tw_world *world);

/* ---- Recording ---- */

/* Good only during the call; take snapshots of what is to be kept. */
typedef struct tw_record {
    int64_t tick;
    const tw_world *state;
    bool is_start; /* the state that the first step began with: nothing ran to make it */
    /* The world after the pre-tick hooks, if anything may have changed since the tick before. */
    const tw_world *edited;
    const tw_command *commands; /* the inputs that were applied */
    size_t command_count;
} tw_record;

typedef struct tw_recorder {
    /* A failure fails the step. A start that was accepted is not offered again. */
    tw_status (*record)(void *user, const tw_record *record);
    tw_status (*read)(void *user, int64_t tick, tw_world **snapshot); /* optional */
    void (*release)(void *user); /* optional: called when the world lets go */
    void *user;
    uint64_t reserved[2];
} tw_recorder;

/* Sends each tick to `recorder`; NULL detaches it. With `resume`, the present state is the last one
 * that it has. Otherwise the next step sends a start first. */
TW_API tw_status tw_set_recorder(tw_world *world, const tw_recorder *recorder, bool resume);

/* Steps with recorded commands in place of the world's inputs. */
TW_API tw_status tw_step_with(tw_world *world, const tw_command *commands, size_t count);

/* Steps a fork of `before` with those commands, and sets difference->processor to the last
 * processor that changed the place, or else the last that could have. */
TW_API tw_status tw_find_writer(const tw_world *before, const tw_command *commands, size_t count,
                                tw_difference *difference);

TW_END_C
#endif
