#include "core/budget.h"
#include "core/scene.h"
#include "ecs/validate.h"
#include "ecs/world.h"

TW_COMPONENT(Wide, (array, double, cells, 40));
TW_SPARSE_COMPONENT(Singed, (int32_t, left));
TW_SPARSE_COMPONENT(Remark, (tw_text, text, "hot"));
TW_SPARSE_TAG(Dazed);

typedef struct stage {
    tw_world *world;
    tw_world *fork;
    tw_buffer *buffer;
    tw_bytes bytes;
    tw_entity family[3];
    size_t events;
    size_t locals; /* attached and not yet destroyed */
} stage;

static void count_event(tw_world *world, const tw_event *event, void *user) {
    (void)world;
    (void)event;
    ((stage *)user)->events++;
}

static void destroy_local(void *value) {
    (*(stage **)value)->locals--;
}

static tw_status attach(stage *s) {
    static const tw_local_type type = {sizeof(stage *), 0, destroy_local};
    TW_TRY(tw_attach(s->world, s->family[2], &type, (void *)&s));
    s->locals++;
    return TW_OK;
}

static tw_status fill_buffer(stage *s) {
    tw_entity child;
    tw_buffer_clear(s->buffer);
    tw_buffer_spawn(s->buffer, &child, TW_DEFAULT(Wide), TW_DEFAULT(Label));
    tw_buffer_spawn(s->buffer, NULL, TW_NEW(Life, .mother = child));
    tw_buffer_remove(s->buffer, 9, Velocity);
    tw_buffer_despawn(s->buffer, 10);
    return tw_play(s->world, s->buffer);
}

static tw_status change_in_a_loop(stage *s) {
    TW_EACH(s->world, entity, (read, Life, life)) {
        TW_TRY(tw_add_all(s->world, &(tw_query)TW_QUERY((with, Heat)), TW_DEFAULT(Wide)));
        break;
    }
    return tw_loop_status();
}

static tw_status set_text(stage *s) {
    Label label = {{0}, {0}};
    TW_TRY(tw_make_text(s->world, "a name", &label.name));
    TW_TRY(tw_make_list(s->world, TW_ENTITY, s->family, 3, &label.kin));
    return tw_add(s->world, s->family[0], TW_VALUE(Label, &label));
}

static tw_status upgrade(stage *s) {
    static const tw_field fields[] = {
        {.name = "cells", .kind = TW_F64, .form = TW_ARRAY, .length = 41},
        {.name = "note", .kind = TW_TEXT, .initial = "new"}};
    return tw_upgrade(s->world, &(tw_type){.name = "Wide", .fields = fields, .field_count = 2});
}

/* One call of a scenario; false when there is no such call. */
typedef bool scenario(stage *s, size_t number, tw_status *status);

#define CALL(expression)                                                                           \
    if (at++ == number) {                                                                          \
        *status = (expression);                                                                    \
        return true;                                                                               \
    }

