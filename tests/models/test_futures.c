/* What holds for every bundled model. */
#include <stdio.h>

#include "ecs/validate.h"
#include "models/scene.h"
#include "space/counting.h"
#include "support/check.h"
#include "tickwood/expr.h"

TW_COMPONENT(Cell, (int32_t, x), (int32_t, y));
TW_COMPONENT(Position, (double, x), (double, y), (double, z));
TW_COMPONENT(Velocity, (double, x), (double, y), (double, z));
TW_COMPONENT(Mass, (double, value));

enum { MIDDLE = 6, END = 14 };

typedef struct scene {
    const char *model;
    const char *settings;
    uint64_t golden; /* the hash at END. If it changes, stored worlds no longer replay */
} scene;

static const scene scenes[] = {
    {"arena", "enemies=300 players=2", 0x6e2a86577e8e7076},
    {"boids", "birds=150 width=40 height=30", 0x0cb9eeb3ed856421},
    {"drift", "n=2100", 0x0f6575673cde6f97},
    {"life", "", 0x9a6ddbe1a16c8e27},
    {"nbody", "", 0xb81cb765e463e243},
    {"schelling", "agents=300 width=20 height=18 needed=4", 0xf55912b22f3082b4},
    {"wolfsheep", "sheep=150", 0xf01a3e08211ae55f},
};
enum { SCENES = sizeof scenes / sizeof *scenes };

/* Two of the models start empty. */
static tw_status add_entities(tw_world *world, const scene *s) {
    tw_rng rng = tw_rng_for(tw_seed(world), 0);
    for (int i = 0; i < 140; i++) {
        int32_t x = (int32_t)tw_random_below(&rng, 20);
        int32_t y = (int32_t)tw_random_below(&rng, 20);
        if (strcmp(s->model, "life") == 0) {
            TW_TRY(tw_spawn(world, NULL, TW_NEW(Cell, x, y)));
        } else if (strcmp(s->model, "nbody") == 0) {
            TW_TRY(tw_spawn(world, NULL, TW_NEW(Position, x, y, 0), TW_DEFAULT(Velocity),
                            TW_NEW(Mass, i)));
        }
    }
    return TW_OK;
}

static tw_world *start(const scene *s, tw_world_options options) {
    tw_world *world;
    options.seed += 7;
    assert_ok(start_scene(s->model, s->settings, &options, &world));
    assert_ok(add_entities(world, s));
    return world;
}

static uint64_t hash_at_end(tw_world *world) {
    assert_ok(tw_run(world, END - tw_tick(world)));
    assert_ok(twi_validate(world));
    return tw_hash(world);
}

static uint64_t finish(tw_world *world) {
    uint64_t hash = hash_at_end(world);
    tw_destroy(&world);
    return hash;
}

TEST(the_list_is_sorted_and_searchable) {
    for (size_t i = 0; i < SCENES; i++) {
        assert_ptr_equal(tw_find_bundled_model(scenes[i].model), tw_bundled_models[i]);
    }
    assert_null(tw_bundled_models[SCENES]);
    assert_null(tw_find_bundled_model("boid"));
    assert_null(tw_find_bundled_model(NULL));
}

TEST(threads_chunks_and_instructions_change_nothing_but_the_seed_does) {
    for (const scene *s = scenes; s < scenes + SCENES; s++) {
        uint64_t hash = finish(start(s, (tw_world_options){0}));
        assert_int_equal(hash, s->golden);
        assert_int_equal(finish(start(s, (tw_world_options){.threads = 3, .chunk_bytes = 1})),
                         hash);
        assert_int_equal(finish(start(s, (tw_world_options){.no_avx2 = true, .unfused = true})),
                         hash);

        tw_world *one = start(s, (tw_world_options){0});
        tw_world *other = start(s, (tw_world_options){.seed = 1});
        assert_int_not_equal(tw_content_hash(one), tw_content_hash(other));
        tw_destroy(&one);
        tw_destroy(&other);
    }
}

static tw_world *load(const scene *s, const tw_bytes *saved) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_load(world, saved->data, saved->size));
    for (const tw_native_processor *p = tw_find_bundled_model(s->model)->processors; p->processor;
         p++) {
        assert_ok(tw_bind_processor(world, p->processor));
    }
    return world;
}

TEST(forks_rewinds_past_ticks_and_saved_states_have_the_same_future) {
    for (const scene *s = scenes; s < scenes + SCENES; s++) {
        tw_world *world = start(s, (tw_world_options){.history = END});
        assert_ok(tw_run(world, MIDDLE));
        uint64_t middle = tw_content_hash(world);
        tw_bytes saved = {0};
        tw_world *fork;
        assert_ok(tw_save(world, &saved));
        assert_ok(tw_fork(world, NULL, &fork));
        uint64_t end = hash_at_end(world);
        assert_int_not_equal(tw_content_hash(world), middle);

        assert_int_equal(finish(fork), end);
        assert_int_equal(finish(load(s, &saved)), end);
        tw_world *past;
        assert_ok(tw_past(world, 2, &past));
        assert_ok(tw_fork(past, NULL, &fork));
        assert_int_equal(finish(fork), end);
        assert_ok(tw_rewind(world, MIDDLE, NULL, NULL));
        assert_int_equal(finish(world), end);
        tw_destroy(&past);
        tw_bytes_free(&saved);
    }
}

