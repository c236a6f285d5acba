/* Schelling's segregation: a resident with too few neighbours of its own group moves house. */
#include <inttypes.h>

#include "pace.h"
#include "range.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Params, (int32_t, agents, 1000), (int32_t, width, 40), (int32_t, height, 40),
             (int32_t, radius, 1), (int32_t, needed, 3));
TW_COMPONENT(Position, (int32_t, x), (int32_t, y));
TW_COMPONENT(Resident, (int32_t, group), (bool, happy));

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, width, 1, 8192);
    REQUIRE_RANGE(params, height, 1, 8192);
    REQUIRE_RANGE(params, agents, 0, params->width * params->height);
    REQUIRE_RANGE(params, radius, 1, 100);
    REQUIRE_RANGE(params, needed, 0, LARGE);
    return TW_OK;
}

static tw_status lay_out_town(const Params *params, const tw_allocator *scratch, tw_grid **town) {
    const tw_grid_options shape = {.width = params->width,
                                   .height = params->height,
                                   .agents = (uint32_t)params->agents,
                                   .exclusive = true};
    return tw_grid_create(scratch, &shape, town);
}

TW_WORLD_PROCESSOR(relocate) {
    TW_TRY(check(world));
    const Params params = *tw_resource(world, Params);
    const tw_query query = TW_QUERY((write, Position, p), (write, Resident, r));
    const tw_allocator *scratch;
    tw_agents residents;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(tw_read_agents(world, &query, scratch, &residents));
    Position *p = tw_agent_column(&residents, Position);
    Resident *r = tw_agent_column(&residents, Resident);

    tw_grid *town;
    TW_TRY(lay_out_town(&params, scratch, &town));
    for (uint32_t i = 0; i < residents.count; i++) {
        tw_status status = tw_grid_put(town, i, p[i].x, p[i].y, r[i].group);
        if (status != TW_OK) {
            return tw_fail(status, "entity %" PRIu64 ": %s", residents.entities[i], tw_error());
        }
    }

    tw_rng rng = tw_rng_for(tw_stream(world, NULL), 0);
    const uint32_t *order;
    TW_TRY(tw_random_order(&rng, residents.count, scratch, &order));
    size_t side = 2 * (size_t)params.radius + 1;
    size_t pace = pace_for(side * side);
    for (size_t turn = 0; turn < residents.count; turn++) {
        CHECK_INTERRUPT(turn, pace);
        uint32_t i = order[turn];
        size_t alike = tw_grid_count(town, p[i].x, p[i].y, params.radius, r[i].group) - 1;
        r[i].happy = alike >= (size_t)params.needed;
        if (!r[i].happy && tw_grid_random_empty(town, &rng, &p[i].x, &p[i].y)) {
            TW_TRY(tw_grid_put(town, i, p[i].x, p[i].y, r[i].group));
        }
    }
    return tw_write_agents(world, &residents);
}

static tw_status populate(tw_world *world) {
    const Params params = *tw_resource(world, Params);
    const tw_allocator *scratch;
    tw_grid *town;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(lay_out_town(&params, scratch, &town));
    tw_rng rng = tw_rng_for(tw_stream(world, "populate"), 0);
    Position home;
    for (int32_t i = 0; i < params.agents && tw_grid_random_empty(town, &rng, &home.x, &home.y);
         i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        TW_TRY(tw_grid_put(town, (uint32_t)i, home.x, home.y, i % 2));
        TW_TRY(tw_spawn(world, NULL, TW_VALUE(Position, &home), TW_NEW(Resident, .group = i % 2)));
    }
    return TW_OK;
}

const tw_native_model tw_schelling_model = {
    .name = "schelling",
    .description = "Two groups on a grid, who move until enough of their neighbours are alike",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Position), TW_TYPE(Resident), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(relocate), 10, false}, {0}},
    .check = check,
    .populate = populate,
    .start_params = (const char *const[]){"agents", NULL},
    .metrics = (const tw_native_metric[]){{"happy", "count(resident.happy)"}, {0}},
    .view = {.x = "position__x", .y = "position__y", .colour = "resident__group"},
};
