/* Wolves eat sheep, sheep eat grass, and grass grows back. Animals act one by one. */
#include <inttypes.h>

#include "pace.h"
#include "range.h"
#include "tickwood/models.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Params, (int32_t, sheep, 60), (int32_t, wolves, 40), (int32_t, width, 25),
             (int32_t, height, 25), (int32_t, regrowth, 20), (double, sheep_birth, 0.2),
             (double, wolf_birth, 0.1), (double, sheep_gain, 5), (double, wolf_gain, 13));
TW_COMPONENT(Position, (int32_t, x), (int32_t, y));
TW_COMPONENT(Energy, (double, value, 10));
TW_COMPONENT(Grass, (int32_t, countdown)); /* ticks until it is grown */
TW_TAG(Sheep);
TW_TAG(Wolf);

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, sheep, 0, TW_MAX_ROWS);
    REQUIRE_RANGE(params, wolves, 0, TW_MAX_ROWS);
    REQUIRE_RANGE(params, width, 1, 8192);
    REQUIRE_RANGE(params, height, 1, 8192);
    REQUIRE_RANGE(params, regrowth, 1, LARGE);
    REQUIRE_RANGE(params, sheep_birth, 0, 1);
    REQUIRE_RANGE(params, wolf_birth, 0, 1);
    REQUIRE_RANGE(params, sheep_gain, 0, LARGE);
    REQUIRE_RANGE(params, wolf_gain, 0, LARGE);
    return TW_OK;
}

/* One species during a tick. The young of animal i is number agents.count + i, and has the place
 * and the energy that its parent ended its turn with. */
typedef struct herd {
    tw_agents agents;
    Position *p;
    Energy *energy;
    bool *dead, *born; /* of an animal, and of its young */
} herd;

typedef struct meadow {
    Params params;
    tw_rng rng;
    herd sheep, wolves;
    tw_grid *prey;
    Grass *grass;
    uint32_t *patches; /* by cell: 1 + the number of its grass, or 0 if it has none */
} meadow;

static bool is_inside(const Params *params, Position p) {
    return (uint32_t)p.x < (uint32_t)params->width && (uint32_t)p.y < (uint32_t)params->height;
}

/* Returns whether the animal is still alive. */
static bool die_or_breed(meadow *m, herd *h, uint32_t i, double gain, double birth) {
    h->energy[i].value += gain - 1;
    h->dead[i] = h->energy[i].value < 0;
    h->born[i] = tw_chance(&m->rng, birth) & !h->dead[i];
    h->energy[i].value *= h->born[i] ? 0.5 : 1;
    return !h->dead[i];
}

static tw_status graze(meadow *m, uint32_t i) {
    Position *p = &m->sheep.p[i];
    tw_grid_random_step(m->prey, &m->rng, &p->x, &p->y);
    uint32_t patch = m->patches[p->y * m->params.width + p->x];
    double gain = 0;
    if (patch && m->grass[patch - 1].countdown <= 0) {
        m->grass[patch - 1].countdown = m->params.regrowth;
        gain = m->params.sheep_gain;
    }
    if (!die_or_breed(m, &m->sheep, i, gain, m->params.sheep_birth)) {
        tw_grid_remove(m->prey, i);
        return TW_OK;
    }
    if (m->sheep.born[i]) {
        TW_TRY(tw_grid_put(m->prey, (uint32_t)m->sheep.agents.count + i, p->x, p->y, 0));
    }
    return tw_grid_put(m->prey, i, p->x, p->y, 0);
}

static void hunt(meadow *m, uint32_t i) {
    Position *p = &m->wolves.p[i];
    tw_grid_random_step(m->prey, &m->rng, &p->x, &p->y);
    uint32_t caught = tw_grid_random_agent(m->prey, &m->rng, p->x, p->y, 0, TW_ANY_SPECIES);
    if (caught < m->sheep.agents.count) {
        m->sheep.dead[caught] = true;
    } else if (caught != TW_NOBODY) {
        m->sheep.born[caught - m->sheep.agents.count] = false;
    }
    tw_grid_remove(m->prey, caught);
    die_or_breed(m, &m->wolves, i, caught == TW_NOBODY ? 0 : m->params.wolf_gain,
                 m->params.wolf_birth);
}

static tw_status read_herd(const tw_world *world, const tw_query *query,
                           const tw_allocator *scratch, const Params *params, herd *h) {
    TW_TRY(tw_read_agents(world, query, scratch, &h->agents));
    h->p = tw_agent_column(&h->agents, Position);
    h->energy = tw_agent_column(&h->agents, Energy);
    for (size_t i = 0; i < h->agents.count; i++) {
        if (!is_inside(params, h->p[i])) {
            return tw_fail(
                TW_INVALID, "entity %" PRIu64 " is at (%d, %d), outside the meadow of %d by %d",
                h->agents.entities[i], h->p[i].x, h->p[i].y, params->width, params->height);
        }
    }
    h->dead = tw_scratch_array(scratch, bool, h->agents.count);
    h->born = tw_scratch_array(scratch, bool, h->agents.count);
    return h->dead && h->born ? TW_OK : TW_NO_MEMORY;
}

static tw_status write_herd(tw_world *world, const herd *h, tw_value species) {
    TW_TRY(tw_write_agents(world, &h->agents));
    size_t young = 0;
    for (size_t i = 0; i < h->agents.count; i++) {
        if (h->dead[i]) {
            TW_TRY(tw_despawn(world, h->agents.entities[i]));
        }
        h->p[young] = h->p[i];
        h->energy[young] = h->energy[i];
        young += h->born[i];
    }
    const tw_value columns[] = {TW_VALUE(Position, h->p), TW_VALUE(Energy, h->energy), species};
    return tw_spawn_arrays(world, young, NULL, columns, 3);
}

