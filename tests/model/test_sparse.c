/* A model gives the same values whichever of its components are sparse. */
#include <stdio.h>
#include <stdlib.h>

#include "base/common.h"
#include "ecs/validate.h"
#include "fixture.h"

enum { TICKS = 5 };

/* All rows after some ticks, for the caller to free. Each tick starts with its blocks shared. */
static char *rows_of(const char *model, const char *sparse) {
    char file[4000];
    snprintf(file, sizeof file, "{'sparse': [%s], %s}", sparse, model);
    assert_ok(start(file, NULL));
    for (int tick = 0; tick < TICKS; tick++) {
        tw_world *before;
        assert_ok(tw_snapshot(world, &before));
        uint64_t content = tw_content_hash(before);
        assert_ok(tw_step(world));
        assert_ok(twi_validate(world));
        assert_int_equal(tw_content_hash(before), content);
        assert_int_not_equal(tw_content_hash(world), content);
        tw_destroy(&before);
    }
    return strdup(all_rows());
}

static void assert_twins(const char *model, const char *const *choices, size_t count) {
    char *expected = rows_of(model, "");
    uint64_t content = tw_content_hash(world);
    for (size_t i = 0; i < count; i++) {
        char *rows = rows_of(model, choices[i]);
        assert_string_equal(rows, expected);
        assert_int_equal(tw_content_hash(world), content);
        free(rows);
    }
    free(expected);
}

TEST(turns_add_remove_and_write_them_at_once) {
    static const char model[] =
        "'components': {'Unit': {'team': 'i32', 'score': 'i64', 'rival': 'entity'},"
        "               'Stunned': {'left': 'i32', 'why': 'text'}, 'Marked': {}, 'Heavy': {}},"
        "'spawn': [{'count': 150, 'do': 'unit.team = index % 7'},"
        "          {'count': 20, 'with': ['Heavy', 'Marked'], 'do': ['unit.team = index % 3',"
        "           'for i in range(index) { stunned.left += 1 }']}],"
        "'processors': ["
        " {'name': 'fight', 'order': 'unit.team', 'do': ["
        "   'unit.rival = argmin(unit.score where Stunned by unit.team)',"
        "   'unit.rival.stunned.left += 1',"
        "   'if not Stunned and chance(0.3) { add Stunned(left = 2); self.stunned.left += tick }',"
        "   'unit.score += sum(stunned.left where not Marked) + count(Marked or Heavy)',"
        "   'if chance(0.2) { add Marked } else if chance(0.2) { remove Marked }']},"
        " {'name': 'wake', 'order': '-stunned.left', 'do': ["
        "   'stunned.left -= 2',"
        "   'if stunned.left < 0 { remove Stunned; unit.score += count(Stunned) }',"
        "   'if Marked and chance(0.1) { despawn }',"
        "   'for other in each(Stunned and Heavy) { other.unit.score += 1 }']},"
        " {'name': 'watch', 'without': 'Marked', 'do': ["
        "   'for other in each(Stunned and Marked) { unit.score += other.stunned.left }']},"
        " {'name': 'judge', 'do': 'unit.score += floor(median(stunned.left where Unit))'}]";
    static const char *const choices[] = {"'Stunned', 'Marked'", "'Unit'",
                                          "'Unit', 'Stunned', 'Marked', 'Heavy'"};
    assert_twins(model, choices, TWI_LENGTH(choices));
}

TEST(agents_on_a_grid_find_each_other_by_them) {
    static const char model[] =
        "'components': {'Position': {'x': 'i32', 'y': 'i32'}, 'Ant': {'food': 'i64'},"
        "               'Laden': {'load': 'i32'}, 'Lost': {}},"
        "'grid': {'x': 'position.x', 'y': 'position.y', 'width': 12, 'height': 9, 'wrap': true,"
        "         'capacity': 2},"
        "'layers': {'sugar': {'type': 'i32', 'fill': 'cell.x + cell.y'}},"
        "'spawn': {'count': 90, 'with': 'Ant', 'do': 'move to random_cell()'},"
        "'processors': ["
        " {'name': 'forage', 'order': 'ant.food', 'do': ["
        "   'move to best_cell(sugar - count(Laden within 1) within 2)',"
        "   'if Laden { ant.food += self.laden.load; remove Laden }',"
        "   'if here.sugar > 3 and chance(0.5) { add Laden(load = here.sugar); here.sugar = 0 }',"
        "   'ant.food += sum(laden.load where not Lost within 2)',"
        "   'if chance(0.05) { remove Position; add Lost }']},"
        " {'name': 'return', 'order': 'ant.food', 'with': 'Lost', 'where': 'chance(0.5)', 'do': ["
        "   'if count(Ant at cell_at(0, tick)) < 2 { add Position(y = tick); remove Lost }']},"
        " {'name': 'envy', 'do': 'ant.food -= count(Laden within 1)'},"
        " {'name': 'grow', 'do': 'sugar += 1'}]";
    static const char *const choices[] = {"'Laden', 'Lost'", "'Position'",
                                          "'Position', 'Ant', 'Laden', 'Lost'"};
    assert_twins(model, choices, TWI_LENGTH(choices));
}

TEST(a_network_joins_and_filters_by_them) {
    static const char model[] =
        "'components': {'Person': {'doses': 'i64'}, 'Sick': {'days': 'i32'}, 'Immune': {}},"
        "'networks': {'Contact': {}},"
        "'spawn': [{'count': 120, 'with': 'Person'},"
        "          {'network': 'Contact', 'among': 'Person', 'random': {'degree': 4}},"
        "          {'each': 'Person and chance(0.2)', 'do': 'add Sick(days = 1)'}],"
        "'processors': ["
        " {'name': 'spread', 'order': 'sick.days', 'do': ["
        "   'for other in each(not Sick and not Immune via Contact) {"
        "      if chance(0.4) { add Sick to other; unlink Contact from other } }',"
        "   'sick.days += 1',"
        "   'if sick.days > 2 { remove Sick; add Immune }']},"
        " {'name': 'expose', 'do': 'person.doses += sum(sick.days via Contact) + count(Immune)'}]";
    static const char *const choices[] = {"'Sick', 'Immune'", "'Person', 'Sick'"};
    assert_twins(model, choices, TWI_LENGTH(choices));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(turns_add_remove_and_write_them_at_once),
        WITH_WORLD(agents_on_a_grid_find_each_other_by_them),
        WITH_WORLD(a_network_joins_and_filters_by_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
