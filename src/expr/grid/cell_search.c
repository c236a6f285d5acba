#include "expr/grid/cell_search.h"

#include <inttypes.h>
#include <math.h>

#include "expr/expression.h"
#include "expr/grid/nearby.h"
#include "expr/grid/occupancy.h"
#include "expr/grid/site.h"
#include "expr/machine/reach.h"

enum {
    MOST_CELLS = 1 << 24, /* that one search lists */
    FEW_CELLS = 16,       /* are listed sooner than guessed, when each must be tested */
    FIRST_GUESSES = 4,
    SMALL_RADIUS = 1 << 10
};

typedef struct search_plan {
    const twi_grid_plan *grid;
    unsigned skips;
    bool is_everywhere;
    uint64_t draw;
    uint32_t round; /* the register that counts a random search's rounds; -1 after the last */
} search_plan;

/* One search as it runs. The inputs of its step are the centre, the radius, the asker and the key
 * of its draws. */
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
    const search_plan *plan = step->data;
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
    size_t count = 0;
    for (int64_t dy = s->vicinity.low[1]; found && dy <= s->vicinity.high[1]; dy++) {
        twi_strip strip = twi_strip_of(&s->vicinity, dy);
        for (int64_t i = 0; i < strip.length; i++) {
            twi_site site = twi_strip_site(s->vicinity.lattice, strip, i);
            found[count] = (twi_found){{site}, {.i = strip.dx + i}, {.i = dy}};
            count += is_offered(s, site);
        }
    }
    machine->found.count += count;
    return twi_spend(machine, (size_t)area - count) ? count : 0;
}