static bool call_anything(stage *s, size_t number, tw_status *status) {
    tw_world *w = s->world;
    tw_query moving = TW_QUERY((with, Velocity));
    tw_value crowd[] = {TW_DEFAULT(Position), TW_DEFAULT(Label)};
    size_t at = 0;
    CALL(tw_spawn_copies(w, 300, NULL, crowd, 2))
    CALL(tw_fork(w, NULL, &s->fork))
    CALL(tw_add_all(w, NULL, TW_DEFAULT(Frozen)))
    CALL(tw_despawn_all(w, NULL))
    CALL(scene_start(w, 150))
    CALL(tw_restore(s->fork, w))
    CALL(tw_spawn(w, &s->family[0], TW_DEFAULT(Heat), TW_DEFAULT(Label)))
    CALL(tw_observe(w, &(tw_observer){.on = TW_ON_REMOVE, .notify = count_event, .user = s}, NULL))
    CALL(tw_observe(w, &(tw_observer){.on = TW_ON_ADD, .notify = count_event, .user = s}, NULL))
    CALL(tw_clone(w, s->family[0], &s->family[1], crowd, 1))
    CALL(tw_clone(w, s->family[1], &s->family[2], NULL, 0))
    CALL(tw_set_parent(w, s->family[1], s->family[0]))
    CALL(tw_set_parent(w, s->family[2], s->family[0]))
    CALL(tw_set_parent(w, s->family[2], s->family[1]))
    CALL(attach(s))
    CALL(tw_adopt(w, 1 << 30 | 5000, crowd, 2))
    CALL(tw_step(w))
    CALL(tw_despawn(w, s->family[0]))
    CALL(tw_spawn_copies(w, 40, NULL, crowd, 2))
    CALL(tw_buffer_create(tw_world_allocator(w), &s->buffer))
    CALL(fill_buffer(s))
    CALL(change_in_a_loop(s))
    CALL(tw_step(w))
    CALL(tw_spawn(w, &s->family[0], TW_DEFAULT(Position)))
    CALL(set_text(s))
    CALL(tw_set_all(w, &moving, TW_NEW(Velocity, 1, 2)))
    CALL(tw_remove_all(w, &moving, Velocity))
    CALL(tw_send(w, &(tw_message){.content = "hello"}))
    CALL(tw_reserve(w, 500, crowd, 2))
    CALL(tw_save_delta(s->fork, w, &s->bytes))
    CALL(tw_load(s->fork, s->bytes.data, s->bytes.size))
    CALL(tw_apply_pending(s->fork))
    CALL(tw_rewind(w, 0, NULL, NULL))
    CALL(tw_restore(w, s->fork))
    CALL(upgrade(s))
    CALL(tw_set_threads(w, 1))
    CALL(tw_remove_processor(w, "blow"))
    CALL(tw_step(w))
    CALL(tw_trim(w))
    CALL(tw_clear(w))
    return false;
}

TW_PROCESSOR(singe, (write, Singed, singed), (write, Position, p), (without, Dazed)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += (float)singed[i].left--;
    }
}

TW_PROCESSOR(stagger, (read, Position, p), (optional_write, Singed, singed), (without, Dazed)) {
    for (size_t i = 0; singed && i < count; i++) {
        singed[i].left += p[i].x > 0;
    }
}

/* A loop that fails keeps what it has written, so this one only asks to write. */
static tw_status join_in_a_loop(stage *s) {
    TW_EACH(s->world, entity, (write, Singed, singed), (write, Position, p), (without, Dazed)) {
        assert_ptr_equal(p, tw_get(s->world, entity, Position));
    }
    TW_TRY(tw_loop_status());
    TW_EACH(s->world, entity, (with, Position), (without, Dazed)) {
        if (entity == 199) {
            TW_TRY(tw_add(s->world, entity, TW_DEFAULT(Remark), TW_DEFAULT(Dazed)));
        }
    }
    return tw_loop_status();
}

static tw_status store_as(stage *s, tw_storage storage) {
    tw_type type = *TW_TYPE(Singed);
    type.storage = storage;
    return tw_upgrade(s->world, &type);
}

static bool call_with_sparse_types(stage *s, size_t number, tw_status *status) {
    tw_world *w = s->world;
    tw_value crowd[] = {TW_DEFAULT(Position), TW_NEW(Singed, 3)};
    size_t at = 0;
    CALL(tw_spawn_copies(w, 200, NULL, crowd, 2))
    CALL(tw_fork(w, NULL, &s->fork))
    CALL(tw_add(w, 7, TW_DEFAULT(Dazed), TW_NEW(Singed, 1), TW_DEFAULT(Velocity)))
    CALL(tw_adopt(w, 1 << 30 | 5000, crowd, 2))
    CALL(tw_restore(s->fork, w))
    CALL(tw_set(w, 150, TW_NEW(Singed, 9), TW_NEW(Position, 1, 2)))
    CALL(tw_remove(w, 3, Singed))
    CALL(tw_restore(s->fork, w))
    CALL(tw_remove_all(s->fork, NULL, Singed))
    CALL(join_in_a_loop(s))
    CALL(tw_observe(w, &(tw_observer){.on = TW_ON_REMOVE, .notify = count_event, .user = s}, NULL))
    CALL(tw_observe(w, &(tw_observer){.on = TW_ON_ADD, .notify = count_event, .user = s}, NULL))
    CALL(tw_clone(w, 199, &s->family[0], NULL, 0))
    CALL(tw_add_processor(w, singe, 0))
    CALL(tw_add_processor(w, stagger, 0))
    CALL(tw_step(w))
    CALL(tw_despawn(w, 199))
    CALL(tw_remove_all(w, NULL, Dazed))
    CALL(tw_reserve(w, 100, crowd, 2))
    CALL(tw_save_delta(s->fork, w, &s->bytes))
    CALL(tw_load(s->fork, s->bytes.data, s->bytes.size))
    CALL(store_as(s, TW_CHUNKED))
    CALL(store_as(s, TW_SPARSE))
    CALL(tw_trim(w))
    return false;
}

