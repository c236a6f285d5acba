/* Typed events: values that a processor raises, and that later ones read in the same tick. Any
 * component or tag can be the type of an event.
 *
 *     tw_raise(world, TW_NEW(Hit, .target = enemy, .damage = 3));
 *
 *     size_t count;
 *     const Hit *hits = tw_events(world, Hit, &count);
 *
 * A tick's events stay until the next tick begins, so the program can read them after tw_step. One
 * that is raised between ticks, or by a hook, waits unseen, and comes first in the next tick.
 * Events are state: they are forked, hashed and saved, and undone with their tick. */
#ifndef TICKWOOD_EVENTS_H
#define TICKWOOD_EVENTS_H

#include "query.h"

TW_BEGIN_C

/* Copies one event. It fails as tw_set_resource does, so in a chunk processor it is TW_BUSY. */
#define tw_raise(world, value) tw_raise_values(world, TW_I_VALUES(value))
TW_API tw_status tw_raise_values(tw_world *world, const tw_value *values, size_t count);

/* The same in a chunk processor, on behalf of one row. Events take the order (processor, archetype,
 * row), whatever the threads. A failure fails the tick, and so does a provisional handle. */
#define tw_raise_row(chunk, row, value) tw_raise_row_values(chunk, row, TW_I_VALUES(value))
TW_API void tw_raise_row_values(const tw_chunk *chunk, size_t row, const tw_value *values,
                                size_t count);

/* This tick's events of one type so far, in the order raised; NULL if there are none, or for a tag.
 * The array stays as it is, even if more are raised, until the next step, restore, load or upgrade.
 * A chunk processor passes chunk->world, and gets those of earlier processors. It must have the
 * term (events, Name), or the tick fails. */
#define tw_events(world, Name, count)                                                              \
    TW_I_POINTER_TO(const, Name, tw_events_key(world, TW_KEY(Name), count))
TW_API const void *tw_events_key(const tw_world *world, tw_key key, size_t *count);

TW_END_C
#endif
