/* A model that uses all that the store must keep: every kind of field, a stable type, tags, bare
 * entities, a resource, deferred changes, commands, and entities that come, go and change type. */
#ifndef TESTS_STORE_SCENE_H
#define TESTS_STORE_SCENE_H

#include "tickwood/store.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));
TW_STABLE_COMPONENT(Age, (int32_t, ticks));
TW_COMPONENT(Numbers, (bool, flag), (int8_t, i8), (int16_t, i16), (int32_t, i32), (int64_t, i64),
             (uint8_t, u8), (uint16_t, u16), (uint32_t, u32), (uint64_t, u64), (float, f32),
             (double, f64), (tw_entity, leader));
TW_COMPONENT(Things, (tw_text, name, "none"), (array, float, colour, 3), (array, bool, mask, 2),
             (list, int16_t, path), (list, bool, votes));
TW_TAG(Frozen);
TW_COMPONENT(Params, (double, dt));

/* `movers` have a position and a velocity; `others` also have every kind of field. */
tw_status make_scene(size_t movers, size_t others, const tw_world_options *options,
                     tw_world **world);

/* Gives loaded worlds the scene's code. Its one command, "push", moves entity 1 by its payload. */
tw_store_options scene_store_options(void);

/* The processors that make_scene adds, ending with NULL: move, age, scribble and churn. */
extern const tw_processor *const scene_processors[];

#endif
