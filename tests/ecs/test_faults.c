/* Faults that users have reported against other ECS libraries and dataframe engines. */
#include "fixture.h"

WORLD_TEST(stale_handle) {
    tw_entity old = spawn_number(world, 1);
    assert_ok(tw_despawn(world, old));
    tw_entity heir = spawn_number(world, 2);
    assert_int_equal(tw_entity_id(heir), tw_entity_id(old));
    assert_int_equal(tw_entity_generation(heir), tw_entity_generation(old) + 1);

    uint64_t hash = tw_hash(world);
    assert_false(tw_alive(world, old));
    assert_false(tw_has(world, old, Number));
    assert_null(tw_get(world, old, Number));
    assert_null(tw_get_mut(world, old, Number));
    assert_null(tw_archetype_of(world, old, NULL));
    assert_int_equal(tw_list_values(world, old, NULL, 0), 0);
    assert_fails(tw_set(world, old, TW_NEW(Number, 3)), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_add(world, old, TW_NEW(Number, 3)), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_remove(world, old, Number), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_despawn(world, old), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_clone(world, old, NULL, NULL, 0), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_set_parent(world, old, heir), TW_NOT_FOUND, "is not alive");
    assert_fails(tw_set_parent(world, heir, old), TW_NOT_FOUND, "is not alive");
    assert_int_equal(tw_hash(world), hash);
}

WORLD_TEST(clear_repeats_ids) {
    tw_entity kept[3];
    spawn_numbers(world, 3, kept);
    assert_ok(tw_clear(world));
    assert_int_equal(tw_entity_count(world), 0);
    spawn_numbers(world, 10, NULL);
    for (int i = 0; i < 3; i++) {
        assert_false(tw_alive(world, kept[i]));
    }
}

WORLD_TEST(stale_world_handle) {
    tw_world *a = new_world((tw_world_options){0});
    tw_destroy(&a);
    assert_null(a);
    tw_world *b = new_world((tw_world_options){0});
    tw_entity entity = spawn_number(b, 5);
    tw_destroy(&a);
    assert_int_equal(number_of(b, entity), 5);
    tw_destroy(&b);
}

WORLD_TEST(destroy_while_iterating) {
    tw_entity entities[100];
    spawn_numbers(world, 100, entities);
    int visits[100] = {0};
    bool doomed[100] = {0};
    tw_rng rng = {1, 0};
    TW_EACH(world, entity, (read, Number, number)) {
        visits[number->n]++;
        doomed[number->n] = tw_chance(&rng, 0.5);
        assert_ok(doomed[number->n] ? tw_despawn(world, entity) : TW_OK);
    }
    assert_ok(tw_loop_status());
    for (int i = 0; i < 100; i++) {
        assert_int_equal(visits[i], 1);
        assert_int_equal(tw_alive(world, entities[i]), !doomed[i]);
        assert_true(doomed[i] || number_of(world, entities[i]) == i);
    }
}

WORLD_TEST(destroy_another_while_iterating) {
    tw_entity both[2];
    spawn_numbers(world, 2, both);
    int visits = 0;
    TW_EACH(world, entity, (read, Number, number)) {
        assert_true(tw_alive(world, entity));
        assert_int_equal(number->n, visits++);
        assert_ok(tw_despawn(world, both[0]));
        assert_ok(tw_despawn(world, both[1]));
    }
    assert_ok(tw_loop_status());
    assert_int_equal(visits, 2);
    assert_int_equal(tw_entity_count(world), 0);
}

WORLD_TEST(empty_last_chunk) {
    static tw_entity entities[2 * TW_CHUNK_ROWS + 1];
    for (size_t chunks = 1; chunks <= 2; chunks++) {
        for (size_t count = chunks * TW_CHUNK_ROWS - 1; count <= chunks * TW_CHUNK_ROWS + 1;
             count++) {
            spawn_numbers(world, count, entities);
            for (size_t i = 0; i < count; i++) {
                assert_int_equal(number_of(world, entities[i]), i);
                assert_ok(tw_despawn(world, entities[i]));
            }
            assert_int_equal(count_of(world, NULL), 0);
        }
    }
}

TW_PROCESSOR(kill_all, (with, Number)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
    }
}

