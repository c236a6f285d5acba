/* Nested structs, enums, character arrays, and descriptions of structs that already exist. */
#include "fixture.h"
#include "space/counting.h"

TW_ENUM(Team, RED, GREEN, BLUE);
TW_COMPONENT(Vec3, (float, x), (float, y), (float, z, 1));
TW_COMPONENT(Stop, (double, when), (int8_t, kind, 3)); /* with padding at its end */
TW_COMPONENT(Pose, (struct, Vec3, at), (struct, Stop, stop), (bool, moving));
TW_COMPONENT(Ship, (bool, alive, true), (struct, Pose, pose), (structs, Stop, route, 3),
             (enum, Team, team, BLUE), (enums, Team, allies, 2), (chars, name, 9, "nameless"),
             (struct, Name, captain), (struct, Target, target));

typedef uint8_t Mood;
enum { CALM = 1, ANGRY = 2, AFRAID = 200 };
TW_DESCRIBE_ENUM(Mood, CALM, ANGRY, AFRAID);

typedef struct Wide {
    _Alignas(16) float x;
    float y, z;
} Wide;
TW_DESCRIBE(Wide, (float, x), (float, y), (float, z));

typedef struct Body {
    Mood mood;
    Wide speed;
    char tag[3];
    _Alignas(32) int16_t counts[3];
    tw_list followers;
} Body;
TW_DESCRIBE_AS(Body, TW_SPARSE, (enum, Mood, mood, CALM), (struct, Wide, speed), (chars, tag, 3),
               (array, int16_t, counts, 3), (list, tw_entity, followers));

static const tw_type *defined(tw_world *world, const tw_type *type) {
    const tw_type *own;
    assert_ok(tw_define(world, type, &own));
    return own;
}

#define TYPE(type_name, bytes, ...)                                                                \
    (&(tw_type){.name = (type_name),                                                               \
                .fields = (tw_field[]){__VA_ARGS__},                                               \
                .field_count = sizeof((tw_field[]){__VA_ARGS__}) / sizeof(tw_field),               \
                .size = (bytes)})
#define ENUM(field_name, integer, ...)                                                             \
    {                                                                                              \
        field_name, integer, TW_SCALAR, TW_LABELLED, 0, &(tw_enum) {                               \
            0, (tw_label[]){__VA_ARGS__}, sizeof((tw_label[]){__VA_ARGS__}) / sizeof(tw_label)     \
        }                                                                                          \
    }
#define LEAF(field_name, leaf_kind, at)                                                            \
    { .name = (field_name), .kind = (leaf_kind), .offset = (at) }

WORLD_TEST(a_world_keeps_the_leaves_with_their_defaults) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Ship), TW_DEFAULT(Body)));
    const tw_type *type = tw_find_type(world, "Ship");
    assert_int_equal(type->field_count, 19);
    assert_int_equal(tw_find_field(type, "pose.at.y")->offset, offsetof(Ship, pose.at.y));
    assert_int_equal(tw_find_field(type, "route__2__kind")->offset, offsetof(Ship, route[2].kind));
    assert_string_equal(tw_field_enum(tw_find_field(type, "allies.1"))->labels[1].name, "GREEN");
    assert_null(tw_field_enum(tw_find_field(type, "alive")));
    const Ship *ship = tw_get(world, entity, Ship);
    assert_true(ship->pose.at.z == 1 && ship->route[1].kind == 3 && ship->team == BLUE);
    assert_string_equal(ship->name, "nameless");
    assert_string_equal(tw_text_string(&ship->captain.text), "nobody");
    assert_int_equal(tw_get(world, entity, Body)->mood, CALM);
    assert_int_equal((uintptr_t)tw_get(world, entity, Body) % 32, 0);
}

