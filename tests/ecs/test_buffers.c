/* Command buffers. */
#include "fixture.h"

TW_COMPONENT(Crew, (list, tw_entity, members), (array, tw_entity, officers, 2));

static tw_buffer *new_buffer(void) {
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    return buffer;
}

WORLD_TEST(changes_play_in_the_order_recorded) {
    tw_entity entity = spawn_number(world, 0);
    tw_buffer *buffer = new_buffer();
    tw_buffer_add(buffer, entity, TW_NEW(Health, 1, 1));
    tw_buffer_remove(buffer, entity, Health);
    tw_buffer_set(buffer, entity, TW_NEW(Health, 2, 2)); /* gone by then */
    tw_buffer_set(buffer, entity, TW_NEW(Number, 1));
    tw_buffer_set(buffer, entity, TW_NEW(Number, 2));
    assert_int_equal(tw_buffer_count(buffer), 5);
    assert_int_equal(number_of(world, entity), 0);
    assert_ok(tw_play(world, buffer));
    assert_int_equal(number_of(world, entity), 2);
    assert_false(tw_has(world, entity, Health));
    assert_int_equal(stats_of(world).skipped_changes, 1);
    tw_buffer_clear(buffer);
    assert_int_equal(tw_buffer_count(buffer), 0);
    tw_buffer_destroy(&buffer);
    assert_null(buffer);
}

WORLD_TEST(a_buffer_is_a_template_whose_references_are_resolved_each_time) {
    tw_buffer *buffer = new_buffer();
    tw_entity captain, ship;
    tw_buffer_spawn(buffer, &captain, TW_NEW(Number, 1));
    Crew crew = {.officers = {0, captain}};
    assert_ok(tw_make_list(world, TW_ENTITY, &captain, 1, &crew.members));
    tw_buffer_spawn(buffer, &ship, TW_VALUE(Crew, &crew));
    tw_buffer_spawn(buffer, NULL, TW_NEW(TwLink, captain, ship, true), TW_DEFAULT(TwChildOf));
    for (int copies = 1; copies <= 3; copies++) {
        assert_ok(tw_play(world, buffer));
        tw_entity real_captain = tw_buffer_resolve(buffer, captain);
        const Crew *real = tw_get(world, tw_buffer_resolve(buffer, ship), Crew);
        size_t count;
        assert_int_equal(real->officers[1], real_captain);
        assert_int_equal(*(const tw_entity *)tw_list_items(&real->members, TW_ENTITY, &count),
                         real_captain);
        assert_int_equal(tw_parent(world, real_captain), tw_buffer_resolve(buffer, ship));
        assert_int_equal(tw_entity_count(world), 3 * copies);
    }
    tw_buffer_destroy(&buffer);
}

WORLD_TEST(a_buffer_keeps_its_own_copy_of_text) {
    tw_world *source = new_world((tw_world_options){0});
    tw_buffer *buffer = new_buffer();
    tw_buffer_spawn(buffer, NULL, TW_NEW(Name, text_of(source, "from a world that is gone")));
    tw_destroy(&source);
    assert_ok(tw_play(world, buffer));
    tw_buffer_destroy(&buffer);
    assert_string_equal(tw_text_string(&tw_get(world, 1, Name)->text), "from a world that is gone");
}

static tw_status fill(size_t index, void *user) {
    tw_buffer **buffer = (tw_buffer **)user + index;
    TW_TRY(tw_buffer_create(NULL, buffer));
    for (size_t i = 0; i < 500; i++) {
        TW_TRY(tw_buffer_spawn(*buffer, NULL, TW_NEW(Number, (int64_t)(index * 500 + i + 1))));
    }
    return TW_OK;
}

WORLD_TEST(any_thread_can_fill_one) {
    tw_buffer *buffers[4];
    assert_ok(tw_parallel(4, 4, fill, buffers));
    for (int i = 0; i < 4; i++) {
        assert_ok(tw_play(world, buffers[i]));
        tw_buffer_destroy(&buffers[i]);
    }
    for (tw_entity entity = 1; entity <= 2000; entity++) {
        assert_int_equal(number_of(world, entity), entity);
    }
}

WORLD_TEST(a_playback_that_fails_changes_nothing) {
    spawn_number(world, 0);
    uint64_t hash = tw_hash(world);
    static const tw_field field = {.name = "n", .kind = TW_F32};
    static const tw_type clash = {"Number", &field, 1, sizeof(float), 0, TW_CHUNKED, 0};
    tw_buffer *buffer = new_buffer();
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Health));
    tw_buffer_spawn_values(buffer, NULL, &(tw_value){.type = &clash}, 1);
    assert_fails(tw_play(world, buffer), TW_MISMATCH, "Number");
    assert_int_equal(tw_hash(world), hash);
    tw_buffer_destroy(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(changes_play_in_the_order_recorded),
        with_world(a_buffer_is_a_template_whose_references_are_resolved_each_time),
        with_world(a_buffer_keeps_its_own_copy_of_text),
        with_world(any_thread_can_fill_one),
        with_world(a_playback_that_fails_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