TW_PROCESSOR(freeze_all, (with, Number), (without, Frozen)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer_add(tw_later(chunk, i), chunk->entities[i], TW_DEFAULT(Frozen));
    }
}

WORLD_TEST(command_on_a_dead_entity) {
    spawn_number(world, 1);
    assert_ok(tw_add_processor(world, kill_all, 1));
    assert_ok(tw_add_processor(world, freeze_all, 2));
    assert_ok(tw_run(world, 2));
    assert_int_equal(tw_entity_count(world), 0);
    assert_int_equal(stats_of(world).skipped_changes, 1);
}

TW_PROCESSOR(adopt_a_pet, (read, Number, number), (without, Target), (without, Enemy)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer *later = tw_later(chunk, i);
        tw_entity pet;
        tw_buffer_spawn(later, &pet, TW_NEW(Number, -number[i].n), TW_DEFAULT(Enemy));
        tw_buffer_add(later, chunk->entities[i], TW_NEW(Target, pet));
    }
}

WORLD_TEST(deferred_spawn_id) {
    tw_entity owner = spawn_number(world, 1);
    assert_ok(tw_add(world, owner, TW_DEFAULT(Target)));
    TW_EACH(world, entity, (write, Target, target)) {
        assert_ok(tw_spawn(world, &target->entity, TW_NEW(Number, 2), TW_DEFAULT(Enemy)));
    }
    assert_int_equal(number_of(world, tw_get(world, owner, Target)->entity), 2);

    spawn_numbers(world, 3000, NULL);
    assert_ok(tw_apply(world, adopt_a_pet));
    assert_int_equal(count_of(world, QUERY((with, Target))), 3001);
    TW_EACH(world, entity, (read, Number, number), (read, Target, pet)) {
        assert_true(entity == owner || number_of(world, pet->entity) == -number->n);
    }
}

TW_PROCESSOR(square_later, (read, Number, number)) {
    for (size_t i = 0; i < count; i++) {
        tw_buffer_set(tw_later(chunk, i), chunk->entities[i],
                      TW_NEW(Number, number[i].n * number[i].n));
    }
}

WORLD_TEST(wrong_deferred_value) {
    tw_entity entities[50];
    spawn_numbers(world, 50, entities);
    TW_EACH(world, entity, (read, Number, number)) {
        assert_ok(tw_add(world, entity, TW_NEW(Health, .current = (int32_t)number->n)));
    }
    assert_ok(tw_apply(world, square_later));
    for (int i = 0; i < 50; i++) {
        assert_int_equal(tw_get(world, entities[i], Health)->current, i);
        assert_int_equal(number_of(world, entities[i]), i * i);
    }
}

WORLD_TEST(trim) {
    static tw_entity entities[10000];
    spawn_numbers(world, 10000, entities);
    for (int i = 3; i < 10000; i++) {
        assert_ok(tw_despawn(world, entities[i]));
    }
    tw_world *untrimmed = reloaded(world);
    size_t before = stats_of(world).allocated_bytes;
    assert_ok(tw_trim(world));
    assert_true(stats_of(world).allocated_bytes < before);
    for (int i = 0; i < 11000; i++) {
        assert_int_equal(spawn_number(world, i), spawn_number(untrimmed, i));
    }
    assert_int_equal(tw_hash(world), tw_hash(untrimmed));
    tw_destroy(&untrimmed);
}

TW_ALIGNED_COMPONENT(Lanes, 32, (array, float, lane, 3));
TW_ALIGNED_COMPONENT(Page, 256, (int32_t, n));

static void check_aligned_event(tw_world *world, const tw_event *event, void *user) {
    (void)world;
    assert_int_equal((uintptr_t)event->value % event->type->align, 0);
    ++*(int *)user;
}

