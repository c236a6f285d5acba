/* Describing C++ structs, and mixing them with the C macros. */
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

#include "check.hpp"
#include "other_file.hpp"

enum class Team : uint8_t { red, blue, green = 200 };
TW_REFLECT_ENUM(Team, red, blue, green);
enum class Unlabelled : int16_t { one = 1 };
enum Plain { FIRST, SECOND };
TW_REFLECT_ENUM(Plain, FIRST, SECOND);

/* As a C header is included. */
extern "C" {
TW_ENUM(Gait, WALK, TROT);
TW_COMPONENT(Cell, (int16_t, x, 3), (int16_t, y));
TW_COMPONENT(Route, (structs, Cell, stops, 2), (enum, Gait, gait, TROT));
TW_COMPONENT(Health, (int32_t, points, 100));
TW_TAG(Frozen);
}

struct Transform {
    glm::vec3 position{1, 2, 3};
    glm::quat rotation{1, 0, 0, 0};
    glm::mat4 matrix{1};
};
TW_REFLECT(Transform, position, rotation, matrix);

struct Range {
    float low = 0, high = 1;
};
TW_REFLECT(Range, low, high);

struct Unit {
    bool awake = true;
    Team team = Team::green;
    char name[8] = "recruit";
    Range damage{5, 9};
    std::array<Range, 2> bands;
    std::array<uint16_t, 3> ammo{7, 7, 7};
    int32_t levels[3] = {1, 2, 4};
    std::array<Team, 2> allies{Team::blue, Team::red};
    uint8_t grid[2][3] = {};
    Unlabelled bare = Unlabelled::one;
    Plain plain = SECOND;
    Gait gait = TROT;
    Route route{{{1, 2}, {3, 4}}, WALK};
    tw::entity leader{};
    tw_entity target = 0;
    uint64_t seed = 42;
    tw_text motto{};
    tw_list samples{};
    alignas(16) double weight = 0.5;
};
TW_REFLECT(Unit, awake, team, name, damage, bands, ammo, levels, allies, grid, bare, plain, gait,
           route, leader, (tw_entity, target), (uint64_t, seed), motto, (float, samples), weight);

namespace ai {
struct State {
    int value;
};
} // namespace ai
namespace anim {
struct State {
    int value;
};
} // namespace anim
TW_REFLECT(ai::State, value);
TW_REFLECT(anim::State, value);

struct Spot : glm::vec2 {};
TW_REFLECT_STABLE(Spot, x, y);

struct Burning {
    Burning() = default;
    explicit Burning(int8_t ticks) : left(ticks) {
    }
    int8_t left = 5;
    float heat = 1;
};
TW_REFLECT_SPARSE(Burning, left, heat);

struct Stunned {};
TW_REFLECT_SPARSE(Stunned);

/* The header has a name like this of its own. */
struct shape {
    int32_t name;
};
TW_REFLECT(shape, name);

static std::string describe(const tw_type *type) {
    std::string text;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field &field = type->fields[i];
        text += std::string(i ? " " : "") + field.name + ":" + tw_kind_name(field.kind);
        text += field.form == TW_ARRAY ? "[" + std::to_string(field.length) + "]" : "";
        text += field.form == TW_LIST ? "[]" : tw_field_enum(&field) ? "!" : "";
    }
    return text;
}

template <class... T> static void assert_keys_agree() {
    tw::world world;
    assert_ok(world.define<T...>());
    for (auto [type, key] : {std::pair(tw::type<T>(), tw::key<T>())...}) {
        assert_int_equal(tw_find_type(world, type->name)->key, key);
    }
}

TEST(a_compiled_key_is_the_one_that_the_library_works_out) {
    assert_keys_agree<Transform, Range, Unit, ai::State, Spot, Burning, Stunned, shape, Route,
                      Frozen>();
}