WORLD_TEST(a_key_is_the_same_however_the_type_was_given) {
    assert_int_equal(defined(world, TW_TYPE(Ship))->key, TW_KEY(Ship));
    assert_int_equal(defined(world, TW_TYPE(Body))->key, TW_KEY(Body));
    assert_int_equal(defined(world, TW_TYPE(Wide))->key, TW_KEY(Wide));
    const tw_type *by_leaves =
        TYPE("Pose", 0, LEAF("at.x", TW_F32, 0), LEAF("at.y", TW_F32, 0), LEAF("at.z", TW_F32, 0),
             LEAF("stop.when", TW_F64, 0), LEAF("stop.kind", TW_I8, 0), LEAF("moving", TW_BOOL, 0));
    assert_int_equal(defined(world, by_leaves)->key, TW_KEY(Pose));
    assert_int_equal(defined(world, by_leaves)->size, sizeof(Pose));
}

static void fill(tw_world *world, int garbage) {
    Ship ship;
    Body body;
    memset(&ship, garbage, sizeof ship);
    memset(&body, garbage, sizeof body);
    ship.alive = ship.pose.moving = true;
    ship.pose.at = (Vec3){1, 2, 3};
    for (int i = 0; i < 4; i++) {
        Stop *stop = i < 3 ? &ship.route[i] : &ship.pose.stop;
        stop->when = i;
        stop->kind = (int8_t)-i;
    }
    ship.team = ship.allies[0] = ship.allies[1] = GREEN;
    memcpy(ship.name, "Argo", sizeof "Argo");
    ship.captain.text = text_of(world, "Jason");
    ship.target.entity = 1;
    body.mood = AFRAID;
    body.speed.x = body.speed.y = body.speed.z = 0.5f;
    memcpy(body.tag, "abc", 3); /* full, with no terminator */
    body.counts[0] = body.counts[1] = body.counts[2] = 7;
    body.followers = (tw_list){0};
    assert_ok(tw_spawn(world, NULL, TW_VALUE(Ship, &ship), TW_VALUE(Body, &body)));
}

WORLD_TEST(padding_and_bytes_after_a_terminator_are_not_state) {
    tw_world *other = new_world((tw_world_options){0});
    fill(world, 0);
    fill(other, 0xab);
    assert_int_equal(tw_hash(other), tw_hash(world));
    assert_int_equal(tw_hash(world), UINT64_C(0x7fdd50c910e7b041)); /* on every platform */
    tw_bytes clean = {0}, dirty = {0};
    assert_ok(tw_save(world, &clean));
    assert_ok(tw_save(other, &dirty));
    assert_int_equal(clean.size, dirty.size);
    assert_memory_equal(clean.data, dirty.data, clean.size);
    tw_bytes_free(&clean);
    tw_bytes_free(&dirty);
    tw_destroy(&other);
}

WORLD_TEST(each_leaf_is_hashed_compared_and_loaded_without_its_declaration) {
    fill(world, 0xab);
    for (size_t t = 0; t < tw_type_count(world); t++) {
        const tw_type *type = tw_type_at(world, t);
        for (const tw_field *field = type->fields; field != type->fields + type->field_count;
             field++) {
            if (field->kind == TW_TEXT || field->form == TW_LIST) {
                continue;
            }
            tw_world *fork = fork_of(world);
            ((uint8_t *)tw_get_mut_key(fork, 1, type->key))[field->offset] ^= 1;
            assert_int_not_equal(tw_hash(fork), tw_hash(world));
            tw_world *copy = reloaded(fork);
            assert_int_equal(tw_hash(copy), tw_hash(fork));
            assert_true(tw_has(copy, 1, Ship) && tw_has(copy, 1, Body));
            tw_difference difference;
            assert_ok(tw_compare(world, copy, &difference));
            assert_memory_equal(difference.field, field->name, strlen(field->name));
            tw_destroy(&copy);
            tw_destroy(&fork);
        }
    }
}

WORLD_TEST(a_difference_shows_labels_and_text) {
    fill(world, 0xab);
    tw_world *fork = fork_of(world);
    tw_difference difference;
    tw_get_mut(fork, 1, Ship)->name[3] = '\0';
    assert_ok(tw_compare(world, fork, &difference));
    assert_string_equal(difference.b, "\"Arg\"");
    tw_get_mut(fork, 1, Ship)->team = RED;
    assert_ok(tw_compare(world, fork, &difference));
    assert_string_equal(difference.a, "GREEN");
    assert_string_equal(difference.b, "RED");
    tw_destroy(&fork);
}

