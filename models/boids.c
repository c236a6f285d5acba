/* Reynolds's flocking birds. They steer and fly one by one, each seeing the moves before its own.
 */
#include <math.h>

#include "pace.h"
#include "range.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Params, (int32_t, birds, 200), (double, width, 100), (double, height, 100),
             (double, sight, 5), (double, speed, 1), (double, separation, 1),
             (double, cohere, 0.03), (double, separate, 0.015), (double, match, 0.05));
TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Heading, (double, x, 1), (double, y));

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, birds, 0, TW_MAX_ROWS);
    REQUIRE_RANGE(params, width, 1, LARGE);
    REQUIRE_RANGE(params, height, 1, LARGE);
    REQUIRE_RANGE(params, sight, 0, LARGE);
    REQUIRE_RANGE(params, speed, 0, LARGE);
    REQUIRE_RANGE(params, separation, 0, LARGE);
    REQUIRE_RANGE(params, cohere, -LARGE, LARGE);
    REQUIRE_RANGE(params, separate, -LARGE, LARGE);
    REQUIRE_RANGE(params, match, -LARGE, LARGE);
    return TW_OK;
}

/* `seen` holds the bird itself as well as its neighbours. */
static Heading steer(const Params *params, const Heading *headings, uint32_t bird,
                     const tw_neighbour *seen, size_t count) {
    Heading own = headings[bird];
    Heading urge = {-params->match * own.x, -params->match * own.y};
    for (const tw_neighbour *other = seen; other < seen + count; other++) {
        bool close =
            other->dx * other->dx + other->dy * other->dy < params->separation * params->separation;
        double pull = params->cohere - close * params->separate;
        urge.x += pull * other->dx + params->match * headings[other->point].x;
        urge.y += pull * other->dy + params->match * headings[other->point].y;
    }
    double neighbours = count > 1 ? (double)(count - 1) : 1;
    Heading turned = {own.x + urge.x / neighbours, own.y + urge.y / neighbours};
    double length = sqrt(turned.x * turned.x + turned.y * turned.y);
    return length > 0 ? (Heading){turned.x / length, turned.y / length} : own;
}

TW_WORLD_PROCESSOR(flock) {
    TW_TRY(check(world));
    const Params params = *tw_resource(world, Params);
    const tw_query query = TW_QUERY((write, Position, p), (write, Heading, h));
    const tw_allocator *scratch;
    tw_agents birds;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(tw_read_agents(world, &query, scratch, &birds));
    Position *p = tw_agent_column(&birds, Position);
    Heading *h = tw_agent_column(&birds, Heading);

    const tw_space_options shape = {
        .radius = params.sight, .period_x = params.width, .period_y = params.height};
    tw_space *sky;
    TW_TRY(tw_space_create(scratch, &shape, &sky));
    TW_TRY(tw_check_interrupt());
    TW_TRY(tw_space_fill(sky, &p->x, &p->y, sizeof *p, birds.count));
    TW_TRY(tw_check_interrupt());
    tw_neighbour *seen = tw_scratch_array(scratch, tw_neighbour, birds.count);
    if (!seen) {
        return TW_NO_MEMORY;
    }

    tw_rng rng = tw_rng_for(tw_stream(world, NULL), 0);
    const uint32_t *order;
    TW_TRY(tw_random_order(&rng, birds.count, scratch, &order));
    size_t pace = pace_for(birds.count);
    for (size_t turn = 0; turn < birds.count; turn++) {
        CHECK_INTERRUPT(turn, pace);
        uint32_t i = order[turn];
        size_t count = tw_space_near(sky, p[i].x, p[i].y, params.sight, seen, birds.count);
        h[i] = steer(&params, h, i, seen, count);
        p[i].x = tw_wrap(p[i].x + h[i].x * params.speed, params.width);
        p[i].y = tw_wrap(p[i].y + h[i].y * params.speed, params.height);
        TW_TRY(tw_space_move(sky, i, p[i].x, p[i].y));
    }
    return tw_write_agents(world, &birds);
}

static tw_status populate(tw_world *world) {
    const Params params = *tw_resource(world, Params);
    tw_rng rng = tw_rng_for(tw_stream(world, "populate"), 0);
    for (int32_t i = 0; i < params.birds; i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        double x = tw_uniform(&rng, 0, params.width);
        double y = tw_uniform(&rng, 0, params.height);
        double angle = tw_uniform(&rng, 0, 2 * TW_PI);
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, x, y),
                        TW_NEW(Heading, tw_cos(angle), tw_sin(angle))));
    }
    return TW_OK;
}

static const tw_native_metric metrics[] = {
    {"alignment", "sqrt(mean(heading.x) * mean(heading.x) + mean(heading.y) * mean(heading.y))"},
    {0},
};

const tw_native_model tw_boids_model = {
    .name = "boids",
    .description = "Birds that flock, in a sky that wraps around",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Position), TW_TYPE(Heading), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(flock), 10, false}, {0}},
    .check = check,
    .populate = populate,
    .start_params = (const char *const[]){"birds", NULL},
    .metrics = metrics,
    .view = {.x = "position__x", .y = "position__y", .colour = "heading__x"},
};