TEST(members_become_leaves_of_their_own_kinds) {
    assert_string_equal(
        describe(tw::type<Unit>()).c_str(),
        "awake:bool team:u8! name:char[8] damage.low:f32 damage.high:f32 bands.0.low:f32 "
        "bands.0.high:f32 bands.1.low:f32 bands.1.high:f32 ammo:u16[3] levels.0:i32 levels.1:i32 "
        "levels.2:i32 allies.0:u8! allies.1:u8! grid.0:u8[3] grid.1:u8[3] bare:i16 plain:i32! "
        "gait:i32! route.stops.0.x:i16 route.stops.0.y:i16 route.stops.1.x:i16 "
        "route.stops.1.y:i16 route.gait:i32! leader:entity target:entity seed:u64 motto:text "
        "samples:f32[] weight:f64");
    const tw_type *transform = tw::type<Transform>();
    assert_int_equal(transform->field_count, 3 + 4 + 16);
    assert_int_equal(tw_find_field(transform, "rotation.w")->offset,
                     offsetof(Transform, rotation) + offsetof(glm::quat, w));
    assert_int_equal(tw_find_field(transform, "matrix.3.y")->offset,
                     offsetof(Transform, matrix) + 13 * sizeof(float));
    const tw_enum *teams = tw_field_enum(tw_find_field(tw::type<Unit>(), "team"));
    assert_string_equal(teams->labels[2].name, "green");
    assert_int_equal(teams->labels[2].value, 200);
    assert_int_equal(tw::type<Spot>()->storage, TW_STABLE);
    assert_int_equal(tw::type<Stunned>()->storage, TW_SPARSE);
    assert_int_equal(tw::type<Stunned>()->size, 0);
}

TEST(initialisers_are_the_defaults) {
    tw::world by_default;
    tw::world by_value;
    tw::entity made = by_default.spawn<Unit, Transform, Burning, Health>();
    by_value.spawn(Unit{}, Transform{}, Burning{}, Health{100});
    assert_int_equal(by_default.hash(), by_value.hash());
    const Unit &unit = by_default.get<Unit>(made);
    assert_string_equal(unit.name, "recruit");
    assert_true(unit.team == Team::green && unit.damage.high == 9 && unit.bands[1].high == 1);
    assert_true(unit.levels[2] == 4 && unit.route.stops[1].y == 4 && unit.weight == 0.5);
    assert_true(by_default.get<Transform>(made).matrix == glm::mat4(1));
}

struct Curve {
    float points[2] = {};
};
TW_REFLECT(Curve, points);
struct Ramp {
    Curve curve{{0, 1}};
};
TW_REFLECT(Ramp, curve);

TEST(a_default_that_no_field_can_hold_is_refused) {
    tw::world world;
    assert_throws(world.spawn<Ramp>(), TW_INVALID, "Ramp.curve.points have different defaults");
}

TEST(padding_is_not_state_and_a_save_has_all_that_is) {
    uint64_t hashes[2];
    for (int fill : {0, 1}) {
        Burning burning;
        std::memset(static_cast<void *>(&burning), fill * 0xff, sizeof burning);
        burning.left = 2;
        burning.heat = 3;
        tw::world world;
        tw::entity made = world.spawn(burning, Unit{}, Transform{{4, 5, 6}});
        tw::world loaded;
        loaded.load(world.save());
        assert_true(loaded.get<Transform>(made).position == glm::vec3(4, 5, 6));
        hashes[fill] = loaded.hash();
    }
    assert_int_equal(hashes[0], hashes[1]);
}

TEST(namesakes_in_two_namespaces_are_two_types) {
    tw::world world;
    tw::entity both = world.spawn(ai::State{1}, anim::State{2});
    assert_int_equal(world.get<ai::State>(both).value, 1);
    assert_int_equal(world.get<anim::State>(both).value, 2);
    assert_string_equal(tw::type<ai::State>()->name, "ai_State");
}

namespace {
struct Timer {
    int32_t left;
};
} // namespace
TW_REFLECT(Timer, left);

TEST(namesakes_in_two_files_are_refused) {
    tw::world world;
    tw::entity made = spawn_in_the_other_file(world);
    assert_ok(world.set(made, Score{3}));
    assert_throws(world.add(made, Timer{4}), TW_EXISTS, "two types are named Timer");
}