TW_PROCESSOR(remark, (with, Position)) {
    for (size_t i = count; i-- > 0;) {
        tw_raise_row(chunk, i, TW_DEFAULT(Remark));
        tw_raise_row(chunk, i, TW_NEW(Life, .mother = chunk->entities[i]));
    }
}

static tw_status list_in_order(stage *s) {
    tw_entity listed[4];
    size_t count;
    TW_TRY(tw_list_tree(s->world, s->family[0], listed, NULL, 4, &count));
    TW_TRY(tw_list_parents_first(s->world, NULL, listed, NULL, 4, &count));
    tw_order order = {.type = TW_TYPE(Position), .field = "x"};
    return tw_list_sorted(s->world, NULL, &order, listed, 4, &count);
}

static bool call_with_trees_and_events(stage *s, size_t number, tw_status *status) {
    tw_world *w = s->world;
    size_t at = 0;
    CALL(tw_spawn(w, &s->family[0], TW_DEFAULT(Position), TW_DEFAULT(TwPrefab)))
    CALL(tw_spawn(w, &s->family[1], TW_DEFAULT(Position), TW_DEFAULT(Singed)))
    CALL(tw_spawn(w, &s->family[2], TW_DEFAULT(Position)))
    CALL(set_text(s))
    CALL(tw_attach_to(w, s->family[2], s->family[1]))
    CALL(tw_fork(w, NULL, &s->fork))
    CALL(tw_attach_to(w, s->family[1], s->family[0]))
    CALL(list_in_order(s))
    CALL(tw_observe(w, &(tw_observer){.on = TW_ON_REMOVE, .notify = count_event, .user = s}, NULL))
    CALL(tw_instantiate(w, s->family[0], &s->family[1], NULL, 0))
    CALL(tw_add_processor(w, remark, 0))
    CALL(tw_set_interval(w, "remark", 2, 0))
    CALL(tw_raise_values(w, (tw_value[]){TW_DEFAULT(Dazed), TW_DEFAULT(Wide)}, 2))
    CALL(tw_step(w))
    CALL(tw_raise(w, TW_DEFAULT(Wide)))
    CALL(upgrade(s))
    CALL(tw_enable(w, s->family[1], false))
    CALL(tw_save_delta(s->fork, w, &s->bytes))
    CALL(tw_load(s->fork, s->bytes.data, s->bytes.size))
    CALL(tw_despawn(w, s->family[0]))
    CALL(tw_step(w))
    return false;
}

static uint64_t fingerprint(const stage *s) {
    return tw_hash(s->world) + (s->fork ? 3 * tw_hash(s->fork) : 0) + s->locals;
}

