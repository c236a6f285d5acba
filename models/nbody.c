/* Bodies under their own gravity, with G = 1, by the semi-implicit Euler method. */
#include <math.h>

#include "pace.h"
#include "range.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Params, (double, dt, 0.01));
TW_COMPONENT(Position, (double, x), (double, y), (double, z));
TW_COMPONENT(Velocity, (double, x), (double, y), (double, z));
TW_COMPONENT(Mass, (double, value, 1));

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, dt, -LARGE, LARGE);
    return TW_OK;
}

static void accelerate(Velocity *v, Position towards, double strength) {
    v->x += towards.x * strength;
    v->y += towards.y * strength;
    v->z += towards.z * strength;
}

TW_WORLD_PROCESSOR(gravity) {
    TW_TRY(check(world));
    double dt = tw_resource(world, Params)->dt;
    const tw_query query = TW_QUERY((read, Position, p), (write, Velocity, v), (read, Mass, m));
    const tw_allocator *scratch;
    tw_agents bodies;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(tw_read_agents(world, &query, scratch, &bodies));
    const Position *p = tw_agent_column(&bodies, Position);
    const Mass *m = tw_agent_column(&bodies, Mass);
    Velocity *v = tw_agent_column(&bodies, Velocity);

    size_t pace = pace_for(bodies.count);
    for (size_t i = 0; i < bodies.count; i++) {
        CHECK_INTERRUPT(i, pace);
        Velocity own = v[i];
        for (size_t j = i + 1; j < bodies.count; j++) {
            Position gap = {p[j].x - p[i].x, p[j].y - p[i].y, p[j].z - p[i].z};
            double square = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z;
            double cube = square * sqrt(square);
            double pull = cube > 0 ? dt / cube : 0;
            accelerate(&own, gap, m[j].value * pull);
            accelerate(&v[j], gap, -m[i].value * pull);
        }
        v[i] = own;
    }
    return tw_write_agents(world, &bodies);
}

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].x * params->dt;
        p[i].y += v[i].y * params->dt;
        p[i].z += v[i].z * params->dt;
    }
}

static const tw_native_metric metrics[] = {
    {"bodies", "count(Mass)"},
    {"kinetic_energy", "sum(0.5 * mass.value * (velocity.x * velocity.x + velocity.y * velocity.y "
                       "+ velocity.z * velocity.z))"},
    {0},
};

const tw_native_model tw_nbody_model = {
    .name = "nbody",
    .description = "Bodies that attract each other; starts empty",
    .params = TW_TYPE(Params),
    .components =
        (const tw_type *const[]){TW_TYPE(Position), TW_TYPE(Velocity), TW_TYPE(Mass), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(gravity), 10, false},
                                                {TW_PROCESSOR_OF(move), 20, false},
                                                {0}},
    .check = check,
    .metrics = metrics,
    .view = {.x = "position__x", .y = "position__y", .colour = "mass__value"},
};
