/* Loading a save from before a patch: migrations, the program's processors, and storage. */
#include <math.h>

#include "budget.h"
#include "ecs/validate.h"
#include "support/check.h"

/* ---- The first release. Its types are saved under the names without "Old" ---- */

TW_COMPONENT(OldUnit, (int32_t, hp), (float, x), (float, y), (int64_t, mood), (double, mana),
             (float, degrees), (tw_text, name));
TW_SPARSE_COMPONENT(Foe, (int32_t, rank));
TW_STABLE_COMPONENT(Debug, (int32_t, line));

/* ---- Today's ---- */

TW_ENUM(Mood, CALM, ANGRY);
TW_COMPONENT(Point, (float, x), (float, y));
TW_COMPONENT(Unit, (chars, name, 8), (struct, Point, position), (int16_t, health),
             (enum, Mood, mood), (int32_t, quarters), (tw_text, heading), (int32_t, armour, 5));
TW_COMPONENT(Enemy, (int64_t, level));

static tw_status turn(const tw_world *world, const tw_field *field, const void *saved, void *value,
                      void *user) {
    (void)user;
    assert_int_equal(field->kind, TW_F32);
    float degrees = *(const float *)saved;
    Unit *unit = value;
    unit->quarters = (int32_t)(degrees / 90);
    if (degrees < 0) {
        return tw_fail(TW_FAILED, "it points backwards");
    }
    return tw_make_text(world, unit->name, &unit->heading);
}

static const tw_type *const TYPES[] = {TW_TYPE(Unit), TW_TYPE(Enemy), NULL};
static const tw_migration MIGRATIONS[] = {
    {.type = "Unit", .field = "hp", .to = "health"},
    {.type = "Unit", .field = "x", .to = "position.x"},
    {.type = "Unit", .field = "y", .to = "position.y"},
    {.type = "Unit", .field = "mood", .to = "mood"},
    {.type = "Unit", .field = "name", .to = "name"},
    {.type = "Unit", .field = "mana"},
    {.type = "Unit", .field = "degrees", .convert = turn},
    {.type = "Foe", .to = "Enemy"},
    {.type = "Foe", .field = "rank", .to = "level"},
    {.type = "Debug"},
    {0},
};
static const tw_load_options PATCH = {
    .types = TYPES, .migrations = MIGRATIONS, .keep_processors = true};

static tw_world *fresh_world(void) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    return world;
}

/* A value of a declared type, under another name. */
static tw_value renamed(tw_world *world, const char *name, tw_value value) {
    tw_type type = *value.type;
    type.name = name;
    assert_ok(tw_define(world, &type, &value.type));
    value.key = value.type->key;
    return value;
}

static tw_bytes save_and_destroy(tw_world *world) {
    tw_bytes save = {0};
    assert_ok(tw_save(world, &save));
    tw_destroy(&world);
    return save;
}

TW_PROCESSOR(recruit, (read, Foe, foe)) {
    tw_buffer *later = tw_later(chunk, 0);
    tw_buffer_spawn(later, NULL, TW_NEW(Foe, foe->rank + 1), TW_DEFAULT(Debug));
    tw_buffer_add(later, chunk->entities[0], TW_DEFAULT(Debug));
    tw_buffer_remove(later, chunk->entities[0], Debug);
}

/* The value is on entities 1 and 2, and is a resource and an event too. Three changes wait. */
static tw_bytes old_save(OldUnit unit) {
    tw_world *world = fresh_world();
    assert_ok(tw_make_text(world, "ada", &unit.name));
    tw_value value = renamed(world, "Unit", TW_VALUE(OldUnit, &unit));
    assert_ok(tw_spawn(world, NULL, value, TW_DEFAULT(Debug)));
    assert_ok(tw_spawn(world, NULL, value, TW_NEW(Foe, 3), TW_DEFAULT(TwDisabled)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Foe, 7)));
    assert_ok(tw_set_resource(world, value, TW_NEW(Foe, 9), TW_DEFAULT(Debug)));
    assert_ok(tw_add_processor(world, recruit, 0));
    assert_ok(tw_raise(world, value));
    assert_ok(tw_raise(world, TW_DEFAULT(Debug)));
    assert_ok(tw_step(world));
    return save_and_destroy(world);
}