TW_PROCESSOR(cool, (write, Burning, burning), (read, ai::State, state), (without, Stunned)) {
    for (size_t i = 0; i < count; i++) {
        burning[i].heat -= static_cast<float>(state[i].value);
    }
}

template <class T> static const T *get_with_the_macro(const tw_world *world, tw_entity entity) {
    return tw_get(world, entity, T);
}

TEST(the_c_macros_take_reflected_types_and_the_header_takes_declared_ones) {
    static_assert(TW_TYPE(Health) == &Health_tw_type, "still a constant");
    tw::world world;
    tw_entity made;
    assert_ok(tw_spawn(world, &made, TW_NEW(ai::State, 3), TW_DEFAULT(Burning), tw::value(Cell{})));
    world.add(made, TW_NEW(Health, 7), tw::value<Frozen>());
    assert_ok(tw_add_processor(world, cool, 0));
    world.step();
    float heat = 0;
    TW_EACH(world, entity, (read, Burning, burning), (read, Health, health), (with, Frozen)) {
        heat += burning->heat * static_cast<float>(health->points);
    }
    assert_true(heat == -14);
    assert_true((world.has<Frozen, Cell>(made)));
    assert_int_equal(get_with_the_macro<Health>(world, made)->points, 7);
}

static int32_t points_of(tw_value value) {
    return static_cast<const Health *>(value.data)->points;
}

static int32_t sum_down_from(int32_t points) {
    const tw_value mine = TW_NEW(Health, points);
    int32_t below = points > 0 ? sum_down_from(points - 1) : 0;
    return below + points_of(mine);
}

TEST(a_new_value_outlives_its_statement) {
    const tw_value listed[] = {TW_NEW(Health, 1), TW_NEW(Health, 2)};
    const tw_value alone = TW_NEW(Health, 3);
    auto deduced = TW_NEW(Health, 4);
    const auto &bound = TW_NEW(Health, 5);
    const std::vector<tw_value> grown = {TW_NEW(Health, 6), TW_DEFAULT(Frozen)};
    assert_int_equal(sum_down_from(4), 10);
    int32_t expected = 1;
    for (tw_value value :
         std::initializer_list<tw_value>{listed[0], listed[1], alone, deduced, bound, grown[0]}) {
        assert_int_equal(points_of(value), expected++);
    }
}

TEST(new_values_are_worked_out_from_left_to_right) {
    tw::world world;
    tw_entity made;
    int next = 0;
    assert_ok(tw_spawn(world, &made, TW_NEW(Health, next++), TW_NEW(ai::State, next++),
                       next > 0 ? TW_NEW(anim::State, next++) : TW_NEW(Range, 0, 0)));
    assert_int_equal(world.get<Health>(made).points, 0);
    assert_int_equal(world.get<anim::State>(made).value, 2);
}

TEST(the_c_call_moves_an_object_in) {
    static const tw_local_type label = {sizeof(std::string), alignof(std::string), [](void *text) {
                                            static_cast<std::string *>(text)->~basic_string();
                                        }};
    tw::world world;
    tw::entity ship = world.spawn();
    for (const char *words : {"short", "long enough to be kept apart from its object"}) {
        std::string text = words;
        assert_ok(tw_attach(world, ship, &label, &text));
        text = "spoilt";
        assert_string_equal(static_cast<std::string *>(tw_attached(world, ship, &label))->c_str(),
                            words);
    }
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_compiled_key_is_the_one_that_the_library_works_out),
        cmocka_unit_test(members_become_leaves_of_their_own_kinds),
        cmocka_unit_test(initialisers_are_the_defaults),
        cmocka_unit_test(a_default_that_no_field_can_hold_is_refused),
        cmocka_unit_test(padding_is_not_state_and_a_save_has_all_that_is),
        cmocka_unit_test(namesakes_in_two_namespaces_are_two_types),
        cmocka_unit_test(namesakes_in_two_files_are_refused),
        cmocka_unit_test(the_c_macros_take_reflected_types_and_the_header_takes_declared_ones),
        cmocka_unit_test(a_new_value_outlives_its_statement),
        cmocka_unit_test(new_values_are_worked_out_from_left_to_right),
        cmocka_unit_test(the_c_call_moves_an_object_in),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
