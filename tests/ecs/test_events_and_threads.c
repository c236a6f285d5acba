/* Typed events, and processors that do not run in every tick. */
#include <stdlib.h>

#include "fixture.h"

TW_COMPONENT(Hit, (tw_entity, target), (int32_t, damage, 7));
TW_COMPONENT(Said, (tw_text, words));
TW_TAG(Ping);

/* The world's Hits have exactly these damages. */
#define assert_hits(world, ...)                                                                    \
    check_hits(world, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))

static void check_hits(const tw_world *world, const int *damages, size_t expected) {
    size_t count;
    const Hit *hits = tw_events(world, Hit, &count);
    assert_int_equal(count, expected);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(hits[i].damage, damages[i]);
    }
}

static size_t hit_count(const tw_world *world) {
    size_t count;
    (void)tw_events(world, Hit, &count);
    return count;
}

static void add_with(tw_world *world, tw_processor processor, void *user, int32_t priority) {
    processor.user = user;
    assert_ok(tw_add_processor_from(world, &processor, priority));
}

TW_WORLD_PROCESSOR(hit_by_tick) {
    return tw_raise(world, TW_NEW(Hit, .damage = (int32_t)tw_tick(world)));
}

TW_WORLD_PROCESSOR(count_before) {
    *(size_t *)user = hit_count(world);
    return TW_OK;
}

TW_WORLD_PROCESSOR(count_after) {
    *(size_t *)user = hit_count(world);
    return TW_OK;
}

WORLD_TEST(events_last_from_their_raising_until_the_next_tick) {
    size_t before, after;
    add_with(world, *TW_PROCESSOR_OF(count_before), &before, 0);
    assert_ok(tw_add_processor(world, hit_by_tick, 1));
    add_with(world, *TW_PROCESSOR_OF(count_after), &after, 2);
    assert_ok(tw_run(world, 2));
    assert_true(before == 0 && after == 1);
    assert_hits(world, 1);

    assert_ok(tw_raise(world, TW_DEFAULT(Hit)));
    assert_hits(world, 1);
    assert_ok(tw_step(world));
    assert_true(before == 1 && after == 2);
    assert_hits(world, 7, 2);
}

TW_WORLD_PROCESSOR(halve) {
    size_t count;
    const Hit *first = tw_events(world, Hit, &count);
    for (size_t i = 0; i < count; i++) {
        const Hit *hit = &tw_events(world, Hit, &count)[i];
        for (int half = 0; half < 2 && hit->damage > 1; half++) {
            TW_TRY(tw_raise(world, TW_NEW(Hit, .damage = hit->damage / 2)));
        }
        count = hit_count(world);
    }
    assert_int_equal(first->damage, 256);
    return TW_OK;
}

WORLD_TEST(a_reader_may_raise_more_while_it_reads) {
    assert_ok(tw_add_processor(world, halve, 0));
    assert_ok(tw_raise(world, TW_NEW(Hit, .damage = 256)));
    assert_ok(tw_step(world));
    assert_int_equal(hit_count(world), 511);
}

/* Backwards, so that the order raised is not that of the rows. */
TW_PROCESSOR(strike, (read, Number, number)) {
    for (size_t i = count; i-- > 0;) {
        if (number[i].n % 3 == 0) {
            tw_raise_row(chunk, i, TW_NEW(Hit, chunk->entities[i], 1));
            tw_raise_row(chunk, i, TW_NEW(Hit, chunk->entities[i], 2));
            tw_raise_row(chunk, i, TW_DEFAULT(Ping));
        }
    }
}

TW_PROCESSOR(strike_again, (with, Number)) {
    for (size_t i = 0; i < count; i++) {
        tw_raise_row(chunk, i, TW_NEW(Hit, chunk->entities[i], 3));
    }
}

