#include "scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (without, Frozen),
             (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt;
    }
}

/* What it defers is still pending when the tick is stored. */
TW_PROCESSOR(age, (write, Age, a)) {
    for (size_t i = 0; i < count; i++) {
        if (++a[i].ticks % 23 == 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

static tw_status make_things(const tw_world *world, uint64_t n, Things *things) {
    char name[32];
    snprintf(name, sizeof name, "n\xc3\xa9 %u", (unsigned)n);
    int16_t path[3] = {(int16_t)n, -1, 300};
    bool votes[2] = {n % 2 == 0, true};
    *things = (Things){.colour = {(float)n, 0.5f, -1}, .mask = {n % 3 == 0, true}};
    TW_TRY(tw_make_text(world, n % 5 ? name : "", &things->name));
    TW_TRY(tw_make_list(world, TW_I16, path, n % 4, &things->path));
    return tw_make_list(world, TW_BOOL, votes, n % 3, &things->votes);
}

TW_PROCESSOR(scribble, (write, Numbers, n), (write, Things, t)) {
    for (size_t i = 0; i < count; i++) {
        n[i].flag = !n[i].flag;
        n[i].u32 += 7;
        if ((i + (size_t)chunk->tick) % 4 == 0 &&
            make_things(chunk->world, n[i].u32, &t[i]) != TW_OK) {
            tw_fail_row(chunk, i, tw_error());
        }
    }
}

static tw_status spawn_other(tw_world *world, uint64_t n) {
    Things things;
    TW_TRY(make_things(world, n, &things));
    Numbers numbers = {n % 3 == 0,
                       (int8_t)(n % 100 - 128),
                       INT16_MIN,
                       -(int32_t)n,
                       INT64_MIN,
                       UINT8_MAX,
                       (uint16_t)(65535 - n),
                       (uint32_t)n,
                       UINT64_MAX - n,
                       n % 7 ? -0.0f : NAN,
                       (double)n / 3,
                       1};
    return tw_spawn(world, NULL, TW_NEW(Position, .x = (double)n), TW_NEW(Velocity, .vy = 1),
                    TW_NEW(Age, .ticks = (int32_t)(n % 23)), TW_VALUE(Numbers, &numbers),
                    TW_VALUE(Things, &things));
}

TW_WORLD_PROCESSOR(churn) {
    uint64_t tick = (uint64_t)tw_tick(world);
    tw_entity chosen = 2 + (tw_seed(world) + tick / 2 * 7) % 11;
    if (tw_alive(world, chosen)) {
        TW_TRY(tick % 2 ? tw_remove(world, chosen, Frozen)
                        : tw_add(world, chosen, TW_DEFAULT(Frozen)));
    }
    if (tick % 9 == 4) {
        TW_TRY(tw_spawn_values(world, NULL, NULL, 0));
    }
    return tick % 3 == 0 ? spawn_other(world, tick) : TW_OK;
}

const tw_processor *const scene_processors[] = {TW_PROCESSOR_OF(move), TW_PROCESSOR_OF(age),
                                                TW_PROCESSOR_OF(scribble), TW_PROCESSOR_OF(churn),
                                                NULL};

static tw_status apply(tw_world *world, const tw_command *command, void *result TW_I_UNUSED,
                       void *user TW_I_UNUSED) {
    Position *p = tw_get_mut(world, 1, Position);
    if (!p || strcmp(command->type, "push") != 0) {
        return tw_fail(TW_INVALID, "cannot %s", command->type);
    }
    p->x += strtod(command->payload, NULL);
    return TW_OK;
}

static tw_status bind(tw_world *world, const char *id TW_I_UNUSED, void *user TW_I_UNUSED) {
    return tw_set_host(world, &(tw_host){.apply = apply});
}

tw_store_options scene_store_options(void) {
    return (tw_store_options){.processors = scene_processors, .bind = bind};
}

tw_status make_scene(size_t movers, size_t others, const tw_world_options *options,
                     tw_world **world) {
    TW_TRY(tw_create(options, world));
    TW_TRY(tw_set_resource(*world, TW_NEW(Params, .dt = 0.25)));
    for (size_t i = 0; i < movers; i++) {
        TW_TRY(tw_spawn(*world, NULL, TW_NEW(Position, .x = (double)i, .y = 1 / (i + 3.0)),
                        TW_NEW(Velocity, .vx = 1 / (i + 1.0), .vy = -2)));
    }
    for (size_t i = 0; i < others; i++) {
        TW_TRY(spawn_other(*world, i));
    }
    for (size_t i = 0; scene_processors[i]; i++) {
        TW_TRY(tw_add_processor_from(*world, scene_processors[i], (int32_t)i));
    }
    return bind(*world, NULL, NULL);
}
