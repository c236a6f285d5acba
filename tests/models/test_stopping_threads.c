/* Interrupts stop ticks, expressions and the bundled models, and what is stopped is undone. Work is
 * measured in the times that the interrupt is asked, never by the clock. */
#include <stdatomic.h>
#include <stdio.h>

#include "base/platform.h"
#include "ecs/validate.h"
#include "ecs/world.h"
#include "models/scene.h"
#include "support/check.h"

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Note, (tw_text, text, "some words"), (double, value));

/* Is wanted just once, so whoever hears must tell the others. */
typedef struct fuse {
    atomic_size_t asked;
    size_t fires_at; /* from 1; 0 for never */
} fuse;

static bool burn(void *user) {
    fuse *self = user;
    return ++self->asked == self->fires_at;
}

static void light(fuse *self, size_t fires_at) {
    self->asked = 0;
    self->fires_at = fires_at;
    tw_set_interrupt(&(tw_interrupt){burn, self}, NULL);
}

/* Returns `status`, once the thread has no interrupt. */
static tw_status put_out(tw_status status) {
    tw_interrupt last;
    tw_set_interrupt(NULL, &last);
    assert_ptr_equal(last.wanted, burn);
    return status;
}

static tw_status step_until(tw_world *world, size_t fires_at) {
    fuse lit;
    light(&lit, fires_at);
    return put_out(tw_step(world));
}

/* Stops the next tick at each chance in turn, and returns how many there were before it ran. */
static size_t stop_at_every_chance(tw_world *world) {
    tw_world *twin;
    assert_ok(tw_fork(world, NULL, &twin));
    assert_ok(tw_step(twin));
    uint64_t expected = tw_hash(twin);
    tw_destroy(&twin);
    uint64_t before = tw_hash(world);
    size_t chances = 0;
    for (tw_status status; (status = step_until(world, chances + 1)) != TW_OK; chances++) {
        assert_fails(status, TW_STOPPED, "was stopped, and changed nothing");
        assert_int_equal(tw_hash(world), before);
    }
    assert_int_equal(tw_hash(world), expected);
    assert_ok(twi_validate(world));
    return chances;
}

static tw_world *start(const char *model, const char *settings, tw_world_options options) {
    tw_world *world;
    assert_ok(start_scene(model, settings, &options, &world));
    world->family->always_spread = true;
    return world;
}

static tw_expr_rule rule_of(const char *const *statement) {
    return (tw_expr_rule){.name = "rule",
                          .statements = statement,
                          .statement_count = 1,
                          .space = {.x = "position.x", .y = "position.y"}};
}

static tw_world *scatter(size_t count, uint32_t threads) {
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.threads = threads}, &world));
    world->family->always_spread = true;
    assert_ok(tw_spawn_copies(world, count, NULL,
                              (tw_value[]){TW_DEFAULT(Position), TW_DEFAULT(Note)}, 2));
    double next = 0;
    TW_EACH(world, entity, (write, Position, p)) {
        p->x = next++;
    }
    return world;
}

static void add_rule(tw_world *world, const char *statement) {
    tw_expr_rule rule = rule_of(&statement);
    assert_ok(tw_expr_add_processor(world, &rule, 0));
}

TEST(an_interrupt_belongs_to_its_thread_until_it_is_replaced) {
    fuse lit;
    assert_ok(tw_check_interrupt());
    light(&lit, 2);
    assert_ok(tw_check_interrupt());
    assert_fails(tw_check_interrupt(), TW_STOPPED, "stopped");
    tw_interrupt swapped = {0};
    tw_set_interrupt(&swapped, &swapped);
    assert_ptr_equal(swapped.user, &lit);
    assert_ok(tw_check_interrupt());
    assert_int_equal(lit.asked, 2);
}

