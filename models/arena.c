/* The rules of the arena. Its commands are in arena_actions.c, and its picture in arena_text.c. */
#include "tickwood/arena.h"

#include <math.h>

#include "arena_actions.h"
#include "pace.h"
#include "range.h"

#define PLAYER_SPEED 6.0
#define SHOT_SPEED 12.0
#define SHOT_DAMAGE 25.0
#define RELOAD_TIME 0.25

static tw_status check(const tw_world *world) {
    const Params *params = tw_resource(world, Params);
    REQUIRE_RANGE(params, dt, 1e-6, 1000);
    REQUIRE_RANGE(params, enemies, 0, TW_MAX_ROWS);
    REQUIRE_RANGE(params, players, 0, TW_ARENA_MAX_PLAYERS);
    return TW_OK;
}

static tw_status make_render(const tw_world *world, const char *sprite, const char *colour,
                             Render *render) {
    TW_TRY(tw_make_text(world, sprite, &render->sprite));
    return tw_make_text(world, colour, &render->colour);
}

tw_status tw_arena_shoot(tw_world *world, tw_entity owner, const Position *from,
                         const Velocity *velocity, double damage) {
    Render render;
    TW_TRY(make_render(world, "bullet", "yellow", &render));
    return tw_spawn(world, NULL, TW_VALUE(Position, from), TW_VALUE(Velocity, velocity),
                    TW_NEW(Collider, 0.2), TW_VALUE(Render, &render),
                    TW_NEW(Projectile, .damage = damage, .lifespan = 3, .owner = owner));
}

tw_status tw_arena_press(tw_world *world, int32_t player, uint8_t buttons) {
    if (player < 0 || player >= TW_ARENA_MAX_PLAYERS) {
        return tw_fail(TW_INVALID, "no player %d: players count from 0 to %d", player,
                       TW_ARENA_MAX_PLAYERS - 1);
    }
    const Inputs *held = tw_resource(world, Inputs);
    Inputs inputs = held ? *held : (Inputs){{0}};
    inputs.buttons[player] = buttons;
    return tw_set_resource(world, TW_VALUE(Inputs, &inputs));
}

/* ---- Processors ---- */

static void steer(uint8_t buttons, Player *player, Velocity *v) {
    double x = !!(buttons & TW_ARENA_RIGHT) - !!(buttons & TW_ARENA_LEFT);
    double y = !!(buttons & TW_ARENA_UP) - !!(buttons & TW_ARENA_DOWN);
    double length = sqrt(x * x + y * y);
    *v = (Velocity){0, 0};
    if (length > 0) {
        player->aim_x = x / length;
        player->aim_y = y / length;
        *v = (Velocity){player->aim_x * PLAYER_SPEED, player->aim_y * PLAYER_SPEED};
    }
}

TW_WORLD_PROCESSOR(control) {
    TW_TRY(check(world));
    double dt = tw_resource(world, Params)->dt;
    const Inputs *held = tw_resource(world, Inputs);
    Inputs inputs = held ? *held : (Inputs){{0}};
    TW_EACH(world, entity, (write, Player, player), (read, Position, p), (write, Velocity, v)) {
        if (player->number < 0 || player->number >= TW_ARENA_MAX_PLAYERS) {
            continue;
        }
        uint8_t buttons = inputs.buttons[player->number];
        steer(buttons, player, v);
        player->reload = player->reload > dt ? player->reload - dt : 0;
        if ((buttons & TW_ARENA_FIRE) && player->reload == 0) {
            player->reload = RELOAD_TIME;
            Velocity shot = {player->aim_x * SHOT_SPEED, player->aim_y * SHOT_SPEED};
            TW_TRY(tw_arena_shoot(world, entity, p, &shot, SHOT_DAMAGE));
            TW_TRY(tw_arena_press(world, player->number, buttons & ~TW_ARENA_FIRE));
        }
    }
    return tw_loop_status();
}

TW_PROCESSOR(movement, (write, Position, p), (read, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].x * params->dt;
        p[i].y += v[i].y * params->dt;
    }
}

static inline void bounce(double *position, double *velocity, double reach) {
    if (fabs(*position) > reach) {
        *velocity = copysign(*velocity, -*position);
        *position = copysign(reach, *position);
    }
}

TW_PROCESSOR(boundary, (write, Position, p), (write, Velocity, v), (resource, Walls, walls)) {
    for (size_t i = 0; i < count; i++) {
        bounce(&p[i].x, &v[i].x, walls->reach);
        bounce(&p[i].y, &v[i].y, walls->reach);
    }
}