TW_PROCESSOR(tally, (write, Number, number), (events, Hit)) {
    size_t hits = hit_count(chunk->world);
    for (size_t i = 0; i < count; i++) {
        number[i].n = (int64_t)hits;
        tw_raise_row(chunk, i, TW_NEW(Hit, chunk->entities[i], 4));
    }
}

/* Runs a pass's workers last first, so that the first has only the chunks that it ran alone. */
static void run_backwards(void *user, void (*task)(void *, uint32_t), void *argument,
                          uint32_t count) {
    (void)user;
    while (count-- > 0) {
        task(argument, count);
    }
}

TEST(the_order_is_that_of_processors_and_rows_whatever_runs_them) {
    enum { ROWS = 9000, STRUCK = ROWS / 3, BEFORE_TALLY = 2 * STRUCK + ROWS };
    static const tw_world_options ways[] = {{0},
                                            {.chunk_bytes = 1},
                                            {.unfused = true},
                                            {.threads = 3, .chunk_bytes = 1},
                                            {.chunk_bytes = 2}};
    uint64_t hash = 0;
    for (size_t w = 0; w < sizeof ways / sizeof *ways; w++) {
        tw_world *world = new_world(ways[w]);
        if (ways[w].chunk_bytes == 2) {
            assert_ok(tw_set_executor(world, &(tw_executor){.run = run_backwards, .threads = 4}));
        }
        spawn_numbers(world, ROWS, NULL);
        assert_ok(tw_add_processor(world, strike, 0));
        assert_ok(tw_add_processor(world, strike_again, 1));
        assert_ok(tw_add_processor(world, tally, 2));
        assert_ok(tw_step(world));
        size_t count;
        assert_null(tw_events(world, Ping, &count));
        assert_int_equal(count, STRUCK);
        const Hit *hits = tw_events(world, Hit, &count);
        assert_int_equal(count, BEFORE_TALLY + ROWS);
        for (size_t i = 0; i < count; i++) {
            bool is_strike = i < 2 * (size_t)STRUCK;
            size_t later = i - 2 * (size_t)STRUCK;
            assert_int_equal(hits[i].target, 1 + (is_strike ? i / 2 * 3 : later % ROWS));
            assert_int_equal(hits[i].damage, is_strike ? 1 + i % 2 : 3 + later / ROWS);
        }
        assert_int_equal(number_of(world, ROWS), BEFORE_TALLY);
        hash = w == 0 ? tw_hash(world) : hash;
        assert_int_equal(tw_hash(world), hash);
        tw_destroy(&world);
    }
}

TW_PROCESSOR(peek, (with, Number)) {
    (void)hit_count(chunk->world);
}

TW_PROCESSOR(name_the_unborn, (with, Number)) {
    tw_entity unborn;
    tw_buffer_spawn(tw_later(chunk, 0), &unborn, TW_DEFAULT(Frozen));
    tw_raise_row(chunk, 0, TW_NEW(Hit, .target = unborn));
}

WORLD_TEST(a_chunk_processor_cannot_get_what_would_depend_on_threads) {
    spawn_numbers(world, 1, NULL);
    assert_fails(tw_apply_processor(world, TW_PROCESSOR_OF(peek)), TW_INVALID,
                 "processor peek: it reads events, but has no term (events, T)");
    assert_fails(tw_apply_processor(world, TW_PROCESSOR_OF(name_the_unborn)), TW_INVALID,
                 "entity 1: the event's Hit.target is a provisional handle");
}

TW_WORLD_PROCESSOR(refuse) {
    return tw_fail(TW_FAILED, "refused");
}

static tw_status raise_and_refuse(tw_world *world, void *user) {
    (void)user;
    TW_TRY(tw_raise(world, TW_NEW(Hit, .damage = 99)));
    return tw_fail(TW_FAILED, "refused");
}