TEST(every_bundled_model_is_undone_wherever_it_is_stopped) {
    static const char *const scenes[][2] = {
        {"arena", "enemies=9000"},
        {"boids", "birds=3000 sight=1"},
        {"drift", "n=50000"},
        {"schelling", "agents=250 radius=100 width=20 height=20"},
        {"wolfsheep", "sheep=3000"}};
    for (size_t i = 0; i < TWI_LENGTH(scenes); i++) {
        for (uint32_t variant = 0; variant < 3; variant++) {
            tw_world_options options = {.threads = variant == 1 ? 3 : 1, .history = variant == 2};
            tw_world *world = start(scenes[i][0], scenes[i][1], options);
            assert_true(stop_at_every_chance(world) >= 4);
            tw_destroy(&world);
        }
    }
}

static void fill_with(tw_world *world, size_t count, const char *statement) {
    tw_expr_rule rule = {.name = "fill", .statements = &statement, .statement_count = 1};
    char digits[16];
    (void)snprintf(digits, sizeof digits, "%zu", count);
    assert_ok(tw_expr_spawn(world, &rule, digits, NULL));
}

/* Left alone, the first of these would take hours. */
TEST(a_processor_is_stopped_in_the_middle_of_its_loop) {
    static const struct {
        const char *model, *settings, *fill;
        uint32_t threads;
        size_t second_in_loop; /* among the times that the interrupt is asked */
    } scenes[] = {
        {"boids", "birds=300000 sight=1500", NULL, 4, 6},
        {"nbody", "", "position.x = index; velocity.x = 0; mass.value = 1", 1, 4},
        {"life", "", "cell.x = index", 1, 4},
    };
    for (size_t i = 0; i < TWI_LENGTH(scenes); i++) {
        tw_world *world = start(scenes[i].model, scenes[i].settings,
                                (tw_world_options){.threads = scenes[i].threads});
        if (scenes[i].fill) {
            fill_with(world, 50000, scenes[i].fill);
        }
        uint64_t before = tw_hash(world);
        assert_fails(step_until(world, scenes[i].second_in_loop), TW_STOPPED, "tick 0 was stopped");
        assert_int_equal(tw_hash(world), before);
        tw_destroy(&world);
    }
}

TEST(starting_a_model_can_be_stopped) {
    static const char *const scenes[][2] = {{"arena", "enemies=60000000"},
                                            {"boids", "birds=60000000"},
                                            {"schelling", "agents=99999 width=400 height=400"},
                                            {"wolfsheep", "width=8000 height=8000"}};
    for (size_t i = 0; i < TWI_LENGTH(scenes); i++) {
        tw_world *world;
        fuse lit;
        light(&lit, 4);
        assert_fails(put_out(start_scene(scenes[i][0], scenes[i][1], NULL, &world)), TW_STOPPED,
                     "stopped");
    }
}

TEST(rules_are_undone_wherever_they_are_stopped) {
    static const struct {
        size_t entities;
        const char *statement;
    } rules[] = {
        {300, "position.y = count(within 3)"},
        {150, "position.y = mean(position.x within 300)"},
        {9000, "position.y += mean(position.x) + sum(position.x by int(position.x) % 7)"},
        {5000, "note.value = len(note.text); note.text = 'other'"},
        {9000, "despawn; send 'gone'"},
    };
    for (size_t i = 0; i < TWI_LENGTH(rules); i++) {
        for (uint32_t threads = 1; threads <= 3; threads += 2) {
            tw_world *world = scatter(rules[i].entities, threads);
            add_rule(world, rules[i].statement);
            assert_true(stop_at_every_chance(world) >= 3);
            world->brief_below = 0; /* so that applying what was deferred is stopped too */
            assert_true(stop_at_every_chance(world) >= 3);
            tw_destroy(&world);
        }
    }
}