static const OldUnit VETERAN = {.hp = 80, .x = 1, .y = 2, .mood = 1, .mana = 3, .degrees = 180};

static void expect_veteran(const Unit *unit) {
    assert_non_null(unit);
    assert_true(unit->health == 80 && unit->position.x == 1 && unit->position.y == 2);
    assert_true(unit->mood == ANGRY && unit->quarters == 2 && unit->armour == 5);
    assert_string_equal(unit->name, "ada");
    assert_string_equal(tw_text_string(&unit->heading), "ada");
}

TEST(entities_resources_events_and_pending_changes_are_all_migrated) {
    tw_bytes save = old_save(VETERAN);
    tw_world *world = fresh_world();
    assert_ok(tw_load_with(world, save.data, save.size, &PATCH));
    assert_ok(twi_validate(world));
    size_t count;
    expect_veteran(tw_get(world, 1, Unit));
    expect_veteran(tw_get(world, 2, Unit));
    expect_veteran(tw_resource(world, Unit));
    expect_veteran(tw_events(world, Unit, &count));
    assert_int_equal(tw_get(world, 2, Enemy)->level, 3);
    assert_int_equal(tw_resource(world, Enemy)->level, 9);
    assert_int_equal(tw_list_resources(world, NULL, 0), 2);

    /* Today's save passes through the same list untouched. */
    uint64_t hash = tw_hash(world);
    save.size = 0;
    assert_ok(tw_save(world, &save));
    assert_ok(tw_load_with(world, save.data, save.size, &PATCH));
    assert_int_equal(tw_hash(world), hash);

    assert_ok(tw_step(world));
    assert_int_equal(tw_get(world, 4, Enemy)->level, 8);
    assert_null(tw_find_type(world, "Foe"));
    assert_null(tw_find_type(world, "Debug"));
    tw_bytes_free(&save);
    tw_destroy(&world);
}

TEST(a_world_that_loaded_the_old_forms_before_can_be_rid_of_them) {
    tw_bytes save = old_save(VETERAN);
    tw_world *world = fresh_world();
    assert_ok(tw_load(world, save.data, save.size));
    assert_ok(tw_load_with(world, save.data, save.size, &PATCH));
    expect_veteran(tw_get(world, 1, Unit));
    assert_null(tw_find_type(world, "Foe"));
    assert_null(tw_find_type(world, "Debug"));
    tw_bytes_free(&save);
    tw_destroy(&world);
}

static void expect_refusal(OldUnit unit, const tw_migration *migrations, tw_status status,
                           const char *words) {
    tw_bytes save = old_save(unit);
    tw_world *world = fresh_world();
    assert_ok(tw_spawn(world, NULL, TW_NEW(Enemy, 1)));
    uint64_t hash = tw_hash(world), schema = tw_schema_hash(world);
    tw_load_options options = {.types = TYPES, .migrations = migrations};
    assert_fails(tw_load_with(world, save.data, save.size, &options), status, words);
    assert_true(tw_hash(world) == hash && tw_schema_hash(world) == schema);
    tw_bytes_free(&save);
    tw_destroy(&world);
}

#define RULES(...) ((const tw_migration[]){__VA_ARGS__, {0}})

TEST(a_load_that_cannot_be_migrated_says_where_and_changes_nothing) {
    expect_refusal((OldUnit){.hp = 40000}, MIGRATIONS, TW_MISMATCH,
                   "entity 2: Unit.hp holds 40000, which does not fit health (i16)");
    expect_refusal((OldUnit){.degrees = -1}, MIGRATIONS, TW_FAILED,
                   "entity 2: Unit.degrees: it points backwards");
    expect_refusal(VETERAN, NULL, TW_MISMATCH, "dropping Unit.hp");
    expect_refusal(VETERAN, RULES({"Unit", "hp", .to = "helth"}), TW_INVALID, "to helth");
    expect_refusal(VETERAN, RULES({"Unit", "hp", .to = "name"}), TW_MISMATCH, "with a function");
    expect_refusal(VETERAN, RULES({"Foe", .to = "Enmy"}), TW_INVALID, "to Enmy");
    expect_refusal(VETERAN, RULES({"Debug", .to = "Unit"}), TW_MISMATCH, "has both");
    expect_refusal(VETERAN, RULES({"Debug", .field = "line"}), TW_INVALID, "not among");
    expect_refusal(VETERAN, RULES({"Unit", .convert = turn}), TW_INVALID, "needs a `field`");
    expect_refusal(VETERAN, RULES({.type = "Foe"}, {.type = "Foe"}), TW_INVALID, "two migrations");
}