/* A world processor, so that a spent projectile is gone before collisions are looked for. */
TW_WORLD_PROCESSOR(lifetime) {
    TW_TRY(check(world));
    double dt = tw_resource(world, Params)->dt;
    TW_EACH(world, entity, (write, Projectile, projectile)) {
        projectile->lifespan -= dt;
        if (projectile->lifespan <= 0) {
            TW_TRY(tw_despawn(world, entity));
        }
    }
    return tw_loop_status();
}

/* The enemies, ready to be searched. */
typedef struct targets {
    tw_agents agents;
    const Collider *colliders;
    double widest;
    tw_space *space;
    tw_neighbour *near;
    size_t near_capacity;
    const tw_allocator *scratch;
} targets;

static tw_status find_targets(const tw_world *world, const tw_query *query, targets *t) {
    TW_TRY(tw_read_agents(world, query, t->scratch, &t->agents));
    const Position *p = tw_agent_column(&t->agents, Position);
    t->colliders = tw_agent_column(&t->agents, Collider);
    for (size_t i = 0; i < t->agents.count; i++) {
        t->widest = t->colliders[i].radius > t->widest ? t->colliders[i].radius : t->widest;
    }
    /* Searches are few beside enemies, so cells wider than a search make the quicker tick. */
    TW_TRY(tw_space_create(t->scratch, &(tw_space_options){.radius = 8}, &t->space));
    return tw_space_fill(t->space, &p->x, &p->y, sizeof *p, t->agents.count);
}

/* Of the enemies that a projectile overlaps, the first in query order; TW_NOBODY if none. */
static tw_status first_hit(targets *t, const Position *p, double radius, tw_entity owner,
                           uint32_t *hit) {
    size_t count;
    while ((count = tw_space_near(t->space, p->x, p->y, radius + t->widest, t->near,
                                  t->near_capacity)) > t->near_capacity) {
        t->near_capacity = 2 * count;
        t->near = tw_scratch_array(t->scratch, tw_neighbour, t->near_capacity);
        if (!t->near) {
            return TW_NO_MEMORY;
        }
    }
    *hit = TW_NOBODY;
    for (size_t i = 0; i < count; i++) {
        tw_neighbour n = t->near[i];
        bool overlaps = sqrt(n.dx * n.dx + n.dy * n.dy) < radius + t->colliders[n.point].radius;
        if (overlaps && n.point < *hit && t->agents.entities[n.point] != owner) {
            *hit = n.point;
        }
    }
    return TW_OK;
}

static tw_status wound(tw_world *world, targets *t, uint32_t hit, const Projectile *projectile) {
    tw_entity enemy = t->agents.entities[hit];
    Health health = *tw_get(world, enemy, Health);
    health.current = health.current > projectile->damage ? health.current - projectile->damage : 0;
    TW_TRY(tw_set(world, enemy, TW_VALUE(Health, &health)));
    if (health.current > 0) {
        return TW_OK;
    }
    if (tw_has(world, projectile->owner, Player)) {
        Player player = *tw_get(world, projectile->owner, Player);
        player.score += player.score < INT32_MAX;
        TW_TRY(tw_set(world, projectile->owner, TW_VALUE(Player, &player)));
    }
    TW_TRY(tw_space_remove(t->space, hit));
    return tw_despawn(world, enemy);
}

TW_WORLD_PROCESSOR(collision) {
    const tw_query enemies =
        TW_QUERY((read, Position, p), (read, Collider, c), (with, Enemy), (with, Health));
    targets t = {0};
    size_t shots = 0;
    size_t pace = 0;
    TW_TRY(tw_open_scratch(world, &t.scratch));
    TW_EACH(world, entity, (read, Projectile, projectile), (read, Position, p), (read, Collider, c),
            (without, Enemy)) {
        if (!t.space) {
            TW_TRY(find_targets(world, &enemies, &t));
            pace = pace_for(t.agents.count);
        }
        CHECK_INTERRUPT(++shots, pace);
        uint32_t hit;
        TW_TRY(first_hit(&t, p, c->radius, projectile->owner, &hit));
        if (hit != TW_NOBODY) {
            TW_TRY(wound(world, &t, hit, projectile));
            TW_TRY(tw_despawn(world, entity));
        }
    }
    return tw_loop_status();
}