WORLD_TEST(over_alignment) {
    int events = 0;
    tw_observer observer = {
        .on = TW_ON_ADD, .type = TW_TYPE(Page), .notify = check_aligned_event, .user = &events};
    assert_ok(tw_observe(world, &observer, NULL));
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    for (int32_t i = 0; i < 40; i++) {
        tw_buffer_spawn(buffer, NULL, TW_NEW(Number, i), TW_NEW(Page, i), TW_DEFAULT(Lanes));
    }
    assert_ok(tw_play(world, buffer));
    tw_buffer_destroy(&buffer);
    assert_int_equal(events, 40);
    assert_ok(tw_set_resource(world, TW_NEW(Page, 1)));

    tw_world *worlds[] = {fork_of(world), reloaded(world)};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(count_of(worlds[i], QUERY((with, Page))), 40);
        assert_int_equal((uintptr_t)tw_resource(worlds[i], Page) % 256, 0);
        TW_EACH(worlds[i], entity, (write, Page, page), (read, Lanes, lanes)) {
            assert_int_equal((uintptr_t)page % 256, 0);
            assert_int_equal((uintptr_t)lanes % 32, 0);
            assert_int_equal(page->n, number_of(worlds[i], entity));
        }
        tw_destroy(&worlds[i]);
    }
}

WORLD_TEST(aligned_zero_size_type) {
    const tw_type *tag;
    assert_ok(tw_define(world, &(tw_type){.name = "Empty", .align = 32}, &tag));
    assert_int_equal(tag->size, 0);
    tw_entity entity;
    assert_ok(tw_spawn_values(world, &entity, &(tw_value){.type = tag}, 1));
    assert_true(tw_has_key(world, entity, tag->key));
    assert_null(tw_get_key(world, entity, tag->key));
    assert_null(tw_archetype_values(tw_archetype_of(world, entity, NULL), 0, 0));

    tw_query query = {0};
    assert_ok(tw_query_add(&query, tag, TW_ALL, TW_READ));
    tw_chunk chunk;
    size_t count;
    assert_ok(tw_list_chunks(world, &query, &chunk, 1, &count));
    assert_int_equal(count, 1);
    assert_null(chunk.columns[0]);
}

WORLD_TEST(zero_size_on_a_failure_path) {
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen), TW_DEFAULT(Name)));
    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    spawn_number(world, 1);
    uint64_t hash = tw_hash(world);
    for (size_t size = 0; size < save.size; size++) {
        assert_fails(tw_load(world, save.data, size), TW_CORRUPT,
                     size < 4 ? "not a saved state" : "cut short");
        assert_int_equal(tw_hash(world), hash);
    }
    tw_bytes_free(&save);
}

TW_COMPONENT(Wide, (array, int32_t, cells, 5120));

WORLD_TEST(wide_rows) {
    tw_world *classic = new_world((tw_world_options){.chunk_bytes = 16384});
    tw_entity entities[130];
    for (int32_t i = 0; i < 130; i++) {
        assert_ok(tw_spawn(classic, &entities[i], TW_DEFAULT(Wide)));
        tw_get_mut(classic, entities[i], Wide)->cells[5119] = i;
    }
    assert_true(tw_archetype_chunk_rows(tw_archetype_of(classic, entities[0], NULL)) >= 100);
    assert_ok(tw_despawn(classic, entities[0]));
    assert_ok(tw_add(classic, entities[1], TW_DEFAULT(Frozen)));
    for (int32_t i = 1; i < 130; i++) {
        assert_int_equal(tw_get(classic, entities[i], Wide)->cells[5119], i);
    }
    tw_destroy(&classic);
}

TW_PROCESSOR(count_frozen, (write, Number, number), (with, Frozen)) {
    for (size_t i = 0; i < count; i++) {
        number[i].n++;
    }
}

WORLD_TEST(cache_misses_a_new_archetype) {
    tw_entity entity = spawn_number(world, 0);
    assert_int_equal(count_of(world, QUERY((with, Frozen))), 0);
    assert_ok(tw_add_processor(world, count_frozen, 1));
    assert_ok(tw_add_processor(world, freeze_all, 2));
    assert_ok(tw_run(world, 2));
    assert_int_equal(number_of(world, entity), 1);
    assert_matches(world, QUERY((with, Frozen)), entity);
}