/* Runs the scenario, trying each call again if it fails, and gives a hash of all that happened. */
static uint64_t run_scenario(scenario *call, budget *memory, size_t *failures) {
    tw_world_options options = {
        .history = 2, .domain_bits = 1, .chunk_bytes = 1, .allocator = budget_allocator(memory)};
    stage s = {0};
    while (tw_create(&options, &s.world) != TW_OK) {
        ++*failures;
    }
    s.bytes.allocator = &options.allocator;
    uint64_t trail = 0;
    tw_status status;
    for (size_t number = 0;;) {
        /* An empty pool makes every allocation of the call reach the allocator. */
        twi_pool_trim(s.world->heap.pool);
        uint64_t before = fingerprint(&s);
        size_t events = s.events;
        if (!call(&s, number, &status)) {
            break;
        }
        if (status == TW_OK) {
            trail = trail * 31 + fingerprint(&s) + (s.events - events);
            number++;
            continue;
        }
        if (!strstr(tw_error(), "out of memory") || ++*failures > 1) {
            fail_msg("call %zu, allocation %zu: %s", number, memory->refused_call, tw_error());
        }
        /* Observers have heard of the changes that began a failed tick, and nothing can take that
         * back. */
        bool is_tick = strstr(tw_error(), "tick") != NULL;
        if (fingerprint(&s) != before || (s.events != events && !is_tick)) {
            fail_msg("call %zu changed something when allocation %zu failed", number,
                     memory->refused_call);
        }
    }
    tw_bytes_free(&s.bytes);
    tw_buffer_destroy(&s.buffer);
    tw_destroy(&s.world);
    tw_destroy(&s.fork);
    assert_int_equal(s.locals, 0);
    assert_int_equal(memory->bytes, 0);
    return trail;
}

static void refuse_each_allocation(scenario *call) {
    budget plenty = {0};
    size_t failures = 0;
    uint64_t expected = run_scenario(call, &plenty, &failures);
    assert_true(plenty.calls > 200);
    size_t unnoticed = 0;
    for (size_t n = 1; n <= plenty.calls; n++) {
        failures = 0;
        assert_int_equal(run_scenario(call, &(budget){.refused_call = n}, &failures), expected);
        unnoticed += failures == 0;
    }
    assert_in_range(unnoticed, 0, 20); /* those of the cache, which a world can do without */
}

TEST(any_allocation_may_fail_and_nothing_changes_or_leaks) {
    refuse_each_allocation(call_anything);
}

TEST(so_may_any_for_sparse_types) {
    refuse_each_allocation(call_with_sparse_types);
}

TEST(so_may_any_for_trees_and_events) {
    refuse_each_allocation(call_with_trees_and_events);
}

/* The set is full, and so is its table of blocks. Writing two types over needs a spare row. */
TEST(a_sparse_set_that_fails_to_grow_is_still_whole) {
    static tw_entity members[3 * TW_CHUNK_ROWS];
    tw_status status = TW_NO_MEMORY;
    for (size_t n = 1; status != TW_OK; n++) {
        budget memory = {0};
        tw_world *world;
        assert_ok(tw_create(&(tw_world_options){.allocator = budget_allocator(&memory)}, &world));
        assert_ok(tw_spawn_copies(world, TWI_LENGTH(members), members,
                                  TW_I_VALUES(TW_DEFAULT(Singed), TW_DEFAULT(Dazed))));
        memory.refused_call = memory.calls + n;
        status =
            tw_add(world, members[TWI_LENGTH(members) - 1], TW_NEW(Singed, 1), TW_DEFAULT(Dazed));
        memory.refused_call = 0;
        assert_true(n > 1 || status == TW_NO_MEMORY);
        assert_ok(twi_validate(world));
        assert_ok(tw_remove(world, members[0], Singed));
        assert_int_equal(tw_get(world, members[TWI_LENGTH(members) - 1], Singed)->left,
                         status == TW_OK);
        tw_destroy(&world);
    }
}

TW_PROCESSOR(churn, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += 1;
        if ((chunk->first_row + i) % 100 == (size_t)chunk->tick % 100) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
            tw_buffer_spawn(tw_later(chunk, i), NULL, TW_VALUE(Position, &p[i]));
        }
    }
}

TEST(a_steady_tick_allocates_nothing) {
    budget memory = {0};
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.history = 8, .allocator = budget_allocator(&memory)},
                        &world));
    assert_ok(tw_spawn_copies(world, 10000, NULL, TW_I_VALUES(TW_DEFAULT(Position))));
    assert_ok(tw_add_processor(world, churn, 0));
    assert_ok(tw_run(world, 50));
    size_t calls = memory.calls;
    for (int i = 0; i < 20; i++) {
        assert_ok(tw_run(world, 8));
        assert_ok(tw_rewind(world, tw_tick(world) - 4, NULL, NULL));
    }
    assert_int_equal(memory.calls, calls);
    tw_destroy(&world);
}