TEST(expressions_filters_and_spawn_rules_are_stopped_without_a_trace) {
    tw_world *world = scatter(20000, 1);
    uint64_t before = tw_hash(world);
    const char *statement = "position.x = 1; position.y = sum(position.x within 5000)";
    tw_expr_rule rule = rule_of(&statement);
    tw_expr *scalar, *filter;
    assert_ok(tw_expr_compile(world, "sum(sum(position.x within 5000))", TW_EXPR_SCALAR,
                              &rule.space, &scalar));
    assert_ok(tw_expr_compile(world, "position.x < 9 or count(position.y == 0 within 5000) > 1",
                              TW_EXPR_FILTER, &rule.space, &filter));
    for (size_t fires_at = 1; fires_at < 12; fires_at += 5) {
        fuse lit;
        tw_expr_value value;
        tw_bytes chosen = {0};
        light(&lit, fires_at);
        assert_fails(put_out(tw_expr_evaluate(scalar, world, &value)), TW_STOPPED, "stopped");
        light(&lit, fires_at);
        assert_fails(put_out(tw_expr_select(filter, world, NULL, &chosen)), TW_STOPPED, "stopped");
        assert_int_equal(chosen.size, 0);
        light(&lit, fires_at);
        assert_fails(put_out(tw_expr_spawn(world, &rule, "5000", NULL)), TW_STOPPED, "stopped");
        assert_int_equal(lit.asked, fires_at);
        assert_int_equal(tw_hash(world), before);
        tw_bytes_free(&chosen);
    }
    tw_expr_destroy(&scalar);
    tw_expr_destroy(&filter);
    tw_destroy(&world);
}

TW_PROCESSOR(quit_quietly, (write, Position, p)) {
    for (size_t i = 0; i < count && tw_check_interrupt() == TW_OK; i++) {
        p[i].y++;
    }
}

TW_WORLD_PROCESSOR(quit_world_quietly) {
    for (tw_entity entity = 1; entity <= 3 && tw_check_interrupt() == TW_OK; entity++) {
        tw_get_mut(world, entity, Position)->y++;
    }
    return TW_OK;
}

static tw_status obey(tw_world *world, const tw_command *command TW_I_UNUSED,
                      void *result TW_I_UNUSED, void *user TW_I_UNUSED) {
    TW_TRY(tw_check_interrupt());
    return tw_despawn(world, 4);
}

TEST(a_stop_that_is_not_passed_on_still_stops_the_tick) {
    tw_world *world = scatter(5, 1);
    assert_ok(tw_add_processor(world, quit_quietly, 0));
    assert_int_equal(stop_at_every_chance(world), 1 + 5);
    assert_int_equal(stop_at_every_chance(world),
                     1 + 5); /* it asks, so it is never taken as brief */
    assert_ok(tw_remove_processor(world, "quit_quietly"));
    assert_ok(tw_add_processor(world, quit_world_quietly, 0));
    assert_int_equal(stop_at_every_chance(world), 2 + 3);

    assert_ok(tw_remove_processor(world, "quit_world_quietly"));
    assert_ok(step_until(world, 0));
    assert_ok(tw_set_host(world, &(tw_host){.apply = obey}));
    assert_ok(tw_send_command(world, &(tw_command){"despawn", NULL}));
    assert_int_equal(stop_at_every_chance(world), 2 + 1);
    assert_false(tw_alive(world, 4));
    tw_destroy(&world);
}

/* As a search with a time limit would. */
TW_WORLD_PROCESSOR(look_ahead) {
    tw_world *other = scatter(1, 1);
    fuse own = {.fires_at = 3};
    tw_interrupt outer;
    tw_set_interrupt(&(tw_interrupt){burn, &own}, &outer);
    tw_status status = tw_run(other, 100);
    tw_set_interrupt(&outer, NULL);
    tw_get_mut(world, 1, Position)->y = status == TW_STOPPED ? (double)tw_tick(other) : -1;
    tw_destroy(&other);
    return TW_OK;
}