WORLD_TEST(events_are_undone_rewound_forked_and_saved) {
    assert_ok(tw_set_history(world, 4));
    assert_ok(tw_add_processor(world, hit_by_tick, 0));
    assert_ok(tw_run(world, 3));
    assert_ok(tw_raise(world, TW_NEW(Hit, .damage = 50)));
    assert_fails(tw_atomically(world, raise_and_refuse, NULL), TW_FAILED, "refused");
    assert_ok(tw_add_processor(world, refuse, 1));
    assert_fails(tw_step(world), TW_FAILED, "refused");
    assert_ok(tw_remove_processor(world, "refuse"));
    assert_hits(world, 2);

    tw_world *copies[] = {fork_of(world), reloaded(world)};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(tw_hash(copies[i]), tw_hash(world));
        assert_hits(copies[i], 2);
        assert_ok(tw_raise(copies[i], TW_NEW(Hit, .damage = 60)));
        tw_difference difference;
        assert_ok(tw_compare(copies[i], world, &difference));
        assert_string_equal(difference.field, "events");
    }
    assert_ok(tw_raise(world, TW_NEW(Hit, .damage = 70)));
    assert_ok(tw_step(world));
    assert_hits(world, 50, 70, 3);
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_bind_processor(copies[i], TW_PROCESSOR_OF(hit_by_tick)));
        assert_ok(tw_step(copies[i]));
        assert_hits(copies[i], 50, 60, 3);
        tw_destroy(&copies[i]);
    }
    assert_ok(tw_rewind(world, 1, NULL, NULL));
    assert_hits(world, 1);
}

WORLD_TEST(an_event_keeps_its_text_and_is_upgraded_with_its_type) {
    tw_world *other = new_world((tw_world_options){0});
    assert_ok(tw_raise(world, TW_NEW(Said, text_of(other, "hello"))));
    tw_destroy(&other);
    assert_ok(tw_step(world));
    assert_ok(tw_trim(world));
    size_t count;
    assert_string_equal(tw_text_string(&tw_events(world, Said, &count)->words), "hello");

    static const tw_field older[] = {{.name = "damage", .kind = TW_I16}};
    const tw_type *type;
    assert_ok(tw_define(world, &(tw_type){"Hit", older, 1, 0, 0, TW_CHUNKED, 0}, &type));
    assert_ok(tw_raise_values(world, &(tw_value){0, type, &(int16_t){5}}, 1));
    assert_ok(tw_step(world));
    assert_ok(tw_raise_values(world, &(tw_value){0, type, &(int16_t){6}}, 1));
    uint64_t hash = tw_hash(world);
    assert_fails(tw_raise_values(world, (tw_value[]){TW_DEFAULT(Ping), TW_DEFAULT(Hit)}, 2),
                 TW_MISMATCH, "Hit");
    assert_int_equal(tw_hash(world), hash);
    assert_ok(tw_upgrade(world, TW_TYPE(Hit)));
    assert_hits(world, 5);
    assert_ok(tw_step(world));
    assert_hits(world, 6);
}

/* ---- Intervals and conditions ---- */

TW_PROCESSOR(add_one, (write, Number, number)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n++;
    }
}

WORLD_TEST(an_interval_is_state) {
    tw_entity entity = spawn_number(world, 0);
    assert_ok(tw_add_processor(world, add_one, 0));
    uint64_t plain = tw_hash(world);
    tw_world *base = snapshot_of(world);
    assert_fails(tw_set_interval(world, "add_one", 0, 0), TW_INVALID, "at least 1");
    assert_fails(tw_set_interval(world, "add_one", 4, 4), TW_INVALID, "an offset below it");
    assert_fails(tw_set_interval(world, "other", 4, 1), TW_NOT_FOUND, "no processor named other");
    assert_ok(tw_set_interval(world, "add_one", 4, 1));
    assert_int_not_equal(tw_hash(world), plain);

    tw_bytes delta = {0};
    assert_ok(tw_save_delta(base, world, &delta));
    tw_world *copies[] = {fork_of(world), reloaded(world), fork_of(base)};
    assert_ok(tw_load(copies[2], delta.data, delta.size));
    for (size_t i = 0; i < 3; i++) {
        assert_ok(tw_bind_processor(copies[i], TW_PROCESSOR_OF(add_one)));
        tw_processor_info info;
        tw_list_processors(copies[i], &info, 1);
        assert_true(info.interval == 4 && info.offset == 1);
        for (int64_t tick = 0; tick < 10; tick++) {
            assert_ok(tw_step(copies[i]));
            assert_int_equal(number_of(copies[i], entity), (tick + 3) / 4);
        }
        tw_destroy(&copies[i]);
    }
    assert_ok(tw_set_interval(world, "add_one", 1, 0));
    assert_int_equal(tw_hash(world), plain);
    tw_bytes_free(&delta);
    tw_destroy(&base);
}