TEST(a_tick_that_runs_out_of_memory_can_be_tried_again) {
    for (const scene *s = scenes; s < scenes + SCENES; s++) {
        uint64_t end = finish(start(s, (tw_world_options){0}));
        size_t failures = 0;
        for (size_t refused = 1; refused < 16; refused++) {
            counter calls = {0};
            tw_world *world =
                start(s, (tw_world_options){.history = 1, .allocator = counting(&calls)});
            calls.refused = calls.calls + refused;
            tw_status status = tw_run(world, END);
            assert_true(status == TW_OK || status == TW_NO_MEMORY);
            failures += status != TW_OK;
            assert_int_equal(finish(world), end);
            assert_int_equal(calls.bytes, 0);
        }
        assert_true(failures > 0);
    }
}

TEST(a_steady_tick_allocates_nothing) {
    static const size_t steady[] = {1, 2, 4, 5}; /* no births or deaths */
    for (size_t i = 0; i < 4; i++) {
        counter calls = {0};
        tw_world *world =
            start(&scenes[steady[i]], (tw_world_options){.allocator = counting(&calls)});
        assert_ok(tw_run(world, 3));
        size_t settled = calls.calls;
        assert_ok(tw_run(world, 10));
        assert_int_equal(calls.calls, settled);
        tw_destroy(&world);
    }
}

TEST(every_parameter_is_checked) {
    for (const tw_native_model *const *model = tw_bundled_models; *model; model++) {
        for (uint32_t i = 0; (*model)->params && i < (*model)->params->field_count; i++) {
            const tw_field *field = &(*model)->params->fields[i];
            const char *const bad[] = {"-2e9", "2e9", field->kind == TW_F64 ? "nan" : "-1"};
            for (size_t j = 0; j < 3; j++) {
                char setting[64];
                char message[80];
                (void)snprintf(setting, sizeof setting, "%s=%s", field->name, bad[j]);
                (void)snprintf(message, sizeof message, "parameter %s must be", field->name);
                tw_world *world;
                assert_fails(start_scene((*model)->name, setting, NULL, &world), TW_INVALID,
                             message);
            }
        }
    }
}

TEST(models_run_with_nobody_in_them_or_no_room_to_move) {
    static const struct {
        const char *model, *settings;
        size_t entities; /* at the end */
        double side;     /* of the square that all positions stay in; 0 if there is none */
    } extremes[] = {
        {"arena", "enemies=0 players=0", 3, 0}, /* the opening shots */
        {"boids", "birds=0", 0, 0},
        {"boids", "birds=9 width=1 height=1", 9, 1},
        {"boids", "birds=9 sight=0 width=1e9", 9, 1e9},
        {"drift", "n=0", 0, 0},
        {"life", "", 0, 0},
        {"nbody", "", 0, 0},
        {"schelling", "agents=0", 0, 0},
        {"schelling", "agents=4 width=2 height=2", 4, 2},
        {"wolfsheep", "sheep=0 wolves=0", 625, 25}, /* the grass */
        {"wolfsheep", "width=1 height=1 sheep_birth=0 wolf_birth=0 wolf_gain=1", 1, 1},
    };
    for (size_t i = 0; i < sizeof extremes / sizeof *extremes; i++) {
        tw_world *world;
        assert_ok(start_scene(extremes[i].model, extremes[i].settings, NULL, &world));
        assert_ok(tw_run(world, END));
        assert_int_equal(tw_tick(world), END);
        assert_int_equal(tw_entity_count(world), extremes[i].entities);
        if (extremes[i].side > 0) {
            char inside[128];
            (void)snprintf(
                inside, sizeof inside,
                "all(min(position.x, position.y) >= 0 and max(position.x, position.y) < %.0f)",
                extremes[i].side);
            tw_expr *condition;
            bool holds = false;
            assert_ok(tw_expr_compile(world, inside, TW_EXPR_CONDITION, NULL, &condition));
            assert_ok(tw_expr_holds(condition, world, &holds));
            assert_true(holds);
            tw_expr_destroy(&condition);
        }
        finish(world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_is_sorted_and_searchable),
        cmocka_unit_test(threads_chunks_and_instructions_change_nothing_but_the_seed_does),
        cmocka_unit_test(forks_rewinds_past_ticks_and_saved_states_have_the_same_future),
        cmocka_unit_test(a_tick_that_runs_out_of_memory_can_be_tried_again),
        cmocka_unit_test(a_steady_tick_allocates_nothing),
        cmocka_unit_test(every_parameter_is_checked),
        cmocka_unit_test(models_run_with_nobody_in_them_or_no_room_to_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
