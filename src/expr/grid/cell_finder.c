#include "expr/grid/cell_finder.h"

#include <inttypes.h>
#include <math.h>

#include "expr/grid/nearby.h"

enum {
    MOST_CELLS = 1 << 24, /* that one search lists */
    FEW_CELLS = 16,       /* are listed sooner than guessed, when each must be tested */
    FIRST_GUESSES = 4,
    SMALL_RADIUS = 1 << 10
};

/* One search as it runs. */
typedef struct cell_search {
    const twi_occupancy *grid;
    twi_vicinity vicinity;
    twi_site skipped;
    bool needs_room;
    twi_site own; /* which has room for the asker */
} cell_search;

/* ---- Finding cells ---- */

/* False if it can find nothing. */
TW_INLINE bool begin_search(twi_machine *machine, const twi_machine_step *step, cell_search *s) {
    const twi_search_plan *plan = step->data;
    twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    twi_site centre = twi_input(machine, step, 0).u;
    s->grid = grid;
    s->skipped = plan->skips & TWI_SKIP_CENTRE ? centre : 0;
    s->needs_room = plan->skips & TWI_SKIP_FULL && plan->grid->has_capacity;
    if (s->needs_room && !twi_update_board(machine, grid)) {
        return false;
    }
    s->own = s->needs_room ? twi_seat_of(grid, twi_input(machine, step, 2).u) : 0;
    if (plan->is_everywhere) {
        const int64_t *size = grid->lattice.size;
        s->vicinity = (twi_vicinity){
            .lattice = &grid->lattice, .radius = TWI_ANY_STEPS, .high = {size[0] - 1, size[1] - 1}};
        return true;
    }
    return twi_find_vicinity(machine, step, grid, &s->vicinity);
}

TW_INLINE bool is_offered(const cell_search *s, twi_site site) {
    return site != s->skipped &&
           (!s->needs_room || twi_board_has_room(&s->grid->board, site) || site == s->own);
}

/* The search is a copy, which no write to `found` can change. */
TW_INLINE size_t write_cells(cell_search s, bool needs_room, twi_found *restrict found) {
    const twi_lattice lattice = *s.vicinity.lattice;
    twi_found *next = found;
    s.vicinity.lattice = &lattice;
    s.needs_room = needs_room;
    for (int64_t dy = s.vicinity.low[1]; dy <= s.vicinity.high[1]; dy++) {
        twi_strip strip = twi_strip_of(&s.vicinity, dy);
        twi_site site = twi_site_of(strip.x, strip.y), edge = twi_site_of(lattice.size[0], strip.y);
        for (int64_t dx = strip.dx; dx < strip.dx + strip.length; dx++) {
            *next = (twi_found){{site}, {.i = dx}, {.i = dy}};
            next += is_offered(&s, site);
            site = site + 1 == edge ? twi_site_of(0, strip.y) : site + 1;
        }
    }
    return (size_t)(next - found);
}

/* Pushes each cell with its offsets, and returns their number. */
static size_t list_cells(twi_machine *machine, const cell_search *s) {
    int64_t area = twi_vicinity_area(&s->vicinity);
    if (area > MOST_CELLS) {
        twi_machine_check(machine,
                          tw_fail(TW_LIMIT, "a search of %" PRId64 " cells is past the limit of %d",
                                  area, MOST_CELLS));
        return 0;
    }
    twi_found *found = twi_room_for_found(machine, (size_t)area);
    size_t count = !found          ? 0
                   : s->needs_room ? write_cells(*s, true, found)
                                   : write_cells(*s, false, found);
    machine->found.count += count;
    return twi_spend(machine, (size_t)area - count) ? count : 0;
}

twi_expr_cell twi_supply_cells(twi_machine *machine, const twi_machine_step *step) {
    cell_search s;
    if (begin_search(machine, step, &s)) {
        list_cells(machine, &s);
    }
    return (twi_expr_cell){0};
}