typedef struct diary {
    char calls[16];
    size_t count;
} diary;

typedef struct writer {
    diary *diary;
    char letter;
} writer;

static void write_letter(const tw_chunk *chunk) {
    const writer *self = chunk->user;
    self->diary->calls[self->diary->count++] = self->letter;
}

static bool is_odd_tick(const tw_world *world, void *user) {
    (void)user;
    return tw_tick(world) % 2 == 1;
}

WORLD_TEST(a_pass_is_fused_across_an_interval_but_ends_at_a_condition) {
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Enemy)));
    diary calls = {0};
    writer writers[] = {{&calls, 'a'}, {&calls, 'b'}, {&calls, 'c'}};
    add_with(world, (tw_processor){.name = "a", .run = write_letter}, &writers[0], 0);
    add_with(world, (tw_processor){.name = "b", .run = write_letter, .run_if = is_odd_tick},
             &writers[1], 1);
    assert_ok(tw_add_processor(world, refuse, 2));
    assert_ok(tw_set_interval(world, "refuse", 3, 2));
    add_with(world, (tw_processor){.name = "c", .run = write_letter}, &writers[2], 3);
    assert_ok(tw_run(world, 2));
    assert_string_equal(calls.calls, "aaccaabcbc");
    assert_fails(tw_step(world), TW_FAILED, "refused");
}

static bool has_hits(const tw_world *world, void *user) {
    (void)user;
    return hit_count(world) > 0;
}

static bool first_is_one(const tw_world *world, void *user) {
    (void)user;
    return number_of(world, 1) == 1;
}

TEST(a_condition_sees_what_earlier_processors_did) {
    for (int unfused = 0; unfused < 2; unfused++) {
        tw_world *world = new_world((tw_world_options){.unfused = unfused});
        spawn_number(world, 0);
        tw_processor counting = *TW_PROCESSOR_OF(add_one);
        assert_ok(tw_add_processor(world, strike, 0));
        assert_ok(tw_add_processor_from(world, &counting, 1));
        counting.name = "at_one";
        counting.run_if = first_is_one;
        assert_ok(tw_add_processor_from(world, &counting, 2));
        counting.name = "on_a_hit";
        counting.run_if = has_hits;
        assert_ok(tw_add_processor_from(world, &counting, 3));
        assert_ok(tw_step(world));
        assert_int_equal(number_of(world, 1), 3);
        assert_ok(tw_step(world));
        assert_int_equal(number_of(world, 1), 5);
        assert_ok(tw_step(world));
        assert_int_equal(number_of(world, 1), 6);
        tw_destroy(&world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(events_last_from_their_raising_until_the_next_tick),
        with_world(a_reader_may_raise_more_while_it_reads),
        cmocka_unit_test(the_order_is_that_of_processors_and_rows_whatever_runs_them),
        with_world(a_chunk_processor_cannot_get_what_would_depend_on_threads),
        with_world(events_are_undone_rewound_forked_and_saved),
        with_world(an_event_keeps_its_text_and_is_upgraded_with_its_type),
        with_world(an_interval_is_state),
        with_world(a_pass_is_fused_across_an_interval_but_ends_at_a_condition),
        cmocka_unit_test(a_condition_sees_what_earlier_processors_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