TEST(a_migration_that_runs_out_of_memory_changes_nothing) {
    tw_bytes save = old_save(VETERAN);
    tw_status status = TW_NO_MEMORY;
    for (size_t nth = 1; status != TW_OK; nth++) {
        budget b = {0};
        tw_world *world;
        assert_ok(tw_create(&(tw_world_options){.allocator = budget_allocator(&b)}, &world));
        uint64_t hash = tw_hash(world);
        b.refused_call = b.calls + nth;
        status = tw_load_with(world, save.data, save.size, &PATCH);
        assert_true(status == TW_OK || (status == TW_NO_MEMORY && tw_hash(world) == hash));
        tw_destroy(&world);
        assert_int_equal(b.bytes, 0);
    }
    tw_bytes_free(&save);
}

/* Saves one value as a "Thing", loads it as another type, and copies what it became to `result`. */
static tw_status carry(tw_value old, const tw_type *today, const tw_migration *rules,
                       void *result) {
    tw_world *world = fresh_world();
    old = renamed(world, "Thing", old);
    assert_ok(tw_spawn_values(world, NULL, &old, 1));
    tw_bytes save = save_and_destroy(world);
    world = fresh_world();
    tw_key key = renamed(world, "Thing", (tw_value){.type = today}).key;
    tw_status status =
        tw_load_with(world, save.data, save.size, &(tw_load_options){.migrations = rules});
    if (status == TW_OK) {
        memcpy(result, tw_get_key(world, 1, key), today->size);
    }
    tw_bytes_free(&save);
    tw_destroy(&world);
    return status;
}

TW_COMPONENT(A, (int32_t, a));
TW_COMPONENT(AB, (int32_t, a), (int32_t, b));
TW_COMPONENT(BC, (int32_t, b), (int32_t, c));
TW_COMPONENT(ABC, (int32_t, a), (int32_t, b), (int32_t, c));
TW_COMPONENT(Route, (struct, Point, from), (structs, Point, via, 2));
TW_COMPONENT(Trip, (struct, Point, start));

TEST(a_name_may_be_used_again_and_a_struct_goes_with_its_leaves) {
    ABC abc;
    const tw_migration *a_to_b = RULES({"Thing", "a", .to = "b"});
    assert_ok(carry(TW_NEW(A, 1), TW_TYPE(ABC), a_to_b, &abc));
    assert_true(abc.a == 0 && abc.b == 1);
    assert_ok(carry(TW_NEW(AB, 1, 2), TW_TYPE(ABC), a_to_b, &abc)); /* saved after that patch */
    assert_true(abc.a == 1 && abc.b == 2);
    BC bc;
    assert_fails(carry(TW_NEW(AB, 1, 2), TW_TYPE(BC), a_to_b, &bc), TW_MISMATCH, "would become b");
    assert_ok(carry(TW_NEW(AB, 1, 2), TW_TYPE(BC),
                    RULES({"Thing", "a", .to = "b"}, {"Thing", "b", .to = "c"}), &bc));
    assert_true(bc.b == 1 && bc.c == 2);
    A a;
    assert_ok(carry(TW_NEW(AB, 1, 2), TW_TYPE(A),
                    RULES({"Thing", .field = "a"}, {"Thing", "b", .to = "a"}), &a));
    assert_int_equal(a.a, 2);
    assert_fails(carry(TW_NEW(AB, 1, 2), TW_TYPE(AB),
                       RULES({"Thing", "a", .to = "b"}, {"Thing", "b", .to = "a"}), &abc),
                 TW_INVALID, "swap names");
    Trip trip;
    assert_ok(carry(TW_NEW(Route, .from = {3, 4}), TW_TYPE(Trip),
                    RULES({"Thing", "from", .to = "start"}, {"Thing", .field = "via"}), &trip));
    assert_true(trip.start.x == 3 && trip.start.y == 4);
}