/* ---- Drawing cells ---- */

/* A search may draw many times, yet counts as one draw of its rule: it has a stretch of numbers
 * that no rule reaches. */
static tw_rng rng_of_search(twi_expr_cell key, uint64_t draw) {
    return (tw_rng){key.u, (draw + 1) << 40};
}

/* Any cell of the vicinity's box, each as likely. False unless the search offers it. */
TW_INLINE bool guess_cell(const cell_search *s, tw_rng *rng, twi_found *guess) {
    const twi_vicinity *v = &s->vicinity;
    int64_t dx = v->low[0] + tw_random_below(rng, (uint32_t)(v->high[0] - v->low[0] + 1));
    int64_t dy = v->low[1] + tw_random_below(rng, (uint32_t)(v->high[1] - v->low[1] + 1));
    twi_site site = twi_site_of(twi_vicinity_along(v, 0, dx), twi_vicinity_along(v, 1, dy));
    *guess = (twi_found){{site}, {.i = dx}, {.i = dy}};
    return twi_steps(v->lattice, dx, dy) <= v->radius && is_offered(s, site);
}

/* random_cell() with no condition. A guess that is offered is as fair as a draw from the list. */
TWI_NOINLINE twi_expr_cell twi_draw_cell(twi_machine *machine, const twi_machine_step *step) {
    const twi_search_plan *plan = step->data;
    tw_rng rng = rng_of_search(twi_input(machine, step, 3), plan->draw);
    cell_search s;
    if (!begin_search(machine, step, &s)) {
        return (twi_expr_cell){0};
    }
    if (plan->is_everywhere && s.needs_room) {
        return (twi_expr_cell){twi_board_draw_vacancy(&s.grid->board, &rng, s.skipped)};
    }
    twi_found guess;
    int64_t area = twi_vicinity_area(&s.vicinity);
    for (int64_t left = FIRST_GUESSES + (area < MOST_CELLS ? area : MOST_CELLS) / 4; left > 0;
         left--) {
        if (guess_cell(&s, &rng, &guess)) {
            return guess.who;
        }
    }
    size_t first = machine->found.count, count = list_cells(machine, &s);
    machine->found.count = first;
    return count ? machine->found.items[first + tw_random_below(&rng, (uint32_t)count)].who
                 : (twi_expr_cell){0};
}

/* The same, by a shorter way where the radius does not meet itself. The cells of its square are
 * numbered row by row. A diamond is every other cell of such a square, turned by 45 degrees. */
TW_INLINE twi_expr_cell draw_nearby(twi_machine *machine, const twi_machine_step *step,
                                    int64_t radius, bool is_diamond, bool has_capacity) {
    const twi_search_plan *plan = step->data;
    const twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    const twi_lattice *lattice = &grid->lattice;
    twi_site centre = twi_input(machine, step, 0).u;
    uint32_t side = (uint32_t)(2 * radius + 1);
    if (!centre || radius == 0 || side > lattice->size[0] || side > lattice->size[1] ||
        (has_capacity && !twi_is_up_to_date(grid))) {
        return twi_draw_cell(machine, step);
    }
    tw_rng rng = rng_of_search(twi_input(machine, step, 3), plan->draw);
    rng.draw += UINT64_C(1) << 32; /* clear of the draws that may follow a failure */
    twi_site own = has_capacity ? twi_seat_of(grid, twi_input(machine, step, 2).u) : 0;
    uint32_t others = (side * side - 1) >> is_diamond;
    for (uint32_t left = others; left > 0; left--) {
        uint32_t number = tw_random_below(&rng, others);
        number = (number + (number >= others / 2)) << is_diamond;
        int64_t u = number % side - radius, v = number / side - radius;
        int64_t dx = is_diamond ? (u + v) / 2 : u;
        int64_t dy = is_diamond ? (u - v) / 2 : v;
        twi_site site = twi_site_near(lattice, centre, dx, dy);
        if (site && (!has_capacity || twi_board_has_room(&grid->board, site) || site == own)) {
            return (twi_expr_cell){site};
        }
    }
    return twi_draw_cell(machine, step);
}