WORLD_TEST(duplicate_cache_entry) {
    tw_query query = TW_QUERY((with, Number), (with_any, Frozen), (with_any, Enemy));
    tw_entity entity = spawn_number(world, 0);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(count_of(world, &query), 0);
        assert_ok(tw_add(world, entity, TW_DEFAULT(Frozen), TW_DEFAULT(Enemy)));
        assert_matches(world, &query, entity);
        assert_ok(tw_remove(world, entity, Frozen));
        assert_matches(world, &query, entity);
        assert_ok(tw_remove(world, entity, Enemy));
        assert_ok(i % 2 ? tw_trim(world) : TW_OK);
    }
}

WORLD_TEST(empty_any) {
    for (int i = 0; i < 300; i++) {
        tw_value values[] = {{.type = numbered_type(world, i)}, TW_NEW(Number, i)};
        assert_ok(tw_spawn_values(world, NULL, values, 2));
        assert_int_equal(count_of(world, QUERY((with, Number), (without, Frozen))), i + 1);
    }
}

WORLD_TEST(none_only_query) {
    tw_entity bare, dead = spawn_number(world, 1), live = spawn_number(world, 2);
    assert_ok(tw_spawn_values(world, &bare, NULL, 0));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_despawn(world, dead));
    assert_matches(world, QUERY((without, Frozen)), bare, live);
}

WORLD_TEST(many_types) {
    static const tw_type *types[TW_MAX_TYPES];
    int count = TW_MAX_TYPES - (int)tw_type_count(world);
    for (int32_t i = 0; i < count; i++) {
        types[i] = numbered_type(world, i);
        assert_ok(tw_spawn_values(world, NULL, &(tw_value){.type = types[i], .data = &i}, 1));
    }
    assert_int_equal(tw_type_count(world), 4096);
    assert_fails(tw_spawn(world, NULL, TW_DEFAULT(Frozen)), TW_LIMIT, "4096");
    for (int i = 0; i < count; i++) {
        tw_value only;
        assert_int_equal(tw_list_values(world, (tw_entity)i + 1, &only, 1), 1);
        assert_ptr_equal(only.type, types[i]);
        assert_int_equal(*(const int32_t *)only.data, i);
    }
    tw_world *copy = reloaded(world);
    assert_int_equal(tw_hash(copy), tw_hash(world));
    tw_destroy(&copy);
}

/* Its result depends on the order of the visits. */
TW_WORLD_PROCESSOR(churn) {
    int64_t running = 0;
    TW_EACH(world, entity, (write, Number, number)) {
        running = number->n = (running * 31 + number->n) % 1009;
        TW_TRY(running % 3 == 0   ? tw_despawn(world, entity)
               : running % 3 == 1 ? tw_add(world, entity, TW_DEFAULT(Enemy))
                                  : tw_spawn(world, NULL, TW_NEW(Number, 1), TW_DEFAULT(Health)));
    }
    return tw_loop_status();
}

WORLD_TEST(order_after_restore) {
    assert_ok(tw_spawn(world, NULL, TW_NEW(Number, 4), TW_DEFAULT(Velocity)));
    spawn_numbers(world, 60, NULL);
    assert_ok(tw_add_processor(world, churn, 0));
    assert_ok(tw_run(world, 5));
    tw_world *copy = reloaded(world);
    assert_ok(tw_bind_processor(copy, TW_PROCESSOR_OF(churn)));
    for (int tick = 0; tick < 10; tick++) {
        assert_ok(tw_step(world));
        assert_ok(tw_step(copy));
        assert_int_equal(tw_hash(copy), tw_hash(world));
    }
    assert_true(tw_entity_count(world) > 10);
    tw_destroy(&copy);
}

WORLD_TEST(free_list_not_saved) {
    spawn_numbers(world, 20, NULL);
    for (tw_entity hole = 19; hole > 3; hole -= 3) {
        assert_ok(tw_despawn(world, hole));
    }
    tw_world *copy = reloaded(world);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(spawn_number(copy, i), spawn_number(world, i));
    }
    tw_destroy(&copy);
}

WORLD_TEST(versions_not_saved) {
    tw_entity handles[6];
    for (int i = 0; i < 6; i++) {
        handles[i] = spawn_number(world, i);
        assert_ok(i < 5 ? tw_despawn(world, handles[i]) : TW_OK);
    }
    tw_world *copy = reloaded(world);
    for (int i = 0; i < 6; i++) {
        assert_int_equal(tw_alive(copy, handles[i]), i == 5);
    }
    tw_destroy(&copy);
}

