/* Field kinds, defaults, text and lists, and types made at run time. */
#include <stdlib.h>

#include "fixture.h"

TW_COMPONENT(Everything, (bool, flag, true), (int8_t, i8, -8), (int16_t, i16, -16),
             (int32_t, i32, -32), (int64_t, i64, INT64_MIN), (uint8_t, u8, 8), (uint16_t, u16, 16),
             (uint32_t, u32, 32), (uint64_t, u64, UINT64_MAX), (float, f32, 0.5f),
             (double, f64, 0.25), (tw_entity, entity), (array, int16_t, triple, 3, 7),
             (tw_text, text, "default"), (list, double, numbers));

WORLD_TEST(every_kind_has_its_default) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Everything)));
    const Everything *e = tw_get(world, entity, Everything);
    assert_true(e->flag && e->i8 == -8 && e->i16 == -16 && e->i32 == -32 && e->i64 == INT64_MIN);
    assert_true(e->u8 == 8 && e->u16 == 16 && e->u32 == 32 && e->u64 == UINT64_MAX);
    assert_true(e->f32 == 0.5f && e->f64 == 0.25 && e->entity == 0 && e->triple[2] == 7);
    assert_string_equal(tw_text_string(&e->text), "default");
    size_t count;
    tw_list_items(&e->numbers, TW_F64, &count);
    assert_int_equal(count, 0);
}

static void change_field(tw_world *world, const tw_field *field) {
    Everything *e = tw_get_mut(world, 1, Everything);
    if (field->form == TW_LIST) {
        assert_ok(tw_make_list(world, TW_F64, (double[]){1, 2}, 2, &e->numbers));
    } else if (field->kind == TW_TEXT) {
        e->text = text_of(world, "another");
    } else {
        size_t last_item = tw_field_size(field) - tw_kind_size(field->kind);
        ((uint8_t *)e)[field->offset + last_item] ^= 1;
    }
}

WORLD_TEST(every_kind_forks_hashes_compares_and_round_trips) {
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Everything)));
    uint64_t hash = tw_hash(world);
    const tw_type *type = tw_find_type(world, "everything");
    for (uint32_t i = 0; i < type->field_count; i++) {
        tw_world *fork = fork_of(world);
        change_field(fork, &type->fields[i]);
        assert_int_not_equal(tw_hash(fork), hash);
        assert_int_equal(tw_hash(world), hash);
        tw_difference difference;
        assert_ok(tw_compare(world, fork, &difference));
        assert_memory_equal(difference.field, type->fields[i].name, strlen(type->fields[i].name));

        tw_world *copy = reloaded(fork);
        assert_ok(tw_compare(fork, copy, &difference));
        assert_int_equal(difference.kind, TW_SAME);
        assert_int_equal(tw_hash(copy), tw_hash(fork));
        tw_destroy(&copy);
        tw_destroy(&fork);
    }
}

TW_COMPONENT(Padded, (int8_t, small), (int64_t, large));

WORLD_TEST(padding_is_not_state) {
    tw_world *other = new_world((tw_world_options){0});
    Padded dirty;
    memset(&dirty, 0xab, sizeof dirty);
    dirty.small = 1;
    dirty.large = 2;
    assert_ok(tw_spawn(other, NULL, TW_VALUE(Padded, &dirty)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Padded, 1, 2)));
    assert_int_equal(tw_hash(other), tw_hash(world));
    tw_destroy(&other);
}

WORLD_TEST(text_has_any_length_and_must_be_utf8) {
    enum { SIZE = 1 << 20 };
    char *long_text = memset(malloc(SIZE), 'x', SIZE);
    tw_text text, empty = {0};
    assert_ok(tw_make_text_sized(world, long_text, SIZE, &text));
    free(long_text);
    assert_int_equal(tw_text_size(&text), SIZE);
    assert_int_equal(strlen(tw_text_string(&text)), SIZE);
    assert_string_equal(tw_text_string(&empty), "");
    assert_fails(tw_make_text(world, "caf\xe9", &text), TW_INVALID, "UTF-8");

    tw_text a = text_of(world, "the same long text"), b = text_of(world, "the same long text");
    assert_true(tw_text_equal(&a, &b));
    assert_false(tw_text_equal(&a, &empty));
}

