/* A loop that cannot run is never taken for one that found nothing. */
#include "fixture.h"

#define REFUSAL "only reads Position"

static void scatter(tw_world *world) {
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Enemy), TW_NEW(Position, 0, 0)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen), TW_NEW(Position, 1, 0)));
}

/* The inner loop writes what the outer one only reads, so it is refused. */
static void push_away(tw_world *world) {
    TW_EACH(world, enemy, (with, Enemy), (read, Position, centre)) {
        TW_EACH(world, block, (with, Frozen), (write, Position, p)) {
            p->x += p->x - centre->x;
        }
    }
}

TW_WORLD_PROCESSOR(asks) {
    push_away(world);
    return tw_loop_status();
}

TW_WORLD_PROCESSOR(never_asks) {
    push_away(world);
    return TW_OK;
}

TW_WORLD_PROCESSOR(asks_and_goes_on) {
    push_away(world);
    return tw_loop_status() == TW_BUSY ? TW_OK : TW_FAILED;
}

TW_PROCESSOR(writes_the_world, (with, Enemy)) {
    TW_EACH(chunk->world, entity, (write, Position, p)) {
        p->x++;
    }
}

static tw_status careless_hook(tw_world *world, int64_t tick TW_I_UNUSED, void *user TW_I_UNUSED) {
    push_away(world);
    return TW_OK;
}

WORLD_TEST(the_status_outlasts_the_outer_loop_and_later_ones) {
    scatter(world);
    push_away(world);
    tw_fail(TW_INVALID, "something else");
    TW_EACH(world, entity, (with, Enemy)) {
    }
    assert_fails(tw_loop_status(), TW_BUSY, REFUSAL);

    TW_EACH(world, entity, (with, Enemy)) {
    }
    assert_ok(tw_loop_status());
    assert_ok(tw_step(world));
}

WORLD_TEST(a_processor_fails_the_tick_whether_or_not_it_asks) {
    scatter(world);
    assert_ok(tw_add_processor(world, asks, 0));
    assert_fails(tw_step(world), TW_BUSY, "processor asks: an open query " REFUSAL);
    assert_ok(tw_remove_processor(world, "asks"));

    assert_ok(tw_add_processor(world, never_asks, 0));
    assert_fails(tw_step(world), TW_BUSY, "processor never_asks: a loop failed");
    assert_ok(tw_remove_processor(world, "never_asks"));

    assert_ok(tw_add_processor(world, writes_the_world, 0));
    assert_fails(tw_step(world), TW_READ_ONLY, "in a chunk processor, a loop failed");
    assert_ok(tw_remove_processor(world, "writes_the_world"));

    assert_ok(tw_add_processor(world, asks_and_goes_on, 0));
    assert_ok(tw_step(world));
}

WORLD_TEST(so_does_a_hook) {
    scatter(world);
    for (tw_phase phase = TW_PRE_TICK; phase <= TW_POST_TICK; phase++) {
        assert_ok(tw_add_hook(world, phase, careless_hook, NULL));
        assert_fails(tw_step(world), TW_BUSY, REFUSAL);
        assert_ok(tw_remove_hook(world, phase, careless_hook, NULL));
    }
}

WORLD_TEST(between_ticks_it_fails_the_next_step_once) {
    scatter(world);
    push_away(world);
    assert_fails(tw_step(world), TW_BUSY, "before this step: a loop failed");
    assert_int_equal(tw_tick(world), 0);
    assert_ok(tw_step(world));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(the_status_outlasts_the_outer_loop_and_later_ones),
        with_world(a_processor_fails_the_tick_whether_or_not_it_asks),
        with_world(so_does_a_hook),
        with_world(between_ticks_it_fails_the_next_step_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
