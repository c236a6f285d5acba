#include "fixture.h"

#include <stdio.h>

int create_world(void **state) {
    *state = new_world((tw_world_options){0});
    return 0;
}

int destroy_world(void **state) {
    tw_world *world = *state;
    tw_destroy(&world);
    return 0;
}

tw_world *new_world(tw_world_options options) {
    tw_world *world;
    assert_ok(tw_create(&options, &world));
    return world;
}

tw_world *fork_of(const tw_world *world) {
    tw_world *fork;
    assert_ok(tw_fork(world, NULL, &fork));
    return fork;
}

tw_world *snapshot_of(const tw_world *world) {
    tw_world *snapshot;
    assert_ok(tw_snapshot(world, &snapshot));
    return snapshot;
}

tw_world *reloaded(const tw_world *world) {
    tw_bytes bytes = {0};
    assert_ok(tw_save(world, &bytes));
    tw_world *copy = new_world((tw_world_options){0});
    assert_ok(tw_load(copy, bytes.data, bytes.size));
    tw_bytes_free(&bytes);
    return copy;
}

tw_entity spawn_number(tw_world *world, int64_t n) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Number, n)));
    return entity;
}

void spawn_numbers(tw_world *world, size_t count, tw_entity *entities) {
    for (size_t i = 0; i < count; i++) {
        tw_entity entity = spawn_number(world, (int64_t)i);
        if (entities) {
            entities[i] = entity;
        }
    }
}

int64_t number_of(const tw_world *world, tw_entity entity) {
    const Number *number = tw_get(world, entity, Number);
    assert_non_null(number);
    return number->n;
}

size_t count_of(const tw_world *world, const tw_query *query) {
    size_t count;
    assert_ok(tw_count(world, query, &count));
    return count;
}

tw_stats stats_of(const tw_world *world) {
    tw_stats stats;
    tw_read_stats(world, &stats);
    return stats;
}

tw_text text_of(const tw_world *world, const char *string) {
    tw_text text;
    assert_ok(tw_make_text(world, string, &text));
    return text;
}

void check_matches(const tw_world *world, const tw_query *query, const tw_entity *expected,
                   size_t count, const char *file, int line) {
    tw_entity found[64];
    size_t found_count;
    assert_ok(tw_list_entities(world, query, found, 64, &found_count));
    _assert_int_equal(found_count, count, file, line);
    for (size_t i = 0; i < count; i++) {
        _assert_int_equal(found[i], expected[i], file, line);
    }
}

const tw_type *numbered_type(tw_world *world, int number) {
    char name[16];
    snprintf(name, sizeof name, "T%d", number);
    const tw_field field = {.name = "n", .kind = TW_I32};
    const tw_type *type;
    assert_ok(
        tw_define(world, &(tw_type){.name = name, .fields = &field, .field_count = 1}, &type));
    return type;
}