/* One step with no capacity is so usual that it is compiled apart. */
twi_expr_cell twi_draw_cell_nearby(twi_machine *machine, const twi_machine_step *step) {
    const twi_grid_plan *grid = ((const twi_search_plan *)step->data)->grid;
    double reach = twi_input(machine, step, 1).f;
    if (reach == 1 && !grid->has_capacity) {
        return grid->lattice.von_neumann ? draw_nearby(machine, step, 1, true, false)
                                         : draw_nearby(machine, step, 1, false, false);
    }
    return draw_nearby(machine, step, reach >= 1 && reach < SMALL_RADIUS ? (int64_t)reach : 0,
                       grid->lattice.von_neumann, grid->has_capacity);
}

/* The candidates of a random_cell() that has a condition, of which the first to meet it wins. Each
 * round has twice the guesses of the one before, and the last has every cell in random order. */
twi_expr_cell twi_supply_shuffled_cells(twi_machine *machine, const twi_machine_step *step) {
    const twi_search_plan *plan = step->data;
    int64_t *round = &machine->frame[plan->round].i;
    int64_t guesses = (int64_t)FIRST_GUESSES << *round;
    tw_rng rng = rng_of_search(twi_input(machine, step, 3), plan->draw);
    rng.draw += (uint64_t)*round << 32;
    cell_search s;
    bool can_find = begin_search(machine, step, &s);
    int64_t area = can_find ? twi_vicinity_area(&s.vicinity) : 0;
    if (area > FEW_CELLS && guesses <= area / 4 && guesses <= MOST_CELLS / 4) {
        twi_found *found = twi_room_for_found(machine, (size_t)guesses);
        for (size_t count = 0; found && guesses > 0; guesses--) {
            bool is_kept = guess_cell(&s, &rng, &found[count]);
            count += is_kept;
            machine->found.count += is_kept;
        }
        ++*round;
        return (twi_expr_cell){0};
    }
    size_t first = machine->found.count;
    for (size_t left = can_find ? list_cells(machine, &s) : 0; left > 1; left--) {
        twi_found *found = machine->found.items + first, last = found[left - 1];
        uint32_t other = tw_random_below(&rng, (uint32_t)left);
        found[left - 1] = found[other];
        found[other] = last;
    }
    *round = -1;
    return (twi_expr_cell){0};
}

/* Keeps, in order, the cells whose `a` is greatest, and puts their `b` in its place. */
static size_t keep_greatest(twi_found *cells, size_t count) {
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        best = cells[i].a.f > best ? cells[i].a.f : best;
    }
    size_t ties = 0;
    for (size_t i = 0; i < count; i++) {
        twi_found cell = cells[i];
        cells[ties].who = cell.who;
        cells[ties].a = cell.b;
        ties += cell.a.f >= best;
    }
    return ties;
}

/* Each cell was kept with a score and a tie-breaker. A score that is not a number rules it out, but
 * a tie-breaker that is not one just loses. */
twi_expr_cell twi_draw_among_best(twi_machine *machine, const twi_machine_step *step) {
    size_t count;
    twi_found *kept = twi_kept(machine, step, &count);
    size_t ties = keep_greatest(kept, count);
    for (size_t i = 0; i < ties; i++) {
        kept[i].a.f = kept[i].a.f > -INFINITY ? kept[i].a.f : -INFINITY;
    }
    ties = keep_greatest(kept, ties);
    if (ties == 0) {
        return (twi_expr_cell){0};
    }
    tw_rng rng = rng_of_search(twi_input(machine, step, 1), twi_input(machine, step, 2).u);
    return kept[ties - 1 - tw_random_below(&rng, (uint32_t)ties)].who;
}
