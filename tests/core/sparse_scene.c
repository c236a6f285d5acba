#include "core/sparse_scene.h"

TW_PROCESSOR(ignite, (read, Life, life), (without, Burning), (without, Wet)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        if (tw_chance(&rng, 0.4)) {
            tw_buffer_add(tw_later(chunk, i), chunk->entities[i],
                          TW_NEW(Burning, (uint8_t)(2 + life[i].stage % 3), tw_random(&rng)));
        } else if (tw_chance(&rng, 0.2)) {
            tw_buffer_add(tw_later(chunk, i), chunk->entities[i], TW_DEFAULT(Wet));
        }
    }
}

static void burn_out(const tw_chunk *chunk, size_t i) {
    tw_buffer *later = tw_later(chunk, i);
    Scar scar;
    if (tw_make_text(chunk->world, "blaze", &scar.cause) != TW_OK ||
        tw_make_list(chunk->world, TW_I16, &(int16_t){(int16_t)chunk->tick}, 1, &scar.ticks) !=
            TW_OK) {
        tw_fail_row(chunk, i, tw_error());
        return;
    }
    tw_buffer_remove(later, chunk->entities[i], Burning);
    tw_buffer_add(later, chunk->entities[i], TW_VALUE(Scar, &scar));
}

/* What it spawns gets its handles in the set's order. */
TW_PROCESSOR(burn, (write, Burning, fire), (write, Position, p), (optional_write, Heat, heat)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        p[i].y += (float)fire[i].flame;
        if (heat) {
            heat[i].degrees += fire[i].flame;
        }
        if (tw_chance(&rng, 0.05)) {
            tw_buffer_spawn(tw_later(chunk, i), NULL, TW_VALUE(Position, &p[i]),
                            TW_DEFAULT(Burning), TW_DEFAULT(Wet), TW_DEFAULT(Life));
        }
        if (--fire[i].left == 0) {
            burn_out(chunk, i);
        }
    }
}

TW_PROCESSOR(steam, (write, Burning, fire), (with, Wet)) {
    for (size_t i = 0; i < count; i++) {
        fire[i].flame /= 2;
        tw_buffer_remove(tw_later(chunk, i), chunk->entities[i], Wet);
    }
}

TW_PROCESSOR(flee, (write, Velocity, v), (read, Life, life), (optional, Burning, fire),
             (lookup, Burning)) {
    for (size_t i = 0; i < count; i++) {
        const Burning *mother = tw_lookup(chunk, life[i].mother, Burning);
        v[i].vx += (float)(fire ? fire[i].flame : 0) + (mother ? 0.5f : 0);
    }
}

/* Each term weighs less than the next, so the sum shows the order. */
TW_WORLD_PROCESSOR(smoke) {
    Smoke sum = {0};
    TW_EACH(world, entity, (read, Burning, fire), (without, Frozen)) {
        sum.thickness = sum.thickness * 0.999 + fire->flame;
        if (++sum.burning % 97 == 0) {
            TW_TRY(tw_despawn(world, entity));
        }
    }
    TW_TRY(tw_loop_status());
    return tw_set_resource(world, TW_VALUE(Smoke, &sum));
}

tw_world *sparse_scene_new(const tw_world_options *options, size_t entities) {
    tw_world *world = scene_new(options, entities);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Scar)));
    assert_ok(tw_add_processor(world, ignite, 20));
    assert_ok(tw_add_processor(world, burn, 25));
    assert_ok(tw_add_processor(world, steam, 25));
    assert_ok(tw_add_processor(world, flee, 35));
    assert_ok(tw_add_processor(world, smoke, 60));
    return world;
}