TEST(a_processor_may_set_an_interrupt_of_its_own) {
    tw_world *world = scatter(1, 1);
    assert_ok(tw_add_processor(world, look_ahead, 0));
    assert_ok(step_until(world, 0));
    assert_true(tw_get(world, 1, Position)->y == 2);
    tw_destroy(&world);
}

/* The clock decides what is brief, so this sets the verdict itself. */
TEST(a_brief_tick_copies_nothing_and_is_stopped_before_it_begins) {
    tw_world *world = scatter(20000, 1);
    add_rule(world, "position.y += 1");
    const Position *place = tw_get(world, 1, Position);
    assert_ok(tw_step(world));
    assert_ptr_equal(tw_get(world, 1, Position), place);
    world->brief_below = 20001;
    assert_fails(step_until(world, 1), TW_STOPPED, "tick 1 was stopped");
    assert_ok(step_until(world, 2));
    assert_ptr_equal(tw_get(world, 1, Position), place);
    assert_true(place->y == 2);

    world->brief_below = 20001;
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_fails(step_until(world, 2), TW_STOPPED, "tick 2 was stopped");
    world->brief_below = 50000;
    assert_ok(tw_add_processor(world, quit_quietly, 0));
    assert_fails(step_until(world, 2), TW_STOPPED, "tick 2 was stopped");
    tw_destroy(&world);
}

static _Thread_local bool is_caller;
static atomic_bool helper_began, caller_is_done;

/* As Ctrl-C is in Python, this is heard by one thread only, and only once that has nothing to do.
 */
static bool heard_by_idle_caller(void *user TW_I_UNUSED) {
    return is_caller && caller_is_done;
}

static tw_status work_until_stopped(size_t index TW_I_UNUSED, void *user TW_I_UNUSED) {
    if (!is_caller) {
        helper_began = true;
    }
    while (!helper_began) {
        twi_yield();
    }
    if (is_caller) {
        caller_is_done = true;
    }
    while (!is_caller) {
        TW_TRY(tw_check_interrupt());
        twi_sleep(100000);
    }
    return TW_OK;
}

TW_PROCESSOR(wait_for_stop, (write, Position, p)) {
    p[count - 1].y++;
    (void)work_until_stopped(0, NULL);
}

TEST(a_thread_that_waits_for_its_helpers_still_listens) {
    if (!TWI_HAS_THREADS) {
        return;
    }
    is_caller = true;
    tw_set_interrupt(&(tw_interrupt){heard_by_idle_caller, NULL}, NULL);
    assert_fails(tw_parallel(2, 2, work_until_stopped, NULL), TW_STOPPED, "stopped");

    helper_began = caller_is_done = false;
    tw_world *world = scatter(TW_CHUNK_ROWS + 1, 2);
    assert_ok(tw_add_processor(world, wait_for_stop, 0));
    uint64_t before = tw_hash(world);
    assert_fails(tw_step(world), TW_STOPPED, "tick 0 was stopped");
    assert_int_equal(tw_hash(world), before);
    tw_set_interrupt(NULL, NULL);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_belongs_to_its_thread_until_it_is_replaced),
        cmocka_unit_test(every_bundled_model_is_undone_wherever_it_is_stopped),
        cmocka_unit_test(a_processor_is_stopped_in_the_middle_of_its_loop),
        cmocka_unit_test(starting_a_model_can_be_stopped),
        cmocka_unit_test(rules_are_undone_wherever_they_are_stopped),
        cmocka_unit_test(expressions_filters_and_spawn_rules_are_stopped_without_a_trace),
        cmocka_unit_test(a_stop_that_is_not_passed_on_still_stops_the_tick),
        cmocka_unit_test(a_processor_may_set_an_interrupt_of_its_own),
        cmocka_unit_test(a_brief_tick_copies_nothing_and_is_stopped_before_it_begins),
        cmocka_unit_test(a_thread_that_waits_for_its_helpers_still_listens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
