/* The state codec for a store, which keeps the rows in tables of its own. The remainder is the rest
 * of the state. To read a tick back: create a world, load the last whole remainder and then each
 * later delta, append the rows of every archetype and sparse set, finish, and compare tw_hash with
 * the stored one. */
#ifndef TWI_SIM_REMAINDER_H
#define TWI_SIM_REMAINDER_H

#include "tickwood/state.h"

/* Appends the remainder: whole if `base` is NULL, else only what differs, which for a tick that
 * changed nothing but values is a few bytes. It has no checksum. */
tw_status twi_save_remainder(const tw_world *base, const tw_world *world, tw_bytes *bytes);

/* These three are for a world that started empty. After a failure, only destroy it. */
tw_status twi_load_remainder(tw_world *world, const void *bytes, size_t size);

/* Appends `count` rows to the archetype of those types, or to the set of one sparse type. Each
 * value has the world's own type. Its data is an array of `count` structs, NULL for a tag, with
 * text and lists made by tw_make_text and tw_make_list. */
tw_status twi_append_rows(tw_world *world, const tw_entity *entities, size_t count,
                          const tw_value *arrays, size_t array_count);

/* Checks the rows against the id allocator, and indexes the links and the sparse sets. */
tw_status twi_finish_rows(tw_world *world);

/* Whether each id that was issued is alive or free, as is usual when no row is missing. */
bool twi_has_every_id(const tw_world *world);

/* To read one row alone, load only the remainders' types, and then issue its handle before
 * appending it, and index the sets after. Such a world is good for nothing but reading that entity.
 */
tw_status twi_load_types(tw_world *world, const void *bytes, size_t size);
tw_status twi_issue_alone(tw_world *world, tw_entity entity);
tw_status twi_index_sets(tw_world *world);

/* True only if the two surely have the same state; it takes constant time, and false proves
 * nothing. */
bool twi_shares_state(const tw_world *a, const tw_world *b);

#endif