TEST(text_that_no_field_holds_is_reclaimed) {
    budget memory = {0};
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.history = 2, .allocator = budget_allocator(&memory)},
                        &world));
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Label)));
    static char page[10000];
    memset(page, 'x', sizeof page - 1);
    for (int i = 0; i < 1000; i++) {
        assert_ok(tw_make_text(world, page, &tw_get_mut(world, entity, Label)->name));
        assert_ok(tw_step(world));
        assert_true(memory.bytes < 50 * sizeof page);
    }
    tw_destroy(&world);
}

TEST(trim_gives_the_slabs_of_a_large_world_back) {
    budget memory = {0};
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.allocator = budget_allocator(&memory)}, &world));
    assert_ok(tw_spawn_copies(world, 50000, NULL, TW_I_VALUES(TW_DEFAULT(Wide))));
    assert_ok(
        tw_spawn_copies(world, 400000, NULL, TW_I_VALUES(TW_DEFAULT(Position), TW_DEFAULT(Life))));
    size_t full = memory.bytes;
    assert_ok(tw_remove_all(world, NULL, Wide));
    assert_ok(tw_remove_all(world, NULL, Life));
    uint64_t hash = tw_hash(world);
    assert_ok(tw_trim(world));
    assert_true(memory.bytes < full / 2);
    assert_int_equal(tw_hash(world), hash);
    tw_destroy(&world);
    assert_int_equal(memory.bytes, 0);
}

TW_COMPONENT(Cargo, (list, uint8_t, bytes), (tw_text, label, "a default that takes memory too"));

static void expect_all_counted(const tw_world *world, const budget *b) {
    tw_stats stats;
    tw_read_stats(world, &stats);
    assert_int_equal(stats.allocated_bytes, b->bytes);
}

TEST(the_stats_count_every_byte_even_of_text_that_outlives_its_family) {
    static const uint8_t bytes[100000];
    budget b = {0};
    tw_world *world, *other;
    assert_ok(tw_create(&(tw_world_options){.allocator = budget_allocator(&b)}, &world));
    assert_ok(tw_create(NULL, &other));
    Cargo cargo;
    assert_ok(tw_make_list(world, TW_U8, bytes, sizeof bytes, &cargo.bytes));
    assert_ok(tw_make_text(world, "salt", &cargo.label));
    assert_ok(tw_spawn(world, NULL, TW_VALUE(Cargo, &cargo)));
    assert_ok(tw_send(world, &(tw_message){.channel = "port", .content = "on its way"}));
    assert_ok(tw_raise(world, TW_VALUE(Cargo, &cargo)));
    assert_ok(tw_spawn_copies(world, 200000, NULL, (tw_value[]){TW_DEFAULT(Cargo)}, 1));
    expect_all_counted(world, &b);
    assert_ok(tw_spawn(other, NULL, TW_VALUE(Cargo, &cargo)));
    assert_ok(tw_clear(world));
    assert_ok(tw_step(world));
    assert_ok(tw_trim(world));
    expect_all_counted(world, &b);
    tw_destroy(&world);
    assert_string_equal(tw_text_string(&tw_get(other, 1, Cargo)->label), "salt");
    tw_destroy(&other);
    assert_int_equal(b.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stats_count_every_byte_even_of_text_that_outlives_its_family),
        cmocka_unit_test(any_allocation_may_fail_and_nothing_changes_or_leaks),
        cmocka_unit_test(so_may_any_for_sparse_types),
        cmocka_unit_test(so_may_any_for_trees_and_events),
        cmocka_unit_test(a_sparse_set_that_fails_to_grow_is_still_whole),
        cmocka_unit_test(a_steady_tick_allocates_nothing),
        cmocka_unit_test(text_that_no_field_holds_is_reclaimed),
        cmocka_unit_test(trim_gives_the_slabs_of_a_large_world_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