/* As when another machine lays the same struct out otherwise. */
WORLD_TEST(a_load_keeps_the_offsets_that_the_world_has) {
    const tw_type *swapped = TYPE("Position", 8, LEAF("x", TW_F32, 4), LEAF("y", TW_F32, 0));
    assert_int_not_equal(tw_type_key(swapped), TW_KEY(Position));
    assert_ok(tw_spawn_values(world, NULL, &(tw_value){0, swapped, (float[]){2, 1}}, 1));
    assert_fails(tw_define(world, TW_TYPE(Position), NULL), TW_MISMATCH, "other offsets");
    tw_bytes saved = {0};
    assert_ok(tw_save(world, &saved));
    tw_world *other = new_world((tw_world_options){0});
    defined(other, TW_TYPE(Position));
    assert_ok(tw_load(other, saved.data, saved.size));
    assert_true(tw_get(other, 1, Position)->x == 1 && tw_get(other, 1, Position)->y == 2);
    assert_int_equal(tw_hash(other), tw_hash(world));
    tw_bytes_free(&saved);
    tw_destroy(&other);
}

WORLD_TEST(a_mistaken_description_is_refused) {
    const tw_field many = {"a", TW_STRUCT, TW_ARRAY, 86, 0, TW_TYPE(Vec3)};
    tw_type endless = {.name = "T", .field_count = 1};
    endless.fields = &(tw_field){"again", TW_STRUCT, TW_SCALAR, 0, 0, &endless};
    const struct {
        const tw_type *type;
        tw_status status;
        const char *words;
    } cases[] = {
        {TYPE("T", 12, LEAF("a", TW_F32, 0), LEAF("c", TW_F32, 8)), TW_INVALID,
         "T.c is declared at"},
        {TYPE("T", 8, LEAF("a", TW_F32, 0)), TW_INVALID, "its fields make 4"},
        {TYPE("T", 4, LEAF("a", TW_F32, 0), LEAF("b", TW_I32, 0)), TW_INVALID,
         "T.b is declared at"},
        {TYPE("T", 5, LEAF("a", TW_I8, 0), LEAF("b", TW_I32, 1)), TW_INVALID, "T.b is declared at"},
        {TYPE("T", 0, LEAF("a.x", TW_I8, 0), LEAF("A", TW_I8, 0)), TW_INVALID, "an earlier field"},
        {TYPE("T", 0, LEAF("a.0", TW_I8, 0), LEAF("a.2", TW_I8, 0)), TW_INVALID, "item 1"},
        {TYPE("T", 0, LEAF("a.", TW_I8, 0)), TW_INVALID, "needs a name"},
        {TYPE("T", 0, LEAF("a", TW_CHAR, 0)), TW_INVALID, "must be an array"},
        {TYPE("T", 0, LEAF("a", TW_STRUCT, 0)), TW_INVALID, "needs a type"},
        {TYPE("T", 0, {"a", TW_CHAR, TW_ARRAY, 3, 0, "abc"}), TW_INVALID, "no room"},
        {TYPE("T", 0, ENUM("a", TW_U8, {"A", 256})), TW_INVALID, "label A does not fit u8"},
        {TYPE("T", 0, ENUM("a", TW_U8, {"A", 0}, {"a", 1})), TW_INVALID, "two labels"},
        {TYPE("T", 0, ENUM("a", TW_F32, {"A", 0})), TW_INVALID, "must be an integer"},
        {TYPE("T", 0, many), TW_LIMIT, "more than 256 fields"},
        {&endless, TW_LIMIT, "longer than 48"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(tw_define(world, cases[i].type, NULL), cases[i].status, cases[i].words);
    }
    assert_int_equal(tw_type_count(world), 0);
}

TW_COMPONENT(Crew, (enum, Team, team), (chars, name, 8, "default"), (struct, Vec3, at));

static void spawn_old_crew(tw_world *world, uint8_t team) {
    const tw_type *old =
        TYPE("Crew", 0, LEAF("at.y", TW_F32, 0), {"name", TW_CHAR, TW_ARRAY, 3, 0, NULL},
             ENUM("team", TW_U8, {"BLUE", 0}, {"RED", 1}));
    struct {
        float y;
        char name[3];
        uint8_t team;
    } crew = {5, {'a', 'b', 'c'}, team};
    assert_ok(tw_spawn_values(world, NULL, &(tw_value){0, old, &crew}, 1));
}

WORLD_TEST(an_upgrade_follows_labels_and_leaves_by_name) {
    spawn_old_crew(world, 0);
    spawn_old_crew(world, 1);
    assert_ok(tw_upgrade(world, TW_TYPE(Crew)));
    const Crew *crew = tw_get(world, 1, Crew);
    assert_true(crew->team == BLUE && crew->at.y == 5 && crew->at.z == 1);
    assert_string_equal(crew->name, "abc");
    assert_int_equal(tw_get(world, 2, Crew)->team, RED);
}

WORLD_TEST(a_number_never_changes_its_meaning) {
    spawn_old_crew(world, 2);
    uint64_t hash = tw_hash(world);
    assert_fails(tw_upgrade(world, TW_TYPE(Crew)), TW_MISMATCH, "holds 2, which has no label");
    assert_int_equal(tw_hash(world), hash);

    defined(world, TYPE("Side", 0, ENUM("side", TW_U8, {"LEFT", 0}, {"RIGHT", 1})));
    const tw_type *reordered = TYPE("Side", 0, ENUM("side", TW_U8, {"RIGHT", 0}, {"LEFT", 1}));
    assert_fails(tw_define(world, reordered, NULL), TW_MISMATCH, "Side.side has other labels");
    assert_fails(tw_upgrade(world, TYPE("Side", 0, ENUM("side", TW_U8, {"LEFT", 0}))), TW_MISMATCH,
                 "the label RIGHT");
}

WORLD_TEST(lists_sort_by_a_leaf_or_by_characters) {
    assert_ok(tw_spawn(world, NULL, TW_NEW(Crew, .name = "Orpheus", .at.y = 1)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Crew, .name = "Castor", .at.y = 3)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Crew, .name = "Jason", .at.y = 2)));
    tw_entity sorted[3];
    size_t count;
    tw_order order = {.type = TW_TYPE(Crew), .field = "name"};
    assert_ok(tw_list_sorted(world, NULL, &order, sorted, 3, &count));
    assert_true(sorted[0] == 2 && sorted[1] == 3 && sorted[2] == 1);
    order.field = "at.y";
    assert_ok(tw_list_sorted(world, NULL, &order, sorted, 3, &count));
    assert_true(sorted[0] == 1 && sorted[1] == 3 && sorted[2] == 2);
}