static tw_status survey(const tw_agents *grass, const tw_allocator *scratch, meadow *m) {
    const tw_grid_options shape = {.width = m->params.width,
                                   .height = m->params.height,
                                   .agents = 2 * (uint32_t)m->sheep.agents.count};
    TW_TRY(tw_grid_create(scratch, &shape, &m->prey));
    for (uint32_t i = 0; i < m->sheep.agents.count; i++) {
        TW_TRY(tw_grid_put(m->prey, i, m->sheep.p[i].x, m->sheep.p[i].y, 0));
    }
    m->grass = tw_agent_column(grass, Grass);
    m->patches = tw_scratch_array(scratch, uint32_t, (size_t)shape.width * shape.height);
    if (!m->patches) {
        return TW_NO_MEMORY;
    }
    const Params params = m->params;
    const Position *p = tw_agent_column(grass, Position);
    for (size_t i = 0; i < grass->count; i++) {
        if (is_inside(&params, p[i])) {
            m->patches[p[i].y * params.width + p[i].x] = (uint32_t)i + 1;
        }
    }
    return TW_OK;
}

TW_WORLD_PROCESSOR(forage) {
    TW_TRY(check(world));
    const tw_query sheep =
        TW_QUERY((write, Position, p), (write, Energy, e), (with, Sheep), (without, Wolf));
    const tw_query wolves = TW_QUERY((write, Position, p), (write, Energy, e), (with, Wolf));
    const tw_query patches = TW_QUERY((read, Position, p), (write, Grass, g));
    meadow m = {.params = *tw_resource(world, Params),
                .rng = tw_rng_for(tw_stream(world, NULL), 0)};
    const tw_allocator *scratch;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(read_herd(world, &sheep, scratch, &m.params, &m.sheep));
    TW_TRY(read_herd(world, &wolves, scratch, &m.params, &m.wolves));
    tw_agents grass;
    TW_TRY(tw_read_agents(world, &patches, scratch, &grass));
    TW_TRY(tw_check_interrupt());
    TW_TRY(survey(&grass, scratch, &m));

    uint32_t first_wolf = (uint32_t)m.sheep.agents.count;
    size_t animals = first_wolf + m.wolves.agents.count;
    const uint32_t *order;
    TW_TRY(tw_random_order(&m.rng, animals, scratch, &order));
    size_t pace = pace_for(2 * m.sheep.agents.count); /* a wolf may meet all sheep and lambs */
    for (size_t turn = 0; turn < animals; turn++) {
        CHECK_INTERRUPT(turn, pace);
        uint32_t i = order[turn];
        if (i >= first_wolf) {
            hunt(&m, i - first_wolf);
        } else if (!m.sheep.dead[i]) {
            TW_TRY(graze(&m, i));
        }
    }

    TW_TRY(tw_check_interrupt());
    TW_TRY(tw_write_agents(world, &grass));
    TW_TRY(write_herd(world, &m.sheep, TW_DEFAULT(Sheep)));
    return write_herd(world, &m.wolves, TW_DEFAULT(Wolf));
}

TW_PROCESSOR(regrow, (write, Grass, grass)) {
    for (size_t i = 0; i < count; i++) {
        grass[i].countdown -= grass[i].countdown > 0;
    }
}

static tw_status release_herd(tw_world *world, const Params *params, tw_rng *rng, tw_value species,
                              int32_t count, double gain) {
    for (int32_t i = 0; i < count; i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        int32_t x = (int32_t)tw_random_below(rng, (uint32_t)params->width);
        int32_t y = (int32_t)tw_random_below(rng, (uint32_t)params->height);
        double energy = tw_uniform(rng, 0, 2 * gain);
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, x, y), TW_NEW(Energy, energy), species));
    }
    return TW_OK;
}

static tw_status populate(tw_world *world) {
    const Params params = *tw_resource(world, Params);
    tw_rng rng = tw_rng_for(tw_stream(world, "populate"), 0);
    TW_TRY(release_herd(world, &params, &rng, TW_DEFAULT(Sheep), params.sheep, params.sheep_gain));
    TW_TRY(release_herd(world, &params, &rng, TW_DEFAULT(Wolf), params.wolves, params.wolf_gain));
    for (int32_t cell = 0; cell < params.width * params.height; cell++) {
        CHECK_INTERRUPT(cell, pace_for(1));
        Grass grass = {0};
        if (tw_chance(&rng, 0.5)) {
            grass.countdown = 1 + (int32_t)tw_random_below(&rng, (uint32_t)params.regrowth);
        }
        TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, cell % params.width, cell / params.width),
                        TW_VALUE(Grass, &grass)));
    }
    return TW_OK;
}

static const tw_native_metric metrics[] = {
    {"sheep", "count(Sheep)"},
    {"wolves", "count(Wolf)"},
    {"grass", "count(grass.countdown <= 0)"},
    {0},
};

const tw_native_model tw_wolfsheep_model = {
    .name = "wolfsheep",
    .description = "Wolves, sheep and grass on a grid",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Position), TW_TYPE(Energy), TW_TYPE(Grass),
                                           TW_TYPE(Sheep), TW_TYPE(Wolf), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(forage), 10, false},
                                                {TW_PROCESSOR_OF(regrow), 20, false},
                                                {0}},
    .check = check,
    .populate = populate,
    .start_params = (const char *const[]){"sheep", "wolves", NULL},
    .metrics = metrics,
    .view = {.x = "position__x", .y = "position__y", .colour = "energy__value"},
};