WORLD_TEST(predicted_spawn_survives) {
    tw_entity early = spawn_number(world, 1);
    tw_world *before = snapshot_of(world);
    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    tw_entity predicted = spawn_number(world, 2);
    assert_ok(tw_restore(world, before));
    assert_matches(world, NULL, early);
    assert_int_equal(spawn_number(world, 3), predicted);
    assert_ok(tw_load(world, save.data, save.size));
    assert_matches(world, NULL, early);
    tw_bytes_free(&save);
    tw_destroy(&before);
}

static void count_event(tw_world *world, const tw_event *event, void *user) {
    (void)world;
    ((int *)user)[event->entity]++;
}

static void spawn_a_smaller_one(tw_world *world, const tw_event *event, void *user) {
    count_event(world, event, user);
    if (number_of(world, event->entity) > 0) {
        spawn_number(world, number_of(world, event->entity) - 1);
    }
}

WORLD_TEST(nested_events) {
    int heard[3][8] = {{0}};
    for (int i = 0; i < 3; i++) {
        tw_observer observer = {.notify = i == 1 ? spawn_a_smaller_one : count_event,
                                .user = heard[i]};
        assert_ok(tw_observe(world, &observer, NULL));
    }
    spawn_number(world, 4);
    for (int i = 0; i < 3; i++) {
        assert_memory_equal(heard[i], ((int[8]){0, 1, 1, 1, 1, 1}), sizeof heard[i]);
    }
}

static void touch_new_types(tw_world *world, const tw_event *event, void *user) {
    int *next = user;
    for (int i = 0; i < 40 && event->type->name[0] != 'T'; i++) {
        assert_ok(
            tw_spawn_values(world, NULL, &(tw_value){.type = numbered_type(world, ++*next)}, 1));
    }
}

WORLD_TEST(re_entrant_hook) {
    int types = 0;
    tw_observer observer = {.on = TW_ON_REMOVE, .notify = touch_new_types, .user = &types};
    assert_ok(tw_observe(world, &observer, NULL));
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Position), TW_DEFAULT(Name), TW_DEFAULT(Enemy)));
    assert_ok(tw_despawn(world, entity));
    assert_int_equal(tw_entity_count(world), 3 * 40);
}

static void read_the_number(tw_world *world, const tw_event *event, void *user) {
    *(int64_t *)user += number_of(world, event->entity);
}

WORLD_TEST(hook_before_data) {
    int64_t sum = 0;
    tw_observer observer = {
        .on = TW_ON_ADD, .type = TW_TYPE(Health), .notify = read_the_number, .user = &sum};
    assert_ok(tw_observe(world, &observer, NULL));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Health), TW_NEW(Number, 7)));
    assert_int_equal(sum, 7);

    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    assert_ok(tw_clear(world));
    assert_ok(tw_load(world, save.data, save.size));
    assert_int_equal(sum, 7); /* a load tells no one */
    tw_bytes_free(&save);
}

WORLD_TEST(relation_cycle) {
    tw_entity a = spawn_number(world, 0), b = spawn_number(world, 1);
    assert_ok(tw_set_parent(world, a, b));
    assert_ok(tw_link(world, NULL, b, a, TW_CASCADE, TW_DEFAULT(Enemy)));
    assert_fails(tw_set_parent(world, b, a), TW_INVALID, "its own ancestor");
    assert_fails(tw_set_parent(world, a, a), TW_INVALID, "its own ancestor");
    assert_ok(tw_despawn(world, a));
    assert_int_equal(tw_entity_count(world), 0);

    /* Grown from the leaf up, and too deep for a cascade that recurses. */
    tw_entity root = spawn_number(world, 0);
    for (int depth = 1; depth < 100000; depth++) {
        tw_entity above = spawn_number(world, depth);
        assert_ok(tw_set_parent(world, root, above));
        root = above;
    }
    assert_ok(tw_despawn(world, root));
    assert_int_equal(tw_entity_count(world), 0);
}