static tw_status load_and_count(tw_world *world, const tw_bytes *saved, tw_expr_value *count) {
    tw_expr *expr;
    TW_TRY(tw_load(world, saved->data, saved->size));
    TW_TRY(tw_expr_compile(
        world, "count(ship.name == 'Argo' and ship.allies[ship.route[1].kind + 1] == 'green')",
        TW_EXPR_SCALAR, NULL, &expr));
    tw_status status = tw_expr_evaluate(expr, world, count);
    tw_expr_destroy(&expr);
    return status;
}

WORLD_TEST(loading_and_reading_them_fail_cleanly_without_memory) {
    fill(world, 0xab);
    tw_bytes saved = {0};
    assert_ok(tw_save(world, &saved));
    tw_expr_value count = {0};
    tw_status status = TW_NO_MEMORY;
    for (size_t nth = 1; status == TW_NO_MEMORY; nth++) {
        counter allocations = {0};
        tw_world *other = new_world((tw_world_options){.allocator = counting(&allocations)});
        allocations.refused = allocations.calls + nth;
        status = load_and_count(other, &saved, &count);
        tw_destroy(&other);
        assert_int_equal(allocations.bytes, 0);
    }
    assert_ok(status);
    assert_int_equal(count.integer, 1);
    tw_bytes_free(&saved);
}

