/* Processors written as expressions, against the same ones in C.
 *
 * Two equal worlds each get one version, and step on one thread with no history. The C is
 * written with TW_PROCESSOR, so it is vectorised and uses AVX2 where there is any. Rounds alternate
 * between the two, the figures are medians of CPU time, and the worlds must end with the same
 * content hash. An argument picks the workloads whose names start with it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/common.h"
#include "tickwood/space.h"
#include "tickwood/tickwood.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));
TW_COMPONENT(Health, (int32_t, current, 100));
TW_COMPONENT(Params, (double, dt), (double, size), (int64_t, n));

enum { ROUNDS = 11, ROWS_A_ROUND = 2000000 };

TW_PROCESSOR(move, (write, Position, p), (read, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt;
    }
}

TW_PROCESSOR(fall, (write, Position, p), (write, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        v[i].vy -= 9.8 * params->dt;
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt;
    }
}

TW_PROCESSOR(spring, (write, Position, p), (write, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        v[i].vx -= p[i].x * params->dt;
        v[i].vy -= p[i].y * params->dt;
        p[i].x += v[i].vx * params->dt;
        p[i].y += v[i].vy * params->dt;
    }
}

TW_PROCESSOR(burn, (read, Position, p), (write, Health, h)) {
    for (size_t i = 0; i < count; i++) {
        h[i].current -= fabs(p[i].x) > 5 && h[i].current > INT32_MIN;
    }
}

TW_PROCESSOR(bounce, (read, Position, p), (write, Velocity, v), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        v[i].vx *= fabs(p[i].x) > params->size * 0.9 ? -1 : 1;
        v[i].vy *= p[i].y < 0 ? -1 : 1;
    }
}

TW_PROCESSOR(die, (read, Health, h)) {
    for (size_t i = 0; i < count; i++) {
        if (h[i].current <= 0) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

TW_PROCESSOR(steer, (read, Position, p), (write, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        double vx = v[i].vx - p[i].x * 0.01;
        double vy = v[i].vy - p[i].y * 0.02;
        double scale = 1 / sqrt(vx * vx + vy * vy);
        v[i].vx = vx * scale;
        v[i].vy = vy * scale;
    }
}

TW_PROCESSOR(wander, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        p[i].x += tw_uniform(&rng, -1, 1);
        p[i].y += tw_uniform(&rng, -1, 1);
    }
}

TW_PROCESSOR(wave, (read, Position, p), (write, Velocity, v)) {
    for (size_t i = 0; i < count; i++) {
        v[i].vx = tw_sin(p[i].y) * tw_exp(-v[i].vy);
    }
}

static tw_status count_neighbours(const tw_agents *agents, const tw_allocator *scratch) {
    const Position *p = tw_agent_column(agents, Position);
    Health *h = tw_agent_column(agents, Health);
    tw_space *space;
    TW_TRY(tw_space_create(scratch, &(tw_space_options){.radius = 1.5}, &space));
    TW_TRY(tw_space_fill(space, &p->x, &p->y, sizeof *p, agents->count));
    for (size_t i = 0; i < agents->count; i++) {
        h[i].current = (int32_t)tw_space_count(space, p[i].x, p[i].y, 1.5) - 1;
    }
    return TW_OK;
}

TW_WORLD_PROCESSOR(crowd) {
    const tw_query query = TW_QUERY((read, Position, p), (write, Health, h));
    const tw_allocator *scratch;
    tw_agents agents;
    TW_TRY(tw_open_scratch(world, &scratch));
    TW_TRY(tw_read_agents(world, &query, scratch, &agents));
    TW_TRY(count_neighbours(&agents, scratch));
    return tw_write_agents(world, &agents);
}

typedef struct workload {
    const tw_processor *in_c;
    const char *about;
    const char *where, *statements;
    int64_t large;
} workload;

static const workload workloads[] = {
    {TW_PROCESSOR_OF(move), "position += velocity * dt", NULL,
     "position.x += velocity.vx * dt; position.y += velocity.vy * dt", 1000000},
    {TW_PROCESSOR_OF(fall), "gravity on one axis, then move", NULL,
     "velocity.vy -= 9.8 * dt; position.x += velocity.vx * dt; position.y += velocity.vy * dt",
     1000000},
    {TW_PROCESSOR_OF(spring), "a force on both axes, then move", NULL,
     "velocity.vx -= position.x * dt; velocity.vy -= position.y * dt\n"
     "position.x += velocity.vx * dt; position.y += velocity.vy * dt",
     1000000},
    {TW_PROCESSOR_OF(burn), "an i32 falls where a float is large", "abs(position.x) > 5",
     "health.current -= 1", 1000000},
    {TW_PROCESSOR_OF(bounce), "two different conditions", NULL,
     "if abs(position.x) > size * 0.9 then velocity.vx *= -1\n"
     "if position.y < 0 then velocity.vy *= -1",
     1000000},
    {TW_PROCESSOR_OF(die), "despawn where, with no match", "health.current <= 0", "despawn",
     1000000},
    {TW_PROCESSOR_OF(steer), "turn and normalise", NULL,
     "let vx = velocity.vx - position.x * 0.01; let vy = velocity.vy - position.y * 0.02\n"
     "let scale = 1 / hypot(vx, vy); velocity.vx = vx * scale; velocity.vy = vy * scale",
     1000000},
    {TW_PROCESSOR_OF(wander), "two random draws", NULL,
     "position.x += random(-1, 1); position.y += random(-1, 1)", 1000000},
    {TW_PROCESSOR_OF(wave), "sin and exp", NULL,
     "velocity.vx = sin(position.y) * exp(-velocity.vy)", 1000000},
    {TW_PROCESSOR_OF(crowd), "count about 7 neighbours", NULL, "health.current = count(within 1.5)",
     50000},
};

static void must(tw_status status) {
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
        exit(1);
    }
}

static tw_world *populate(int64_t count) {
    const char *statements[] = {
        "position.x = random(-size, size); position.y = random(-size, size)",
        "velocity.vx = random(-1, 1); velocity.vy = random(-1, 1)", "health.current = 1000000"};
    tw_world *world;
    must(tw_create(NULL, &world));
    must(tw_define(world, TW_TYPE(Position), NULL));
    must(tw_define(world, TW_TYPE(Velocity), NULL));
    must(tw_define(world, TW_TYPE(Health), NULL));
    must(tw_set_resource(world, TW_NEW(Params, 0.01, sqrt((double)count) / 2, count)));
    tw_expr_rule rule = {.name = "all", .statements = statements, .statement_count = 3};
    must(tw_expr_spawn(world, &rule, "n", NULL));
    return world;
}

static uint64_t cpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static double median(uint64_t *times) {
    qsort(times, ROUNDS, sizeof *times, twi_compare_u64);
    uint64_t middle = times[ROUNDS / 2];
    return (double)middle;
}

static void measure(const workload *load, int64_t count) {
    tw_world *worlds[2] = {populate(count), populate(count)};
    tw_expr_rule rule = {.name = load->in_c->name,
                         .where = load->where,
                         .statements = &load->statements,
                         .statement_count = 1,
                         .space = {.x = "position.x", .y = "position.y"}};
    must(tw_add_processor_from(worlds[0], load->in_c, 0));
    must(tw_expr_add_processor(worlds[1], &rule, 0));
    int64_t steps = twi_max(2, ROWS_A_ROUND / (load->in_c->run_world ? 20 : 1) / count);
    uint64_t times[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t side = 0; side < 2; side++) {
            must(tw_step(worlds[side]));
            uint64_t start = cpu_nanoseconds();
            must(tw_run(worlds[side], steps));
            times[side][round] = cpu_nanoseconds() - start;
        }
    }
    if (tw_content_hash(worlds[0]) != tw_content_hash(worlds[1])) {
        must(tw_fail(TW_MISMATCH, "the two versions of %s disagree", rule.name));
    }
    double rows = (double)(steps * count);
    printf("| %s: %s | %lld | %.2f | %.2f | %.2f |\n", rule.name, load->about, (long long)count,
           median(times[0]) / rows, median(times[1]) / rows, median(times[1]) / median(times[0]));
    tw_destroy(&worlds[0]);
    tw_destroy(&worlds[1]);
}

int main(int argc, char **argv) {
    puts("| processor | entities | C, ns an entity | expression | times slower (target: 2) |");
    puts("|---|--:|--:|--:|--:|");
    for (size_t i = 0; i < TWI_LENGTH(workloads); i++) {
        if (argc < 2 || strncmp(workloads[i].in_c->name, argv[1], strlen(argv[1])) == 0) {
            measure(&workloads[i], 10000);
            measure(&workloads[i], workloads[i].large);
        }
    }
    return 0;
}