TW_ENUM(Temper, SULKY, CROSS, SERENE);
TW_COMPONENT(Real, (double, v));
TW_COMPONENT(Single, (float, v));
TW_COMPONENT(Signed, (int64_t, v));
TW_COMPONENT(Unsigned, (uint64_t, v));
TW_COMPONENT(Byte, (uint8_t, v));
TW_COMPONENT(Flag, (bool, v));
TW_COMPONENT(Three, (array, uint8_t, v, 3));
TW_COMPONENT(Long, (chars, v, 8));
TW_COMPONENT(Short, (chars, v, 4));
TW_COMPONENT(Tempered, (enum, Temper, v));

/* Release 2 renamed Orc to Brute and hp to life. Release 3 made life a wider `health`, and release
 * 4 dropped `rage` and has a new Orc. */
TW_COMPONENT(Orc1, (int16_t, hp), (float, rage));
TW_COMPONENT(Brute2, (int16_t, life), (float, rage));
TW_SPARSE_COMPONENT(Brute3, (float, rage), (int32_t, health));
TW_COMPONENT(Brute, (int32_t, health), (int32_t, armour, 5));
TW_COMPONENT(Orc, (int32_t, clan));
TW_TAG(Asleep);
TW_TAG(Dormant);

static tw_status load_one(const char *name, tw_value value, tw_world **world) {
    const tw_type *types[] = {TW_TYPE(Brute), TW_TYPE(Orc), TW_TYPE(Asleep), TW_TYPE(Dormant),
                              NULL};
    const tw_migration *rules = RULES({"Orc", .to = "Brute"}, {"Orc", "hp", .to = "health"},
                                      {"Orc", .field = "rage"}, {"Brute", "life", .to = "health"},
                                      {"Brute", .field = "rage"}, {"Asleep", .to = "Dormant"});
    tw_world *old = fresh_world();
    value = renamed(old, name, value);
    assert_ok(tw_spawn_values(old, NULL, &value, 1));
    tw_bytes save = save_and_destroy(old);
    tw_destroy(world);
    *world = fresh_world();
    tw_status status = tw_load_with(*world, save.data, save.size,
                                    &(tw_load_options){.types = types, .migrations = rules});
    tw_bytes_free(&save);
    return status;
}

TEST(one_list_serves_four_releases_and_never_renames_todays_type) {
    tw_world *world = NULL;
    const tw_value releases[] = {TW_NEW(Orc1, 9, 1), TW_NEW(Brute2, 9, 1), TW_NEW(Brute3, 1, 9),
                                 TW_NEW(Brute, 9, 5)};
    for (size_t i = 0; i < 4; i++) {
        assert_ok(load_one(i == 0 ? "Orc" : "Brute", releases[i], &world));
        assert_true(tw_get(world, 1, Brute)->health == 9 && tw_get(world, 1, Brute)->armour == 5);
        assert_false(tw_has(world, 1, Orc));
    }
    assert_ok(load_one("Orc", TW_NEW(Orc, 3), &world));
    assert_int_equal(tw_get(world, 1, Orc)->clan, 3);
    assert_fails(load_one("Asleep", TW_DEFAULT(Asleep), &world), TW_MISMATCH, "another name");
    tw_destroy(&world);
}