/* The last of the three shots that open every game. */
TW_WORLD_PROCESSOR(opening) {
    if (tw_tick(world) != 3) {
        return TW_OK;
    }
    const tw_query players = TW_QUERY((with, Player));
    tw_entity first = 0;
    size_t count;
    TW_TRY(tw_list_entities(world, &players, &first, 1, &count));
    return tw_arena_shoot(world, first, &(Position){0, 0}, &(Velocity){3, -4}, 30);
}

/* ---- The start ---- */

static tw_status spawn_enemies(tw_world *world, int32_t count, double reach) {
    static const char *const types[3] = {"goblin", "orc", "skeleton"};
    static const Position posts[3] = {{10, 10}, {-8, 5}, {5, -7}};
    Render renders[3];
    for (size_t i = 0; i < 3; i++) {
        TW_TRY(make_render(world, types[i], "red", &renders[i]));
    }
    tw_rng rng = tw_rng_for(tw_stream(world, "populate"), 0);
    for (int32_t i = 0; i < count; i++) {
        CHECK_INTERRUPT(i, pace_for(1));
        Position p = posts[i % 3];
        if (i >= 3) {
            p.x = tw_uniform(&rng, -reach, reach);
            p.y = tw_uniform(&rng, -reach, reach);
        }
        Velocity v;
        v.x = tw_uniform(&rng, -1, 1);
        v.y = tw_uniform(&rng, -1, 1);
        TW_TRY(tw_spawn(world, NULL, TW_VALUE(Position, &p), TW_VALUE(Velocity, &v),
                        TW_NEW(Health, 50, 50), TW_NEW(Collider, 0.8),
                        TW_VALUE(Render, &renders[i % 3]), TW_NEW(Enemy, renders[i % 3].sprite)));
    }
    return TW_OK;
}

static tw_status populate(tw_world *world) {
    const Params params = *tw_resource(world, Params);
    Walls walls = {fmax(20, ceil(2 * sqrt(params.enemies)))};
    TW_TRY(tw_set_resource(world, TW_VALUE(Walls, &walls), TW_DEFAULT(Inputs)));

    Render render;
    TW_TRY(make_render(world, "player", "blue", &render));
    tw_entity players[TW_ARENA_MAX_PLAYERS] = {0};
    for (int32_t i = 0; i < params.players; i++) {
        TW_TRY(tw_spawn(world, &players[i], TW_NEW(Position, -2.5 * i, 0), TW_DEFAULT(Velocity),
                        TW_DEFAULT(Health), TW_DEFAULT(Collider), TW_VALUE(Render, &render),
                        TW_NEW(Player, .number = i, .aim_x = 1)));
    }
    TW_TRY(spawn_enemies(world, params.enemies, walls.reach));
    TW_TRY(tw_arena_shoot(world, players[0], &(Position){0, 0}, &(Velocity){5, 5}, SHOT_DAMAGE));
    return tw_arena_shoot(world, players[0], &(Position){0, 0}, &(Velocity){-4, 3}, SHOT_DAMAGE);
}

static const tw_type *const components[] = {
    TW_TYPE(Position), TW_TYPE(Velocity),   TW_TYPE(Health),
    TW_TYPE(Collider), TW_TYPE(Render),     TW_TYPE(Player),
    TW_TYPE(Enemy),    TW_TYPE(Projectile), NULL,
};

static const tw_native_processor processors[] = {
    {TW_PROCESSOR_OF(control), 10, false},
    {TW_PROCESSOR_OF(movement), 20, false},
    {TW_PROCESSOR_OF(boundary), 30, false},
    {TW_PROCESSOR_OF(lifetime), 40, false},
    {TW_PROCESSOR_OF(collision), 50, false},
    {TW_PROCESSOR_OF(opening), 60, false},
    {0},
};

static const tw_native_metric metrics[] = {
    {"enemies", "count(Enemy)"},
    {"projectiles", "count(Projectile)"},
    {"score", "sum(player.score)"},
    {0},
};

static const tw_native_action actions[] = {
    {"steer", twi_arena_steer, TW_TYPE(Steer)},
    {"fire", twi_arena_fire, TW_TYPE(Fire)},
    {0},
};

const tw_native_model tw_arena_model = {
    .name = "arena",
    .description = "A small shooting game: players, enemies and projectiles inside four walls",
    .params = TW_TYPE(Params),
    .components = components,
    .processors = processors,
    .check = check,
    .populate = populate,
    .start_params = (const char *const[]){"enemies", "players", NULL},
    .metrics = metrics,
    .actions = actions,
    .view = {.x = "position__x", .y = "position__y", .colour = "render__colour"},
};