static twi_expr_cell supply_cells(twi_machine *machine, const twi_machine_step *step) {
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
static TWI_NOINLINE twi_expr_cell draw_cell(twi_machine *machine, const twi_machine_step *step) {
    const search_plan *plan = step->data;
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
static twi_expr_cell draw_cell_nearby(twi_machine *machine, const twi_machine_step *step) {
    const search_plan *plan = step->data;
    const twi_occupancy *grid = twi_grid_of(machine, plan->grid);
    const twi_lattice *lattice = &grid->lattice;
    twi_site centre = twi_input(machine, step, 0).u;
    double reach = twi_input(machine, step, 1).f;
    int64_t radius = reach >= 1 && reach < SMALL_RADIUS ? (int64_t)reach : 0;
    uint32_t side = (uint32_t)(2 * radius + 1);
    if (!centre || radius == 0 || side > lattice->size[0] || side > lattice->size[1] ||
        (plan->grid->has_capacity && !twi_is_up_to_date(grid))) {
        return draw_cell(machine, step);
    }
    tw_rng rng = rng_of_search(twi_input(machine, step, 3), plan->draw);
    rng.draw += UINT64_C(1) << 32; /* clear of the draws that may follow a failure */
    twi_site own = plan->grid->has_capacity ? twi_seat_of(grid, twi_input(machine, step, 2).u) : 0;
    uint32_t others = (side * side - 1) >> lattice->von_neumann;
    for (uint32_t left = others; left > 0; left--) {
        uint32_t number = tw_random_below(&rng, others);
        number = (number + (number >= others / 2)) << lattice->von_neumann;
        int64_t u = number % side - radius, v = number / side - radius;
        int64_t dx = lattice->von_neumann ? (u + v) / 2 : u;
        int64_t dy = lattice->von_neumann ? (u - v) / 2 : v;
        twi_site site = twi_site_near(lattice, centre, dx, dy);
        if (site &&
            (!plan->grid->has_capacity || twi_board_has_room(&grid->board, site) || site == own)) {
            return (twi_expr_cell){site};
        }
    }
    return draw_cell(machine, step);
}

/* The candidates of a random_cell() that has a condition, of which the first to meet it wins. Each
 * round has twice the guesses of the one before, and the last has every cell in random order. */
static twi_expr_cell supply_shuffled(twi_machine *machine, const twi_machine_step *step) {
    const search_plan *plan = step->data;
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

/* The cells kept were each as good as any before them, and `a` marks those that were better. */
static twi_expr_cell draw_among_best(twi_machine *machine, const twi_machine_step *step) {
    size_t count, ties = 1;
    const twi_found *kept = twi_kept(machine, step, &count);
    if (count == 0) {
        return (twi_expr_cell){0};
    }
    while (ties < count && !kept[count - ties].a.u) {
        ties++;
    }
    tw_rng rng = rng_of_search(twi_input(machine, step, 1), twi_input(machine, step, 2).u);
    return kept[count - 1 - tw_random_below(&rng, (uint32_t)ties)].who;
}

/* ---- Compiling ---- */

/* The centre of a search of the whole grid matters only if it is left out. An agent that is being
 * made has no cell yet. */
static twi_value centre_of_everywhere(twi_scope *scope, unsigned skips, const twi_spot *spot) {
    const twi_subject *asker = twi_find_subject(scope, TWI_SUBJECT_ENTITY);
    twi_value centre = twi_candidate(scope);
    if (!centre.id && skips & TWI_SKIP_CENTRE && asker && scope->compiler->declared.position) {
        centre = twi_settled_site(asker->who, spot);
    }
    return centre.id ? centre : twi_integer(scope, TWI_SITE, 0);
}

/* Fills in all of `search` but its operation. NULL after a complaint. */
static search_plan *plan_search(twi_scope *scope, const twi_node *within, unsigned skips,
                                const twi_spot *spot, twi_invocation *search) {
    const twi_grid_plan *grid = twi_plan_grid(scope, spot);
    search_plan *plan = twi_draft_alloc(scope->draft, &scope->compiler->unit->arena, sizeof *plan);
    if (!grid || !plan) {
        return NULL;
    }
    *plan = (search_plan){.grid = grid, .skips = skips, .is_everywhere = !within};
    *search = (twi_invocation){.data = plan, .spot = spot};
    search->in[0] =
        (within ? twi_centre(scope, spot) : centre_of_everywhere(scope, skips, spot)).id;
    search->in[1] = within ? twi_compile_as(scope, within, TW_F64).id : 0;
    search->in[2] = twi_asking_entity(scope).id;
    return scope->draft->status == TW_OK ? plan : NULL;
}

static void open_search(twi_scope *scope, twi_walk *walk, const search_plan *plan,
                        twi_invocation search) {
    twi_open_walk(scope, walk, TWI_SUBJECT_CELL, search);
    walk->subject.who.type = TWI_SITE;
    if (!plan->is_everywhere) {
        twi_name_offsets(walk, plan->grid);
    }
}

bool twi_walk_cells(twi_scope *scope, twi_walk *walk, const twi_node *within, unsigned skips,
                    const twi_spot *spot) {
    static const twi_operation supplier = {supply_cells, TWI_READS};
    twi_invocation search;
    const search_plan *plan = plan_search(scope, within, skips, spot, &search);
    if (plan) {
        search.operation = &supplier;
        open_search(scope, walk, plan, search);
    }
    return plan != NULL;
}

size_t twi_check_cell_clauses(twi_scope *scope, const twi_node *call) {
    size_t count = 0;
    for (const twi_node *child = call->first; child; child = child->next) {
        if (child->kind != TWI_NODE_PART) {
            count++;
        } else if (!twi_is_named(child, "where") && !twi_is_named(child, "within") &&
                   !twi_is_named(child, "else")) {
            twi_complain(scope->draft, &child->spot, "%s() takes no \"%s\"", call->name,
                         child->name);
        }
    }
    return count;
}

static twi_value or_else(twi_scope *scope, const twi_node *call, twi_value site) {
    const twi_node *otherwise = twi_find_part(call, "else");
    if (!otherwise) {
        return site;
    }
    twi_value chosen = twi_new_variable(site);
    twi_value is_none = twi_operate("==", site, twi_integer(scope, TWI_SITE, 0), &call->spot);
    twi_id guard = twi_narrow_guard(scope, is_none);
    twi_set_variable(chosen, twi_compile_site(scope, otherwise));
    twi_widen_guard(scope, guard);
    return chosen;
}

static twi_value first_to_pass(twi_scope *scope, search_plan *plan, twi_invocation search,
                               const twi_node *const conditions[2]) {
    static const twi_operation supplier = {supply_shuffled, TWI_READS};
    twi_value zero = twi_integer(scope, TW_I64, 0), none = twi_integer(scope, TWI_SITE, 0);
    twi_value chosen = twi_new_variable(none), round = twi_new_variable(zero);
    plan->round = twi_hold(round);
    twi_id again = twi_new_label(scope);
    twi_place_label(scope, again);
    twi_walk walk;
    search.operation = &supplier;
    open_search(scope, &walk, plan, search);
    for (size_t i = 0; i < 2; i++) {
        if (conditions[i]) {
            twi_filter(scope, conditions[i]);
        }
    }
    twi_set_variable(chosen, walk.subject.who);
    twi_jump(scope, walk.done);
    twi_close_walk(scope, &walk);

    twi_id guard = twi_narrow_guard(scope, twi_operate(">", round, zero, search.spot));
    twi_narrow_guard(scope, twi_operate("==", chosen, none, search.spot));
    twi_jump(scope, again);
    twi_widen_guard(scope, guard);
    return chosen;
}

twi_value twi_compile_random_cell(twi_scope *scope, const twi_node *call) {
    static const twi_operation draws[] = {{draw_cell_nearby, TWI_READS}, {draw_cell, TWI_READS}};
    size_t count = twi_check_cell_clauses(scope, call);
    if (count > 1) {
        twi_complain(scope->draft, &call->first->next->spot,
                     "random_cell() takes one condition; join them with \"and\"");
    }
    twi_invocation search;
    search_plan *plan = plan_search(scope, twi_find_part(call, "within"),
                                    TWI_SKIP_CENTRE | TWI_SKIP_FULL, &call->spot, &search);
    if (!plan) {
        return twi_no_value(scope);
    }
    plan->draw = scope->compiler->draws++;
    search.in[3] = twi_random_key(scope, &call->spot).id;
    search.operation = &draws[plan->is_everywhere];
    const twi_node *conditions[] = {count ? call->first : NULL, twi_find_part(call, "where")};
    return or_else(scope, call,
                   conditions[0] || conditions[1] ? first_to_pass(scope, plan, search, conditions)
                                                  : twi_invoke(scope, TWI_SITE, search));
}

static twi_value compile_score(twi_scope *scope, const twi_node *node) {
    return twi_convert(twi_truth_as_integer(twi_compile(scope, node)), TW_F64, &node->spot);
}

/* Passes over a candidate that is worse than `best`, and makes any other the best. Returns whether
 * it is better, and not just as good. A score that is not a number rules a cell out, but a
 * tie-breaker that is not one just loses. */
static twi_value compare_scores(twi_scope *scope, const twi_node *node, twi_value *best,
                                size_t count) {
    twi_value *scores = best + count, is_better = twi_no_value(scope);
    for (size_t i = 0; i < count; i++, node = node->next) {
        scores[i] = compile_score(scope, node);
        if (i > 0) {
            scores[i] = TWI_EMIT(scope, TW_F64, MAX_F,
                                 .in = {twi_float(scope, -INFINITY).id, scores[i].id});
        }
        twi_value is_as_good = twi_operate(">=", scores[i], best[i], &node->spot);
        twi_narrow_guard(scope,
                         i ? TWI_EMIT(scope, TW_BOOL, OR, .in = {is_better.id, is_as_good.id})
                           : is_as_good);
        twi_value is_more = twi_operate(">", scores[i], best[i], &node->spot);
        is_better = i ? TWI_EMIT(scope, TW_BOOL, OR, .in = {is_better.id, is_more.id}) : is_more;
    }
    for (size_t i = 0; i < count; i++) {
        twi_set_variable(best[i], scores[i]);
    }
    return is_better;
}

twi_value twi_compile_best_cell(twi_scope *scope, const twi_node *call) {
    static const twi_operation draw = {draw_among_best, TWI_READS};
    size_t count = twi_check_cell_clauses(scope, call);
    if (count == 0) {
        twi_complain(scope->draft, &call->spot, "best_cell() needs a value to make the most of");
    }
    twi_value *best = twi_draft_alloc(scope->draft, &scope->draft->arena, 2 * count * sizeof *best);
    if (!best || !twi_plan_grid(scope, &call->spot)) {
        return twi_no_value(scope);
    }
    for (size_t i = 0; i < count; i++) {
        best[i] = twi_new_variable(twi_float(scope, -INFINITY));
    }
    twi_walk walk;
    if (!twi_walk_cells(scope, &walk, twi_find_part(call, "within"), TWI_SKIP_FULL, &call->spot)) {
        return twi_no_value(scope);
    }
    if (twi_find_part(call, "where")) {
        twi_filter(scope, twi_find_part(call, "where"));
    }
    twi_value is_better = compare_scores(scope, call->first, best, count);
    twi_keep_member(scope, &walk, is_better, is_better);
    twi_close_walk(scope, &walk);
    twi_value key = twi_random_key(scope, &call->spot);
    twi_value number = twi_integer(scope, TW_I64, (int64_t)scope->compiler->draws++);
    twi_invocation choice = {&draw, NULL, {0, key.id, number.id}, NULL};
    return or_else(scope, call, twi_reduce_kept(scope, &walk, TWI_SITE, choice));
}