TEST(a_retyped_value_must_fit) {
    const tw_migration *rule = RULES({"Thing", "v", .to = "v"});
    static const tw_label labels[] = {{"SERENE", 0}};
    static const tw_enum serene = {0, labels, 1};
    const tw_field field = {"v", TW_U8, .length = TW_LABELLED, .initial = &serene};
    const tw_type fewer = {"Fewer", &field, 1, .size = 1};
    const struct {
        tw_value old;
        tw_value today; /* with no data if it does not fit */
    } cases[] = {
        {TW_NEW(Real, 255), TW_NEW(Byte, 255)},
        {TW_NEW(Real, 256), TW_DEFAULT(Byte)},
        {TW_NEW(Real, 1.5), TW_DEFAULT(Signed)},
        {TW_NEW(Real, NAN), TW_DEFAULT(Signed)},
        {TW_NEW(Real, -0x1p63), TW_NEW(Signed, INT64_MIN)},
        {TW_NEW(Real, 0x1p63), TW_DEFAULT(Signed)},
        {TW_NEW(Real, 0.1), TW_NEW(Single, 0.1f)},
        {TW_NEW(Real, 1e300), TW_DEFAULT(Single)},
        {TW_NEW(Signed, -(1 << 24)), TW_NEW(Single, -0x1p24f)},
        {TW_NEW(Signed, (1 << 24) + 1), TW_DEFAULT(Single)},
        {TW_NEW(Signed, INT64_MAX), TW_DEFAULT(Real)},
        {TW_NEW(Signed, -1), TW_DEFAULT(Unsigned)},
        {TW_NEW(Unsigned, UINT64_MAX), TW_DEFAULT(Signed)},
        {TW_NEW(Signed, 1), TW_NEW(Flag, true)},
        {TW_NEW(Signed, 2), TW_DEFAULT(Flag)},
        {TW_NEW(Flag, true), TW_NEW(Single, 1)},
        {TW_NEW(Three, {7, 0, 0}), TW_NEW(Byte, 7)},
        {TW_NEW(Three, {7, 0, 1}), TW_DEFAULT(Byte)},
        {TW_NEW(Long, "abc"), TW_NEW(Short, "abc")},
        {TW_NEW(Long, "abcd"), TW_DEFAULT(Short)},
        {TW_NEW(Tempered, SERENE), TW_NEW(Byte, 2)},
        {TW_NEW(Tempered, SERENE), {0, &fewer, &(uint8_t){0}}},
        {TW_NEW(Tempered, CROSS), {0, &fewer, NULL}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t result;
        const tw_value *today = &cases[i].today;
        assert_fails(carry(cases[i].old, today->type, NULL, &result), TW_MISMATCH,
                     "lose its values");
        if (today->data) {
            assert_ok(carry(cases[i].old, today->type, rule, &result));
            assert_memory_equal(&result, today->data, today->type->size);
        } else {
            assert_fails(carry(cases[i].old, today->type, rule, &result), TW_MISMATCH, "not fit");
        }
    }
}

TW_WORLD_PROCESSOR(doubling) {
    tw_resource_mut(world, A)->a *= 2;
    return TW_OK;
}

TW_WORLD_PROCESSOR(adding) {
    tw_resource_mut(world, A)->a += 1;
    return TW_OK;
}

TEST(the_programs_processors_can_stay_in_place_of_the_saved_ones) {
    tw_world *world = fresh_world();
    assert_ok(tw_set_resource(world, TW_NEW(A, 10)));
    assert_ok(tw_add_processor(world, doubling, 10));
    assert_ok(tw_add_processor(world, recruit, 15));
    tw_bytes save = save_and_destroy(world);
    world = fresh_world();
    assert_ok(tw_add_processor(world, doubling, 30));
    assert_ok(tw_add_processor(world, adding, 20));
    assert_ok(
        tw_load_with(world, save.data, save.size, &(tw_load_options){.keep_processors = true}));
    assert_ok(tw_step(world));
    assert_int_equal(tw_resource(world, A)->a, 22);
    assert_int_equal(tw_list_processors(world, NULL, 0), 2);
    tw_bytes_free(&save);
    tw_destroy(&world);
}

/* ---- A type that the save has in the other storage, and that the program did not define ---- */

TW_SPARSE_COMPONENT(Wet, (int32_t, n));
TW_COMPONENT(Dry, (int32_t, n));

TW_PROCESSOR(soak, (write, Wet, wet), (write, Dry, dry)) {
    for (size_t i = 0; i < count; i++) {
        wet[i].n = dry[i].n = 2;
    }
}

TW_PROCESSOR(soak_later, (with, A)) {
    tw_buffer_add(tw_later(chunk, 0), 1, TW_NEW(Wet, 2), TW_NEW(Dry, 2));
}

enum { FIRST_USES = 9 };

/* Each way leaves entity 1 with a 2 in both. */
static tw_status use_first(tw_world *world, int way) {
    tw_buffer *buffer;
    switch (way) {
    case 0:
        return tw_add(world, 1, TW_NEW(Wet, 2), TW_NEW(Dry, 2));
    case 1:
        TW_TRY(tw_set(world, 1, TW_NEW(A, 2))); /* and the next values point into the world */
        return tw_set(world, 1, (tw_value){TW_KEY(Wet), TW_TYPE(Wet), tw_get(world, 1, A)},
                      TW_NEW(Dry, 2));
    case 2:
        TW_EACH(world, entity, (write, Wet, wet), (write, Dry, dry)) {
            wet->n = dry->n = 2;
        }
        return tw_loop_status();
    case 3:
        TW_EACH(world, entity, (with, A)) {
            TW_TRY(tw_add(world, entity, TW_NEW(Wet, 2), TW_NEW(Dry, 2)));
        }
        return tw_loop_status();
    case 4:
        TW_TRY(tw_add_processor(world, soak, 0));
        return tw_step(world);
    case 5:
        TW_TRY(tw_add_processor(world, soak_later, 0));
        return tw_run(world, 2);
    case 6:
        TW_TRY(tw_add_all(world, NULL, TW_NEW(Wet, 2)));
        return tw_add_all(world, NULL, TW_NEW(Dry, 2));
    case 7:
        TW_TRY(tw_spawn(world, NULL, TW_DEFAULT(Wet)));
        TW_TRY(tw_spawn_copies(world, 2, NULL, (tw_value[]){TW_DEFAULT(Dry)}, 1));
        return use_first(world, 0);
    default:
        TW_TRY(tw_buffer_create(NULL, &buffer));
        tw_buffer_set(buffer, 1, TW_NEW(Wet, 2), TW_NEW(Dry, 2));
        tw_status status = tw_play(world, buffer);
        tw_buffer_destroy(&buffer);
        return status;
    }
}

TEST(a_type_saved_in_the_other_storage_needs_no_definition) {
    tw_world *world = fresh_world();
    tw_value wet = renamed(world, "Wet", TW_NEW(Dry, 1)),
             dry = renamed(world, "Dry", TW_NEW(Wet, 1));
    assert_ok(tw_spawn(world, NULL, wet, dry, TW_DEFAULT(A)));
    tw_bytes save = save_and_destroy(world);
    for (int way = 0; way < FIRST_USES; way++) {
        world = fresh_world();
        assert_ok(tw_load(world, save.data, save.size));
        size_t count;
        assert_ok(tw_count(world, &(tw_query)TW_QUERY((with, Wet), (with, Dry)), &count));
        assert_int_equal(count, 1);
        assert_ok(use_first(world, way));
        assert_true(tw_get(world, 1, Wet)->n == 2 && tw_get(world, 1, Dry)->n == 2);
        assert_ok(tw_define(world, TW_TYPE(Wet), NULL));
        assert_int_equal(tw_find_type(world, "Wet")->storage, TW_SPARSE);
        assert_ok(twi_validate(world));
        tw_destroy(&world);
    }
    tw_bytes_free(&save);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entities_resources_events_and_pending_changes_are_all_migrated),
        cmocka_unit_test(a_world_that_loaded_the_old_forms_before_can_be_rid_of_them),
        cmocka_unit_test(a_load_that_cannot_be_migrated_says_where_and_changes_nothing),
        cmocka_unit_test(a_migration_that_runs_out_of_memory_changes_nothing),
        cmocka_unit_test(a_name_may_be_used_again_and_a_struct_goes_with_its_leaves),
        cmocka_unit_test(one_list_serves_four_releases_and_never_renames_todays_type),
        cmocka_unit_test(a_retyped_value_must_fit),
        cmocka_unit_test(the_programs_processors_can_stay_in_place_of_the_saved_ones),
        cmocka_unit_test(a_type_saved_in_the_other_storage_needs_no_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
