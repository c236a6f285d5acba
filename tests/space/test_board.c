#include <stdlib.h>

#include "space/board_search.h"
#include "space/counting.h"
#include "support/check.h"

enum { AGENTS = 70 };

static int64_t apart(const twi_lattice *lattice, int axis, int64_t a, int64_t b) {
    int64_t direct = llabs(a - b), around = lattice->size[axis] - direct;
    return lattice->wraps[axis] && around < direct ? around : direct;
}

static bool is_within(const twi_lattice *lattice, twi_site a, twi_site b, int64_t radius) {
    int64_t dx = apart(lattice, 0, twi_site_x(a), twi_site_x(b));
    int64_t dy = apart(lattice, 1, twi_site_y(a), twi_site_y(b));
    return lattice->von_neumann ? dx + dy <= radius : dx <= radius && dy <= radius;
}

/* On a large grid, near the corner where the edges meet. */
static twi_site some_site(const twi_lattice *lattice, tw_rng *rng) {
    int64_t x = (int64_t)tw_random_below(rng, 140) - 70, y = (int64_t)tw_random_below(rng, 12) - 6;
    return twi_site_of(twi_wrap_step(x, lattice->size[0]), twi_wrap_step(y, lattice->size[1]));
}

static void check_search(const twi_board *board, const twi_site *sites, twi_site centre,
                         int64_t radius) {
    twi_vicinity vicinity = twi_vicinity_of(&board->lattice, centre, radius);
    uint32_t found[AGENTS];
    int times[AGENTS] = {0};
    size_t count = twi_board_list(board, &vicinity, found, AGENTS);
    assert_in_range(count, 0, AGENTS);
    if (twi_board_can_use_marks(board)) {
        size_t counts[2];
        twi_count_marks(&board->lattice, centre, radius,
                        (const uint8_t *[]){board->bits, board->bits}, counts);
        assert_true(counts[0] == count && counts[1] == count);
    }
    assert_int_equal(twi_board_list(board, &vicinity, found, count / 2), count);
    for (size_t i = 0; i < count; i++) {
        times[found[i]]++;
    }
    uint32_t sharing = 0;
    for (size_t i = 0; i < AGENTS; i++) {
        assert_int_equal(times[i],
                         sites[i] && is_within(&board->lattice, centre, sites[i], radius));
        sharing += sites[i] == centre;
    }
    assert_int_equal(twi_board_square(board, centre).count, sharing);
    assert_int_equal(twi_board_has_room(board, centre), sharing < board->capacity);
}

TEST(every_kind_of_board_agrees_with_brute_force) {
    static const int64_t sizes[][2] = {{1, 1}, {2, 2},   {1, 7},     {3, 4},
                                       {9, 8}, {150, 5}, {900, 900}, {1 << 30, 1 << 30}};
    static const int64_t radii[] = {0, 0, 1, 1, 2, 3, 7, 40, 100, TWI_ANY_STEPS};
    for (size_t kind = 0; kind < 16 * TWI_LENGTH(sizes); kind++) {
        const int64_t *size = sizes[kind / 16];
        twi_lattice lattice = {{size[0], size[1]}, {kind & 1, kind & 2}, kind & 4};
        tw_rng rng = tw_rng_for(1, kind);
        twi_site sites[AGENTS] = {0};
        twi_board board;
        assert_ok(twi_open_board(&board, NULL, &lattice, kind & 8 ? 1 : UINT32_MAX, kind % 5));
        for (int step = 0; step < 200; step++) {
            uint32_t agent = 1 + tw_random_below(&rng, AGENTS - 1);
            twi_site site = tw_chance(&rng, 0.2) ? 0 : some_site(&lattice, &rng);
            if (!site || twi_board_has_room(&board, site)) {
                assert_ok(twi_board_put(&board, agent, sites[agent] = site));
            }
            check_search(&board, sites, some_site(&lattice, &rng),
                         radii[tw_random_below(&rng, TWI_LENGTH(radii))]);
        }
        twi_close_board(&board);
    }
}

TEST(cells_with_room_are_equally_likely_however_few_remain) {
    enum { SIDE = 10, CELLS = SIDE * SIDE, EACH = 200 };
    twi_lattice lattice = {.size = {SIDE, SIDE}};
    twi_board board;
    tw_rng rng = tw_rng_for(2, 0);
    assert_ok(twi_open_board(&board, NULL, &lattice, 2, 0));
    for (uint32_t agent = 1; agent <= 2 * CELLS; agent++) {
        twi_site site = twi_board_draw_vacancy(&board, &rng, 0);
        assert_true(site && twi_board_square(&board, site).count < 2);
        assert_ok(twi_board_put(&board, agent, site));
    }
    assert_int_equal(twi_board_draw_vacancy(&board, &rng, 0), 0);
    twi_site except = twi_board_site(&board, 1);
    assert_ok(twi_board_put(&board, 1, 0));
    assert_int_equal(twi_board_draw_vacancy(&board, &rng, 0), except);
    assert_int_equal(twi_board_draw_vacancy(&board, &rng, except), 0);
    for (uint32_t agent = 2; agent < 13; agent++) {
        assert_ok(twi_board_put(&board, agent, 0));
        int times[CELLS] = {0};
        for (size_t i = 0; i < (CELLS - board.full_cells - 1) * EACH; i++) {
            times[twi_site_index(&lattice, twi_board_draw_vacancy(&board, &rng, except))]++;
        }
        for (int i = 0; i < CELLS; i++) {
            twi_site site = twi_site_of(i % SIDE, i / SIDE);
            int expected = site != except && twi_board_has_room(&board, site) ? EACH : 0;
            assert_in_range(times[i], expected * 3 / 4, expected * 5 / 4);
        }
    }
    twi_close_board(&board);
}

TEST(memory_follows_the_agents_and_may_be_refused) {
    static const twi_lattice lattices[] = {{.size = {8, 8}}, {.size = {1 << 30, 1 << 30}}};
    for (size_t i = 0; i < TWI_LENGTH(lattices); i++) {
        tw_status status = TW_NO_MEMORY;
        for (size_t refused = 1; status == TW_NO_MEMORY; refused++) {
            counter c = {.refused = refused};
            tw_allocator allocator = counting(&c);
            twi_board board;
            status = twi_open_board(&board, &allocator, &lattices[i], 1, 4);
            for (uint32_t agent = 0; agent < 64 && status == TW_OK; agent++) {
                status = twi_board_put(&board, agent + 1, twi_site_of(agent % 8, agent / 8));
            }
            assert_int_equal(status, c.calls < refused ? TW_OK : TW_NO_MEMORY);
            assert_in_range(c.bytes, 0, 8000);
            twi_close_board(&board);
            assert_int_equal(c.bytes, 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_board_agrees_with_brute_force),
        cmocka_unit_test(cells_with_room_are_equally_likely_however_few_remain),
        cmocka_unit_test(memory_follows_the_agents_and_may_be_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