TW_PROCESSOR(change_of_mind, (with, Number)) {
    tw_buffer *later = tw_later(chunk, 0);
    tw_entity regretted, kept;
    tw_buffer_spawn(later, &regretted, TW_DEFAULT(Enemy));
    tw_buffer_despawn(later, regretted);
    tw_buffer_spawn(later, &kept, TW_NEW(Position, 1, 2));
    tw_buffer_add(later, kept, TW_NEW(Velocity, 3, 4));
}

WORLD_TEST(spawn_then_despawn_before_a_step) {
    spawn_number(world, 0);
    tw_entity regretted = 0;
    TW_EACH(world, entity, (with, Number)) {
        assert_ok(tw_spawn(world, &regretted, TW_DEFAULT(Enemy)));
        assert_ok(tw_despawn(world, regretted));
    }
    assert_false(tw_alive(world, regretted));
    assert_ok(tw_add_processor(world, change_of_mind, 0));
    assert_ok(tw_run(world, 3));
    assert_int_equal(count_of(world, QUERY((with, Enemy))), 0);
}

WORLD_TEST(add_to_a_pending_entity) {
    spawn_number(world, 0);
    TW_EACH(world, entity, (with, Number)) {
        tw_entity pending;
        assert_ok(tw_spawn(world, &pending, TW_NEW(Position, 1, 2)));
        assert_ok(tw_add(world, pending, TW_NEW(Velocity, 3, 4)));
    }
    assert_ok(tw_add_processor(world, change_of_mind, 0));
    assert_ok(tw_run(world, 2));
    assert_int_equal(count_of(world, QUERY((with, Position), (with, Velocity))), 2);
    TW_EACH(world, entity, (read, Position, p), (read, Velocity, v)) {
        assert_true(p->x == 1 && p->y == 2 && v->x == 3 && v->y == 4);
    }
}

WORLD_TEST(accepted_changes_that_do_nothing) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_NEW(Number, 0), TW_DEFAULT(Health), TW_DEFAULT(Frozen)));
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    tw_buffer_set(buffer, entity, TW_NEW(Number, 10));
    tw_buffer_remove(buffer, entity, Health);
    assert_ok(tw_play(world, buffer));
    tw_buffer_destroy(&buffer);
    assert_false(tw_has(world, entity, Health));
    assert_ok(tw_add_processor(world, count_frozen, 0));
    assert_ok(tw_step(world));
    assert_ok(tw_remove_processor(world, "count_frozen"));
    assert_ok(tw_step(world));
    assert_int_equal(number_of(world, entity), 11);
}

WORLD_TEST(past_tick_read_through_the_present_archetype) {
    assert_ok(tw_set_history(world, 4));
    tw_entity entity = spawn_number(world, 5);
    assert_ok(tw_step(world));
    assert_ok(tw_remove(world, entity, Number));
    assert_ok(tw_add(world, entity, TW_DEFAULT(Health)));
    assert_ok(tw_step(world));
    tw_world *past;
    assert_ok(tw_past(world, 0, &past));
    assert_int_equal(number_of(past, entity), 5);
    assert_false(tw_has(past, entity, Health));
    assert_matches(past, QUERY((with, Number)), entity);
    tw_destroy(&past);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(stale_handle),
        with_world(clear_repeats_ids),
        with_world(stale_world_handle),
        with_world(destroy_while_iterating),
        with_world(destroy_another_while_iterating),
        with_world(empty_last_chunk),
        with_world(command_on_a_dead_entity),
        with_world(deferred_spawn_id),
        with_world(wrong_deferred_value),
        with_world(trim),
        with_world(over_alignment),
        with_world(aligned_zero_size_type),
        with_world(zero_size_on_a_failure_path),
        with_world(wide_rows),
        with_world(cache_misses_a_new_archetype),
        with_world(duplicate_cache_entry),
        with_world(empty_any),
        with_world(none_only_query),
        with_world(many_types),
        with_world(order_after_restore),
        with_world(free_list_not_saved),
        with_world(versions_not_saved),
        with_world(predicted_spawn_survives),
        with_world(nested_events),
        with_world(re_entrant_hook),
        with_world(hook_before_data),
        with_world(relation_cycle),
        with_world(spawn_then_despawn_before_a_step),
        with_world(add_to_a_pending_entity),
        with_world(accepted_changes_that_do_nothing),
        with_world(past_tick_read_through_the_present_archetype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