WORLD_TEST(assigned_text_outlives_its_first_holder_and_dropped_text_is_reclaimed) {
    tw_entity first, second;
    assert_ok(tw_spawn(world, &first, TW_NEW(Name, text_of(world, "handed from row to row"))));
    assert_ok(tw_spawn(world, &second, TW_DEFAULT(Name)));
    tw_text text = tw_get(world, first, Name)->text;
    tw_get_mut(world, second, Name)->text = text;
    tw_world *before = snapshot_of(world);

    char filler[4000];
    memset(filler, 'y', sizeof filler);
    for (int i = 0; i < 4000; i++) {
        filler[i] = 'z';
        assert_ok(tw_make_text_sized(world, filler, sizeof filler, &text));
        assert_ok(tw_set(world, first, TW_NEW(Name, text)));
        assert_ok(tw_step(world));
    }
    assert_true(stats_of(world).allocated_bytes < 4000 * sizeof filler / 2);
    assert_string_equal(tw_text_string(&tw_get(world, second, Name)->text),
                        "handed from row to row");
    assert_ok(tw_clear(world));
    assert_ok(tw_trim(world));
    assert_string_equal(tw_text_string(&tw_get(before, first, Name)->text),
                        "handed from row to row");
    tw_destroy(&before);
}

WORLD_TEST(a_list_reads_only_as_its_own_kind) {
    tw_list list;
    assert_ok(tw_make_list(world, TW_I16, (int16_t[]){1, 2, 3}, 3, &list));
    size_t count;
    const int16_t *items = tw_list_items(&list, TW_I16, &count);
    assert_true(count == 3 && items[2] == 3);
    tw_list_items(&list, TW_F64, &count);
    assert_int_equal(count, 0);
    assert_fails(tw_make_list(world, TW_TEXT, &list, 1, &list), TW_INVALID, "a list holds numbers");
}

WORLD_TEST(a_run_time_type_is_the_declared_one_of_the_same_name_and_fields) {
    const int32_t hundred = 100;
    const tw_field fields[] = {{.name = "current", .kind = TW_I32, .initial = &hundred},
                               {.name = "max", .kind = TW_I32, .initial = &hundred}};
    const tw_type *type;
    assert_ok(
        tw_define(world, &(tw_type){.name = "Health", .fields = fields, .field_count = 2}, &type));
    assert_int_equal(type->key, TW_KEY(Health));
    assert_int_equal(type->size, sizeof(Health));
    assert_int_equal(tw_find_field(type, "MAX")->offset, offsetof(Health, max));
    tw_entity entity;
    assert_ok(tw_spawn_values(world, &entity, &(tw_value){.type = type}, 1));
    assert_int_equal(tw_get(world, entity, Health)->max, 100);

    Health values[2] = {{1, 2}, {3, 4}};
    int32_t packed[2];
    tw_gather_field(type, &type->fields[1], values, 2, packed);
    tw_scatter_field(type, &type->fields[0], values, 2, packed);
    assert_true(values[0].current == 2 && values[1].current == 4);
}

WORLD_TEST(clashing_and_malformed_types_are_refused_by_name) {
    assert_ok(tw_define(world, TW_TYPE(Position), NULL));
    const tw_field wider[] = {{.name = "x", .kind = TW_F32}, {.name = "y", .kind = TW_F64}};
    const tw_field twice[] = {{.name = "twin", .kind = TW_F32}, {.name = "Twin", .kind = TW_F32}};
    assert_fails(
        tw_define(world, &(tw_type){.name = "Position", .fields = wider, .field_count = 2}, NULL),
        TW_MISMATCH, "y");
    assert_int_not_equal(tw_define(world, &(tw_type){.name = "POSITION"}, NULL), TW_OK);
    assert_fails(tw_define(world, &(tw_type){.name = "T", .fields = twice, .field_count = 2}, NULL),
                 TW_INVALID, "win");
    assert_fails(tw_define(world, &(tw_type){.name = ""}, NULL), TW_INVALID, "needs a name");
    const char *names[] = {"9lives", "a__b", "last_", "two words"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_fails(tw_define(world, &(tw_type){.name = names[i]}, NULL), TW_INVALID, names[i]);
    }
}

WORLD_TEST(an_upgrade_widens_moves_and_adds_fields) {
    const tw_field old_fields[] = {{.name = "max", .kind = TW_I16}};
    const tw_type old = {.name = "Health", .fields = old_fields, .field_count = 1};
    tw_entity entity;
    assert_ok(tw_spawn_values(world, &entity, &(tw_value){0, &old, &(int16_t){-5}}, 1));
    assert_ok(tw_upgrade(world, TW_TYPE(Health)));
    assert_int_equal(tw_get(world, entity, Health)->max, -5);
    assert_int_equal(tw_get(world, entity, Health)->current, 100);
    assert_fails(tw_upgrade(world, &old), TW_MISMATCH, "would lose its values");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(every_kind_has_its_default),
        with_world(every_kind_forks_hashes_compares_and_round_trips),
        with_world(padding_is_not_state),
        with_world(text_has_any_length_and_must_be_utf8),
        with_world(assigned_text_outlives_its_first_holder_and_dropped_text_is_reclaimed),
        with_world(a_list_reads_only_as_its_own_kind),
        with_world(a_run_time_type_is_the_declared_one_of_the_same_name_and_fields),
        with_world(clashing_and_malformed_types_are_refused_by_name),
        with_world(an_upgrade_widens_moves_and_adds_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