TW_COMPONENT(Oath, (tw_text, words), (tw_entity, to), (list, tw_entity, witnesses));
TW_COMPONENT(Knight, (uint8_t, rank), (struct, Oath, first), (structs, Oath, others, 2));

static Knight sworn_to(const tw_world *world, tw_entity lord) {
    Oath oath = {.to = lord};
    assert_ok(tw_make_text(world, "for ever", &oath.words));
    assert_ok(tw_make_list(world, TW_ENTITY, &lord, 1, &oath.witnesses));
    return (Knight){1, oath, {[1] = oath}};
}

static void record_lord_and_knight(const tw_world *world, tw_buffer *buffer) {
    tw_entity lord;
    assert_ok(tw_buffer_spawn(buffer, &lord, TW_DEFAULT(Frozen)));
    Knight knight = sworn_to(world, lord);
    assert_ok(tw_buffer_spawn(buffer, NULL, TW_VALUE(Knight, &knight)));
}

TW_PROCESSOR(dub, (with, Enemy)) {
    record_lord_and_knight(chunk->world, tw_later(chunk, 0));
}

static void check_knights(tw_world *world, size_t expected) {
    assert_ok(tw_trim(world));
    size_t knights = 0;
    TW_EACH(world, each, (read, Knight, knight)) {
        const Oath *oaths[] = {&knight->first, &knight->others[1]};
        for (size_t i = 0; i < 2; i++) {
            size_t count;
            const tw_entity *witnesses = tw_list_items(&oaths[i]->witnesses, TW_ENTITY, &count);
            assert_string_equal(tw_text_string(&oaths[i]->words), "for ever");
            assert_true(tw_has(world, oaths[i]->to, Frozen));
            assert_int_equal(count, 1);
            assert_int_equal(witnesses[0], oaths[i]->to);
        }
        knights++;
    }
    assert_int_equal(knights, expected);
}

WORLD_TEST(a_change_that_waits_keeps_the_text_and_entities_of_nested_structs) {
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    record_lord_and_knight(world, buffer);
    assert_ok(tw_trim(world));
    assert_ok(tw_play(world, buffer));
    check_knights(world, 1);

    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Enemy)));
    assert_ok(tw_add_processor(world, dub, 0));
    assert_ok(tw_run(world, 2));
    check_knights(world, 2);

    TW_EACH(world, lord, (with, Frozen)) {
        Knight knight = sworn_to(world, lord);
        assert_ok(tw_spawn(world, NULL, TW_VALUE(Knight, &knight)));
    }
    check_knights(world, 4);

    tw_type endless = {.name = "Endless", .field_count = 1, .size = 8};
    endless.fields = &(tw_field){.name = "again", .kind = TW_STRUCT, .initial = &endless};
    tw_value value = {.type = &endless, .data = &(uint64_t){0}};
    assert_fails(tw_buffer_spawn_values(buffer, NULL, &value, 1), TW_INVALID, "nested struct");
    tw_buffer_destroy(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(a_world_keeps_the_leaves_with_their_defaults),
        with_world(a_key_is_the_same_however_the_type_was_given),
        with_world(padding_and_bytes_after_a_terminator_are_not_state),
        with_world(each_leaf_is_hashed_compared_and_loaded_without_its_declaration),
        with_world(a_difference_shows_labels_and_text),
        with_world(a_load_keeps_the_offsets_that_the_world_has),
        with_world(a_mistaken_description_is_refused),
        with_world(an_upgrade_follows_labels_and_leaves_by_name),
        with_world(a_number_never_changes_its_meaning),
        with_world(lists_sort_by_a_leaf_or_by_characters),
        with_world(a_change_that_waits_keeps_the_text_and_entities_of_nested_structs),
        with_world(loading_and_reading_them_fail_cleanly_without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
