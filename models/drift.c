/* Points that drift in straight lines: the least that a model can be. */
#include "range.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Params, (int32_t, n, 1000), (double, dt, 0.1));
TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt;
    }
}

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, n, 0, TW_MAX_ROWS);
    REQUIRE_RANGE(params, dt, -LARGE, LARGE);
    return TW_OK;
}

static tw_status populate(tw_world *world) {
    size_t count = (size_t)tw_resource(world, Params)->n;
    const tw_value point[] = {TW_DEFAULT(Position), TW_DEFAULT(Velocity)};
    TW_TRY(tw_spawn_copies(world, count, NULL, point, 2));
    uint64_t stream = tw_stream(world, "populate");
    TW_EACH(world, entity, (write, Position, p), (write, Velocity, v)) {
        tw_rng rng = tw_rng_for(stream, entity);
        p->x = tw_uniform(&rng, -100, 100);
        p->y = tw_uniform(&rng, -100, 100);
        v->vx = tw_uniform(&rng, -1, 1);
        v->vy = tw_uniform(&rng, -1, 1);
    }
    return tw_loop_status();
}

const tw_native_model tw_drift_model = {
    .name = "drift",
    .description = "Points that move in straight lines",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Position), TW_TYPE(Velocity), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(move), 10, false}, {0}},
    .check = check,
    .populate = populate,
    .start_params = (const char *const[]){"n", NULL},
    .metrics = (const tw_native_metric[]){{"mean_x", "mean(position.x)"},
                                          {"mean_y", "mean(position.y)"},
                                          {0}},
    .view = {.x = "position__x", .y = "position__y"},
};
